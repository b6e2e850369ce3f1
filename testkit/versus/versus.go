// Package versus benchmarks code of our own against a library that could replace it.
package versus

import (
	"syscall"
	"testing"
	"time"
)

// turn is long enough to hold the garbage collections that its work causes.
const turn = 100 * time.Millisecond

// Run reports the CPU time that theirs takes, as a multiple of that of ours.
// The two take turns, so that a busy machine slows both alike.
func Run(b *testing.B, ours, theirs func()) {
	var oursTotal, theirsTotal time.Duration
	for b.Loop() {
		oursTotal += cpuPerCall(b, ours)
		theirsTotal += cpuPerCall(b, theirs)
	}
	b.ReportMetric(0, "ns/op") // which would only be the length of two turns
	b.ReportMetric(float64(oursTotal.Microseconds())/float64(b.N), "ours-µs")
	b.ReportMetric(float64(theirsTotal)/float64(oursTotal), "theirs/ours")
}

func cpuPerCall(b *testing.B, work func()) time.Duration {
	start := cpuTime(b)
	for calls := time.Duration(1); ; calls++ {
		work()
		if spent := cpuTime(b) - start; spent >= turn {
			return spent / calls
		}
	}
}

func cpuTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		b.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
