//go:build integration

package serve_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/testkit/fixture"
	"github.com/stagescan/stagescan/testkit/testserver"
)

var ownLogPatterns = []string{
	"logs/*/*", "history/12_skewed_key/*", "history/14_bad_row/*", "hudi/logs/1.2.0-record-index.zstd",
	"outcomes/logs/aqe-abandons-41.zstd", "outcomes/logs/python-exception-35.zstd", "outcomes/logs/stream-batch-dies-41.zstd", "outcomes/logs/threads-one-fails-41.zstd",
}

// logsForBoth returns one folder with our logs and the public ones, and how many attempts it has.
// Many public logs share an id, so each gets a suffix to its own, but for the attempts of one application.
func logsForBoth(t *testing.T) (folder string, attempts int) {
	folder = t.TempDir()
	for _, pattern := range ownLogPatterns {
		paths, _ := filepath.Glob(testdata(t, pattern))
		for _, path := range paths {
			// The History Server cannot read a log that it has compacted in another codec than the part's name says.
			if !strings.HasPrefix(filepath.Base(path), ".") && !strings.Contains(path, "compacted_other_codec") {
				copyInto(t, folder, path)
				attempts++
			}
		}
	}
	public := fixture.Shared(t, "data", "public")
	for i, row := range fixture.TSV(t, filepath.Join(public, "expected-apps.tsv")) {
		path := filepath.Join(public, row["log"])
		content, err := os.ReadFile(path)
		switch {
		case strings.Contains(path, "eventlog_v2_"):
			copyInto(t, folder, path)
			attempts++
			continue
		case strings.HasSuffix(path, "db_sim_eventlog"):
			continue // the History Server cannot read Databricks' folders
		case err == nil && strings.HasSuffix(path, ".zstd"):
			content, err = zstd.DecodeTo(nil, content)
		}
		if !strings.Contains(path, "multiple_attempts") {
			content = applicationID.ReplaceAll(content, fmt.Appendf(nil, `${1}-%d"`, i))
		}
		if err != nil || os.WriteFile(filepath.Join(folder, fmt.Sprint("public-", i)), content, 0o644) != nil {
			t.Fatalf("copy %s: %v", path, err)
		}
		attempts++
	}
	return folder, attempts
}

// difference is one value on which the two servers disagree. An absent one is nil.
type difference struct {
	app          *app.Application // nil for the list of applications
	request      string
	field        string // its path without indexes and ids, such as .tasks.*.host
	theirs, ours any
	parents      []map[string]any // their objects that hold it, the outermost first
}

// comparison sends the same requests to both servers.
type comparison struct {
	t            *testing.T
	theirs, ours string
	app          *app.Application

	requests, equal int
	excused         map[string]int
	unexcused       map[string]int
}

func (c *comparison) ask(format string, args ...any) any {
	c.t.Helper()
	path := "/api/v1/" + fmt.Sprintf(format, args...)
	theirs, ours := get(c.t, c.theirs+path), get(c.t, c.ours+path)
	c.requests++
	at := difference{app: c.app, request: path}
	if theirs.status != http.StatusOK || ours.status != http.StatusOK {
		c.values(at, "status", theirs.status, ours.status)
		if strings.HasPrefix(theirs.header.Get("Content-Type"), "text/plain") && theirs.status == ours.status {
			c.values(at, "error", theirs.body, ours.body)
		}
		return nil
	}
	value := decode[any](c.t, theirs)
	c.values(at, "", value, decode[any](c.t, ours))
	return value
}

// keyedByID matches the fields that are maps with ids or messages for keys.
var keyedByID = regexp.MustCompile(`\.(tasks|executorSummary|killedTasksSummary|executorLogs|metrics)$`)

// byName turns an operator's list of metrics into a map, so that one that is missing does not hide the others.
func byName(metrics any) map[string]any {
	named := map[string]any{}
	for _, metric := range metrics.([]any) {
		name := metric.(map[string]any)["name"].(string)
		for named[name] != nil {
			name += " again"
		}
		named[name] = metric.(map[string]any)["value"]
	}
	return named
}

func (c *comparison) values(at difference, step string, theirs, ours any) {
	at.field += step
	theirObject, isObject := theirs.(map[string]any)
	ourObject, bothObjects := ours.(map[string]any)
	if strings.HasSuffix(at.field, ".nodes.metrics") {
		theirObject, ourObject, isObject, bothObjects = byName(theirs), byName(ours), true, true
	}
	theirList, isList := theirs.([]any)
	ourList, bothLists := ours.([]any)
	switch {
	case isObject && bothObjects:
		at.parents = append(slices.Clip(at.parents), theirObject)
		keys := maps.Clone(theirObject)
		maps.Copy(keys, ourObject)
		for key := range keys {
			step := "." + key
			if keyedByID.MatchString(at.field) {
				step = ".*"
			}
			c.values(at, step, theirObject[key], ourObject[key])
		}
	case isList && bothLists && len(theirList) == len(ourList):
		if strings.HasSuffix(at.field, "Ids") && at.field != ".rddIds" { // Spark writes these from sets
			slices.SortFunc(theirList, compareNumbers)
		}
		for i := range theirList {
			c.values(at, "", theirList[i], ourList[i])
		}
	case sameScalar(theirs, ours):
		c.equal++
	default:
		at.theirs, at.ours = theirs, ours
		c.differs(at)
	}
}

func number(value any) float64 {
	n, _ := value.(json.Number)
	f, _ := n.Float64()
	return f
}

func compareNumbers(a, b any) int { return int(number(a) - number(b)) }

func sameScalar(theirs, ours any) bool {
	switch theirs.(type) {
	case map[string]any, []any:
		return false
	case json.Number: // they write a Double as 1.5E7
		_, isNumber := ours.(json.Number)
		return isNumber && (theirs == ours || (strings.ContainsAny(fmt.Sprint(theirs), ".E") && number(theirs) == number(ours)))
	}
	return theirs == ours
}

func (c *comparison) differs(d difference) {
	for _, known := range knownDifferences {
		if known.fields.MatchString(d.field) && known.applies(d) {
			c.excused[known.name]++
			return
		}
	}
	if c.unexcused[d.field]++; c.unexcused[d.field] <= 3 {
		brief := func(value any) []byte {
			text, _ := json.Marshal(value)
			return bytes.Clone(text[:min(len(text), 200)])
		}
		c.t.Errorf("%s: %s is %s, but the History Server has %s", d.request, d.field, brief(d.ours), brief(d.theirs))
	}
}

// some returns the first two items of a list and the last two.
func some[T any](list []T) []T {
	if len(list) <= 4 {
		return list
	}
	return slices.Concat(list[:2], list[len(list)-2:])
}

func (c *comparison) application(path string) {
	a := c.app
	for _, below := range []string{
		"", "/jobs", "/jobs?status=failed&status=RUNNING", "/jobs/999999", "/executors", "/allexecutors", "/environment",
		"/stages", "/stages?status=complete&status=skipped", "/stages?details=true&withSummaries=true", "/stages?details=true&taskStatus=failed",
		"/stages/999999", "/stages/999999/0", "/stages/999999/0/taskSummary", "/stages/999999/0/taskList",
		"/sql", "/sql?offset=1&length=1000", "/sql?details=false&planDescription=false&length=1000", "/sql/999999", "/executors/driver/threads",
	} {
		c.ask("%s%s", path, below)
	}
	for _, job := range some(a.Jobs) {
		c.ask("%s/jobs/%d", path, job.ID)
	}
	for _, query := range some(a.Queries) {
		c.ask("%s/sql/%d", path, query.ID)
	}
	troubled := slices.DeleteFunc(slices.Clone(a.Stages), func(s app.Stage) bool { return s.Tasks.Started == s.Tasks.Complete })
	for _, s := range slices.Concat(some(a.Stages), some(troubled)) {
		c.ask("%s/stages/%d?withSummaries=true&quantiles=0.9,0.1", path, s.ID)
		c.ask("%s/stages/%d/77", path, s.ID)
		for _, below := range []string{
			"", "?details=false", "/taskSummary", "/taskSummary?quantiles=0.01,%200.5,%201.0", "/taskSummary?quantiles=half",
			"/taskList", "/taskList?offset=1&length=3", "/taskList?status=failed", "/taskList?sortBy=-runtime&length=5", "/taskList?sortBy=runtime&status=success&offset=1",
		} {
			c.ask("%s/stages/%d/%d%s", path, s.ID, s.Attempt, below)
		}
	}
}

func TestIntegrationTheAPIAnswersAsTheHistoryServerDoes(t *testing.T) {
	folder, attempts := logsForBoth(t)
	ours := scanAndServe(t, folder)
	c := &comparison{t: t, theirs: testserver.History(t, folder), ours: ours.URL, excused: map[string]int{}, unexcused: map[string]int{}}
	testserver.Eventually(t, "the History Server to list every log", func() error {
		if listed := strings.Count(get(t, c.theirs+"/api/v1/applications").body, `"sparkUser"`); listed != attempts {
			return fmt.Errorf("it lists %d of %d", listed, attempts)
		}
		return nil
	})

	for _, path := range []string{
		"version", "applications", "applications/", "applications?status=running", "applications?status=COMPLETED&limit=7", "applications?status=nonsense", "applications?limit=x",
		"applications?minDate=2026-12-25T02:42:08.000GMT&maxDate=2026-12-26", "applications?minEndDate=2021-06-01&maxEndDate=2026-12-25T03:42:00.000%2B0100",
		"applications?maxDate=2026-12-24T18:45:00.000PST", "applications?minDate=2026-12-25T23:00:00Z", "applications?minDate=yesterday",
		"applications/nonesuch", "applications/nonesuch/jobs", "applications/nonesuch/1/jobs", "applications/" + skewID + "/1", "applications/" + skewID + "/1/jobs",
		"applications/" + skewID + "/jobs?status=nonsense", "applications/" + skewID + "/stages/0/0/taskList?sortBy=nonsense",
		"applications/application_1724877841851_0016", "applications/application_1724877841851_0016/jobs",
	} {
		c.ask("%s", path)
	}
	t.Run("Kubeflow's MCP server", func(t *testing.T) { runKubeflowsTools(t, c.theirs, c.ours) })

	state, opened := ours.dataset.State(), 0
	for _, application := range state.Applications() {
		for _, attempt := range application {
			run, err := state.OpenWhole(t.Context(), attempt)
			if err != nil {
				t.Fatal(err)
			}
			c.app, opened = run.App, opened+1
			c.application(strings.TrimSuffix("applications/"+attempt.ID+"/"+attempt.Attempt, "/"))
		}
	}

	t.Logf("%d attempts, %d requests, %d equal values, and these known differences: %v", opened, c.requests, c.equal, c.excused)
	if len(c.unexcused) > 0 || opened != attempts {
		t.Errorf("compared %d of %d attempts; differences by field: %v", opened, attempts, c.unexcused)
	}
	doc, err := os.ReadFile(fixture.Path(t, "docs", "history-api.md"))
	for _, known := range knownDifferences {
		if c.excused[known.name] == 0 || !bytes.Contains(doc, []byte("| "+known.name+" |")) {
			t.Errorf("%q occurs %d times, and must also have a row in the docs (%v)", known.name, c.excused[known.name], err)
		}
	}
}
