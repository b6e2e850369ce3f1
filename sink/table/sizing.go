package table

import (
	"slices"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/sink/internal/columnar"
)

type sizingRow = row[app.Sizing]

var sizingTable = newAppTable("sizing",
	"One row per application attempt: its settings, and what it shows of the resources that its job needs. [Advice](advise.md) is made from a job's rows.",
	func(a *app.Analysis) []app.Sizing { return []app.Sizing{a.Sizing} },
	slices.Concat(
		sizingSettingColumns, sizingTimeColumns, sizingMemoryColumns,
		retuneColumns("partitions", "shuffle_partitions", func(r sizingRow) *app.Retune { return &r.v.Partitions }),
		retuneColumns("split", "split_bytes", func(r sizingRow) *app.Retune { return &r.v.Split }),
	)...)

// positive declares a figure for which 0 stands for unknown.
func positive(name, doc string, value func(*app.Sizing) int64) columnar.Column[sizingRow] {
	return columnar.OptInt(name, doc, func(r sizingRow) app.Opt[int64] { return known(value(r.v), value(r.v) > 0) })
}

// ifDynamic declares a figure of dynamic allocation.
func ifDynamic(name, doc string, value func(*app.Sizing) int64) columnar.Column[sizingRow] {
	return columnar.OptInt(name, doc, func(r sizingRow) app.Opt[int64] { return known(value(r.v), r.v.Dynamic && r.v.Keys.Cores != "") })
}

var sizingSettingColumns = []columnar.Column[sizingRow]{
	columnar.Text("manager", "`local`, `standalone`, `yarn`, `kubernetes` or `databricks`.", func(r sizingRow) app.Manager { return r.v.Manager }),
	columnar.Text("mode", "`batch`, `stream`, or `interactive` for a shell, a notebook or a SQL server.", func(r sizingRow) app.Mode { return r.v.Mode }),
	columnar.Bool("dynamic_allocation", "Spark added and removed its executors.", func(r sizingRow) bool { return r.v.Dynamic }),
	columnar.Bool("gpu", "Its tasks ran on GPUs.", func(r sizingRow) bool { return r.v.GPU }),
	columnar.Text("cores_setting", "The setting that bounds its cores.", func(r sizingRow) string { return r.v.Keys.Cores }),
	columnar.Text("heap_setting", "The setting for the heap in which its tasks run.", func(r sizingRow) string { return r.v.Keys.Heap }),
	columnar.Text("overhead_setting", "The setting for that heap's overhead.", func(r sizingRow) string { return r.v.Keys.Overhead }),
	columnar.Text("sampling_setting", "A setting that would give more samples of the heap.", func(r sizingRow) string { return r.v.Keys.Sampling }),
	positive("core_step", "An executor's cores, or in local mode a task's. NULL if executors differ.", func(s *app.Sizing) int64 { return s.Settings.CoreStep }),
	positive("max_cores", "The cores that `cores_setting` allows.", func(s *app.Sizing) int64 { return s.Settings.MaxCores }),
	ifDynamic("min_executors", "`spark.dynamicAllocation.minExecutors`.", func(s *app.Sizing) int64 { return s.Settings.MinExecutors }),
	positive("initial_executors", "`spark.dynamicAllocation.initialExecutors`.", func(s *app.Sizing) int64 { return s.Settings.InitialExecutors }),
	positive("instances", "`spark.executor.instances`, under dynamic allocation.", func(s *app.Sizing) int64 { return s.Settings.Instances }),
	positive("local_max_failures", "The second number of a master such as `local[8,3]`.", func(s *app.Sizing) int64 { return s.LocalMaxFailures }),
	positive("heap_mib", "An executor's heap.", func(s *app.Sizing) int64 { return s.Settings.HeapMiB }),
	positive("overhead_mib", "Its overhead, on YARN and Kubernetes.", func(s *app.Sizing) int64 { return s.Settings.OverheadMiB }),
	columnar.Bool("overhead_is_set", "The overhead has a size of its own, and does not follow the heap.", func(r sizingRow) bool { return r.v.OverheadIsSet }),
	positive("container_mib", "All the memory that one executor holds.", func(s *app.Sizing) int64 { return s.ContainerMiB }),
	positive("driver_mib", "The driver's memory, unless it is the executor.", func(s *app.Sizing) int64 { return s.DriverMiB }),
	positive("driver_cores", "The driver's cores, likewise.", func(s *app.Sizing) int64 { return s.DriverCores }),
	positive("shuffle_partitions", "`spark.sql.shuffle.partitions` at its start.", func(s *app.Sizing) int64 { return s.Settings.ShufflePartitions }),
	positive("split_bytes", "`spark.sql.files.maxPartitionBytes` at its start.", func(s *app.Sizing) int64 { return s.Settings.SplitBytes }),
}

var sizingTimeColumns = []columnar.Column[sizingRow]{
	columnar.Text("unsized_reason", "Why the run supports no prediction.", func(r sizingRow) string { return r.v.Unsized }),
	columnar.OptInt("model_ms", "The simulation of the run as it was, to set beside `apps.duration_ms`. NULL if nothing needed simulating.", func(r sizingRow) app.Opt[int64] { return r.v.ModelMillis }),
	curveColumn("curve_cores", "Up to four steps down to half of `apps.peak_cores`, the fewest first. A run that caches, spills or ran out of memory has none.", func(p app.Prediction) int64 { return p.Cores }),
	curveColumn("curve_duration_ms", "The predicted duration at each.", func(p app.Prediction) int64 { return p.DurationMillis }),
	curveColumn("curve_core_ms", "The predicted core time at each.", func(p app.Prediction) int64 { return p.CoreMillis }),
	positive("paused_ms", "Time in which an interactive application may have waited for its user.", func(s *app.Sizing) int64 { return s.PausedMillis }),
	positive("floor_ms", "Time in which only `min_executors` held idle executors.", func(s *app.Sizing) int64 { return s.FloorMillis }),
	positive("restart_ms", "How long the jobs after those times would have waited for new ones.", func(s *app.Sizing) int64 { return s.RestartMillis }),
	columnar.Text("bottleneck", "The costliest stage whose few tasks only a change to the program or its data would divide.", func(r sizingRow) string { return r.v.Bottleneck }),
	columnar.OptInt("unblocked_ms", "The predicted duration if all such stages used every core.", func(r sizingRow) app.Opt[int64] { return r.v.UnblockedMillis }),
}

func curveColumn(name, doc string, value func(app.Prediction) int64) columnar.Column[sizingRow] {
	return columnar.IntList(name, doc, func(r sizingRow) (values []int64) {
		for _, p := range r.v.Curve {
			values = append(values, value(p))
		}
		return values
	})
}

var sizingMemoryColumns = []columnar.Column[sizingRow]{
	columnar.Bool("caches", "A stage filled or read a cache.", func(r sizingRow) bool { return r.v.Caches }),
	columnar.OptInt("spilled_bytes", "What tasks spilled, by its size on disk where the log has that.", func(r sizingRow) app.Opt[int64] { return r.a.App.Usage.Sum(r.v.SpilledBytes) }),
	columnar.OptFloat("gc_fraction", "Garbage collection's share of the tasks' run time.", func(r sizingRow) app.Opt[float64] { return r.v.GCFraction }),
	columnar.Text("ran_out_of", "`heap` or `overhead`, if memory ran out.", func(r sizingRow) app.MemoryPart { return r.v.RanOut }),
	columnar.OptInt("peak_heap_mib", "The largest sample of any executor's heap.", func(r sizingRow) app.Opt[int64] { return r.v.PeakHeapMiB }),
	columnar.Int("heap_samples", "How many samples there are.", func(r sizingRow) int64 { return r.v.HeapSamples }),
	positive("execution_heap_mib", "The heap in which every slot could run the hungriest task without a spill.", func(s *app.Sizing) int64 { return s.ExecutionHeapMiB }),
}

func retuneColumns(prefix, setting string, of func(sizingRow) *app.Retune) []columnar.Column[sizingRow] {
	return []columnar.Column[sizingRow]{
		columnar.OptInt("better_"+setting, "A better value for `"+setting+"`.", func(r sizingRow) app.Opt[int64] { return known(of(r).Value, of(r).Value > 0) }),
		columnar.Text(prefix+"_evidence", "Why.", func(r sizingRow) string { return of(r).Evidence }),
		columnar.OptInt(prefix+"_duration_ms", "The predicted duration with it. NULL if it is against a spill.", func(r sizingRow) app.Opt[int64] { return of(r).DurationMillis }),
		columnar.Bool(prefix+"_in_program", "The program sets it as it runs, so no `--conf` can.", func(r sizingRow) bool { return of(r).InProgram }),
	}
}
