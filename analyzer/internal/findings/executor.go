package findings

import (
	"cmp"
	"fmt"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/analyzer/internal/conf"
	"github.com/stagescan/stagescan/internal/humanize"
	"github.com/stagescan/stagescan/internal/safetext"
)

func (c *checker) checkExecutors() {
	c.checkExecutorLoss()
	// Advice to shrink the heap must never stand beside advice to grow it.
	metrics := &c.App.Usage.Metrics
	strained := metrics.DiskSpilledBytes > 0 || exceeds(metrics.GCMillis, metrics.ExecutorRunMillis, c.t.GCShare/2)
	if ranOut := c.checkOutOfMemory(); !ranOut && !strained && !c.advisesMoreHeap() && !c.App.Caches() {
		c.checkSpareMemory()
	}
}

func (c *checker) advisesMoreHeap() bool {
	for s, t := range c.tallies {
		if (s.kind == &garbage || s.kind == &hudiMergeMemory) && c.isMaterial(t) {
			return true
		}
	}
	return false
}

// checkExecutorLoss ignores removals that lost nothing, such as scaling down.
func (c *checker) checkExecutorLoss() {
	usage := &c.App.Usage
	var worst *app.Executor
	var executors, tasks, lostMillis int64
	for i := range c.App.Executors {
		e := &c.App.Executors[i]
		if e.LostTasks == 0 {
			continue
		}
		mean := app.Ratio(e.TaskTimeMillis, e.Tasks).Or(app.Ratio(usage.Metrics.TaskTimeMillis, usage.Tasks.Seen()).V)
		executors, tasks, lostMillis = executors+1, tasks+e.LostTasks, lostMillis+scale(e.LostTasks, mean)
		if worst == nil || e.LostTasks > worst.LostTasks {
			worst = e
		}
	}
	if worst == nil {
		return
	}
	var repeatedMillis int64
	for i := 1; i < len(c.App.Stages); i++ {
		if s, before := &c.App.Stages[i], &c.App.Stages[i-1]; s.ID == before.ID && before.Status == app.StageComplete {
			repeatedMillis += s.Metrics.TaskTimeMillis
		}
	}
	t := c.hit(&executorLoss, "", c.coreMillis(lostMillis+repeatedMillis))
	t.Occurrences = executors
	t.Evidence = fmt.Sprintf("%s went with %s, and finished stages ran again for %s. Executor %s on %s lost most: %s",
		humanize.Plural(tasks, "task"), humanize.Plural(executors, "executor"), humanize.Millis(repeatedMillis),
		worst.ID, cmp.Or(worst.Host, "an unnamed host"), safetext.Cut(cmp.Or(worst.RemovedReason, "no reason was logged."), 200))
	t.Threshold = "any running task or finished output lost"
	// Decommissioning needs a warning, and moves nothing without its second setting.
	class := app.ClassOfRemoval(worst.RemovedReason)
	reclaimed := (class == app.RemovedPreempted || class == app.RemovedDecommissioned) && !c.sizedByMachine()
	key := conf.Decommission
	if c.settings.On(key) {
		key = conf.DecommissionBlock
	}
	t.advise(c.settings, remedy{key, "true", "With both " + conf.Decommission + " and " + conf.DecommissionBlock +
		", an executor that is warned moves its output away. A shuffle service does not help, as it goes with the machine.", !reclaimed})
}

func (c *checker) checkOutOfMemory() (ranOut bool) {
	var first *app.Failure
	var count, lostMillis int64
	stages := map[int]bool{}
	for i := range c.App.Failures {
		f := &c.App.Failures[i]
		if f.RanOutOf() == "" {
			continue
		}
		first, count = cmp.Or(first, f), count+f.Count
		if f.StageID.Valid && !stages[f.StageID.V] {
			stages[f.StageID.V] = true
			for j, end := c.App.Attempts(f.StageID.V); j < end; j++ {
				lostMillis += c.App.Stages[j].Metrics.FailedTimeMillis
			}
		}
	}
	if first == nil {
		return false
	}
	t := c.hit(&memoryTooSmall, "", c.coreMillis(lostMillis))
	t.Occurrences, t.urgent = count, c.App.FailedJobs() > 0 && c.Outcome.Kind != app.OutcomeSucceeded
	t.Evidence = fmt.Sprintf("Memory ran out in %s. The first: %s", humanize.Plural(count, "failure"), safetext.Cut(cmp.Or(first.Signature, first.Message), 200))
	t.Threshold = "any task or executor out of memory"
	if first.RanOutOf() == app.HeapMemory {
		t.advise(c.settings, remedy{text: "The heap was exhausted. Make tasks smaller."}, c.moreHeap())
	} else {
		key := c.keys().Overhead
		t.advise(c.settings,
			remedy{text: "Memory outside the heap ran out, where Python workers, native code and network buffers live. Fewer tasks at once need less."},
			remedy{key, "", "Or raise " + key + ".", key == ""})
	}
	return true
}

// defaultHeapBytes is Spark's, below which nothing is advised.
const defaultHeapBytes = 1 << 30

func (c *checker) checkSpareMemory() {
	life := c.App.Lifetime()
	var peak, heap, samples int64
	var gibHours float64
	for i := range c.App.Executors {
		e := &c.App.Executors[i]
		if e.Tasks == 0 || !e.MemoryBytes.Valid {
			continue
		}
		if heap != 0 && heap != e.MemoryBytes.V {
			c.withhold("executors differ in size", &memoryTooLarge)
			return
		}
		peak, heap, samples = max(peak, e.PeakHeapBytes.V), e.MemoryBytes.V, samples+e.MemorySamples
		alive := app.Span{Start: cmp.Or(c.App.Held(e).Start, life.Start), End: c.App.Held(e).End}
		gibHours += float64(heap) / (1 << 30) * float64(alive.Millis().V) / 3.6e6
	}
	switch {
	case c.App.Usage.AllocatedCoreMillis.V < millis(c.t.IdleMinCoreSeconds), heap > 0 && heap <= defaultHeapBytes:
	case c.sizedByMachine() && c.settings.On(conf.OffHeap):
		c.withhold("the workers' memory is partly outside the heap, where the log does not show its use", &memoryTooLarge)
	case peak == 0 || float64(samples) < c.t.MemoryMinSamples:
		reason := "the log has " + humanize.Plural(samples, "sample") + " of the heap"
		if key := c.keys().Sampling; key != "" {
			reason += "; set " + key + " for more"
		}
		c.withhold(reason, &memoryTooLarge)
	case c.App.MissingWork() != "":
		c.withhold(c.App.MissingWork(), &memoryTooLarge)
	case float64(peak) < c.t.MemoryUsedShare*float64(heap):
		t := c.hit(&memoryTooLarge, "", 0)
		t.urgent, t.RecoverableCoreMillis = true, app.Opt[int64]{}
		t.Evidence = fmt.Sprintf("The heap peaked at %s of %s (%s) in %s, with no spill. A heap of 1.25 times the peak would free %s GiB-hours.",
			humanize.Bytes(peak), humanize.Bytes(heap), share(peak, heap), humanize.Plural(samples, "sample"),
			humanize.Number(gibHours*max(1-1.25*float64(peak)/float64(heap), 0)))
		t.Threshold = fmt.Sprintf("a peak under %s of the heap, in at least %s samples", humanize.Percent(c.t.MemoryUsedShare), humanize.Number(c.t.MemoryMinSamples))
		key := c.keys().Heap
		t.advise(c.settings,
			remedy{key, "", "Lower " + key + " in steps; stagescan advise gives the next one.", c.sizedByMachine()},
			remedy{text: "Choose workers with less memory.", unless: !c.sizedByMachine()},
			remedy{text: "Spark only samples the heap, so go by the job's largest runs."})
	}
}
