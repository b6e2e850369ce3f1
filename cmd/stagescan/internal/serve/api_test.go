package serve_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/cmd/stagescan/internal/serve"
	"github.com/stagescan/stagescan/cmd/stagescan/internal/serve/history"
	"github.com/stagescan/stagescan/cmd/stagescan/internal/serve/live"
	"github.com/stagescan/stagescan/coordinator"
	"github.com/stagescan/stagescan/internal/store"
	"github.com/stagescan/stagescan/testkit/fixture"
	"github.com/stagescan/stagescan/testkit/scantest"
)

type object = map[string]any

// The expected values are a real History Server's. The integration test asks one for everything else.
func TestStagesAreTheHistoryServers(t *testing.T) {
	s := scanAndServe(t, testdata(t, "logs"))
	fields := map[string]string{"status": "status", "tasks_failed": "numFailedTasks", "executor_run_ms": "executorRunTime", "shuffle_read_bytes": "shuffleReadBytes"}
	compared := 0
	for _, want := range fixture.TSV(t, testdata(t, "expected/expected-stages.tsv")) {
		if want["sum_matches"] == "false" {
			continue
		}
		got := decode[object](t, get(t, s.api(fmt.Sprintf("%s/stages/%s/%s?details=false", want["app_id"], want["stage_id"], want["stage_attempt"]))))
		for column, field := range fields {
			if compared++; fmt.Sprint(got[field]) != want[column] {
				t.Errorf("%s, stage %s: %s is %v, want %s", want["log"], want["stage_id"], field, got[field], want[column])
			}
		}
	}
	if replays := s.dataset.Stats.Replays.Load(); compared < 100 || replays > 0 {
		t.Errorf("compared %d values, for which %d logs were read", compared, replays)
	}
}

func TestWithoutTheLogAnswersAreTrueOrRefused(t *testing.T) {
	archive := archiveOf(t, "logs/rdd_retries", "logs/rolling_many_parts", "logs/sql_aqe_skew")
	dest := scantest.Scan(t, archive)
	withLog := start(t, dest, live.Config{}, serve.Access{})
	large := slices.IndexFunc(withLog.open(t, manyTaskID).App.Stages, func(s app.Stage) bool { return s.TaskTimeMillis.N > 21 })
	largeStage := fmt.Sprintf("%s/stages/%d/0", manyTaskID, withLog.open(t, manyTaskID).App.Stages[large].ID)

	// Each gives the fields that must be as they were with the log.
	kept := map[string][]string{
		largeStage + "/taskSummary":                      {"quantiles", "duration"},
		largeStage + "/taskSummary?quantiles=0,0.35,0.9": {"quantiles", "duration"},
		retriesID + "/stages/5/0":                        {"executorSummary", "numFailedTasks", "killedTasksSummary"},
		retriesID + "/stages/5/0/taskList?status=failed": {"taskId", "index", "attempt", "host", "executorId", "launchTime", "duration", "status"},
		skewID + "/sql/1":                                {"status", "edges", "successJobIds"},
	}
	pick := func(a answer, fields []string) (values []any) {
		if !strings.HasPrefix(a.body, "[") {
			a.body = "[" + a.body + "]"
		}
		for _, item := range decode[[]object](t, a) {
			for _, field := range fields {
				values = append(values, item[field])
			}
		}
		return values
	}
	want := map[string][]any{}
	for path, fields := range kept {
		got := get(t, withLog.api(path))
		if want[path] = pick(got, fields); got.header.Get(history.PartialHeader) != "" || slices.Contains(want[path], nil) || len(want[path]) == 0 {
			t.Errorf("with the log, %s has %v and the header %q", path, want[path], got.header.Get(history.PartialHeader))
		}
	}

	remove(t, archive)
	s := start(t, dest, live.Config{}, serve.Access{})
	for path, fields := range kept {
		got := get(t, s.api(path))
		if diff := cmp.Diff(want[path], pick(got, fields)); diff != "" || got.header.Get(history.PartialHeader) != "from the snapshot: the log is gone" {
			t.Errorf("%s, with the header %q: %s", path, got.header.Get(history.PartialHeader), diff)
		}
	}
	for _, path := range []string{largeStage + "/taskList", largeStage + "/taskList?sortBy=-runtime", largeStage + "/taskSummary?quantiles=0.123"} {
		if got := get(t, s.api(path)); got.status != http.StatusGone || !strings.HasPrefix(got.body, "the log is gone") {
			t.Errorf("%s: status %d: %.200s", path, got.status, got.body)
		}
	}
	if stage := decode[object](t, get(t, s.api(largeStage))); stage["tasks"] != nil {
		t.Error("some of a stage's tasks pass for all")
	}
	if page := get(t, s.URL+"/runs/"+retriesID+"/stages/5.0/tasks"); !strings.Contains(page.body, "but the log is gone") || !strings.Contains(page.body, "KeyError") {
		t.Errorf("the page of tasks has status %d, and does not say why it has only some", page.status)
	}
}

func TestALogIsReadOnlyIfItIsAllowedAndStillTheSame(t *testing.T) {
	folder, elsewhere := t.TempDir(), t.TempDir()
	text, log := logText(t, "logs/sql_aqe_skew"), filepath.Join(folder, skewID+".inprogress")
	writeLog(t, folder, filepath.Base(log), text)
	dest := scantest.Scan(t, log) // a file, whose URL in the dataset lacks its suffix
	allow := func(prefix string) live.Config {
		allowed, err := store.ParseAllowList([]string{prefix})
		if err != nil {
			t.Fatal(err)
		}
		return live.Config{Allowed: allowed}
	}
	expect := func(config live.Config, want string) {
		t.Helper()
		s := start(t, dest, config, serve.Access{})
		got := get(t, s.api(skewID+"/stages/0/0")).header.Get(history.PartialHeader)
		if !strings.Contains(got, want) || (want == "" && got != "") {
			t.Errorf("the answer is partial because %q, want %q", got, want)
		}
		if want == "outside" && s.dataset.Stats.Replays.Load() > 0 {
			t.Error("the log was read all the same")
		}
	}
	expect(live.Config{}, "")
	expect(allow(folder), "")
	expect(allow(elsewhere), "outside")
	expect(allow(filepath.Join(folder, "another")), "outside")

	writeLog(t, folder, filepath.Base(log), strings.ReplaceAll(text, skewID, hostileID))
	expect(live.Config{}, "another application")
	writeLog(t, folder, filepath.Base(log), text[:strings.Index(text, `{"Event":"SparkListenerTaskStart"`)])
	expect(live.Config{}, "lost tasks")
	remove(t, log)
	writeLog(t, folder, skewID, text) // beside the file that was scanned
	expect(live.Config{}, "outside")
}

func TestPastTheMemoryLimitTheAnswerIsClear(t *testing.T) {
	dest := scantest.Scan(t, testdata(t, "logs/sql_aqe_skew"))
	s := start(t, dest, live.Config{ReplayBytes: 1 << 10}, serve.Access{})
	if got := get(t, s.api(skewID+"/jobs")); got.status != http.StatusInsufficientStorage || !strings.Contains(got.body, "--replay-memory") || s.dataset.Stats.Snapshots.Load() > 0 {
		t.Errorf("status %d after %d snapshots: %s", got.status, s.dataset.Stats.Snapshots.Load(), got.body)
	}
	s = start(t, dest, live.Config{ReplayBytes: 100 << 10}, serve.Access{})
	for range 2 {
		if got := get(t, s.api(skewID+"/sql/1")).header.Get(history.PartialHeader); !strings.Contains(got, "--replay-memory") || s.dataset.Stats.Replays.Load() != 1 {
			t.Errorf("after %d replays the answer is partial because %q", s.dataset.Stats.Replays.Load(), got)
		}
	}
}

func TestARunWithoutASnapshotOpensFromItsLog(t *testing.T) {
	archive, dest := archiveOf(t, "logs/sql_aqe_skew", "logs/rdd_retries"), t.TempDir()
	scantest.Into(t, dest, coordinator.Scan{NoSnapshots: true}, archive)
	remove(t, filepath.Join(archive, "rdd_retries"))
	s := start(t, dest, live.Config{}, serve.Access{})
	if jobs := decode[[]object](t, get(t, s.api(skewID+"/jobs"))); len(jobs) != strings.Count(logText(t, "logs/sql_aqe_skew"), "SparkListenerJobStart") {
		t.Errorf("%d jobs", len(jobs))
	}
	if got := get(t, s.URL+"/runs/"+retriesID); got.status != http.StatusGone || !strings.Contains(got.body, "has no snapshot") {
		t.Errorf("status %d", got.status)
	}
}

func TestAReleasedSnapshotHasNoZerosForWhatItLacks(t *testing.T) {
	s := start(t, testdata(t, "dataset/format-1"), live.Config{}, serve.Access{})
	applications := decode[[]struct{ ID string }](t, get(t, s.api("")))
	if len(applications) == 0 {
		t.Fatal("no application")
	}
	for _, application := range applications {
		key := s.dataset.State().Find(application.ID)[0].Key()
		executors, stages := get(t, s.api(key+"/allexecutors")), get(t, s.api(key+"/stages"))
		for _, field := range []string{"totalInputBytes", "maxMemory", "peakExecutionMemory", "firstTaskLaunchedTime"} {
			if !json.Valid([]byte(executors.body)) || !json.Valid([]byte(stages.body)) || strings.Contains(executors.body+stages.body, field) {
				t.Errorf("%s has %s, or no answer", application.ID, field)
			}
		}
	}
	if got := get(t, s.URL+"/iceberg/v1/namespaces/stagescan/tables/apps"); got.status != http.StatusBadRequest || !strings.Contains(got.body, "next scan or rebuild") {
		t.Errorf("status %d: %s", got.status, got.body)
	}
}

func TestTheServerFollowsTheDataset(t *testing.T) {
	dest := scantest.Scan(t, testdata(t, "logs/sql_aqe_skew"))
	s := start(t, dest, live.Config{}, serve.Access{})
	expect := func(want ...string) {
		t.Helper()
		if err := s.dataset.Refresh(t.Context()); err != nil {
			t.Fatal(err)
		}
		var got []string
		for _, application := range decode[[]struct{ ID string }](t, get(t, s.api(""))) {
			got = append(got, application.ID)
			decode[[]object](t, get(t, s.api(application.ID+"/stages?details=true")))
		}
		if !slices.Equal(got, want) {
			t.Errorf("it lists %q, want %q", got, want)
		}
	}
	expect(skewID)
	scantest.Into(t, dest, coordinator.Scan{}, testdata(t, "logs/rdd_retries"))
	expect(retriesID, skewID)

	// A dataset that is gone leaves the last state, and one made anew is taken up, though its run has the same number.
	remove(t, dest)
	if err := s.dataset.Refresh(t.Context()); err == nil || s.dataset.State().Len() != 2 {
		t.Errorf("without a dataset: %v", err)
	}
	scantest.Into(t, dest, coordinator.Scan{}, testdata(t, "logs/spill_sort"))
	scantest.Into(t, dest, coordinator.Scan{}, testdata(t, "logs/executor_lost"))
	expect("local-1798166693564", lostID)
}

func TestTheCatalogMovesOnOnceEveryTableIsExported(t *testing.T) {
	dest := scantest.Scan(t, testdata(t, "logs/sql_aqe_skew"))
	scantest.Into(t, dest, coordinator.Scan{}, testdata(t, "logs/rdd_retries"))
	last := filepath.Join(dest, "_iceberg", "stages", "metadata", "v2.metadata.json")
	if err := os.Rename(last, last+".later"); err != nil {
		t.Fatal(err)
	}
	s := start(t, dest, live.Config{}, serve.Access{})
	expect := func(run string) {
		t.Helper()
		got := decode[object](t, get(t, s.URL+"/iceberg/v1/namespaces/stagescan/tables/apps"))
		if id := got["metadata"].(object)["current-snapshot-id"]; fmt.Sprint(id) != run || !strings.HasSuffix(got["metadata-location"].(string), "/v"+run+".metadata.json") {
			t.Errorf("apps is at snapshot %v in %v, want %s", id, got["metadata-location"], run)
		}
	}
	expect("1")
	if err := os.Rename(last+".later", last); err != nil {
		t.Fatal(err)
	}
	expect("2")
	for path, want := range map[string]int{"stagescan": 204, "stagescan/tables/apps": 204, "stagescan/tables/nonesuch": 404, "other/tables/apps": 404} {
		if got := send(t, http.MethodHead, s.URL+"/iceberg/v1/namespaces/"+path, nil, ""); got.status != want {
			t.Errorf("HEAD %s: status %d, want %d", path, got.status, want)
		}
	}
}
