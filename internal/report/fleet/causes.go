package fleet

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/internal/humanize"
	"github.com/stagescan/stagescan/internal/safetext"
)

// Cause is a kind of change that makes a job slower or dearer.
type Cause string

// The causes, in order of precedence. What was measured to account for the
// increase comes first, then what was changed, then what may follow from a change.
const (
	CauseFailures     Cause = "failures"
	CauseMoreInput    Cause = "more_input"
	CauseFewerCores   Cause = "fewer_cores"
	CauseMoreCores    Cause = "more_cores"
	CauseSparkVersion Cause = "spark_version"
	CauseSetting      Cause = "setting_changed"
	CausePlan         Cause = "plan_changed"
	CauseSkew         Cause = "skew"
	CauseStraggler    Cause = "straggler"
	CauseMoreShuffle  Cause = "more_shuffle"
	CauseDriver       Cause = "driver_time"
	CauseUnknown      Cause = "unknown" // the logs show none of the others
)

// Evidence is one difference between a slow run and the normal ones before it.
type Evidence struct {
	Cause Cause  `json:"cause"`
	Text  string `json:"text"`
}

const (
	minGrowth = 1.2  // of data, cores or skew
	minSkew   = 3    // of the largest task over the median
	minPart   = 0.25 // of the increase, for a measured cause to count
)

// checks return a sentence if they find their cause.
var checks = []struct {
	cause Cause
	find  func(*comparison) string
}{
	{CauseFailures, (*comparison).failures},
	{CauseMoreInput, (*comparison).moreInput},
	{CauseFewerCores, (*comparison).fewerCores},
	{CauseMoreCores, (*comparison).moreCores},
	{CauseSparkVersion, (*comparison).sparkVersion},
	{CauseSetting, (*comparison).settings},
	{CausePlan, func(c *comparison) string { return c.changedPlan().String() }},
	{CauseSkew, (*comparison).skew},
	{CauseStraggler, (*comparison).straggler},
	{CauseMoreShuffle, (*comparison).moreShuffle},
	{CauseDriver, (*comparison).driverTime},
}

func (c *comparison) evidence() []Evidence {
	evidence := []Evidence{}
	for _, check := range checks {
		if text := check.find(c); text != "" {
			evidence = append(evidence, Evidence{check.cause, text})
		}
	}
	return evidence
}

// totals returns a sum over the slow sample's stages, and its median over the references.
func (c *comparison) totals(value func(stageTotals) int64) (now, usual int64) {
	return value(c.work.total()), medianOf(c.references, func(s *sample) int64 { return value(s.work.total()) })
}

func (c *comparison) failures() string {
	failed, usuallyFailed := c.totals(func(t stageTotals) int64 { return t.failedMillis })
	busy, usuallyBusy := c.totals(func(t stageTotals) int64 { return t.taskMillis })
	if float64(failed-usuallyFailed) > minPart*float64(max(busy-usuallyBusy, usuallyBusy/10)) {
		return fmt.Sprintf("Failed tasks took %s, usually %s.", humanize.Millis(failed), humanize.Millis(usuallyFailed))
	}
	for _, p := range c.blamed {
		if p.now.retries > p.usual(func(s *stageWork) int64 { return s.retries }) && p.Share >= minPart {
			return fmt.Sprintf("Stage %d was retried %s.", p.now.longest.id, humanize.Plural(p.now.retries, "time"))
		}
	}
	return ""
}

// accountsFor reports whether data grew enough to explain a part of the growth in time.
func accountsFor(data, usualData, time, usualTime int64) bool {
	growth := app.Ratio(data, usualData).V
	return growth >= minGrowth && growth-1 >= minPart*(app.Ratio(time, usualTime).V-1)
}

// stageReadMore describes the most blamed stage if it read enough more of something to matter.
func (c *comparison) stageReadMore(what string, value func(*stageWork) int64) string {
	if len(c.blamed) == 0 || c.blamed[0].isNew {
		return ""
	}
	p := &c.blamed[0]
	if now, usual := value(p.now), p.usual(value); accountsFor(now, usual, p.Millis, p.BaselineMillis) {
		return fmt.Sprintf("Stage %d read %s %s, usually %s.", p.now.longest.id, humanize.Count(now), what, humanize.Count(usual))
	}
	return ""
}

func (c *comparison) moreInput() string {
	if text := c.stageReadMore("input records", func(s *stageWork) int64 { return s.inputRecords }); text != "" {
		return text
	}
	value := c.values[c.metric()]
	if now, usual := c.totals(func(t stageTotals) int64 { return t.inputRecords }); accountsFor(now, usual, value, value-c.increase) {
		return fmt.Sprintf("It read %s input records, usually %s.", humanize.Count(now), humanize.Count(usual))
	}
	if now, usual := c.totals(func(t stageTotals) int64 { return t.inputBytes }); accountsFor(now, usual, value, value-c.increase) {
		return fmt.Sprintf("It read %s of input, usually %s.", humanize.Bytes(now), humanize.Bytes(usual))
	}
	return ""
}

func (c *comparison) moreShuffle() string {
	return c.stageReadMore("shuffled records", func(s *stageWork) int64 { return s.shuffleRecords })
}

func (c *comparison) peakCores() (now, usual int64) {
	return c.run.cores.V, medianOf(c.references, func(s *sample) int64 { return s.run.cores.V })
}

// fewerCores counts only if tasks had to wait: with dynamic allocation, fewer tasks also bring fewer cores.
func (c *comparison) fewerCores() string {
	now, usual := c.peakCores()
	waited := slices.ContainsFunc(c.blamed, func(p stagePair) bool { return p.now.longest.tasks > now })
	if c.metric() == wall && waited && app.Ratio(usual, now).V >= minGrowth {
		return fmt.Sprintf("It held at most %s, usually %s.", humanize.Plural(now, "core"), humanize.Count(usual))
	}
	return ""
}

// moreCores counts only if they had no more work to do.
func (c *comparison) moreCores() string {
	now, usual := c.peakCores()
	busy, usuallyBusy := c.totals(func(t stageTotals) int64 { return t.taskMillis })
	if c.metric() == core && app.Ratio(now, usual).V >= minGrowth && float64(busy-usuallyBusy) < minPart*float64(c.increase) {
		return fmt.Sprintf("It held up to %s, usually %s, for much the same work.", humanize.Plural(now, "core"), humanize.Count(usual))
	}
	return ""
}

// usually returns the value that most references share. A value that differs in every run has none.
func (c *comparison) usually(value func(*sample) string) (string, bool) {
	counts := map[string]int{}
	for _, ref := range c.references {
		v := value(ref)
		if counts[v]++; 2*counts[v] > len(c.references) {
			return v, true
		}
	}
	return "", false
}

func (c *comparison) sparkVersion() string {
	now := c.run.sparkVersion
	if usual, _ := c.usually(func(s *sample) string { return s.run.sparkVersion }); usual != now && usual != "" && now != "" {
		return fmt.Sprintf("Spark went from %s to %s.", usual, now)
	}
	return ""
}

func (c *comparison) settings() string {
	const most = 4
	if len(c.work.settings) == 0 {
		return "" // unknown, not all unset
	}
	keys := maps.Clone(c.work.settings)
	for _, ref := range c.references {
		maps.Copy(keys, ref.work.settings)
	}
	var changes []string
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		value := func(s *sample) string {
			if v, set := s.work.settings[key]; set {
				return "“" + v + "”"
			}
			return "unset"
		}
		if usual, stable := c.usually(value); stable && usual != value(c.sample) {
			from, to := differingParts(usual, value(c.sample))
			changes = append(changes, fmt.Sprintf("%s went from %s to %s.", key, from, to))
		}
	}
	if len(changes) > most {
		changes = append(changes[:most], humanize.Plural(len(changes)-most, "other setting")+" changed too.")
	}
	return strings.Join(changes, " ")
}

// differingParts shortens two long values, such as JVM options, to where they start to differ.
func differingParts(a, b string) (string, string) {
	const width = 80
	if max(len(a), len(b)) > width {
		shared := 0
		for i := 0; i < min(len(a), len(b)) && a[i] == b[i]; i++ {
			if strings.IndexByte(" ,:;", a[i]) >= 0 {
				shared = i + 1
			}
		}
		if shared > 0 {
			a, b = "“…"+a[shared:], "“…"+b[shared:]
		}
	}
	return safetext.Cut(a, width), safetext.Cut(b, width)
}

// heldUpStage returns the most blamed stage if its slowest task newly stands out and explains its increase.
func (c *comparison) heldUpStage() (_ *stageAttempt, unevenData bool) {
	if len(c.blamed) == 0 {
		return nil, false
	}
	p := &c.blamed[0]
	a := &p.now.longest
	excess := func(s *stageWork) int64 { return s.longest.maxTaskMillis - s.longest.medianTaskMillis }
	usualSkew := app.Ratio(p.usual(func(s *stageWork) int64 { return s.longest.maxTaskMillis }),
		max(p.usual(func(s *stageWork) int64 { return s.longest.medianTaskMillis }), 1)).V
	skew := app.Ratio(a.maxTaskMillis, max(a.medianTaskMillis, 1)).V
	if skew < max(minSkew, minGrowth*usualSkew) || float64(excess(p.now)-p.usual(excess)) < 2*minPart*float64(p.increase()) {
		return nil, false
	}
	return a, a.maxTaskRecords >= minSkew*max(a.medianTaskRecords, 1)
}

func (c *comparison) skew() string {
	if a, uneven := c.heldUpStage(); uneven {
		return fmt.Sprintf("A task of stage %d read %s records against a median of %s, and the slowest took %s against %s.",
			a.id, humanize.Count(a.maxTaskRecords), humanize.Count(a.medianTaskRecords), humanize.Millis(a.maxTaskMillis), humanize.Millis(a.medianTaskMillis))
	}
	return ""
}

func (c *comparison) straggler() string {
	if a, uneven := c.heldUpStage(); a != nil && !uneven {
		return fmt.Sprintf("A task of stage %d on %s took %s against a median of %s, with no more to read.",
			a.id, cmp.Or(a.host, "an unnamed host"), humanize.Millis(a.maxTaskMillis), humanize.Millis(a.medianTaskMillis))
	}
	return ""
}

func (c *comparison) driverTime() string {
	if c.driver.Share >= 2*minPart {
		return fmt.Sprintf("No Spark job ran for %s, usually %s.", humanize.Millis(c.driver.Millis), humanize.Millis(c.driver.BaselineMillis))
	}
	return ""
}
