package findings

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/internal/humanize"
)

// gap is what is left of an [app.Gap] without the parts that belong to a query's finding.
type gap struct {
	millis, coreMillis int64
	nextJobID          app.Opt[int]
}

func heldIn(gaps []gap) (coreMillis int64) {
	for _, g := range gaps {
		coreMillis += g.coreMillis
	}
	return coreMillis
}

// checkQueryGaps looks for queries that kept the driver busy while no job ran. It returns the rest of the gaps.
func (c *checker) checkQueryGaps() []gap {
	gaps := make([]gap, len(c.App.Usage.Gaps))
	for i, g := range c.App.Usage.Gaps {
		gaps[i] = gap{g.Millis().V, g.HeldCoreMillis.V, g.NextJobID}
	}
	parts := slices.DeleteFunc(c.App.QueryGaps(), c.inHudiSpan())
	reported := map[*tally][]app.QueryGap{}
	for len(parts) > 0 {
		n := slices.IndexFunc(parts, func(p app.QueryGap) bool { return p.Query != parts[0].Query })
		if n < 0 {
			n = len(parts)
		}
		if t := c.checkQueryOnDriver(parts[:n]); t != nil {
			reported[t] = append(reported[t], parts[:n]...)
		}
		parts = parts[n:]
	}
	for t, parts := range reported {
		if c.isMaterial(t) {
			for _, p := range parts {
				gaps[p.Gap].millis -= p.Millis().V
				gaps[p.Gap].coreMillis -= c.heldDuring(p)
			}
		}
	}
	return gaps
}

// inHudiSpan tells the gaps within a commit, which Hudi's own findings judge.
func (c *checker) inHudiSpan() func(app.QueryGap) bool {
	var spans []app.Span
	if c.Hudi != nil {
		for i := range c.Hudi.Spans {
			spans = append(spans, c.Hudi.Spans[i].Span)
		}
	}
	spans = app.Merge(spans)
	return func(p app.QueryGap) bool {
		i, _ := slices.BinarySearchFunc(spans, p.End, func(s app.Span, end app.Time) int { return cmp.Compare(s.End, end) })
		return i < len(spans) && spans[i].Start <= p.Start
	}
}

func (c *checker) heldDuring(p app.QueryGap) int64 {
	whole := &c.App.Usage.Gaps[p.Gap]
	return scale(whole.HeldCoreMillis.V, app.Ratio(p.Millis().V, whole.Millis().V).V)
}

// checkQueryOnDriver takes the gaps of one query, and returns the tally that they count in, if any.
func (c *checker) checkQueryOnDriver(parts []app.QueryGap) *tally {
	q := &c.App.Queries[parts[0].Query]
	var total, coreMillis int64
	for _, p := range parts {
		total, coreMillis = total+p.Millis().V, coreMillis+c.heldDuring(p)
	}
	duration := int64(q.EndedAt - q.StartedAt)
	if total < millis(c.t.QueryDriverMinSeconds) || !exceeds(total, duration, c.t.QueryDriverShare) {
		return nil
	}
	key := c.Identity.Queries[parts[0].Query].Key
	if t := c.hit(&queryOnDriver, key, coreMillis); t != nil {
		longest := slices.MaxFunc(parts, func(a, b app.QueryGap) int { return cmp.Compare(a.Millis().V, b.Millis().V) })
		where, advice := placeInQuery(q, longest.Span)
		t.QueryID = app.Some(q.ID)
		t.Evidence = fmt.Sprintf("No job ran for %s of query %d's %s. The longest gap is %s, %s.",
			humanize.Millis(total), q.ID, humanize.Millis(duration), humanize.Millis(longest.Millis().V), where)
		t.Threshold = fmt.Sprintf("over %s of the query, and at least %s", humanize.Percent(c.t.QueryDriverShare), humanize.Millis(millis(c.t.QueryDriverMinSeconds)))
		t.advise(c.settings, remedy{text: advice})
	}
	return c.tallies[subject{&queryOnDriver, key}]
}

func placeInQuery(q *app.Query, part app.Span) (where, advice string) {
	var commit, files app.Opt[int64]
	for i := range q.Plan {
		commit, files = cmp.Or(commit, q.Plan[i].Metric("job commit time")), cmp.Or(files, q.Plan[i].Metric("number of written files"))
	}
	first, last := part.Start == q.StartedAt, part.End == q.EndedAt
	switch {
	case first && last:
		return "and the query ran on the driver alone", "Look at what the statement asks of the catalog or of storage."
	case first:
		return "before its first job", "The driver plans the query and lists files then. Look at the plan's size, and at the number of files and partitions."
	case !last:
		return "between two of its jobs", "The driver plans again, lists files or builds a broadcast then. Look at the step before the next job."
	case !files.Valid:
		return "after its last job", "The driver commits or takes in the result then. Look at how much it has to handle."
	}
	where = "after it had written " + humanize.Plural(files.V, "file")
	if commit.Valid {
		where += "; Spark timed the commit at " + humanize.Millis(commit.V)
	}
	return where, "The driver moves the written files and records their partitions then. Write fewer of them, and on an object store use a committer that does not rename."
}

// checkDriverGaps looks at the time in which neither a job nor a reported query ran.
func (c *checker) checkDriverGaps(gaps []gap) {
	idle, life := c.App.Usage.NoJobMillis.V, c.App.Lifetime().Millis().V
	for i, g := range gaps {
		idle -= c.App.Usage.Gaps[i].Millis().V - g.millis
	}
	if len(gaps) == 0 || !exceeds(idle, life, c.t.DriverGapShare) || heldIn(gaps) < millis(c.t.IdleMinCoreSeconds) {
		return
	}
	longest := slices.MaxFunc(gaps, func(a, b gap) int { return cmp.Compare(a.millis, b.millis) })
	where := "at the end"
	if longest.nextJobID.Valid {
		where = fmt.Sprintf("before job %d", longest.nextJobID.V)
	}
	t := c.hit(&driverGaps, "", heldIn(gaps))
	t.Evidence = fmt.Sprintf("No job ran for %s of %s (%s). The longest gap is %s, %s.",
		humanize.Millis(idle), humanize.Millis(life), share(idle, life), humanize.Millis(longest.millis), where)
	if idle < c.App.Usage.NoJobMillis.V {
		t.Evidence += " Gaps that belong to a query's finding are left out."
	}
	t.Threshold = fmt.Sprintf("over %s of the run, holding at least %s", humanize.Percent(c.t.DriverGapShare), humanize.CoreMillis(millis(c.t.IdleMinCoreSeconds)))
	t.advise(c.settings, c.releasingExecutors()...)
}
