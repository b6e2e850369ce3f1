package main

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"time"
)

// served is a process that answers HTTP on loopback.
type served struct {
	url  string
	cmd  *exec.Cmd
	done chan error
	cost cost // once it has stopped
}

// startServe returns once stagescan says that it serves a dataset.
func (w *workspace) startServe(dataset string) (*served, error) {
	s := &served{cmd: w.stagescan("serve", dataset, "--addr", "127.0.0.1:0", "--refresh", "1s"), done: make(chan error, 1)}
	output, sink := io.Pipe()
	s.cmd.Stdout = sink
	go func() {
		var err error
		s.cost, err = measure(s.cmd)
		_ = sink.CloseWithError(cmp.Or(err, io.EOF))
		s.done <- err
	}()
	line, err := bufio.NewReader(output).ReadString('\n')
	s.url = strings.TrimSpace(strings.TrimPrefix(line, "Serving "))
	return s, err
}

func (s *served) stop() error {
	if err := s.cmd.Process.Signal(os.Interrupt); err != nil {
		return err
	}
	return <-s.done
}

func freePort() (int, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return 0, err
	}
	return listener.Addr().(*net.TCPAddr).Port, listener.Close()
}

var client = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 100}}

// fetch returns the whole answer and the time that it took. Any status but 200 is an error.
func fetch(ctx context.Context, url string) (string, time.Duration, error) {
	start := time.Now()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return "", 0, err
	}
	response, err := client.Do(request)
	if err != nil {
		return "", 0, err
	}
	defer func() { _ = response.Body.Close() }()
	var body strings.Builder
	if _, err = io.Copy(&body, response.Body); err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s", url, response.Status)
	}
	return body.String(), time.Since(start), err
}

// await asks until an answer holds a text.
func await(ctx context.Context, url, text string) error {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Minute)
	defer cancel()
	for {
		body, _, err := fetch(ctx, url)
		if err == nil && strings.Contains(body, text) {
			return nil
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("%s never had %q: %w", url, text, cmp.Or(err, ctx.Err()))
		case <-time.After(200 * time.Millisecond):
		}
	}
}
