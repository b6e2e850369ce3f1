package findings

import (
	"cmp"
	"fmt"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/analyzer/internal/conf"
	"github.com/stagescan/stagescan/analyzer/internal/division"
	"github.com/stagescan/stagescan/analyzer/internal/identity"
	"github.com/stagescan/stagescan/internal/humanize"
)

// minSkewTasks is the fewest tasks whose median means something.
const minSkewTasks = 4

func (c *checker) checkSkew(i int, s *app.Stage) {
	times, slowest := &s.TaskTimeMillis, &s.Slowest
	if times.N < minSkewTasks || times.Max-times.P50 < millis(c.t.SkewMinSeconds) || !exceeds(times.Max, max(times.P50, 1), c.t.SkewRatio) {
		return
	}
	// A slow task costs nothing while others keep every core busy.
	delay := times.Max - times.P50
	if slots := c.cores.mean(stageSpan(s)) / c.taskCores(); slots > 0 {
		delay = min(delay, s.DurationMillis().V-scale(s.Metrics.TaskTimeMillis, 1/slots))
	}
	if delay <= 0 || delay < millis(c.t.SkewMinSeconds) {
		return
	}
	tail := app.Span{Start: s.CompletedAt - app.Time(delay), End: s.CompletedAt}
	k := c.kindOfSkew(i, s)
	t := c.stageHit(k, i, scale(delay, c.cores.free(tail, s, c.taskCores())))
	if t == nil {
		return
	}
	t.Evidence = fmt.Sprintf("The slowest of %s took %s on %s against a median of %s, and held the stage up by %s. It read %s in %s against a median of %s in %s.",
		humanize.Plural(times.N, "task"), humanize.Millis(times.Max), cmp.Or(slowest.Host, "an unnamed host"), humanize.Millis(times.P50), humanize.Millis(delay),
		humanize.Bytes(slowest.ReadBytes), humanize.Plural(slowest.ReadRecords, "record"), humanize.Bytes(s.ReadBytes.P50), humanize.Plural(s.ReadRecords.P50, "record"))
	t.Threshold = fmt.Sprintf("slowest task over %s the median and a delay of %s; skew if it read over %s the median",
		humanize.Times(c.t.SkewRatio), humanize.Millis(millis(c.t.SkewMinSeconds)), humanize.Times(c.t.SkewDataRatio))
	switch k {
	case &dataSkew:
		c.explainShuffleSkew(t, s)
	case &scanSkew:
		c.explainScanSkew(t, s)
	case &straggler:
		c.explainStraggler(t, s)
	}
}

func (c *checker) kindOfSkew(i int, s *app.Stage) *kind {
	readMore := exceeds(s.Slowest.ReadBytes, max(s.ReadBytes.P50, 1), c.t.SkewDataRatio) ||
		exceeds(s.Slowest.ReadRecords, max(s.ReadRecords.P50, 1), c.t.SkewDataRatio)
	// Spark counts what is read from a cache as input too.
	onlyScans := s.Metrics.InputRecords > 0 && s.Metrics.ShuffleReadRecords == 0 && !s.Caches()
	switch subPhase := c.hudiStage(i).SubPhase; {
	case subPhase == app.SubBloomIndexLookup:
		return &hudiBloomSkew
	case subPhase == app.SubSmallFileProbe:
		return &hudiProbe
	case !readMore:
		return &straggler
	case onlyScans:
		return &scanSkew
	}
	return &dataSkew
}

func (c *checker) explainShuffleSkew(t *tally, s *app.Stage) {
	scope, d := c.settings.In(s), division.Of(c.App, s)
	switch {
	case d.Feeds("SortMergeJoin") || d.Feeds("ShuffledHashJoin"):
		t.Evidence += " The shuffle is for a join: " + operatorText(d.Consumer)
		splitsJoins := scope.On(conf.Adaptive) && scope.On(conf.SkewJoin)
		tooSmall := s.Slowest.ReadBytes < scope.Bytes(conf.SkewJoinBytes)
		unsupported := !scope.Has(conf.SkewJoin) || c.Platform.Mode == app.ModeStream
		t.advise(scope,
			remedy{conf.Adaptive, "true", "With " + conf.Adaptive + " Spark splits a skewed join.", unsupported},
			remedy{conf.SkewJoin, "true", "With " + conf.SkewJoin + " Spark splits a skewed join.", unsupported},
			remedy{conf.SkewJoinBytes, "", "Spark splits only partitions over " + conf.SkewJoinBytes + " and " + conf.AdvisoryBytes + ": lower both.",
				unsupported || !splitsJoins || !tooSmall},
			remedy{conf.ForceSkewJoin, "true", "Spark does not split where that needs another shuffle, unless " + conf.ForceSkewJoin + " is on.",
				unsupported || !splitsJoins || tooSmall},
			remedy{text: "Joining that key apart, or broadcasting the other side, avoids the skew."})
	case d.Feeds("Window") || d.Feeds("Aggregate"):
		t.Evidence += " The shuffle is for " + operatorText(d.Consumer)
		t.advise(scope, remedy{text: "No setting splits a window or an aggregate: salt the key, or handle it apart."})
	default:
		t.advise(scope, remedy{text: "Salt it, or handle it apart."})
	}
}

func (c *checker) explainScanSkew(t *tally, s *app.Stage) {
	scope, d := c.settings.In(s), division.Of(c.App, s)
	if d.Source != nil {
		t.Table = cmp.Or(t.Table, identity.Table(d.Source))
	}
	readFiles := d.Cause == division.Splits || d.Cause == division.Unsplittable
	switch {
	case d.Cause == division.JDBC:
		t.advise(scope, remedy{text: "Its rows are uneven over partitionColumn: correct lowerBound and upperBound, or choose another column."})
	case readFiles && s.Slowest.ReadBytes > scope.Bytes(conf.SplitBytes):
		t.advise(scope, remedy{text: "It read more than one split holds, so its file cannot be cut, as with gzip or one huge row group. Write it in smaller pieces."})
	case d.Cause == division.Splits && d.Columnar() && s.ReadRecords.P50 == 0:
		t.advise(scope, remedy{text: "Most tasks got no row, as when files have fewer row groups than splits, so smaller splits would not help. " +
			"Write smaller row groups or more files, or repartition before the costly work."})
	default:
		canCutMore := d.Cause == division.Splits && s.Slowest.ReadBytes > scope.Bytes(conf.OpenCost)
		t.advise(scope,
			remedy{text: "Even out the source's files or partitions, or repartition before the costly work."},
			remedy{conf.SplitBytes, "", "A lower " + conf.SplitBytes + " helps if the file has several row groups or is plain text.", !canCutMore})
	}
}

func (c *checker) explainStraggler(t *tally, s *app.Stage) {
	scope := c.settings.In(s)
	meanCopyMillis := app.Ratio(s.Metrics.SpeculativeTimeMillis, s.Tasks.Speculative).V
	switch {
	case meanCopyMillis > c.t.SkewRatio*float64(s.TaskTimeMillis.P50):
		t.Evidence += fmt.Sprintf(" A speculative copy on another host was slow too: copies ran for %s on average.", humanize.Millis(int64(meanCopyMillis)))
		t.advise(scope, remedy{text: "The machine is not at fault. Look at what that task's records make it do, and at the services that it calls."})
	case exceeds(s.Slowest.GCMillis, s.Slowest.TimeMillis, 0.5):
		t.Evidence += fmt.Sprintf(" Garbage collection took %s of it.", humanize.Millis(s.Slowest.GCMillis))
		t.advise(scope, remedy{text: "Its executor was short of heap."}, c.moreHeap())
	default:
		// Spark never runs a copy on the host of the original.
		severalHosts := len(c.standings()) > 1
		t.advise(scope,
			remedy{text: "Look at what that task's records make it do, and at the services that it calls."},
			remedy{conf.Speculation, "true", "If its host is at fault, and the task is safe to repeat, turn on " + conf.Speculation + ".", !severalHosts})
	}
}
