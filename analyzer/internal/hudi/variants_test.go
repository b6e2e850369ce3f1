package hudi_test

// These tests alter real logs into synthetic ones, for cases that no workload ran.

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/stagescan/stagescan/analyzer"
	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/testkit/fixture"
)

// altered returns a copy of a with each stage changed.
func altered(a *app.Application, change func(*app.Stage)) *app.Application {
	b := *a
	b.Stages = slices.Clone(a.Stages)
	for i := range b.Stages {
		change(&b.Stages[i])
	}
	return &b
}

func sameVerdicts(t *testing.T, r run, got *app.Hudi) {
	t.Helper()
	for i, want := range r.hudi.Stages {
		if v := got.Stages[i]; v.Phase != want.Phase || v.Operation != want.Operation || v.Span != want.Span {
			t.Fatalf("stage %d: got %+v, want %+v", r.app.Stages[i].ID, v, want)
		}
	}
}

func TestTableNamedLikeAMetadataTable(t *testing.T) {
	for _, name := range []string{"0.15.0-services", "1.1.1-streaming-writes", "1.2.0-structured-streaming"} {
		r := load(t, fixture.Hudi(t, name))
		table := r.Tables[0].Name
		h := attribute(altered(r.app, func(s *app.Stage) {
			s.Description = strings.ReplaceAll(s.Description, table, "user_metadata")
		}), false)
		sameVerdicts(t, r, h)
		if h.Spans[0].Table != "user_metadata" {
			t.Errorf("%s: the table is %q", name, h.Spans[0].Table)
		}
	}
}

func TestStaleLabelsOnTheUsersJobs(t *testing.T) {
	r := load(t, fixture.Hudi(t, "1.2.0-record-index"))
	other := func(s *app.Stage) bool {
		return slices.ContainsFunc(r.Steps, func(step fixture.HudiStep) bool { return step.API == "other" && during(step, s.SubmittedAt) })
	}
	a := altered(r.app, func(s *app.Stage) {
		if other(s) {
			s.Description = "SparkRDDWriteClient:Committing stats: trips_120"
		}
	})
	h, baseline := attribute(a, false), attribute(a, true)
	sameVerdicts(t, r, h)
	if i := r.stagesOf(r.Steps[0])[0]; !h.Stages[i].StaleLabel || baseline.Stages[i].Phase != app.PhaseDataWrite {
		t.Errorf("got %+v, and with labels alone %+v", h.Stages[i], baseline.Stages[i])
	}
}

// knownByShape are the sub-phases that have no label of their own, and must not depend on a stack.
var knownByShape = []string{app.SubFileWrite, app.SubSimpleIndexScan, app.SubPartitionUpdateMerge, app.SubRecordIndexLookup, "clusteringPlan"}

// TestWithoutStacks hides the stacks as Structured Streaming does, from more kinds of write than its workload made.
func TestWithoutStacks(t *testing.T) {
	eachRun(t, func(t *testing.T, r run) {
		h := attribute(altered(r.app, func(s *app.Stage) { s.Details = "" }), false)
		var wrong, total int64
		for i, want := range r.hudi.Stages {
			millis, got := r.app.Stages[i].DurationMillis().V, h.Stages[i]
			total += millis
			if got.Phase != want.Phase && got.Phase != app.PhaseUnknown {
				wrong += millis
				t.Logf("stage %d: got %s, with its stack %s", r.app.Stages[i].ID, got.Phase, want.Phase)
			}
			if got.SubPhase != want.SubPhase && (slices.Contains(knownByShape, want.SubPhase) || slices.Contains(knownByShape, got.SubPhase)) {
				t.Errorf("stage %d: got %q, with its stack %q", r.app.Stages[i].ID, got.SubPhase, want.SubPhase)
			}
			if got.Span.Valid && want.Span.Valid && h.Spans[got.Span.V].IndexType != r.hudi.Spans[want.Span.V].IndexType {
				t.Fatalf("stage %d: got %+v, with its stack %+v", r.app.Stages[i].ID, h.Spans[got.Span.V], r.hudi.Spans[want.Span.V])
			}
		}
		if wrong*20 > total {
			t.Errorf("%d of %d ms get another phase than with stacks", wrong, total)
		}
	})
}

// A stream's job that is not inside a write stays the user's, however much it resembles one of Hudi's.
func TestLookalikesOutsideACommand(t *testing.T) {
	for name, sub := range map[string]string{"1.2.0-namesakes": "dataSkipping", "0.15.0-foreach-batch": app.SubFileWrite} {
		r := load(t, fixture.Hudi(t, name))
		// No execution is nested in another, and the row writer's hold no job of Hudi's commit.
		a := altered(r.app, func(s *app.Stage) {
			if s.Details = ""; s.QueryID.Valid && r.app.Query(s.QueryID.V).Plan[0].Name == "AppendData" {
				s.Description = ""
			}
		})
		a.Queries = slices.Clone(a.Queries)
		for i := range a.Queries {
			a.Queries[i].RootID = app.Some(a.Queries[i].ID)
		}
		h, checked := attribute(a, false), 0
		for i, v := range r.hudi.Stages {
			if unlabelled := v.Module == ""; unlabelled && v.SubPhase == sub {
				if checked++; h.Stages[i].Phase != app.PhaseUnknown {
					t.Errorf("%s: stage %d got %+v", name, a.Stages[i].ID, h.Stages[i])
				}
			}
		}
		if checked == 0 {
			t.Errorf("%s: no stage was checked", name)
		}
	}
}

// From 1.1 a table without a metadata table runs no marker job, so only the save can tell it from its namesake.
func TestNamesakeThatHandlesNoMarkers(t *testing.T) {
	r := load(t, fixture.Hudi(t, "1.2.0-foreach-batch"))
	h := attribute(altered(r.app, func(s *app.Stage) {
		s.Description = strings.ReplaceAll(s.Description, ": journal_120", ": views_120")
	}), false)
	for i, want := range r.hudi.Spans {
		if got := h.Spans[i]; got.BasePath != want.BasePath || want.BasePath == "" {
			t.Errorf("span %d is on %q, want %q", i, got.BasePath, want.BasePath)
		}
	}
	if !h.SharesName("views_120") || r.hudi.SharesName("views_120") {
		t.Errorf("got the tables %+v, and before the renaming %+v", h.Tables, r.hudi.Tables)
	}
}

// Before Spark 3.4 no execution names its root, so the row writer's is a call of its own.
func TestWithoutRootExecutions(t *testing.T) {
	r := load(t, fixture.Hudi(t, "0.15.0-foreach-batch"))
	a := *r.app
	a.Queries = slices.Clone(a.Queries)
	for i := range a.Queries {
		a.Queries[i].RootID = app.Opt[int64]{}
	}
	h := attribute(&a, false)
	if sameVerdicts(t, r, h); !slices.Equal(h.Tables, r.hudi.Tables) {
		t.Errorf("got %+v, want %+v", h.Tables, r.hudi.Tables)
	}
}

// With hoodie.embed.timeline.server.reuse.enabled, every table's marker jobs keep the SQL execution of the first write.
func TestSharedTimelineServer(t *testing.T) {
	r := load(t, fixture.Hudi(t, "0.15.0-foreach-batch"))
	first := r.app.Stages[r.hudi.Spans[0].Stages[0]].QueryID
	h := attribute(altered(r.app, func(s *app.Stage) {
		if strings.Contains(s.Description, "/MARKERS") {
			s.QueryID = first
		}
	}), false)
	if !reflect.DeepEqual(h.Spans, r.hudi.Spans) {
		t.Errorf("got %+v, want %+v", h.Spans, r.hudi.Spans)
	}
}

func TestKilledApplicationKeepsItsHungStage(t *testing.T) {
	r := load(t, fixture.Hudi(t, "1.2.0-writer-a"))
	hung := slices.IndexFunc(r.hudi.Stages, func(v app.HudiStage) bool { return v.SubPhase == app.SubFileWrite })
	a := altered(r.app, func(s *app.Stage) {
		switch {
		case s.ID == r.app.Stages[hung].ID:
			s.Status, s.CompletedAt = app.StageActive, 0
		case s.ID > r.app.Stages[hung].ID:
			s.Status, s.SubmittedAt, s.CompletedAt = app.StagePending, 0, 0
		}
	})
	a.LastEventAt, a.Reading.InProgress = a.Stages[hung].SubmittedAt+3_600_000, true
	h := attribute(a, false)
	if len(h.Spans) != 1 || h.Spans[0].Phase(app.PhaseDataWrite) < 3_600_000 || !hasCaveat(h, "incomplete") {
		t.Errorf("got %+v with the caveats %q", h.Spans, h.Caveats)
	}
}

// repeated returns an application that does n times what a did, each copy later by period and under its own table name if rename is set.
func repeated(a *app.Application, n int, period app.Time, rename string) *app.Application {
	b := *a
	b.Jobs, b.Stages, b.Queries = nil, nil, nil
	const rdds, queries = 100_000, 1000
	jobs, stages := a.Jobs[len(a.Jobs)-1].ID+1, a.Stages[len(a.Stages)-1].ID+1
	shifted := func(ids []int, by int) []int {
		moved := make([]int, len(ids))
		for i, id := range ids {
			moved[i] = id + by
		}
		return moved
	}
	for k := range n {
		later := func(times ...*app.Time) {
			for _, t := range times {
				if t.Known() {
					*t += app.Time(k) * period
				}
			}
		}
		for _, j := range a.Jobs {
			j.ID, j.StageIDs = j.ID+k*jobs, shifted(j.StageIDs, k*stages)
			later(&j.SubmittedAt, &j.CompletedAt)
			b.Jobs = append(b.Jobs, j)
		}
		for _, s := range a.Stages {
			s.ID, s.ParentIDs, s.RDDs = s.ID+k*stages, shifted(s.ParentIDs, k*stages), slices.Clone(s.RDDs)
			s.JobID.V += k * jobs
			s.QueryID.V += int64(k * queries)
			later(&s.SubmittedAt, &s.CompletedAt)
			for i := range s.RDDs {
				s.RDDs[i].ID, s.RDDs[i].ParentIDs = s.RDDs[i].ID+k*rdds, shifted(s.RDDs[i].ParentIDs, k*rdds)
			}
			if rename != "" {
				s.Description = strings.ReplaceAll(s.Description, rename, fmt.Sprint(rename, k))
			}
			s.Description = strings.ReplaceAll(s.Description, "/.temp/20", fmt.Sprintf("/.temp/%02d", 20+k%80))
			b.Stages = append(b.Stages, s)
		}
	}
	return &b
}

func TestThreadsWritingTablesAtOnce(t *testing.T) {
	for _, name := range []string{"1.2.0-writer-a", "1.1.1-streaming-writes", "0.15.0-structured-streaming"} {
		r := load(t, fixture.Hudi(t, name))
		const threads = 3
		h := attribute(repeated(r.app, threads, 137, r.Tables[0].Name), false)
		if len(h.Spans) != threads*len(r.hudi.Spans) {
			t.Fatalf("%s: got %d spans, want %d for each of %d threads", name, len(h.Spans), len(r.hudi.Spans), threads)
		}
		for i, v := range h.Stages {
			thread, alone := i/len(r.app.Stages), r.hudi.Stages[i%len(r.app.Stages)]
			if v.Phase != alone.Phase || v.Operation != alone.Operation || alone.Table != "" && v.Table != fmt.Sprint(alone.Table, thread) {
				t.Fatalf("%s, thread %d: got %+v, alone %+v", name, thread, v, alone)
			}
		}
	}
}

func longStreamer(tb testing.TB, stages int) (a *app.Application, spans int) {
	r := load(tb, fixture.Hudi(tb, "0.14.0-streamer"))
	n := stages / len(r.app.Stages)
	return repeated(r.app, n, app.Time(r.app.Lifetime().Millis().V), ""), n * len(r.hudi.Spans)
}

func TestLongStreamerIsASeriesOfCommits(t *testing.T) {
	a, want := longStreamer(t, 10_000)
	if h := attribute(a, false); len(h.Spans) != want || len(h.Tables) != 1 {
		t.Errorf("got %d spans on %v, want %d on one table", len(h.Spans), h.Tables, want)
	}
}

// BenchmarkAttribute shows that the cost per stage does not grow with the log, and is small without Hudi.
func BenchmarkAttribute(b *testing.B) {
	for _, stages := range []int{2_000, 20_000, 200_000} {
		a, _ := longStreamer(b, stages)
		plain := altered(a, func(s *app.Stage) {
			s.Details, s.Labels = strings.ReplaceAll(s.Details, "org.apache.hudi", "com.example"), app.Labels{Description: "step 2: join"}
		})
		for i, a := range []*app.Application{a, plain} {
			b.Run(fmt.Sprintf("%s/%d", []string{"streamer", "plain"}[i], stages), func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					attribute(a, false)
				}
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*len(a.Stages)), "ns/stage")
			})
		}
	}
}

func TestLogsWithoutHudiGetNoAttribution(t *testing.T) {
	check := func(t *testing.T, dir string) {
		replayed := 0
		err := filepath.WalkDir(dir, func(path string, entry os.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			// Each part of a rolling log stands alone here, and files that are no log are passed over.
			if a, err := analyzer.Replay(t.Context(), analyzer.File(path), analyzer.Limits{}); err == nil {
				if replayed++; attribute(a, false) != nil || attribute(a, true) != nil {
					t.Errorf("%s is taken for a Hudi application", path)
				}
			}
			return nil
		})
		if err != nil || replayed < 10 {
			t.Errorf("replayed %d logs: %v", replayed, err)
		}
	}
	t.Run("own", func(t *testing.T) { check(t, fixture.Path(t, "testdata", "logs")) })
	t.Run("public", func(t *testing.T) {
		if testing.Short() {
			t.Skip("replays every public log")
		}
		check(t, fixture.Shared(t, "data", "public"))
	})
}
