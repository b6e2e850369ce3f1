package serve_test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"io"
	"io/fs"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/stagescan/stagescan/cmd/stagescan/internal/serve"
	"github.com/stagescan/stagescan/cmd/stagescan/internal/serve/live"
	"github.com/stagescan/stagescan/internal/config"
	"github.com/stagescan/stagescan/testkit/fixture"
	"github.com/stagescan/stagescan/testkit/scantest"
)

// The ids of some of the project's logs.
const (
	retriesID  = "local-1798166604197"
	lostID     = "app-20261225024208-0000"
	skewID     = "local-1798166576088"
	manyTaskID = "local-1798166753807"
)

// server is a dataset on a loopback port.
type server struct {
	URL     string
	dataset *live.Dataset
}

// failOnError fails the test if the server logs an error, as it does for every 500.
type failOnError struct{ t *testing.T }

func (f failOnError) Write(line []byte) (int, error) {
	f.t.Errorf("the server logged: %s", line)
	return len(line), nil
}

func start(t *testing.T, dest string, config live.Config, access serve.Access) server {
	t.Helper()
	config.Logger = cmp.Or(config.Logger, slog.New(slog.NewTextHandler(failOnError{t}, &slog.HandlerOptions{Level: slog.LevelError})))
	dataset, err := live.Open(t.Context(), scantest.Open(t, dest), config)
	if err != nil {
		t.Fatal(err)
	}
	s := httptest.NewServer(serve.Handler(dataset, serve.Config{Access: access, Logger: config.Logger}))
	t.Cleanup(s.Close)
	return server{s.URL, dataset}
}

// scanAndServe serves what a scan makes of some sources, with the default settings.
func scanAndServe(t *testing.T, sources ...string) server {
	t.Helper()
	return start(t, scantest.Scan(t, sources...), live.Config{}, serve.Access{})
}

// serveHistory is for the real runs in testdata/history, which take seconds where a regression must by default take a minute.
func serveHistory(t *testing.T, sources ...string) server {
	t.Helper()
	shortRuns := &config.Report{Regressions: map[string]float64{"min_wall_seconds": 5, "min_core_seconds": 40}}
	return start(t, scantest.Scan(t, sources...), live.Config{Report: shortRuns}, serve.Access{})
}

func testdata(t *testing.T, path string) string { return fixture.Path(t, "testdata", path) }

// copyInto copies a file or folder into a folder, under its own name.
func copyInto(t *testing.T, folder, from string) {
	t.Helper()
	to := filepath.Join(folder, filepath.Base(from))
	content, err := os.ReadFile(from)
	if err == nil {
		err = os.WriteFile(to, content, 0o644)
	} else {
		err = os.CopyFS(to, os.DirFS(from))
	}
	if err != nil {
		t.Fatal(err)
	}
}

// archiveOf returns a folder with copies of some of the project's logs, which a test may change.
func archiveOf(t *testing.T, paths ...string) string {
	folder := t.TempDir()
	for _, path := range paths {
		copyInto(t, folder, testdata(t, path))
	}
	return folder
}

type answer struct {
	status int
	header http.Header
	body   string
}

func send(t *testing.T, method, url string, header map[string]string, body string) answer {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	for name, value := range header {
		request.Header.Set(name, value)
	}
	request.Host = cmp.Or(header["Host"], request.Host)
	response, err := http.DefaultTransport.RoundTrip(request) // it follows no redirect
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = response.Body.Close() }()
	content, err := io.ReadAll(response.Body)
	if err != nil {
		t.Fatal(err)
	}
	return answer{response.StatusCode, response.Header, string(content)}
}

func get(t *testing.T, url string) answer {
	t.Helper()
	return send(t, http.MethodGet, url, nil, "")
}

// decode reads an answer of status 200 as JSON. A number that has no type of its own becomes a json.Number.
func decode[T any](t *testing.T, a answer) (value T) {
	t.Helper()
	decoder := json.NewDecoder(bytes.NewBufferString(a.body))
	decoder.UseNumber()
	if err := decoder.Decode(&value); err != nil || a.status != http.StatusOK {
		t.Fatalf("status %d, %v: %.300s", a.status, err, a.body)
	}
	return value
}

func (s server) api(path string) string { return s.URL + "/api/v1/applications/" + path }

func (s server) open(t *testing.T, id string) *live.Run {
	t.Helper()
	run, err := s.dataset.State().OpenNamed(t.Context(), id, "")
	if err != nil {
		t.Fatal(err)
	}
	return run
}

func remove(t *testing.T, path string) {
	t.Helper()
	if err := os.RemoveAll(path); err != nil {
		t.Fatal(err)
	}
}

// logText returns the text of the one log, plain or in zstd, at or below a pattern of the project's test data.
func logText(t *testing.T, pattern string) string {
	t.Helper()
	paths, _ := filepath.Glob(testdata(t, pattern))
	var text []byte
	err := filepath.WalkDir(paths[0], func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || strings.Contains(entry.Name(), "appstatus") {
			return err
		}
		content, err := os.ReadFile(path)
		if strings.HasSuffix(path, ".zstd") && err == nil {
			content, err = zstd.DecodeTo(nil, content)
		}
		text = append(text, content...)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

var applicationID = regexp.MustCompile(`("App ID" ?: ?"([^"]+))"`)

func idOf(t *testing.T, pattern string) string {
	return applicationID.FindStringSubmatch(logText(t, pattern))[2]
}

// loggedTask is a task's end as encoding/json reads it.
type loggedTask struct {
	Event string
	Stage int `json:"Stage ID"`
	Info  struct {
		ID     int64 `json:"Task ID"`
		Host   string
		Launch int64 `json:"Launch Time"`
		Finish int64 `json:"Finish Time"`
	} `json:"Task Info"`
}

func loggedTasks(t *testing.T, pattern string) (tasks []loggedTask) {
	for line := range strings.Lines(logText(t, pattern)) {
		var task loggedTask
		if json.Unmarshal([]byte(line), &task) == nil && task.Event == "SparkListenerTaskEnd" {
			tasks = append(tasks, task)
		}
	}
	return tasks
}

const (
	hostile   = `</script><img src=x onerror=window.ran=1>`
	hostileID = "local-1798166570000"
)

var freeText = regexp.MustCompile(`"(App Name|User|Host|Stage Name|Details|description|nodeName|simpleString|spark\.job\.description|spark\.app\.name)":"`)

// writeHostileLog writes a real log into a folder, with markup put before each text that a job's author chooses.
func writeHostileLog(t *testing.T, folder string) {
	t.Helper()
	writeLog(t, folder, hostileID, freeText.ReplaceAllString(strings.ReplaceAll(logText(t, "logs/sql_aqe_skew"), skewID, hostileID), "${0}"+hostile))
}

func writeLog(t *testing.T, folder, name, text string) {
	t.Helper()
	if err := os.WriteFile(filepath.Join(folder, name), []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
}

// slowestLogged returns the id and host of a stage's slowest task, from the log's own lines.
func slowestLogged(t *testing.T, log string, stage int) (id int64, host string) {
	var longest int64
	for _, task := range loggedTasks(t, log) {
		if millis := task.Info.Finish - task.Info.Launch; task.Stage == stage && millis > longest {
			longest, id, host = millis, task.Info.ID, task.Info.Host
		}
	}
	return id, host
}
