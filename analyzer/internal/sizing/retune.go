package sizing

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/analyzer/internal/conf"
	"github.com/stagescan/stagescan/analyzer/internal/division"
	"github.com/stagescan/stagescan/analyzer/internal/predict"
	"github.com/stagescan/stagescan/internal/humanize"
)

const (
	// minGain is the share of the duration that a change must save to be worth making.
	minGain = 0.05
	// A stage has too few tasks if they are this long and fill at most half of the slots.
	longTaskMillis = 1000
	// It has too many if they are this short, for this many rounds of the slots.
	shortTaskMillis, manyRounds = 200, 4
	// smallTaskBytes is how much a task may read and still be doubled without fear for its memory.
	smallTaskBytes = 32 << 20
	// minRecordsEach keeps a few records, which may each have one key, from being spread over more tasks.
	minRecordsEach = 10
)

// addRetunes looks for better shuffle partitions and a better split size. If stages spill, the change doubles
// their tasks. Otherwise it is the first change for which the model predicts a gain.
func (r *run) addRetunes(s *app.Sizing, spilling []int) {
	worker := predict.Worker(r.App)
	slots := s.PeakCores * worker.Slots.V / worker.Cores.V
	var few, many []int
	for i := range r.App.Stages {
		switch times := &r.App.Stages[i].TaskTimeMillis; {
		case times.N > 0 && 2*times.N <= slots && times.P50 >= longTaskMillis:
			few = append(few, i)
		case times.N >= manyRounds*slots && times.P50 < shortTaskMillis:
			many = append(many, i)
		}
	}
	spilling = slices.DeleteFunc(slices.Clone(spilling), func(i int) bool { return !predict.Even(&r.App.Stages[i]) })

	s.Partitions = r.partitionsAgainstSpill(spilling)
	if s.Partitions.Value == 0 {
		s.Partitions = r.morePartitions(few, slots)
	}
	s.Split = r.splitAgainstSpill(spilling)
	if s.SpilledBytes > 0 || s.RanOut != "" {
		return
	}
	if s.Partitions.Value == 0 {
		s.Partitions = r.largerTasks(many, division.Partitions, slots)
	}
	s.Split = r.largerTasks(many, division.Splits, slots)
}

// dividedBy keeps the stages that one of the two settings divided.
func (r *run) dividedBy(cause division.Cause, stages []int) []int {
	return slices.DeleteFunc(slices.Clone(stages), func(i int) bool {
		s := &r.App.Stages[i]
		overridden := cause == division.Partitions && r.settings.In(s).PartitionsKey() != conf.ShufflePartitions
		return division.Of(r.App, s).Cause != cause || overridden
	})
}

// costliest returns the stage with the most task time, and its settings.
func (r *run) costliest(stages []int) (*app.Stage, conf.Scope) {
	s := &r.App.Stages[stages[0]]
	for _, i := range stages {
		if other := &r.App.Stages[i]; other.Metrics.TaskTimeMillis > s.Metrics.TaskTimeMillis {
			s = other
		}
	}
	return s, r.settings.In(s)
}

func describeSpill(s *app.Stage) string {
	return fmt.Sprintf("The %s of stage %d spilled %s, and read evenly.", humanize.Plural(s.NumTasks, "task"), s.ID, humanize.Bytes(s.Metrics.DiskSpilledBytes))
}

func (r *run) partitionsAgainstSpill(spilling []int) app.Retune {
	if spilling = r.dividedBy(division.Partitions, spilling); len(spilling) == 0 {
		return app.Retune{}
	}
	s, scope := r.costliest(spilling)
	return app.Retune{Value: 2 * s.NumTasks, Evidence: describeSpill(s), InProgram: scope.InProgram(conf.ShufflePartitions)}
}

func (r *run) splitAgainstSpill(spilling []int) app.Retune {
	if spilling = r.dividedBy(division.Splits, spilling); len(spilling) == 0 {
		return app.Retune{}
	}
	s, scope := r.costliest(spilling)
	half := scope.Bytes(conf.SplitBytes) / 2
	if _, bytes := division.Of(r.App, s).Files(); bytes/s.NumTasks <= half {
		return app.Retune{} // its tasks are smaller than that already
	}
	return app.Retune{Value: half, Evidence: describeSpill(s), InProgram: scope.InProgram(conf.SplitBytes)}
}

// morePartitions proposes two partitions for each slot, so that an uneven hash leaves no slot idle for long.
func (r *run) morePartitions(few []int, slots int64) app.Retune {
	partitions := 2 * slots
	few = slices.DeleteFunc(r.dividedBy(division.Partitions, few), func(i int) bool {
		s := &r.App.Stages[i]
		return !predict.Even(s) || s.Metrics.ShuffleReadRecords < minRecordsEach*partitions
	})
	if len(few) == 0 {
		return app.Retune{}
	}
	tasks := map[int]int64{}
	for _, i := range few {
		s := &r.App.Stages[i]
		tasks[i] = max(mergedTasks(s, r.settings.In(s), partitions, slots), s.NumTasks)
	}
	s, scope := r.costliest(few)
	return r.ifGainful(tasks, app.Retune{
		Value: partitions, InProgram: scope.InProgram(conf.ShufflePartitions),
		Evidence: fmt.Sprintf("Stage %d has %s for %s, which read evenly and take a median of %s. This assumes many more keys than partitions.",
			s.ID, humanize.Plural(s.NumTasks, "task"), humanize.Plural(slots, "slot"), humanize.Millis(s.TaskTimeMillis.P50)),
	})
}

// mergedTasks says how many tasks adaptive execution would leave of some partitions.
func mergedTasks(s *app.Stage, scope conf.Scope, partitions, slots int64) int64 {
	const defaultAdvisoryBytes = 64 << 20
	bytes := s.Metrics.ShuffleReadBytes()
	switch {
	case !scope.Coalesces():
		return partitions
	case scope.Has(conf.ParallelismFirst) && !scope.On(conf.ParallelismFirst):
		return min(partitions, bytes/cmp.Or(scope.Bytes(conf.AdvisoryBytes), defaultAdvisoryBytes))
	}
	return min(slots, bytes/max(scope.Bytes(conf.MinPartitionBytes), 1))
}

// largerTasks halves the shuffle partitions or doubles the split size, which changes every stage that they divide.
func (r *run) largerTasks(many []int, cause division.Cause, slots int64) app.Retune {
	if many = r.dividedBy(cause, many); len(many) == 0 {
		return app.Retune{}
	}
	var wide []int
	for i := range r.App.Stages {
		if r.App.Stages[i].TaskTimeMillis.N > slots {
			wide = append(wide, i)
		}
	}
	tasks := map[int]int64{}
	for _, i := range r.dividedBy(cause, wide) {
		s := &r.App.Stages[i]
		if s.ReadBytes.Max > smallTaskBytes {
			return app.Retune{}
		}
		tasks[i] = max(s.NumTasks/2, slots)
	}
	s, scope := r.costliest(many)
	retune := app.Retune{Value: s.NumTasks / 2, InProgram: scope.InProgram(conf.ShufflePartitions)}
	if cause == division.Splits {
		retune = app.Retune{Value: 2 * scope.Bytes(conf.SplitBytes), InProgram: scope.InProgram(conf.SplitBytes)}
	}
	retune.Evidence = fmt.Sprintf("The %s of stage %d take a median of %s, and none reads over %s.",
		humanize.Plural(s.NumTasks, "task"), s.ID, humanize.Millis(s.TaskTimeMillis.P50), humanize.Bytes(s.ReadBytes.Max))
	return r.ifGainful(tasks, retune)
}

func (r *run) ifGainful(tasks map[int]int64, retune app.Retune) app.Retune {
	retune.DurationMillis = r.fasterWith(tasks)
	if !retune.DurationMillis.Valid {
		return app.Retune{}
	}
	return retune
}

// fasterWith predicts the duration if some stages had other numbers of tasks. It is unknown if that gains too little.
func (r *run) fasterWith(tasks map[int]int64) app.Opt[int64] {
	predicted := r.model().Predict(r.model().Cores(), tasks).DurationMillis
	if float64(predicted) > (1-minGain)*float64(r.App.Lifetime().Millis().V) {
		return app.Opt[int64]{}
	}
	return app.Some(predicted)
}

// addBottleneck predicts the gain from giving more tasks to the stages that have too few, where no advised
// setting does that already.
func (r *run) addBottleneck(s *app.Sizing, narrow []int) {
	if s.Partitions.DurationMillis.Valid {
		settable := r.dividedBy(division.Partitions, narrow)
		narrow = slices.DeleteFunc(slices.Clone(narrow), func(i int) bool { return slices.Contains(settable, i) })
	}
	if len(narrow) == 0 {
		return
	}
	tasks := map[int]int64{}
	for _, i := range narrow {
		tasks[i] = r.model().Slots(s.PeakCores)
	}
	if s.UnblockedMillis = r.fasterWith(tasks); !s.UnblockedMillis.Valid {
		return
	}
	// Findings are in order of their estimates.
	for _, f := range r.Findings {
		if i, _ := r.App.StageIndex(app.StageRef{ID: f.StageID.V}); f.Kind == "few_tasks" && tasks[i] > 0 {
			s.Bottleneck = fmt.Sprintf("Stage %d: %s %s", f.StageID.V, f.Evidence, f.Advice)
			if len(narrow) > 1 {
				s.Bottleneck += fmt.Sprintf(" In all %d stages have too few tasks; the findings list them.", len(narrow))
			}
			return
		}
	}
}
