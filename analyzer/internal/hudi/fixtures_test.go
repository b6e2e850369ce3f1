package hudi_test

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/stagescan/stagescan/analyzer"
	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/analyzer/internal/hudi"
	"github.com/stagescan/stagescan/analyzer/internal/statement"
	"github.com/stagescan/stagescan/testkit/fixture"
)

// run is a real Hudi application: its own record, its log, and our attribution.
type run struct {
	fixture.HudiRun
	app  *app.Application
	hudi *app.Hudi
}

var replayed sync.Map // applications by path, shared between tests and never changed

func load(tb testing.TB, recorded fixture.HudiRun) run {
	tb.Helper()
	a, found := replayed.Load(recorded.Log)
	if !found {
		var err error
		if a, err = analyzer.Replay(tb.Context(), analyzer.File(recorded.Log), analyzer.Limits{}); err != nil {
			tb.Fatal(err)
		}
		replayed.Store(recorded.Log, a)
	}
	r := run{HudiRun: recorded, app: a.(*app.Application)}
	if r.hudi = attribute(r.app, false); r.hudi == nil {
		tb.Fatalf("%s is not taken for a Hudi application", r.Name)
	}
	return r
}

func eachRun(t *testing.T, test func(*testing.T, run)) {
	for _, recorded := range fixture.HudiRuns(t) {
		t.Run(recorded.Name, func(t *testing.T) { test(t, load(t, recorded)) })
	}
}

func changesTable(step fixture.HudiStep) bool { return step.API != "other" && step.API != "read" }

func during(step fixture.HudiStep, at app.Time) bool {
	return step.StartedAtMillis <= int64(at) && int64(at) <= step.EndedAtMillis
}

// stagesOf returns the indexes of the stages that a step ran, by the workload's clock.
func (r run) stagesOf(step fixture.HudiStep) (stages []int) {
	for i := range r.app.Stages {
		if s := &r.app.Stages[i]; s.Ran() && during(step, s.SubmittedAt) {
			stages = append(stages, i)
		}
	}
	return stages
}

// spansOf returns the spans that began during a step, but not those of another table that was written meanwhile.
func (r run) spansOf(step fixture.HudiStep) (spans []app.HudiSpan) {
	for _, s := range r.hudi.Spans {
		concurrent := slices.ContainsFunc(r.Steps, func(other fixture.HudiStep) bool {
			return other.Table != step.Table && during(other, s.Start) && s.Table != "" && r.TableOf(other).HudiName == s.Table
		})
		if during(step, s.Start) && !concurrent {
			spans = append(spans, s)
		}
	}
	return spans
}

// unknownShare is the share of stage time inside writes and table services that h leaves unexplained.
func (r run) unknownShare(h *app.Hudi) float64 {
	var unknown, total int64
	for _, step := range r.Steps {
		for _, i := range r.stagesOf(step) {
			if millis := r.app.Stages[i].DurationMillis().V; changesTable(step) {
				total += millis
				if v := h.Stages[i]; v.Phase == app.PhaseUnknown || v.Operation == app.OpUnknown {
					unknown += millis
				}
			}
		}
	}
	return float64(unknown) / float64(total)
}

func TestBroadcastBeforeTheRowWriterIsItsSource(t *testing.T) {
	r := load(t, fixture.Hudi(t, "0.15.0-stream-sql"))
	step := r.Steps[slices.IndexFunc(r.Steps, func(s fixture.HudiStep) bool { return s.Write == "bulk_insert" })]
	for _, i := range r.stagesOf(step) {
		if v := r.hudi.Stages[i]; v.Phase == app.PhaseUnknown || v.Table != step.Table {
			t.Errorf("stage %d got %+v", r.app.Stages[i].ID, v)
		}
	}
}

func TestLittleStaysUnknown(t *testing.T) {
	eachRun(t, func(t *testing.T, r run) {
		if share := r.unknownShare(r.hudi); share > 0.05 || math.IsNaN(share) {
			t.Errorf("%.1f%% of the stage time in Hudi calls is unknown, want at most 5%%", 100*share)
		}
	})
}

var writeToken = regexp.MustCompile(`_(\d+)-(\d+)-(\d+)(?:_(\d+)\.\w+)?$`)

// checkTokens compares the phase of each stage that wrote a file with the kind of that file, and its table with the file's.
// The token in a file's name holds the stage's id, and the analyzer never sees it.
func (r run) checkTokens(h *app.Hudi) (files int, wrong []string) {
	legacy := strings.HasPrefix(r.HudiVersion, "0.") || strings.HasPrefix(r.HudiVersion, "1.0.")
	for _, step := range r.Steps {
		for path := range step.Files {
			token := writeToken.FindStringSubmatch(path)
			isLog := strings.Contains(path, ".log.")
			switch {
			case token[0] == "_1-0-1", token[0] == "_0-0-0":
				continue // placeholders, in log files that no write handle made
			case legacy && token[3] == "0" && !isLog:
				continue // the row writer's partition-task-0, which names no stage
			}
			id, _ := strconv.Atoi(token[2])
			i, end := r.app.Attempts(id)
			files++
			want := r.wantedPhase(step, path)
			if i == end || h.Stages[i].Phase != want {
				wrong = append(wrong, fmt.Sprintf("stage %d wrote %s in %q, so its phase should be %s", id, path, step.Name, want))
			} else if table := h.Stages[i].Table; table != r.TableOf(step).HudiName {
				wrong = append(wrong, fmt.Sprintf("stage %d wrote %s of %s, but is given to %q", id, path, step.Table, table))
			}
		}
	}
	slices.Sort(wrong)
	return files, wrong
}

func TestWriteTokensNameStagesOfTheMatchingPhase(t *testing.T) {
	eachRun(t, func(t *testing.T, r run) {
		files, wrong := r.checkTokens(r.hudi)
		if files == 0 {
			t.Error("no file was checked")
		}
		for _, problem := range wrong {
			t.Error(problem)
		}
	})
}

// wantedPhase tells from a file's path, and the operation of the commit that wrote it, which phase that was.
func (r run) wantedPhase(step fixture.HudiStep, path string) app.Phase {
	if strings.HasPrefix(path, ".hoodie/metadata/") {
		return app.PhaseMetadataWrite
	}
	for _, instant := range step.Instants {
		wrote := strings.Contains(path, instant.Instant)
		if strings.HasPrefix(r.HudiVersion, "0.") && strings.Contains(path, ".log.") {
			// The name has the base file's instant, so only the commit can tell. An archived one was no log compaction.
			table := r.Tables[slices.IndexFunc(r.Tables, func(t fixture.HudiTable) bool { return t.Name == step.Table })]
			commit, _ := os.ReadFile(filepath.Join(table.Dir, ".hoodie", instant.Instant+".deltacommit"))
			wrote = strings.Contains(string(commit), `"path" : "`+path)
		}
		if wrote && instant.Operation != string(app.OpWrite) {
			return app.PhaseExecution
		}
	}
	return app.PhaseDataWrite
}

// isOn reports whether a span names the step's table, and says nothing false of it.
// It may lack the name only if no label of the step's jobs has it.
func (r run) isOn(s app.HudiSpan, step fixture.HudiStep) bool {
	table := r.TableOf(step)
	inLog := slices.ContainsFunc(r.stagesOf(step), func(i int) bool { return strings.Contains(r.app.Stages[i].Description, table.HudiName) })
	return (s.Table == table.HudiName || s.Table == "" && !inLog) && (s.BasePath == "" || strings.TrimPrefix(s.BasePath, "file:") == table.BasePath)
}

// indexOf returns the table's configured index by the name that spans give it.
func indexOf(table fixture.HudiTable) string {
	if table.IndexType == "RECORD_LEVEL_INDEX" {
		return "PARTITIONED_RECORD_INDEX"
	}
	return table.IndexType
}

// tagsAsConfigured reports whether a span has the step's index if the step tags, and none otherwise.
func (r run) tagsAsConfigured(s app.HudiSpan, step fixture.HudiStep) bool {
	switch {
	case s.Operation != app.OpWrite || step.Write != "upsert" && step.Write != "delete":
		return s.IndexType == ""
	case s.AwaitsRecordIndex:
		return r.TableOf(step).IndexType == "RECORD_INDEX"
	}
	return s.IndexType == indexOf(r.TableOf(step))
}

func TestSpansEqualTheRecord(t *testing.T) {
	eachRun(t, func(t *testing.T, r run) {
		matched := 0
		for _, step := range r.Steps {
			var want, got []string
			instants := map[string]string{}
			for _, instant := range step.Instants {
				want = append(want, instant.Operation)
				instants[instant.Instant] = instant.Operation
			}
			if step.Failed {
				want = append(want, string(app.OpWrite))
			}
			if step.Archived {
				want = append(want, string(app.OpArchival))
			}
			if len(r.stagesOf(step)) == 0 {
				want = nil // a savepoint that the metadata table answers on the driver
			}
			for _, s := range r.spansOf(step) {
				matched++
				got = append(got, string(s.Operation))
				if !r.isOn(s, step) || !r.tagsAsConfigured(s, step) || s.Failed != step.Failed || !during(step, s.End) {
					t.Errorf("%q on %s has the span %+v", step.Name, step.Table, s)
				}
				if s.Instant != "" && instants[s.Instant] != string(s.Operation) {
					t.Errorf("%q has a %s at %s, but its instants are %v", step.Name, s.Operation, s.Instant, instants)
				}
				if s.Operation == app.OpWrite && s.WriteType != step.Write {
					t.Errorf("%q is taken for %q, want %q", step.Name, s.WriteType, step.Write)
				}
				delete(instants, s.Instant)
			}
			slices.Sort(want)
			if slices.Sort(got); !slices.Equal(got, want) {
				t.Errorf("%q has the spans %v, want %v", step.Name, got, want)
			}
		}
		if matched != len(r.hudi.Spans) {
			t.Errorf("%d of %d spans lie outside every call", len(r.hudi.Spans)-matched, len(r.hudi.Spans))
		}
	})
}

func TestTwoRollbacksAndOneRestore(t *testing.T) {
	for _, name := range []string{"0.15.0-services", "1.2.0-services"} {
		var got []app.HudiOperation
		for _, s := range load(t, fixture.Hudi(t, name)).hudi.Spans {
			if s.Operation == app.OpRollback || s.Operation == app.OpRestore {
				got = append(got, s.Operation)
			}
		}
		if want := []app.HudiOperation{app.OpRollback, app.OpRollback, app.OpRestore}; !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", name, got, want)
		}
	}
}

func TestSpansAccountForTheirTime(t *testing.T) {
	eachRun(t, func(t *testing.T, r run) {
		inSpans := 0
		for n, s := range r.hudi.Spans {
			var ran []app.Span
			for _, i := range s.Stages {
				ran = append(ran, app.Span{Start: r.app.Stages[i].SubmittedAt, End: r.app.Stages[i].CompletedAt})
				if r.hudi.Stages[i].Span != app.Some(n) {
					t.Errorf("stage %d is in span %d but points to %v", r.app.Stages[i].ID, n, r.hudi.Stages[i].Span)
				}
			}
			inSpans += len(s.Stages)
			var phases int64
			for _, phase := range app.HudiPhases() {
				phases += s.Phase(phase)
			}
			if phases != app.CoveredMillis(ran) || s.DriverMillis < 0 || phases+s.DriverMillis != s.Millis().V {
				t.Errorf("span %d: phases %d ms and driver %d ms, but stages cover %d of %d ms",
					n, phases, s.DriverMillis, app.CoveredMillis(ran), s.Millis().V)
			}
		}
		for _, v := range r.hudi.Stages {
			if v.Span.Valid {
				inSpans--
			}
		}
		if inSpans != 0 {
			t.Errorf("spans and stages disagree about %d stages", inSpans)
		}
	})
}

func TestOtherWorkGetsNoPhase(t *testing.T) {
	checked := 0
	eachRun(t, func(t *testing.T, r run) {
		for _, step := range r.Steps {
			for _, i := range r.stagesOf(step) {
				if v := r.hudi.Stages[i]; !changesTable(step) {
					if checked++; v.Phase != app.PhaseUnknown || v.Operation != app.OpUnknown || v.Span.Valid {
						t.Errorf("stage %d of %q got %+v", r.app.Stages[i].ID, step.Name, v)
					}
				}
			}
		}
	})
	if checked == 0 {
		t.Error("no stage was checked")
	}
}

func TestIdentityIsRecovered(t *testing.T) {
	eachRun(t, func(t *testing.T, r run) {
		if r.hudi.Version != r.HudiVersion || len(r.hudi.Tables) != len(r.Tables) {
			t.Fatalf("got Hudi %s and %+v, want %s and %+v", r.hudi.Version, r.hudi.Tables, r.HudiVersion, r.Tables)
		}
		for _, table := range r.Tables {
			want := app.HudiTable{Name: table.HudiName, BasePath: "file:" + table.BasePath, Type: table.TableType, IndexType: indexOf(table)}
			wrote := func(types ...string) bool {
				return slices.ContainsFunc(r.Steps, func(s fixture.HudiStep) bool { return s.Table == table.Name && slices.Contains(types, s.Write) })
			}
			if !wrote("upsert", "delete") {
				want.IndexType = "" // it was never tagged
			}
			if !wrote("upsert", "delete", "insert", "") {
				want.Type = "" // the row writer serves both types
			}
			if !slices.ContainsFunc(r.app.Stages, func(s app.Stage) bool { return strings.Contains(s.Description, table.BasePath) }) {
				want.BasePath = table.BasePath // no job handled its markers, so it is spelt as in the save
			}
			if !slices.Contains(r.hudi.Tables, want) {
				t.Errorf("%+v is not among %+v", want, r.hudi.Tables)
			}
		}
	})
}

func TestVersionIsBracketedWithoutItsJar(t *testing.T) {
	for name, want := range map[string]string{
		"0.15.0-record-index":        "0.14 to 1.0",
		"0.15.0-indexes":             "1.0 or earlier",
		"1.1.1-streaming-writes":     "1.1 or later",
		"1.2.0-structured-streaming": "1.1 or later",
		"1.2.0-record-index":         "1.2 or later",
	} {
		bare := *load(t, fixture.Hudi(t, name)).app
		bare.Environment = app.Environment{}
		if h := attribute(&bare, false); h.Version != "" || h.VersionRange != want {
			t.Errorf("%s: got %q and the range %q, want only the range %q", name, h.Version, h.VersionRange, want)
		}
	}
}

func TestAttributionIsRepeatable(t *testing.T) {
	eachRun(t, func(t *testing.T, r run) {
		if !reflect.DeepEqual(r.hudi, attribute(r.app, false)) {
			t.Error("two attributions differ")
		}
	})
}

// TestDocsShowTheMeasuredShares keeps the table in docs/hudi.md equal to what the fixtures give.
func TestDocsShowTheMeasuredShares(t *testing.T) {
	docs, err := os.ReadFile(fixture.Path(t, "docs", "hudi.md"))
	if err != nil {
		t.Fatal(err)
	}
	eachRun(t, func(t *testing.T, r run) {
		baseline := attribute(r.app, true)
		files, wrong := r.checkTokens(r.hudi)
		_, wrongByLabels := r.checkTokens(baseline)
		row := fmt.Sprintf("| `%s` | %.1f%% | %.1f%% | %d | %d | %d |",
			r.Name, 100*r.unknownShare(baseline), 100*r.unknownShare(r.hudi), files, len(wrongByLabels), len(wrong))
		if !strings.Contains(string(docs), row) {
			t.Errorf("docs/hudi.md lacks the row\n%s", row)
		}
	})
}

func attribute(a *app.Application, labelsOnly bool) *app.Hudi {
	return hudi.Attribute(a, statement.Of(a), labelsOnly)
}
