package queue

import (
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"regexp"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// ErrBadOptions marks connection options that no server could make work.
var ErrBadOptions = errors.New("bad NATS options")

// Options say how to reach a NATS cluster.
type Options struct {
	// URL names one or more servers, with commas between. It may hold a user and password, or a token.
	URL             string
	CredentialsFile string // a user's JWT and seed
	NKeyFile        string // a user's seed
	CAFile          string // authorities that may sign the server's certificate
	CertFile        string // the client's certificate, with KeyFile
	KeyFile         string

	Replicas int           // of a stream that has to be created; default 1
	AckWait  time.Duration // default DefaultAckWait
}

// Connect joins a cluster. Once connected, it reconnects for as long as it takes.
func Connect(opts Options, logger *slog.Logger) (*Queue, error) {
	options, err := opts.security()
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrBadOptions, err)
	}
	conn, err := nats.Connect(opts.URL, append(options,
		nats.Name("stagescan"),
		nats.Timeout(requestTimeout),
		nats.MaxReconnects(-1),
		nats.ReconnectWait(500*time.Millisecond),
		nats.PingInterval(20*time.Second),
		nats.IgnoreAuthErrorAbort(),
		nats.DisconnectErrHandler(func(_ *nats.Conn, err error) {
			if err != nil {
				logger.Warn("lost the connection to NATS", "error", err)
			}
		}),
		nats.ReconnectHandler(func(conn *nats.Conn) {
			logger.Info("reconnected to NATS", "server", withoutUser(conn.ConnectedUrl()))
		}),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) {
			logger.Warn("NATS reported an error", "error", err)
		}),
	)...)
	if err != nil {
		if parse, ok := errors.AsType[*url.Error](err); ok && parse.Op == "parse" {
			// Its text would quote the password.
			return nil, fmt.Errorf("%w: %s is no valid URL", ErrBadOptions, withoutUser(opts.URL))
		}
		return nil, fmt.Errorf("connect to %s: %w", withoutUser(opts.URL), err)
	}
	return newQueue(conn, jetstream.FileStorage, opts.Replicas, opts.AckWait)
}

func (o Options) security() ([]nats.Option, error) {
	var options []nats.Option
	for _, file := range []string{o.CredentialsFile, o.NKeyFile, o.CAFile, o.CertFile, o.KeyFile} {
		if _, err := os.Stat(file); file != "" && err != nil {
			return nil, err
		}
	}
	if o.CredentialsFile != "" {
		options = append(options, nats.UserCredentials(o.CredentialsFile))
	}
	if o.NKeyFile != "" {
		option, err := nats.NkeyOptionFromSeed(o.NKeyFile)
		if err != nil {
			return nil, fmt.Errorf("read %s: %w", o.NKeyFile, err)
		}
		options = append(options, option)
	}
	if o.CAFile != "" {
		options = append(options, nats.RootCAs(o.CAFile))
	}
	if (o.CertFile == "") != (o.KeyFile == "") {
		return nil, errors.New("a client certificate and its key go together")
	}
	if o.CertFile != "" {
		options = append(options, nats.ClientCert(o.CertFile, o.KeyFile))
	}
	return options, nil
}

// userInfo reaches to the last @, as a password may hold commas, slashes and @
// itself, and ends in a line break if it came from a file.
var userInfo = regexp.MustCompile(`(?s)^([a-z]+://)?.*@`)

func withoutUser(urls string) string { return userInfo.ReplaceAllString(urls, "$1") }

// Embedded starts a server inside this process, with no open port and its
// stream in memory, and connects to it.
func Embedded() (*Queue, error) {
	// JetStream wants a folder even so, and does not lock it against other servers.
	dir, err := os.MkdirTemp("", "stagescan-queue-")
	if err != nil {
		return nil, fmt.Errorf("start the embedded queue: %w", err)
	}
	embedded, err := server.NewServer(&server.Options{
		DontListen: true, NoSigs: true, NoLog: true,
		JetStream: true, StoreDir: dir, JetStreamMaxMemory: 1 << 30, JetStreamMaxStore: 1 << 20,
	})
	if err != nil {
		return nil, errors.Join(fmt.Errorf("start the embedded queue: %w", err), os.RemoveAll(dir))
	}
	shutdown := func() {
		embedded.Shutdown()
		embedded.WaitForShutdown()
		_ = os.RemoveAll(dir) // holds nothing
	}
	embedded.Start()
	if !embedded.ReadyForConnections(time.Minute) {
		shutdown()
		return nil, errors.New("start the embedded queue: it did not become ready")
	}
	conn, err := nats.Connect("", nats.InProcessServer(embedded), nats.Timeout(time.Minute))
	if err != nil {
		shutdown()
		return nil, fmt.Errorf("connect to the embedded queue: %w", err)
	}
	q, err := newQueue(conn, jetstream.MemoryStorage, 1, DefaultAckWait)
	if err != nil {
		shutdown()
		return nil, err
	}
	q.shutdown = shutdown
	return q, nil
}
