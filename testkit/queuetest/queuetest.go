// Package queuetest runs a NATS server inside a test, on a loopback port.
package queuetest

import (
	"errors"
	"log/slog"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/stagescan/stagescan/internal/queue"
)

// Server is a server with JetStream, which ends with the test.
type Server struct {
	tb     testing.TB
	server *server.Server
}

// Start starts a server, after adjust has had its say on the options.
func Start(tb testing.TB, adjust ...func(*server.Options)) *Server {
	tb.Helper()
	options := &server.Options{Host: "127.0.0.1", Port: server.RANDOM_PORT, NoSigs: true, NoLog: true, JetStream: true, StoreDir: tb.TempDir(), AuthTimeout: 60, TLSTimeout: 60}
	for _, adjust := range adjust {
		adjust(options)
	}
	s, err := server.NewServer(options)
	if err != nil {
		tb.Fatal(err)
	}
	s.Start()
	tb.Cleanup(func() {
		s.Shutdown()
		s.WaitForShutdown()
	})
	if !s.ReadyForConnections(2 * time.Minute) {
		tb.Fatal("the NATS server did not start")
	}
	return &Server{tb, s}
}

// URL returns the server's address, as --nats takes it.
func (s *Server) URL() string { return s.server.ClientURL() }

// Connect returns a new connection, which ends with the test.
func (s *Server) Connect(ackWait time.Duration) *queue.Queue {
	s.tb.Helper()
	q, err := queue.Connect(queue.Options{URL: s.URL(), AckWait: ackWait}, slog.New(slog.DiscardHandler))
	if err != nil {
		s.tb.Fatal(err)
	}
	s.tb.Cleanup(q.Close)
	return q
}

// Wipe deletes the stream with all its items.
func (s *Server) Wipe() {
	s.tb.Helper()
	s.use(func(js jetstream.JetStream) error {
		if err := js.DeleteStream(s.tb.Context(), queue.StreamName); !errors.Is(err, jetstream.ErrStreamNotFound) {
			return err
		}
		return nil
	})
}

// Send puts any bytes into the stream, as if they were an item of a run.
func (s *Server) Send(runID string, data []byte) {
	s.tb.Helper()
	s.use(func(js jetstream.JetStream) error {
		_, err := js.Publish(s.tb.Context(), "stagescan.work."+runID, data)
		return err
	})
}

// Overhear returns the payloads of all messages on a subject from now on.
func (s *Server) Overhear(subject string) <-chan []byte {
	s.tb.Helper()
	conn := s.connect()
	s.tb.Cleanup(conn.Close)
	heard := make(chan []byte, 1<<16)
	_, err := conn.Subscribe(subject, func(msg *nats.Msg) { heard <- msg.Data })
	if err := errors.Join(err, conn.FlushTimeout(2*time.Minute)); err != nil {
		s.tb.Fatal(err)
	}
	return heard
}

func (s *Server) connect() *nats.Conn {
	s.tb.Helper()
	conn, err := nats.Connect("", nats.InProcessServer(s.server), nats.Timeout(2*time.Minute))
	if err != nil {
		s.tb.Fatal(err)
	}
	return conn
}

func (s *Server) use(do func(jetstream.JetStream) error) {
	s.tb.Helper()
	conn := s.connect()
	defer conn.Close()
	js, err := jetstream.New(conn, jetstream.WithDefaultTimeout(2*time.Minute))
	if err == nil {
		err = do(js)
	}
	if err != nil {
		s.tb.Fatal(err)
	}
}
