package fleet

import (
	"cmp"
	"context"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/cmd/stagescan/internal/regress"
	"github.com/stagescan/stagescan/sink"
)

// workKey names a whole run, or one of its commits.
type workKey struct {
	run *Run
	commitID
}

// loadWork reads the details of slow samples and their references, and of nothing else.
func (b *builder) loadWork(ctx context.Context, slowdowns []slowdown) error {
	works := map[workKey]*regress.Work{}
	var runs, wholeRuns []*Run
	for _, d := range slowdowns {
		for _, s := range d.Telling() {
			if s.Work != nil {
				continue
			}
			s.Work = regress.NewWork()
			from := b.origins[s]
			key := workKey{run: from.run}
			if from.commit != nil {
				key.commitID = from.commit.commitID
			} else {
				wholeRuns = append(wholeRuns, from.run)
			}
			works[key], runs = s.Work, append(runs, from.run)
		}
	}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return b.loadStages(ctx, runs, works) })
	group.Go(func() error { return b.loadReads(ctx, wholeRuns, works) })
	group.Go(func() error { return b.loadSettings(ctx, wholeRuns, works) })
	group.Go(func() error {
		var id int64
		var q regress.Query
		into := sink.Into{"query_id": &id, "query_key": &q.Key, "final_plan_hash": &q.PlanHash}
		return b.readRuns(ctx, "queries", wholeRuns, into, func(r *Run) {
			w := works[workKey{run: r}]
			w.Queries[id] = q
			if _, seen := w.QueryIDs[q.Key]; !seen {
				w.QueryIDs[q.Key] = id
			}
		})
	})
	return group.Wait()
}

func (b *builder) loadStages(ctx context.Context, runs []*Run, works map[workKey]*regress.Work) error {
	var a regress.StageAttempt
	var t regress.StageTotals
	var span, write app.Opt[int]
	var attempt int64
	var submittedAt app.Time
	return b.readRuns(ctx, "stages", runs, sink.Into{
		"stage_id": &a.ID, "stage_attempt": &attempt, "stage_key": &a.Key, "stage_label": &a.Label, "name": &a.Name,
		"description": &a.Description, "query_id": &a.QueryID, "hudi_phase": &a.HudiPhase, "hudi_span_id": &span, "phase": &a.Phase, "write_id": &write,
		"submitted_at": &submittedAt, "duration_ms": &a.ElapsedMillis, "num_tasks": &a.Tasks, "slowest_host": &a.Host,
		"task_time_ms": &t.TaskMillis, "failed_task_time_ms": &t.FailedMillis,
		"input_records": &t.InputRecords, "input_bytes": &t.InputBytes, "shuffle_read_records": &t.ShuffleRecords,
		"task_time_p50_ms": &a.MedianTaskMillis, "task_time_max_ms": &a.MaxTaskMillis,
		"task_read_p50_records": &a.MedianTaskRecords, "task_read_max_records": &a.MaxTaskRecords,
	}, func(r *Run) {
		if !submittedAt.Known() && t.TaskMillis == 0 {
			return // skipped
		}
		t.ElapsedMillis, t.Retries = a.ElapsedMillis, min(attempt, 1)
		// Rows of format 1 have Hudi's phase alone.
		if a.Phase = cmp.Or(a.Phase, a.HudiPhase); a.HudiPhase != a.Phase {
			a.HudiPhase = ""
		}
		works[workKey{run: r}].AddStage(&a, &t)
		for _, id := range [...]commitID{{span: span}, {write: write}} {
			if id != (commitID{}) {
				works[workKey{r, id}].AddStage(&a, &t)
			}
		}
	})
}

// loadSettings keeps what someone may have chosen: Spark's settings, the
// session's on top of them, and the versions of Java and Scala.
func (b *builder) loadSettings(ctx context.Context, runs []*Run, works map[workKey]*regress.Work) error {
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
			works[workKey{run: r}].Settings[key] = value
		}
	})
	for r, session := range sessions {
		for key, values := range session {
			works[workKey{run: r}].Settings[key] = strings.Join(values, ", then ")
		}
	}
	return err
}
