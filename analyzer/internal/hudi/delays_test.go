package hudi_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/testkit/fixture"
)

var delayRuns = []string{"0.15.0-delays", "1.2.0-delays"}

func (r run) onlySpan(t *testing.T, step fixture.HudiStep) app.HudiSpan {
	t.Helper()
	spans := r.spansOf(step)
	if len(spans) != 1 {
		t.Fatalf("%q has %d spans", step.Name, len(spans))
	}
	return spans[0]
}

// TestPlantedDelayRaisesItsPhaseAlone compares each delayed upsert with the same upsert
// undelayed. The times are those in the stored logs, so the margins only cover their noise.
func TestPlantedDelayRaisesItsPhaseAlone(t *testing.T) {
	phases := map[string]app.Phase{"source": app.PhaseSource, "tagging": app.PhaseTagging, "write": app.PhaseDataWrite}
	for _, name := range delayRuns {
		r := load(t, fixture.Hudi(t, name))
		var baseline app.HudiSpan
		checked := 0
		for _, step := range r.Steps {
			if step.Name == "baseline" {
				baseline = r.onlySpan(t, step)
			}
			if step.Delay == nil || step.Write != "upsert" {
				continue
			}
			checked++
			want, delayed := phases[step.Delay.In], r.onlySpan(t, step)
			if i, _ := r.app.Attempts(step.Delay.StageID); r.hudi.Stages[i].Phase != want {
				t.Errorf("%s, %s of %s: the stage that slept got %+v", name, step.Name, step.Table, r.hudi.Stages[i])
			}
			for _, phase := range app.HudiPhases() {
				rise := float64(delayed.Phase(phase)-baseline.Phase(phase)) / float64(step.Delay.Millis)
				t.Logf("%s, %s of %s: %s rose by %.2f of the delay", name, step.Name, step.Table, phase, rise)
				if phase == want && rise < 0.75 || phase != want && rise > 0.25 {
					t.Errorf("%s, %s of %s: %s rose by %.2f of the delay", name, step.Name, step.Table, phase, rise)
				}
			}
		}
		if checked != 6 {
			t.Errorf("%s has %d delayed upserts, want 6", name, checked)
		}
	}
}

func hasCaveat(h *app.Hudi, words string) bool {
	return slices.ContainsFunc(h.Caveats, func(c string) bool { return strings.Contains(c, words) })
}

func TestFusedSourceAndWriteGetACaveat(t *testing.T) {
	const fused = "fused reading the source with writing the files"
	for _, name := range delayRuns {
		r := load(t, fixture.Hudi(t, name))
		i, _ := r.app.Attempts(r.Steps[0].Delay.StageID) // a bulk insert with a slow source
		if v := r.hudi.Stages[i]; v.Phase != app.PhaseDataWrite || !hasCaveat(r.hudi, fused) {
			t.Errorf("%s: the stage got %+v, with the caveats %q", name, v, r.hudi.Caveats)
		}

		// Alone in its application, the stage is large enough to have its steps spelt out.
		alone := *r.app
		alone.Stages = r.app.Stages[:i+1]
		if got := attribute(&alone, false).Stages[i].BundledSteps; !slices.Contains(got, "source read") || !slices.Contains(got, "file writing") {
			t.Errorf("%s: bundled steps are %q", name, got)
		}
	}
	if h := load(t, fixture.Hudi(t, "1.2.0-record-index")).hudi; hasCaveat(h, fused) {
		t.Errorf("upserts alone have the caveats %q", h.Caveats)
	}
}

func TestCaveatsFireOnlyWhereTheyApply(t *testing.T) {
	for _, c := range []struct {
		words, with, without string
		labelsOnly           bool
	}{
		{"two stages share the file writing", "1.2.0-writer-a", "0.15.0-record-index", false},
		{"pinned", "0.15.0-structured-streaming", "1.2.0-writer-a", false},
		{"UNKNOWN", "1.2.0-record-index", "1.2.0-writer-a", false},
		{"Archival", "0.15.0-services", "0.15.0-record-index", false},
		{"left over", "0.15.0-services", "1.2.0-writer-a", false},
		{"probe for small files", "1.2.0-writer-a", "1.2.0-structured-streaming", false},
		{"hoodie.metadata.streaming.write.enabled", "1.2.0-writer-b", "0.15.0-record-index", true},
	} {
		for name, want := range map[string]bool{c.with: true, c.without: false} {
			if h := attribute(load(t, fixture.Hudi(t, name)).app, c.labelsOnly); hasCaveat(h, c.words) != want {
				t.Errorf("%s: a caveat on %q is wanted: %v; got %q", name, c.words, want, h.Caveats)
			}
		}
	}
}
