package main

import (
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stagescan/stagescan/testkit/streamgen"
)

func TestALongApplicationOpensFromItsSegments(t *testing.T) {
	archive, out := t.TempDir(), filepath.Join(t.TempDir(), "out")
	must(t, streamgen.Stream{ID: "s", Start: time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)}.Write(archive, 6))
	log := filepath.Join(archive, "eventlog_v2_s")
	printed(t, "scan", archive, "--out", out)

	if printed(t, "analyze", "--from", out, "s", "--format", "json") != printed(t, "analyze", log, "--format", "json") {
		t.Error("the joined segments are explained otherwise than the log")
	}
	says := func(text string, args ...string) {
		t.Helper()
		if got := printed(t, args...); !strings.Contains(got, text) {
			t.Errorf("%q does not say %q:\n%.2000s", args, text, got)
		}
	}
	says("only the work from 2026-03-05", "analyze", "--from", out, "s", "--day", "2026-03-05")
	exitsSaying(t, 2, []string{"analyze", log, "--day", "2026-03-05"}, "needs --from")

	says("eventlog_v2_s (its older days)", "prune", out, "--older-than", "2026-03-05", "--dry-run")
	says("Pruned 2 older segments", "prune", out, "--older-than", "2026-03-05")
	says("only the work from 2026-03-05", "analyze", "--from", out, "s")
	exitsSaying(t, 2, []string{"analyze", "--from", out, "s", "--day", "2026-03-04"}, "only from 2026-03-05 to 2026-03-07")
}
