package commits

import (
	"fmt"
	"strings"

	"github.com/stagescan/stagescan/analyzer/app"
)

// measureLookups counts the work of a span's look-up stages. A record index
// shuffles each key to the task of its shard, so the records that those tasks
// read are the look-ups, and the tasks that read any are the shards.
func measureLookups(a *app.Application, stages []*app.Stage) app.IndexLookup {
	// Retries and recomputations, even under another stage id, compute the same RDD.
	var order []int
	runs := map[int][]*app.Stage{}
	for _, stage := range stages {
		rdd := -1 - stage.ID
		if len(stage.RDDs) > 0 {
			rdd = stage.RDDs[0].ID
		}
		if runs[rdd] == nil {
			order = append(order, rdd)
		}
		runs[rdd] = append(runs[rdd], stage)
	}
	var lookups []app.IndexLookup
	for _, rdd := range order {
		lookups = append(lookups, measureLookup(a, runs[rdd]))
	}
	return sumLookups(lookups)
}

// measureLookup counts each shard of one look-up once, however often it ran.
func measureLookup(a *app.Application, runs []*app.Stage) app.IndexLookup {
	shards := runs[0].NumTasks // a first attempt runs every task
	for _, run := range runs {
		if run.Tasks.Distinct == shards {
			return countTasks(run)
		}
	}
	// A retry runs the missing tasks only. If the attempts up to the one that
	// completed add up to the whole, none of them ran a task again.
	var tasks int64
	for i, run := range runs {
		tasks += run.Tasks.Distinct
		if run.Status == app.StageComplete && tasks == shards {
			return countTasks(runs[:i+1]...)
		}
	}
	// They overlap, or events are missing. The stage that shuffled the keys may still know their number.
	lookup := app.IndexLookup{Millis: countTasks(runs...).Millis}
	if parents := runs[0].ParentIDs; len(parents) == 1 {
		from, to := a.Attempts(parents[0])
		if keys := a.Stages[from:to]; len(keys) > 0 && keys[0].Tasks.Distinct == keys[0].NumTasks && keys[0].Tasks.Seen() == keys[0].NumTasks {
			lookup.Records = app.Some(keys[0].Metrics.ShuffleWriteRecords)
		}
	}
	return lookup
}

func countTasks(runs ...*app.Stage) app.IndexLookup {
	var records, shards, millis int64
	for _, run := range runs {
		records += run.Tasks.DistinctShuffleReadRecords
		shards += run.Tasks.ReadingShuffle
		millis += run.Metrics.TaskTimeMillis - run.Metrics.FailedTimeMillis - run.Metrics.KilledTimeMillis
	}
	return app.IndexLookup{Records: app.Some(records), Shards: app.Some(shards), Millis: app.Some(millis)}
}

// sumLookups adds up each counter that all of the look-ups have.
func sumLookups(lookups []app.IndexLookup) app.IndexLookup {
	if len(lookups) == 0 {
		return app.IndexLookup{}
	}
	total := lookups[0]
	for _, l := range lookups[1:] {
		total = app.IndexLookup{
			Records: app.Sum(total.Records, l.Records), Hits: app.Sum(total.Hits, l.Hits), Misses: app.Sum(total.Misses, l.Misses),
			Shards: app.Sum(total.Shards, l.Shards), Millis: app.Sum(total.Millis, l.Millis),
		}
	}
	return total
}

// setLookup gives a commit the counters that it reports, else those that its
// look-up stage and its write statistics imply. Figures that disagree stay as they are.
func setLookup(c *app.Commit) {
	var measured app.IndexLookup
	if c.Writer != nil && c.Operation == app.OpWrite {
		measured = c.Writer.Lookup
	}
	var notes []string
	switch {
	case len(c.Lookups) > 0:
		c.Lookup, c.LookupSource = reportedTotal(c.Lookups), app.LookupReported
		if !c.Lookup.Millis.Valid {
			c.Lookup.Millis = measured.Millis
		}
		if differ(c.Lookup.Records, measured.Records) {
			notes = append(notes, fmt.Sprintf("the commit reports %d records looked up, but the log shows %d", c.Lookup.Records.V, measured.Records.V))
		}
		if sum := app.Sum(c.Lookup.Hits, c.Lookup.Misses); differ(sum, c.Lookup.Records) {
			notes = append(notes, fmt.Sprintf("the reported hits and misses add up to %d, not %d", sum.V, c.Lookup.Records.V))
		}
	case measured.Millis.Valid:
		c.Lookup, c.LookupSource = measured, app.LookupDerived
		c.Lookup.Hits, c.Lookup.Misses = app.Sum(c.Writes.V.Updates, c.Writes.V.Deletes), c.Writes.V.Inserts
		if changed := c.Writes.V.Changed(); differ(changed, measured.Records) {
			notes = append(notes, fmt.Sprintf("the log shows %d records looked up, but the commit changed %d", measured.Records.V, changed.V))
		}
		if !measured.Shards.Valid {
			notes = append(notes, "the log does not show each look-up task exactly once")
		}
	}
	c.LookupNote = strings.Join(notes, "; ")
}

// reportedTotal takes the counters without a caller, which come first and are
// totals already, or else adds up the callers.
func reportedTotal(callers []app.CallerLookup) app.IndexLookup {
	if callers[0].Caller == "" {
		return callers[0].IndexLookup
	}
	var lookups []app.IndexLookup
	for _, caller := range callers {
		lookups = append(lookups, caller.IndexLookup)
	}
	return sumLookups(lookups)
}

func differ(a, b app.Opt[int64]) bool { return a.Valid && b.Valid && a.V != b.V }
