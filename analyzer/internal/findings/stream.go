package findings

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/analyzer/internal/streams"
	"github.com/stagescan/stagescan/internal/humanize"
)

// checkStreams reports on each stream once, however often it was restarted.
func (c *checker) checkStreams() []app.StreamHealth {
	health := streams.Judge(c.App, streams.Limits{
		MinBatches: int(scale(1, c.t.StreamMinBatches)), MinMillis: millis(c.t.StreamMinSeconds),
		OverrunShare: c.t.StreamOverrunShare, StateMinRows: scale(1, c.t.StreamStateMinRows),
	})
	for _, runs := range app.GroupRuns(health) {
		last := runs[len(runs)-1]
		if last.Status == app.StreamDied {
			c.reportDeath(runs)
		}
		// A restart that has run too little to be judged does not clear the run before it.
		for _, run := range slices.Backward(runs) {
			if run.BehindMillis.Valid {
				c.checkPace(run)
				c.checkState(run)
				break
			}
		}
	}
	return health
}

// streamHit is material however few cores the stream has.
func (c *checker) streamHit(k *kind, run *app.StreamHealth) *tally {
	t := c.hit(k, run.RunID, 0)
	t.urgent, t.RecoverableCoreMillis, t.Stream = true, app.Opt[int64]{}, run.Label()
	return t
}

func (c *checker) checkPace(run *app.StreamHealth) {
	life := app.Span{Start: run.FirstBatchAt, End: run.SeenAt}.Millis().V
	switch {
	case run.Pace == app.PaceFallingBehind:
		t := c.streamHit(&streamBehind, run)
		t.Evidence = fmt.Sprintf("The stream %s is behind. %s", run.Label(), run.Evidence)
		t.Threshold = fmt.Sprintf("over %s batches and %s: a growing backlog, lag or batch, or %s of batches longer than the trigger",
			humanize.Number(c.t.StreamMinBatches), humanize.Millis(millis(c.t.StreamMinSeconds)), humanize.Percent(c.t.StreamOverrunShare))
		t.Advice = c.paceAdvice(run)
	case exceeds(run.BehindMillis.V, life, c.t.StreamBehindShare):
		t := c.streamHit(&streamBehind, run)
		t.Evidence = fmt.Sprintf("The stream %s was falling behind for %s of %s, though it no longer is. %s",
			run.Label(), humanize.Millis(run.BehindMillis.V), humanize.Millis(life), run.Evidence)
		t.Threshold = fmt.Sprintf("behind for over %s of the time", humanize.Percent(c.t.StreamBehindShare))
		t.Advice = "Its charts show when. Give it the cores, and the limit on each batch, that its peaks need."
	}
}

// stepAdvice says what to do about the step that takes most of a batch. Spark's V1 sources have getOffset for latestOffset.
var stepAdvice = map[string]string{
	"latestOffset":  "Most of a batch goes to looking for new data. Have fewer files or partitions to list, as with the file source's cleanSource.",
	"getOffset":     "Most of a batch goes to looking for new data. Have fewer files or partitions to list.",
	"walCommit":     "Most of a batch goes to its checkpoint. Put that on faster storage, or take larger batches less often.",
	"commitOffsets": "Most of a batch goes to its checkpoint. Put that on faster storage, or take larger batches less often.",
}

func (c *checker) paceAdvice(run *app.StreamHealth) string {
	const restsBelow = 0.8 // of the trigger
	if run.Stuck {
		return "Find what its last batch waits for, in the stage that is still running or in a thread dump of the driver."
	}
	if run.TriggerMillis.Valid && !exceeds(run.RecentBatchMillis.V, run.TriggerMillis.V, restsBelow) {
		return "It has time to spare between batches, so raise its limit on each, such as maxOffsetsPerTrigger, or shorten its trigger."
	}
	last := &c.App.Batches[run.Batches[len(run.Batches)-1]]
	for _, step := range last.DurationsMillis {
		if advice := stepAdvice[step.Name]; advice != "" && exceeds(step.N, last.Millis().V, 0.5) {
			return advice
		}
	}
	return "It has no time to spare. Give it more cores and source partitions, or less work for each row. " +
		"If much of a batch's time does not depend on its size, a higher limit on each batch helps too."
}

func (c *checker) checkState(run *app.StreamHealth) {
	if run.StateEvidence != "" {
		t := c.streamHit(&streamState, run)
		t.Evidence = fmt.Sprintf("The stream %s keeps all of its state. %s", run.Label(), run.StateEvidence)
		t.Threshold = fmt.Sprintf("steady growth by %s that no watermark will remove", humanize.Plural(scale(1, c.t.StreamStateMinRows), "row"))
	}
}

func (c *checker) reportDeath(runs []*app.StreamHealth) {
	last := runs[len(runs)-1]
	t := c.streamHit(&streamDied, last)
	t.Evidence = fmt.Sprintf("The stream %s failed and was not started again", last.Label())
	if len(runs) > 1 {
		t.Evidence += fmt.Sprintf(", after %s", humanize.Plural(len(runs)-1, "restart"))
	}
	if after := c.App.LastEventAt - last.EndedAt; after >= 1000 {
		t.Evidence += fmt.Sprintf(". The application went on for %s", humanize.Millis(int64(after)))
	}
	t.Evidence += ". The error: " + cmp.Or(last.Error, "see the application's failures.")
	t.Threshold = "its last run ended in an error"
}
