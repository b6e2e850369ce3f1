package fleet

import (
	"context"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/sink"
)

// work is what a sample did, in enough detail to explain a difference.
type work struct {
	stages   groups[string, stageWork] // by stage key
	queries  map[int64]query           // by id; only of whole runs, like settings
	queryIDs map[string]int64          // the first with each query key
	settings map[string]string
}

type query struct{ key, planHash string }

// stageWork adds up the stage attempts that share a key.
type stageWork struct {
	stageTotals
	longest stageAttempt
}

type stageTotals struct {
	elapsedMillis, taskMillis, failedMillis  int64
	inputRecords, inputBytes, shuffleRecords int64
	retries                                  int64 // attempts after the first
}

func (t *stageTotals) add(other *stageTotals) {
	t.elapsedMillis += other.elapsedMillis
	t.taskMillis += other.taskMillis
	t.failedMillis += other.failedMillis
	t.inputRecords += other.inputRecords
	t.inputBytes += other.inputBytes
	t.shuffleRecords += other.shuffleRecords
	t.retries += other.retries
}

type stageAttempt struct {
	id                                int
	key, label, name, description     string
	phase, host                       string
	queryID                           app.Opt[int64]
	elapsedMillis, tasks              int64
	medianTaskMillis, maxTaskMillis   int64
	medianTaskRecords, maxTaskRecords int64
}

func (w *work) total() (t stageTotals) {
	for _, s := range w.stages {
		t.add(&s.stageTotals)
	}
	return t
}

// workKey names a whole run, or with a known span one of its commits.
type workKey struct {
	run  *Run
	span app.Opt[int]
}

// loadWork reads the details of slow samples and their references, and of nothing else.
func (b *builder) loadWork(ctx context.Context, histories []history) error {
	works := map[workKey]*work{}
	var runs, wholeRuns []*Run
	for _, h := range histories {
		for _, slow := range h {
			if !slow.slow() {
				continue
			}
			for _, s := range append(history{slow}, slow.references...) {
				if s.work != nil {
					continue
				}
				s.work = &work{groups[string, stageWork]{}, map[int64]query{}, map[string]int64{}, map[string]string{}}
				key := workKey{run: s.run}
				if s.commit != nil {
					key.span = app.Some(s.commit.spanID)
				} else {
					wholeRuns = append(wholeRuns, s.run)
				}
				works[key], runs = s.work, append(runs, s.run)
			}
		}
	}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return b.loadStages(ctx, runs, works) })
	group.Go(func() error { return b.loadSettings(ctx, wholeRuns, works) })
	group.Go(func() error {
		var id int64
		var q query
		into := sink.Into{"query_id": &id, "query_key": &q.key, "final_plan_hash": &q.planHash}
		return b.readRuns(ctx, "queries", wholeRuns, into, func(r *Run) {
			w := works[workKey{run: r}]
			w.queries[id] = q
			if _, seen := w.queryIDs[q.key]; !seen {
				w.queryIDs[q.key] = id
			}
		})
	})
	return group.Wait()
}

func (b *builder) loadStages(ctx context.Context, runs []*Run, works map[workKey]*work) error {
	var a stageAttempt
	var t stageTotals
	var span app.Opt[int]
	var attempt int64
	var submittedAt app.Time
	return b.readRuns(ctx, "stages", runs, sink.Into{
		"stage_id": &a.id, "stage_attempt": &attempt, "stage_key": &a.key, "stage_label": &a.label, "name": &a.name,
		"description": &a.description, "query_id": &a.queryID, "hudi_phase": &a.phase, "hudi_span_id": &span,
		"submitted_at": &submittedAt, "duration_ms": &a.elapsedMillis, "num_tasks": &a.tasks, "slowest_host": &a.host,
		"task_time_ms": &t.taskMillis, "failed_task_time_ms": &t.failedMillis,
		"input_records": &t.inputRecords, "input_bytes": &t.inputBytes, "shuffle_read_records": &t.shuffleRecords,
		"task_time_p50_ms": &a.medianTaskMillis, "task_time_max_ms": &a.maxTaskMillis,
		"task_read_p50_records": &a.medianTaskRecords, "task_read_max_records": &a.maxTaskRecords,
	}, func(r *Run) {
		if !submittedAt.Known() && t.taskMillis == 0 {
			return // skipped
		}
		t.elapsedMillis, t.retries = a.elapsedMillis, min(attempt, 1)
		works[workKey{run: r}].addStage(&a, &t)
		if span.Valid {
			works[workKey{r, span}].addStage(&a, &t)
		}
	})
}

// addStage does nothing on a nil work, which nobody asked for.
func (w *work) addStage(a *stageAttempt, t *stageTotals) {
	if w == nil {
		return
	}
	_, seen := w.stages[a.key]
	s := w.stages.at(a.key)
	s.add(t)
	if !seen || a.elapsedMillis > s.longest.elapsedMillis {
		s.longest = *a
	}
}

// loadSettings keeps what someone may have chosen: Spark's settings, the
// session's on top of them, and the versions of Java and Scala.
func (b *builder) loadSettings(ctx context.Context, runs []*Run, works map[workKey]*work) error {
	var scope, key, value string
	var volatile bool
	sessions := map[*Run]map[string][]string{}
	into := sink.Into{"scope": &scope, "key": &key, "value": &value, "volatile": &volatile}
	err := b.readRuns(ctx, "configs", runs, into, func(r *Run) {
		switch {
		case volatile:
		case scope == "session":
			if sessions[r] == nil {
				sessions[r] = map[string][]string{}
			}
			sessions[r][key] = append(sessions[r][key], value)
		case scope == "spark", scope == "jvm" && key != "Java Home":
			works[workKey{run: r}].settings[key] = value
		}
	})
	for r, session := range sessions {
		for key, values := range session {
			works[workKey{run: r}].settings[key] = strings.Join(values, ", then ")
		}
	}
	return err
}
