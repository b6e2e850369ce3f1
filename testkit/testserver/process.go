// Package testserver starts real servers for tests, on loopback, and stops them
// when the test ends. All but [FakeS3] need the programs that .ci/install-services
// installs, and belong in tests with the build tag "integration".
package testserver

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"testing"
	"time"
)

// patience bounds every wait. It is long because a JVM on a loaded machine is slow.
const patience = 10 * time.Minute

// installed returns a path in the folder of .ci/install-services.
func installed(elem ...string) string {
	home, _ := os.UserHomeDir()
	cache := cmp.Or(os.Getenv("XDG_CACHE_HOME"), filepath.Join(home, ".cache"))
	root := cmp.Or(os.Getenv("STAGESCAN_SERVICES"), filepath.Join(cache, "stagescan-services"))
	return filepath.Join(append([]string{root}, elem...)...)
}

// Binary returns the path of an installed program, such as "duckdb", or else of the one on PATH.
func Binary(tb testing.TB, name string) string {
	tb.Helper()
	for _, candidate := range []string{installed("bin", name), name} {
		if path, err := exec.LookPath(candidate); err == nil {
			return path
		}
	}
	tb.Fatalf("%s is not installed; run .ci/install-services", name)
	return ""
}

// Sources lists the source jars of Spark and Hudi whose names match a glob. There is at least one.
func Sources(tb testing.TB, glob string) []string {
	tb.Helper()
	jars, err := filepath.Glob(installed("sources", glob+"-sources.jar"))
	if err != nil || len(jars) == 0 {
		tb.Fatalf("no sources of %s are installed; run .ci/install-services", glob)
	}
	return jars
}

// Eventually calls check until it returns nil, and fails the test if that takes many minutes.
func Eventually(tb testing.TB, what string, check func() error) {
	tb.Helper()
	deadline := time.Now().Add(patience)
	for pause := 5 * time.Millisecond; ; pause = min(2*pause, 250*time.Millisecond) {
		err := check()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			tb.Fatalf("waiting for %s: %v", what, err)
		}
		time.Sleep(pause)
	}
}

// FreePort returns a loopback port that was free a moment ago. It lies below the
// range of outgoing connections, which could take it while its server is down.
func FreePort(tb testing.TB) int {
	tb.Helper()
	var port int
	Eventually(tb, "a free port", func() error {
		port = 12000 + rand.IntN(20000)
		listener, err := net.Listen("tcp", address(port))
		if err != nil {
			return err
		}
		return listener.Close()
	})
	return port
}

func address(port int) string { return fmt.Sprintf("127.0.0.1:%d", port) }

var (
	errPortTaken = errors.New("the port was taken")
	portTaken    = regexp.MustCompile(`(?i)already in use|EADDRINUSE|BindException`)
)

// process is a running server.
type process struct {
	cmd     *exec.Cmd
	logPath string
	exited  chan struct{}
}

// launch starts a server and waits until its output matches ready. Asking the
// port instead could reach somebody else's server.
func launch(tb testing.TB, cmd *exec.Cmd, ready string) (*process, error) {
	tb.Helper()
	log, err := os.Create(filepath.Join(tb.TempDir(), "output"))
	if err != nil {
		tb.Fatal(err)
	}
	defer func() { _ = log.Close() }()
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = log, log, dieWithParent()
	p := &process{cmd, log.Name(), make(chan struct{})}
	started := make(chan error)
	go func() {
		runtime.LockOSThread() // to the kernel, the parent is this thread
		defer close(p.exited)
		started <- cmd.Start()
		_ = cmd.Wait()
	}()
	if err := <-started; err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() {
		p.kill()
		if output := p.output(); tb.Failed() {
			tb.Logf("%s ended its output with:\n%s", filepath.Base(cmd.Path), output[max(0, len(output)-4000):])
		}
	})

	isReady := regexp.MustCompile(ready)
	Eventually(tb, cmd.Path+" to start", func() error {
		if output := p.output(); p.running() && !isReady.MatchString(output) && !portTaken.MatchString(output) {
			return fmt.Errorf("no %q yet", ready)
		}
		return nil
	})
	if portTaken.MatchString(p.output()) {
		p.kill()
		return nil, errPortTaken
	}
	if !p.running() {
		return nil, fmt.Errorf("%s exited at start", cmd.Path)
	}
	return p, nil
}

// startTries is how often another project's server may fail to start. Nothing else in the tests gets a second try.
const startTries = 3

func startWithRetries(tb testing.TB, start func() error) {
	tb.Helper()
	failures := 0
	Eventually(tb, "a server to start", func() error {
		err := start()
		if err != nil && !errors.Is(err, errPortTaken) {
			if failures++; failures == startTries {
				tb.Fatal(err)
			}
			tb.Logf("trying again: %v", err)
		}
		return err
	})
}

// launchOnFreePort tries other ports until the server gets one.
func launchOnFreePort(tb testing.TB, ready string, command func(port int) *exec.Cmd) (port int) {
	tb.Helper()
	startWithRetries(tb, func() error {
		port = FreePort(tb)
		_, err := launch(tb, command(port), ready)
		return err
	})
	return port
}

func (p *process) running() bool {
	select {
	case <-p.exited:
		return false
	default:
		return true
	}
}

func (p *process) output() string {
	output, _ := os.ReadFile(p.logPath) // unreadable is as good as empty
	return string(output)
}

func (p *process) kill() {
	_ = p.cmd.Process.Kill() // it may be gone already
	<-p.exited
}

// httpClient takes no proxy from the environment.
var httpClient = &http.Client{Timeout: patience, Transport: &http.Transport{DisableKeepAlives: true}}

// call makes a request and returns the body of a successful answer.
func call(method, url string, body io.Reader, header http.Header) ([]byte, error) {
	request, err := http.NewRequest(method, url, body)
	if err != nil {
		return nil, err
	}
	if header != nil {
		request.Header = header
	}
	response, err := httpClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	answer, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s: %s", url, response.Status, answer)
	}
	return answer, err
}

func writeFile(tb testing.TB, path, content string) string {
	tb.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o644)); err != nil {
		tb.Fatal(err)
	}
	return path
}
