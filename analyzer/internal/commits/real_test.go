package commits_test

import (
	"encoding/json"
	"io"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/klauspost/compress/zstd"

	"github.com/stagescan/stagescan/analyzer"
	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/internal/place"
	"github.com/stagescan/stagescan/testkit/fixture"
	"github.com/stagescan/stagescan/worker/source"
)

// realStep is a step of a real workload, with the commits that it made.
type realStep struct {
	fixture.HudiStep
	run     *fixture.HudiRun
	table   fixture.HudiTable
	commits []*app.Commit // nil where a restore has undone one
}

func (s *realStep) String() string { return s.run.Name + ", " + s.Table + ", " + s.Name }

func must[T any](v T, err error) func(testing.TB) T {
	return func(tb testing.TB) T {
		tb.Helper()
		if err != nil {
			tb.Fatal(err)
		}
		return v
	}
}

func realEvidence(tb testing.TB, runs []fixture.HudiRun) []app.SpanEvidence {
	var evidence []app.SpanEvidence
	for _, run := range runs {
		evidence = append(evidence, must(analyzer.Analyze(tb.Context(), analyzer.File(run.Log), analyzer.Options{}))(tb).HudiEvidence...)
	}
	return evidence
}

// realSteps joins every real table to the evidence.
func realSteps(tb testing.TB, runs []fixture.HudiRun, evidence []app.SpanEvidence) []realStep {
	var steps []realStep
	for i, run := range runs {
		for _, table := range run.Tables {
			files := must(source.New(nil).HudiTable(tb.Context(), must(place.Parse(table.Dir))(tb)))(tb)
			timeline := must(analyzer.ReadTimeline(tb.Context(), files, nil, analyzer.Limits{}))(tb)
			history := must(analyzer.JoinTimeline(timeline, evidence, nil, analyzer.Config{}))(tb)
			for _, step := range run.Steps {
				if step.Table != table.Name {
					continue
				}
				joined := realStep{HudiStep: step, run: &runs[i], table: table, commits: make([]*app.Commit, len(step.Instants))}
				for n, want := range step.Instants {
					if at := slices.IndexFunc(history.Commits, func(c app.Commit) bool { return c.ID == want.Instant && c.Action == want.Action }); at >= 0 {
						joined.commits[n] = &history.Commits[at]
					}
				}
				steps = append(steps, joined)
			}
		}
	}
	return steps
}

// The expected values are the workloads' own records, and Spark's raw events.
func TestRealCommits(t *testing.T) {
	runs := fixture.HudiRuns(t)
	evidence := realEvidence(t, runs)
	steps := realSteps(t, runs, evidence)
	t.Run("writers", func(t *testing.T) { checkWriters(t, steps) })
	t.Run("bytes by stage", func(t *testing.T) { checkBytes(t, steps) })
	t.Run("record index", func(t *testing.T) { checkLookups(t, steps) })

	t.Run("when logs name no instants", func(t *testing.T) {
		blind := slices.Clone(evidence)
		for i := range blind {
			if blind[i].Operation != app.OpBootstrap { // its instant is no time, so nothing else can join it
				blind[i].Instant, blind[i].BasePath = "", ""
			}
		}
		steps := realSteps(t, runs, blind)
		checkWriters(t, steps)
		checkBytes(t, steps)
	})
	t.Run("when the writer's log is missing", func(t *testing.T) {
		for i, run := range runs {
			others := slices.DeleteFunc(slices.Clone(evidence), func(e app.SpanEvidence) bool { return e.AppID == run.AppID })
			for n := range others {
				others[n].Instant = ""
			}
			for _, step := range realSteps(t, runs[i:i+1], others) {
				for _, c := range step.commits {
					if c != nil && c.Writer != nil {
						t.Errorf("%s: %s was given to %s by %s", &step, c.ID, c.Writer.AppID, c.Method)
					}
				}
			}
		}
	})
}

func checkWriters(t *testing.T, steps []realStep) {
	methods := map[app.JoinMethod]int{}
	var writes int
	for _, step := range steps {
		for n, c := range step.commits {
			if c == nil {
				continue
			}
			methods[c.Method]++
			if want := app.HudiOperation(step.Instants[n].Operation); c.Operation != want {
				t.Errorf("%s: %s is %s, want %s", &step, c.ID, c.Operation, want)
			}
			ownTime := c.Operation != app.OpSavepoint && c.Operation != app.OpBootstrap
			if at := int64(c.RequestedAt); ownTime && (at < step.StartedAtMillis || at > step.EndedAtMillis) {
				t.Errorf("%s: %s was requested at %s by the %s, outside the step", &step, c.ID, c.RequestedAt.UTC(), c.ZoneSource)
			}
			if c.Writes.V.Files > 0 {
				writes++
			}
			switch w := c.Writer; {
			case w == nil && c.Writes.V.Files > 0:
				t.Errorf("%s: %s has no writer: %s", &step, c.ID, c.JoinNote)
			case w != nil && (w.AppID != step.run.AppID || int64(w.Start) < step.StartedAtMillis || int64(w.End) > step.EndedAtMillis):
				t.Errorf("%s: %s was given to span %d of %s by %s", &step, c.ID, w.SpanID, w.AppID, c.Method)
			}
		}
	}
	if writes == 0 {
		t.Error("no commit wrote a file")
	}
	t.Logf("%d commits wrote files; all instants by join method: %v", writes, methods)
}

// taskStages reads from a log which stage ran each task.
func taskStages(t *testing.T, log string) map[int]int {
	file := must(os.Open(log))(t)
	defer func() { _ = file.Close() }()
	text := must(zstd.NewReader(file))(t)
	defer text.Close()
	stages := map[int]int{}
	for line := range strings.Lines(string(must(io.ReadAll(text))(t))) {
		var start struct {
			Stage int `json:"Stage ID"`
			Task  struct {
				ID int `json:"Task ID"`
			} `json:"Task Info"`
		}
		if strings.HasPrefix(line, `{"Event":"SparkListenerTaskStart"`) {
			if err := json.Unmarshal([]byte(line), &start); err != nil {
				t.Fatal(err)
			}
			stages[start.Task.ID] = start.Stage
		}
	}
	return stages
}

var writeToken = regexp.MustCompile(`_\d+-(\d+)-(\d+)`)

func checkBytes(t *testing.T, steps []realStep) {
	stagesByLog := map[string]map[int]int{}
	var files int
	for _, step := range steps {
		if step.Failed || slices.Contains(step.commits, nil) {
			continue
		}
		if stagesByLog[step.run.Log] == nil {
			stagesByLog[step.run.Log] = taskStages(t, step.run.Log)
		}
		want, got := map[int]int64{}, map[int]int64{}
		for name, size := range step.Files {
			if strings.HasPrefix(name, ".hoodie/") {
				continue
			}
			token := writeToken.FindStringSubmatch(name)
			if token[2] == "0" { // the row writer's form
				token[2] = token[1]
			}
			want[stagesByLog[step.run.Log][must(strconv.Atoi(token[2]))(t)]] += size
			files++
		}
		for _, c := range step.commits {
			var total int64
			for _, stage := range c.Stages {
				got[stage.ID] += stage.Bytes.V
				total += stage.Bytes.V
			}
			if total != c.Writes.V.Bytes.V {
				t.Errorf("%s: the stages of %s wrote %d of its %d bytes", &step, c.ID, total, c.Writes.V.Bytes.V)
			}
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s: bytes by stage (-on disk +got):\n%s", &step, diff)
		}
		if step.Delay != nil && step.Delay.In == "write" && got[step.Delay.StageID] == 0 {
			t.Errorf("%s: stage %d was seen writing a file, but has no bytes", &step, step.Delay.StageID)
		}
	}
	t.Logf("%d files", files)
}

// wantLookup returns the counters that a batch of known keys should give.
func wantLookup(step *realStep, batch fixture.HudiBatch, firstWrite bool) (want app.IndexLookup, disagree bool) {
	// As the workloads configure them: three in all, or two for each of two partitions.
	shards := map[string]int64{"RECORD_INDEX": 3, "RECORD_LEVEL_INDEX": 4}[step.table.IndexType]
	if shards == 0 || step.Write != "upsert" && step.Write != "delete" {
		return want, false
	}
	if firstWrite && step.run.HudiVersion < "1.2" {
		return want, false // the index is not built yet, so Hudi falls back to the simple index
	}
	keys := batch.ExistingKeys + batch.NewKeys
	want = app.IndexLookup{Records: app.Some(keys), Hits: app.Some(batch.ExistingKeys), Misses: app.Some(batch.NewKeys), Shards: app.Some(min(shards, keys))}
	if step.Name == "upsert that moves keys" { // each is deleted and inserted, as docs/hudi.md warns
		want.Misses, disagree = want.Hits, true
	}
	return want, disagree
}

func checkLookups(t *testing.T, steps []realStep) {
	exact, written := map[string]int{}, map[string]bool{}
	for _, step := range steps {
		batches := step.Batches
		for n, c := range step.commits {
			var want app.IndexLookup
			var disagree bool
			if step.Instants[n].Operation == string(app.OpWrite) && len(batches) > 0 {
				want, disagree = wantLookup(&step, batches[0], !written[step.Table])
				batches, written[step.Table] = batches[1:], true
			}
			if c == nil {
				continue
			}
			got, looked := c.Lookup, want.Records.Valid
			got.Millis = app.Opt[int64]{}
			if got != want || (c.LookupNote != "") != disagree || (c.LookupSource == app.LookupDerived) != looked || c.Lookup.Millis.Valid != looked {
				t.Errorf("%s: %s has %v (%s %s), want %v", &step, c.ID, c.Lookup, c.LookupSource, c.LookupNote, want)
			}
			if looked && !disagree {
				for _, kind := range []string{"all", step.API, step.table.TableType, step.table.IndexType} {
					exact[kind]++
				}
			}
		}
	}
	for _, kind := range []string{"datasource", "sql", "streamer", "structured_streaming", "COPY_ON_WRITE", "MERGE_ON_READ", "RECORD_INDEX", "RECORD_LEVEL_INDEX"} {
		if exact[kind] == 0 {
			t.Errorf("no look-up of kind %s", kind)
		}
	}
	t.Logf("exact look-ups: %v", exact)
}
