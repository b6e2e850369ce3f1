package findings

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/analyzer/internal/conf"
	"github.com/stagescan/stagescan/internal/humanize"
)

// checkStages runs the checks on single stages. Where Hudi has a setting of
// its own for a fault, the Hudi kind replaces the general one.
func (c *checker) checkStages() {
	short := 0
	for i := range c.App.Stages {
		s := &c.App.Stages[i]
		if !s.Ran() {
			continue
		}
		c.checkSpill(i, s)
		c.checkGC(i, s)
		if s.MissingTasks() == 0 {
			c.checkRetries(i, s)
		}
		switch {
		case s.Status != app.StageComplete:
		case s.Tasks.Seen() < s.NumTasks || s.MissingTasks() > 0:
			short++ // percentiles of some of the tasks would mislead
		default:
			c.checkSkew(i, s)
			c.checkFewTasks(i, s)
			c.checkTinyTasks(i, s)
			c.checkHudiParallelism(i, s)
		}
	}
	if short > 0 {
		c.withhold("tasks are missing from "+humanize.Plural(short, "stage")+"; the others were checked", &dataSkew, &scanSkew, &straggler, &fewTasks, &tinyTasks, &retries)
	}
}

const spillBytesPerSecond = 100 << 20

func (c *checker) checkSpill(i int, s *app.Stage) {
	m := &s.Metrics
	handled := max(m.ReadBytes(), m.ShuffleWriteBytes)
	if m.DiskSpilledBytes == 0 || m.DiskSpilledBytes < mebibytes(c.t.SpillMinMiB) || !exceeds(m.DiskSpilledBytes, max(handled, 1), c.t.SpillShare) {
		return
	}
	k := &spill
	if c.hudiStage(i).Phase == app.PhaseTagging {
		k = &hudiSpill
	}
	lost := min(scale(m.DiskSpilledBytes, 2*1000.0/spillBytesPerSecond), m.TaskTimeMillis/2)
	if t := c.stageHit(k, i, c.coreMillis(lost)); t != nil {
		t.Evidence = fmt.Sprintf("%s spilled %s to disk while handling %s.",
			humanize.Plural(s.Tasks.Seen(), "task"), humanize.Bytes(m.DiskSpilledBytes), humanize.Bytes(handled))
		t.Threshold = fmt.Sprintf("%s on disk, and over %s of the bytes handled", humanize.Bytes(mebibytes(c.t.SpillMinMiB)), humanize.Percent(c.t.SpillShare))
		if k == &spill {
			scope := c.settings.In(s)
			divide := c.smallerTasks(s, scope)
			if exceeds(s.ReadBytes.Max, max(s.ReadBytes.P50, 1), c.t.SkewDataRatio) {
				divide = remedy{text: "Some tasks read far more than the rest, which more partitions would not change: even them out."}
			}
			t.advise(scope, divide, c.moreHeap())
		}
	}
}

func (c *checker) checkGC(i int, s *app.Stage) {
	m := &s.Metrics
	if !exceeds(m.GCMillis, m.ExecutorRunMillis, c.t.GCShare) {
		return
	}
	k := &garbage
	if h := c.hudiStage(i); h.SubPhase == app.SubFileWrite || h.Operation == app.OpCompaction && h.Phase == app.PhaseExecution {
		k = &hudiMergeMemory
	}
	lost := min(m.GCMillis, m.ExecutorRunMillis) - scale(m.ExecutorRunMillis, c.t.GCShare/2)
	if t := c.stageHit(k, i, c.coreMillis(lost)); t != nil {
		t.Evidence = fmt.Sprintf("Garbage collection took %s of %s of task run time (%s).",
			humanize.Millis(m.GCMillis), humanize.Millis(m.ExecutorRunMillis), share(m.GCMillis, m.ExecutorRunMillis))
		t.Threshold = "over " + humanize.Percent(c.t.GCShare) + " of run time"
		if k == &garbage {
			t.advise(c.settings, c.moreHeap())
		}
	}
}

func (c *checker) checkTinyTasks(i int, s *app.Stage) {
	k, count, median := &tinyTasks, c.t.TinyTasksCount, c.t.TinyTaskMillis
	if c.followsShuffleParallelism(i) {
		k, count, median = &hudiManyTasks, c.t.HudiTinyTasksCount, c.t.HudiTinyTaskMillis
	}
	times := &s.TaskTimeMillis
	if times.N == 0 || float64(times.N) < count || float64(times.P50) >= median {
		return
	}
	overhead := s.Metrics.TaskTimeMillis - s.Metrics.ExecutorRunMillis
	if t := c.stageHit(k, i, c.coreMillis(scale(overhead, 0.9))); t != nil {
		t.Evidence = fmt.Sprintf("%s took a median of %s, and %s of their time was overhead.",
			humanize.Plural(times.N, "task"), humanize.Millis(times.P50), share(overhead, s.Metrics.TaskTimeMillis))
		t.Threshold = fmt.Sprintf("%s tasks with a median under %s ms", humanize.Number(count), humanize.Number(median))
		c.nameParallelism(t, i)
		if k == &tinyTasks {
			scope := c.settings.In(s)
			remedies := c.largerTasks(s, scope)
			if lake := c.Lakehouse.Stage(i); lake.Table.Format == app.FormatDelta && lake.Operation == app.OperationCleaning && s.NumTasks == scope.Int(conf.ListingTasks) {
				remedies = []remedy{{setting: conf.ListingTasks, text: "VACUUM lists the table in as many tasks as " + conf.ListingTasks + " says: lower it."}}
			}
			t.advise(scope, remedies...)
		}
	}
}

func (c *checker) checkRetries(i int, s *app.Stage) {
	k, wasted := &retries, s.Metrics.FailedTimeMillis
	if c.hudiStage(i).SubPhase == app.SubFileWrite && s.Tasks.Speculative > 0 {
		// Of an original and its copy one is killed, whichever it is.
		wasted += s.Metrics.KilledTimeMillis
	} else if !slices.ContainsFunc(s.TaskFailures, ownFailure) {
		return
	}
	if c.hudiStage(i).SubPhase == app.SubFileWrite {
		k = &hudiDuplicateWrites
	}
	// A stage that failed for good is a failure to report, not a cost to tune.
	if s.Status != app.StageComplete || !exceeds(wasted, s.Metrics.TaskTimeMillis, c.t.RetryShare) {
		return
	}
	if t := c.stageHit(k, i, c.coreMillis(wasted)); t != nil {
		t.Evidence = fmt.Sprintf("%s failed and %s speculative; attempts that came to nothing took %s, %s of the stage's task time.",
			humanize.Plural(s.Tasks.Failed-s.Tasks.Resubmitted, "task"), humanize.Count(s.Tasks.Speculative)+wasOrWere(s.Tasks.Speculative),
			humanize.Millis(wasted), share(wasted, s.Metrics.TaskTimeMillis))
		if len(s.TaskFailures) > 0 {
			t.Evidence += " Most often: " + slices.MaxFunc(s.TaskFailures, func(a, b app.Count) int { return cmp.Compare(a.N, b.N) }).Name + "."
		}
		t.Threshold = "over " + humanize.Percent(c.t.RetryShare) + " of task time"
	}
}

func wasOrWere(n int64) string {
	if n == 1 {
		return " was"
	}
	return " were"
}

// ownFailure leaves out kills, and the failures that a lost executor causes.
func ownFailure(reason app.Count) bool {
	name, _, _ := strings.Cut(reason.Name, ":")
	return !slices.Contains([]string{"TaskKilled", "TaskCommitDenied", "Resubmitted", "ExecutorLostFailure", "FetchFailed"}, name)
}
