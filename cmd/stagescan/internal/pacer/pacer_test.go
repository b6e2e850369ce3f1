package pacer

import "testing"

func TestLargeHeapsAreCollectedSooner(t *testing.T) {
	for liveMB, want := range map[uint64]int{0: 100, 128: 100, 256: 50, 512: 25, 8192: 25} {
		if got := gcPercent(liveMB << 20); got != want {
			t.Errorf("%d MB live: %d%%, want %d%%", liveMB, got, want)
		}
	}
}
