package fleet_test

import (
	"testing"
	"time"

	"github.com/stagescan/stagescan/cmd/stagescan/internal/fleet"
	"github.com/stagescan/stagescan/testkit/scantest"
	"github.com/stagescan/stagescan/testkit/streamgen"
)

var (
	longStart = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
	// lastOfLong is a window with the last two and a half days of scanLong's streams.
	lastOfLong = fleet.Options{Since: time.Date(2026, 3, 7, 0, 0, 0, 0, time.UTC)}
)

// scanLong returns a dataset of two synthetic streams of eight days, which share their partitions.
func scanLong(t *testing.T) string {
	archive := t.TempDir()
	for _, id := range []string{"a", "b"} {
		if err := (streamgen.Stream{ID: id, Start: longStart}).Write(archive, 8); err != nil {
			t.Fatal(err)
		}
	}
	return scantest.Scan(t, archive)
}

func TestTheReportFindsALongApplicationsWorkInAllItsDays(t *testing.T) {
	dest := scanLong(t)
	all, recent := build(t, dest, fleet.Options{}), build(t, dest, lastOfLong)
	for report, want := range map[*fleet.Report]int{all: 2 * 8 * streamgen.BatchesPerDay, recent: 2 * 5 * streamgen.BatchesPerDay / 2} {
		if len(report.HudiWriters) != 1 || report.HudiWriters[0].Writes != want {
			t.Errorf("from %s: %d writers; want one with %d commits", report.Since, len(report.HudiWriters), want)
		}
	}
	if whole, part := all.Waste[0].RecoverableCoreMillis.V, recent.Waste[0].RecoverableCoreMillis.V; part*4 < whole || part*5 > whole*2 {
		t.Errorf("the waste of 2.5 days is %d, and that of 8 days %d", part, whole)
	}
}
