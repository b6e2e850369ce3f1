package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/stagescan/stagescan/testkit/fixture"
	"github.com/stagescan/stagescan/testkit/testserver"
)

const servedToken = "synthetic-token-0123456789"

// serving runs serve on a free loopback port until the test ends, and returns its URL.
func serving(t *testing.T, dest string, flags ...string) string {
	t.Helper()
	ctx, stop := context.WithCancel(context.WithoutCancel(t.Context()))
	output, stdout := io.Pipe()
	var stderr strings.Builder
	ended := make(chan int)
	go func() {
		code := run(ctx, append([]string{"serve", dest, "--addr", "127.0.0.1:0", "--refresh", "100ms", "--log-level", "error"}, flags...), stdout, &stderr)
		_ = stdout.Close()
		ended <- code
	}()
	t.Cleanup(func() {
		stop()
		if code := <-ended; code != 0 || stderr.Len() > 0 {
			t.Errorf("serve ended with %d: %s", code, &stderr)
		}
	})
	line, err := bufio.NewReader(output).ReadString('\n')
	must(t, err)
	return strings.TrimSpace(strings.TrimPrefix(line, "Serving "))
}

// ask returns the status and the text of an answer.
func ask(t *testing.T, url, token string) string {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
	must(t, err)
	request.SetBasicAuth("", token)
	response, err := http.DefaultClient.Do(request)
	must(t, err)
	defer func() { _ = response.Body.Close() }()
	text, err := io.ReadAll(response.Body)
	must(t, err)
	return fmt.Sprint(response.StatusCode, " ", string(text))
}

func TestServeFollowsScansAndReportsOnItself(t *testing.T) {
	dest, monitor := scanned(t, smallArchive(t)), fmt.Sprint("127.0.0.1:", testserver.FreePort(t))
	url := serving(t, dest, "--metrics-addr", monitor, "--token-file", scratchFile(t, "token", "\ufeff"+servedToken+"\r\n"))
	if got := ask(t, url, "wrong"); !strings.HasPrefix(got, "401") {
		t.Errorf("without the token: %.50s", got)
	}
	exitsSaying(t, 0, []string{"scan", fixture.Path(t, "testdata/logs/sql_aqe_skew"), "--out", dest})
	testserver.Eventually(t, "the new run", func() error {
		if got := ask(t, url+"/api/v1/applications/"+skewAppID+"/jobs", servedToken); !strings.HasPrefix(got, "200") {
			return fmt.Errorf("%.50s", got)
		}
		return nil
	})
	got := ask(t, "http://"+monitor+"/readyz", "") + ask(t, "http://"+monitor+"/metrics", "")
	for _, want := range []string{
		"200 ok\n200", "stagescan_serve_run_number 2", "stagescan_serve_applications 3", `stagescan_serve_loads_total{kind="snapshot"} 1`,
		`stagescan_serve_request_seconds_count{code="401",part="refused"} 1`,
	} {
		if !strings.Contains(got, want) {
			t.Errorf("health and metrics lack %q", want)
		}
	}
}

func TestServeRefusesToStart(t *testing.T) {
	// Were an address let through, the command would end on the missing dataset.
	nowhere := t.TempDir()
	for _, address := range []string{":0", "0.0.0.0:0", "[::]:0", "192.0.2.1:0"} {
		exitsSaying(t, 2, []string{"serve", nowhere, "--addr", address}, "--token-file", "--proxy-authenticates")
	}
	for want, flags := range map[string][]string{
		"no stagescan dataset":  nil,
		"a host and a port":     {"--addr", "18080"},
		"shorter than 16":       {"--token-file", scratchFile(t, "token", "\n")},
		"one word of printable": {"--token-file", scratchFile(t, "token", servedToken+"\n"+servedToken)},
		"is no host name":       {"--host", "*"},
	} {
		got := exitsSaying(t, 2, append([]string{"serve", nowhere, "--addr", "127.0.0.1:0"}, flags...), want)
		if strings.Contains(got.stderr, servedToken) {
			t.Errorf("the error quotes the token: %s", got.stderr)
		}
	}
}

func TestMCPOnStandardInputAndOutput(t *testing.T) {
	cmd := exec.Command(os.Args[0], "mcp", scanned(t, smallArchive(t)))
	cmd.Env = append(os.Environ(), asCommand+"=1")
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), &mcp.CommandTransport{Command: cmd}, nil)
	must(t, err)
	result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: "find_runs", Arguments: map[string]any{"words": "app-2026"}})
	must(t, err)
	if text := result.Content[0].(*mcp.TextContent).Text; result.IsError || strings.Count(text, `"app_key"`) != 1 {
		t.Error(text)
	}
	must(t, session.Close()) // the process exits with 0 once its input closes
}
