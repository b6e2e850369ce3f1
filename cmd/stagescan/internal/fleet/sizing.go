package fleet

import (
	"context"
	"maps"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/cmd/stagescan/internal/advise"
	"github.com/stagescan/stagescan/sink"
)

const sizingTable = "sizing"

func settingColumns(s *app.Sizing) sink.Into {
	set := &s.Settings
	return sink.Into{
		"core_step": &set.CoreStep, "max_cores": &set.MaxCores,
		"min_executors": &set.MinExecutors, "initial_executors": &set.InitialExecutors, "instances": &set.Instances,
		"heap_mib": &set.HeapMiB, "overhead_mib": &set.OverheadMiB, "shuffle_partitions": &set.ShufflePartitions, "split_bytes": &set.SplitBytes,
		"caches": &s.Caches, "spilled_bytes": &s.SpilledBytes, "ran_out_of": (*string)(&s.RanOut), "peak_heap_mib": &s.PeakHeapMiB,
	}
}

// loadSizings gives each series the runs that its advice needs. It reads the table
// twice, since a whole row for every run of a large fleet would not fit in memory.
func (b *builder) loadSizings(ctx context.Context, all []*series) (map[*series][]advise.Run, error) {
	var runs []*Run
	for _, s := range all {
		runs = append(runs, s.runs...)
	}
	briefs, err := b.loadBriefs(ctx, runs)
	if err != nil {
		return nil, err
	}

	bySeries, places := map[*series][]advise.Run{}, map[*Run]*app.Sizing{}
	runs = runs[:0]
	for _, s := range all {
		list := make([]advise.Brief, len(s.runs))
		for i, r := range s.runs {
			list[i] = briefs[r]
			list[i].StartedAt, list[i].BusyCoreMillis = r.StartedAt, r.BusyCoreMillis.V
		}
		chosen := advise.Choose(list)
		bySeries[s] = make([]advise.Run, len(chosen))
		for i, n := range chosen {
			r, sized := s.runs[n], &bySeries[s][i]
			*sized = r.forAdvice()
			places[r], runs = &sized.Sizing, append(runs, r)
		}
	}
	return bySeries, b.readSizings(ctx, runs, places)
}

// forAdvice describes a run before its sizing is read.
func (r *Run) forAdvice() advise.Run {
	return advise.Run{
		Key: r.Key, ID: r.ID, StartedAt: r.StartedAt, Failed: r.Failed(), Finished: r.comparable(),
		DurationMillis: r.WallMillis.V, CoreMillis: r.AllocatedCoreMillis.V, BusyCoreMillis: r.BusyCoreMillis.V, InputBytes: r.InputBytes.V,
		Sizing: app.Sizing{Unsized: "its rows are from an earlier release; rebuild the dataset"},
	}
}

func (b *builder) loadBriefs(ctx context.Context, runs []*Run) (map[*Run]advise.Brief, error) {
	briefs, numbers := make(map[*Run]advise.Brief, len(runs)), map[app.Settings]int{{}: 0}
	var s app.Sizing
	return briefs, b.readRuns(ctx, sizingTable, runs, settingColumns(&s), func(r *Run) {
		if _, seen := numbers[s.Settings]; !seen {
			numbers[s.Settings] = len(numbers)
		}
		briefs[r] = advise.Brief{PeakHeapMiB: s.PeakHeapMiB.V, Settings: numbers[s.Settings], Strained: s.Strained()}
	})
}

func (b *builder) readSizings(ctx context.Context, runs []*Run, places map[*Run]*app.Sizing) error {
	var s app.Sizing
	var cores, durations, coreMillis []int
	into := settingColumns(&s)
	maps.Copy(into, sink.Into{
		"manager": (*string)(&s.Manager), "mode": (*string)(&s.Mode), "dynamic_allocation": &s.Dynamic, "gpu": &s.GPU,
		"cores_setting": &s.Keys.Cores, "heap_setting": &s.Keys.Heap, "overhead_setting": &s.Keys.Overhead, "sampling_setting": &s.Keys.Sampling,
		"local_max_failures": &s.LocalMaxFailures, "overhead_is_set": &s.OverheadIsSet,
		"container_mib": &s.ContainerMiB, "driver_mib": &s.DriverMiB, "driver_cores": &s.DriverCores,
		"unsized_reason": &s.Unsized, "model_ms": &s.ModelMillis, "curve_cores": &cores, "curve_duration_ms": &durations, "curve_core_ms": &coreMillis,
		"paused_ms": &s.PausedMillis, "floor_ms": &s.FloorMillis, "restart_ms": &s.RestartMillis, "bottleneck": &s.Bottleneck, "unblocked_ms": &s.UnblockedMillis,
		"gc_fraction": &s.GCFraction, "heap_samples": &s.HeapSamples, "execution_heap_mib": &s.ExecutionHeapMiB,
		"better_shuffle_partitions": &s.Partitions.Value, "partitions_evidence": &s.Partitions.Evidence,
		"partitions_duration_ms": &s.Partitions.DurationMillis, "partitions_in_program": &s.Partitions.InProgram,
		"better_split_bytes": &s.Split.Value, "split_evidence": &s.Split.Evidence, "split_duration_ms": &s.Split.DurationMillis, "split_in_program": &s.Split.InProgram,
	})
	return b.readRuns(ctx, sizingTable, runs, into, func(r *Run) {
		sizing := places[r]
		*sizing = s
		sizing.PeakCores = r.cores.V
		for i := range min(len(cores), len(durations), len(coreMillis)) {
			sizing.Curve = append(sizing.Curve, app.Prediction{Cores: int64(cores[i]), DurationMillis: int64(durations[i]), CoreMillis: int64(coreMillis[i])})
		}
	})
}
