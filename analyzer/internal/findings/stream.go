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
	life := int64(run.SeenAt - run.FirstBatchAt)
	switch {
	case run.Pace == app.PaceFallingBehind:
		t := c.streamHit(&streamBehind, run)
		t.Evidence = fmt.Sprintf("The stream %s is behind. %s", run.Label(), run.Evidence)
		t.Threshold = fmt.Sprintf("over %s batches and %s: a growing backlog, lag or batch, or %s of batches longer than the trigger",
			humanize.Number(c.t.StreamMinBatches), humanize.Millis(millis(c.t.StreamMinSeconds)), humanize.Percent(c.t.StreamOverrunShare))
	case exceeds(run.BehindMillis.V, life, c.t.StreamBehindShare):
		t := c.streamHit(&streamBehind, run)
		t.Evidence = fmt.Sprintf("The stream %s was falling behind for %s of %s, though it no longer is. %s",
			run.Label(), humanize.Millis(run.BehindMillis.V), humanize.Millis(life), run.Evidence)
		t.Threshold = fmt.Sprintf("behind for over %s of the time", humanize.Percent(c.t.StreamBehindShare))
	}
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
