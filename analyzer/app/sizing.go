package app

// Prediction is how a run would have gone on some number of cores.
type Prediction struct {
	Cores          int64
	DurationMillis int64 // of the whole application
	CoreMillis     int64 // that its executors would have held
}

// Sizing is what one run says of the resources that its job needs. It is small,
// so that advice can rest on many runs without opening any.
type Sizing struct {
	Platform
	Settings Settings
	Keys     SettingKeys
	// OverheadIsSet says that the overhead has a size of its own, and does not follow the heap.
	OverheadIsSet bool
	// LocalMaxFailures is the second number of a master such as local[8,3].
	LocalMaxFailures int64
	// Unsized says why the run cannot show that less would do. Such a run has no Curve and no Retune.
	Unsized string

	PeakCores int64
	// ModelMillis is the simulation at PeakCores, to set beside the real duration.
	ModelMillis Opt[int64]
	// Curve predicts some steps down to half of PeakCores, the fewest cores first. A run that caches or spills has none.
	Curve []Prediction
	// PausedMillis is the time for which an interactive application may have waited for its user.
	PausedMillis int64
	// FloorMillis is how long idle executors were kept only because of dynamic allocation's minimum.
	// RestartMillis is how long the jobs after those times would have waited for new executors without it.
	FloorMillis, RestartMillis int64

	Caches       bool
	SpilledBytes int64
	GCFraction   Opt[float64]
	RanOut       MemoryPart // empty unless memory ran out

	PeakHeapMiB Opt[int64]
	HeapSamples int64
	// ExecutionHeapMiB is the heap in which every slot could run the hungriest task without a spill.
	ExecutionHeapMiB int64
	// ContainerMiB is all that one executor holds, and DriverMiB and DriverCores what the driver does.
	ContainerMiB, DriverMiB, DriverCores int64

	// Partitions changes Settings.ShufflePartitions, and Split changes Settings.SplitBytes.
	Partitions, Split Retune
	// Bottleneck describes the stages that have few tasks for a cause in the program or its
	// data, and UnblockedMillis predicts the duration if they used every core.
	Bottleneck      string
	UnblockedMillis Opt[int64]
}

// Strained reports whether less memory in all might have slowed the run far more than a simulation shows.
func (s *Sizing) Strained() bool { return s.Caches || s.SpilledBytes > 0 || s.RanOut != "" }

// Settings are those that advice moves. A figure is 0 where there is no such setting, or the log does not say.
type Settings struct {
	// CoreStep is by how many cores the application can shrink: an executor's, or in local mode a task's.
	CoreStep int64
	// MaxCores is what it asked for, or the bound of dynamic allocation.
	MaxCores int64
	// These are of dynamic allocation.
	MinExecutors, InitialExecutors, Instances int64

	HeapMiB, OverheadMiB          int64
	ShufflePartitions, SplitBytes int64
}

// SettingKeys name the settings that depend on a run's platform and release. One is empty where no setting would work.
type SettingKeys struct {
	Cores, Heap, Overhead string
	// Sampling would give more samples of the heap. It is empty if it is set already.
	Sampling string
}

// MemoryPart names a part of an executor's memory.
type MemoryPart string

// The parts that can run out.
const (
	HeapMemory     MemoryPart = "heap"
	OverheadMemory MemoryPart = "overhead" // the cluster manager killed the container
)

// Retune is a better value for a setting that divides work into tasks. The zero Retune changes nothing.
type Retune struct {
	Value    int64
	Evidence string
	// DurationMillis is unknown if the change is against a spill, which the simulation cannot time.
	DurationMillis Opt[int64]
	// InProgram says that the program sets the value as it runs, and so overrides its command line.
	InProgram bool
}
