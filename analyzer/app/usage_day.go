package app

// UsageDay is what an application held during its part of one day, in UTC.
// An application's days add up exactly to its [Usage].
type UsageDay struct {
	Span
	// Of the executors. Busy time is spread evenly over the time of each stage.
	AllocatedCoreMillis, BusyCoreMillis, IdleCoreMillis Opt[int64]
	// Of the executors too, in MiB, since byte-milliseconds overflow.
	HeapMiBMillis, OverheadMiBMillis, OffHeapMiBMillis, PythonMiBMillis Opt[int64]
	// Both are 0 in local mode, where the driver is the executor.
	DriverCoreMillis, DriverMiBMillis Opt[int64]
}

// MemoryMiBMillis is all the memory that was held. It is unknown if any part is.
func (d *UsageDay) MemoryMiBMillis() Opt[int64] {
	return Sum(d.HeapMiBMillis, d.OverheadMiBMillis, d.OffHeapMiBMillis, d.PythonMiBMillis, d.DriverMiBMillis)
}
