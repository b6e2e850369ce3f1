package regress

import (
	"maps"
	"slices"

	"github.com/stagescan/stagescan/analyzer/app"
)

const (
	minGrowth = 1.2  // of data, cores or skew
	minSkew   = 3    // of the largest task over the median
	minPart   = 0.25 // of the increase, for a measured cause to count
)

// evidence tries each check, in the causes' order of precedence. A check returns nil if it finds nothing.
func (c *comparison) evidence() (found []Evidence) {
	for _, check := range []func() Evidence{
		c.failures, c.moreInput, c.fewerCores, c.moreCores, c.sparkVersion, c.settings, c.changedPlan, c.slowTask, c.moreShuffle, c.driverTime,
	} {
		if evidence := check(); evidence != nil {
			found = append(found, evidence)
		}
	}
	return found
}

// totals returns a sum over the slow sample's stages, and its median over the references.
func (c *comparison) totals(value func(StageTotals) int64) Shift {
	return Shift{value(c.Work.total()), medianOf(c.References, func(s *Sample) int64 { return value(s.Work.total()) })}
}

func (c *comparison) busy() Shift { return c.totals(func(t StageTotals) int64 { return t.TaskMillis }) }

func (c *comparison) failures() Evidence {
	if c.Retries > 0 {
		return RetriedRun{c.Retries}
	}
	failed, busy := c.totals(func(t StageTotals) int64 { return t.FailedMillis }), c.busy()
	if float64(failed.Now-failed.Usual) > minPart*float64(max(busy.Now-busy.Usual, busy.Usual/10)) {
		return FailedTasks(failed)
	}
	for _, p := range c.blamed {
		if p.now.Retries > p.usual(func(s *StageWork) int64 { return s.Retries }) && p.Share >= minPart {
			return RetriedStage{p.now.Longest.ID, p.now.Retries}
		}
	}
	return nil
}

// accountsFor reports whether data grew enough to explain a part of the growth in time.
func accountsFor(data, millis Shift) bool {
	growth := app.Ratio(data.Now, data.Usual).V
	return growth >= minGrowth && growth-1 >= minPart*(app.Ratio(millis.Now, millis.Usual).V-1)
}

// stageReadMore returns the most blamed stage if it read enough more of something to matter.
func (c *comparison) stageReadMore(value func(*StageWork) int64) (stage int, read Shift, ok bool) {
	if len(c.blamed) == 0 || c.blamed[0].isNew {
		return 0, Shift{}, false
	}
	p := &c.blamed[0]
	read = Shift{value(p.now), p.usual(value)}
	return p.now.Longest.ID, read, accountsFor(read, Shift{p.Millis, p.BaselineMillis})
}

func (c *comparison) moreInput() Evidence {
	if stage, read, ok := c.stageReadMore(func(s *StageWork) int64 { return s.InputRecords }); ok {
		return MoreInput{Shift: read, Stage: app.Some(stage), Table: c.grownTable()}
	}
	value := c.Values[c.Metric()]
	millis := Shift{value, value - c.increase}
	if read := c.totals(func(t StageTotals) int64 { return t.InputRecords }); accountsFor(read, millis) {
		return MoreInput{Shift: read, Table: c.grownTable()}
	}
	if read := c.totals(func(t StageTotals) int64 { return t.InputBytes }); accountsFor(read, millis) {
		return MoreInput{Shift: read, Bytes: true, Table: c.grownTable()}
	}
	return nil
}

func (c *comparison) moreShuffle() Evidence {
	if stage, read, ok := c.stageReadMore(func(s *StageWork) int64 { return s.ShuffleRecords }); ok {
		return MoreShuffle{read, stage}
	}
	return nil
}

func (c *comparison) peakCores() Shift {
	return Shift{c.PeakCores, medianOf(c.References, func(s *Sample) int64 { return s.PeakCores })}
}

// fewerCores counts only if tasks had to wait: with dynamic allocation, fewer tasks also bring fewer cores.
func (c *comparison) fewerCores() Evidence {
	cores := c.peakCores()
	waited := slices.ContainsFunc(c.blamed, func(p stagePair) bool { return p.now.Longest.Tasks > cores.Now })
	if c.Metric() == Wall && waited && app.Ratio(cores.Usual, cores.Now).V >= minGrowth {
		return FewerCores(cores)
	}
	return nil
}

// moreCores counts only if they had no more work to do.
func (c *comparison) moreCores() Evidence {
	cores, busy := c.peakCores(), c.busy()
	sameWork := float64(busy.Now-busy.Usual) < minPart*float64(c.increase)
	if c.Metric() == Core && sameWork && app.Ratio(cores.Now, cores.Usual).V >= minGrowth {
		return MoreCores(cores)
	}
	return nil
}

// usually returns the value that most references share. A value that differs in every run has none.
func usually[V comparable](references History, value func(*Sample) V) (usual V, stable bool) {
	counts := map[V]int{}
	for _, ref := range references {
		v := value(ref)
		if counts[v]++; 2*counts[v] > len(references) {
			return v, true
		}
	}
	return usual, false
}

func (c *comparison) sparkVersion() Evidence {
	now := c.SparkVersion
	if usual, _ := usually(c.References, func(s *Sample) string { return s.SparkVersion }); usual != now && usual != "" && now != "" {
		return SparkVersion{now, usual}
	}
	return nil
}

func (c *comparison) settings() Evidence {
	if len(c.Work.Settings) == 0 {
		return nil // unknown, not all unset
	}
	keys := maps.Clone(c.Work.Settings)
	for _, ref := range c.References {
		maps.Copy(keys, ref.Work.Settings)
	}
	var changes ChangedSettings
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		value := func(s *Sample) (v app.Opt[string]) {
			v.V, v.Valid = s.Work.Settings[key]
			return v
		}
		if usual, stable := usually(c.References, value); stable && usual != value(c.Sample) {
			changes = append(changes, ChangedSetting{key, value(c.Sample), usual})
		}
	}
	if len(changes) == 0 {
		return nil
	}
	return changes
}

func (c *comparison) changedPlan() Evidence {
	for _, p := range c.blamed {
		id := p.now.Longest.QueryID
		q, known := c.Work.Queries[id.V]
		if !id.Valid || !known || q.PlanHash == "" || p.Share < minPart {
			continue
		}
		change := ChangedPlan{Now: QueryRun{c.Sample, id.V}}
		usual := false
		for _, ref := range slices.Backward(c.References) {
			usual = usual || slices.Contains(slices.Collect(maps.Values(ref.Work.Queries)), q)
			if earlierID, ran := ref.Work.QueryIDs[q.Key]; ran {
				change.Earlier = QueryRun{ref, earlierID}
			}
		}
		if !usual {
			return change
		}
	}
	return nil
}

// slowTask blames the slowest task of the most blamed stage, if that newly stands out and explains its increase.
func (c *comparison) slowTask() Evidence {
	if len(c.blamed) == 0 {
		return nil
	}
	p := &c.blamed[0]
	a := &p.now.Longest
	excess := func(s *StageWork) int64 { return s.Longest.MaxTaskMillis - s.Longest.MedianTaskMillis }
	usualSkew := app.Ratio(p.usual(func(s *StageWork) int64 { return s.Longest.MaxTaskMillis }),
		max(p.usual(func(s *StageWork) int64 { return s.Longest.MedianTaskMillis }), 1)).V
	skew := app.Ratio(a.MaxTaskMillis, max(a.MedianTaskMillis, 1)).V
	if skew < max(minSkew, minGrowth*usualSkew) || float64(excess(p.now)-p.usual(excess)) < 2*minPart*float64(p.increase()) {
		return nil
	}
	if a.MaxTaskRecords >= minSkew*max(a.MedianTaskRecords, 1) {
		return Skew{a}
	}
	return Straggler{a}
}

func (c *comparison) driverTime() Evidence {
	if c.driver.Share >= 2*minPart {
		return DriverTime{c.driver.Millis, c.driver.BaselineMillis}
	}
	return nil
}
