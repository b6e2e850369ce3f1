package compare

import (
	"cmp"
	"slices"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/cmd/stagescan/internal/report/appview"
)

// Stage is the work of one stage key in both runs.
type Stage struct {
	Key    string             `json:"stage_key"`
	Source app.StageKeySource `json:"stage_key_source"`
	Pair[*StageWork]
}

// StageWork sums the stage attempts of one run that share a key.
type StageWork struct {
	Label             string           `json:"label"`
	StageIDs          []int            `json:"stage_ids"`
	ElapsedMillis     int64            `json:"elapsed_ms"` // overlaps count once
	TaskTimeMillis    int64            `json:"task_time_ms"`
	Tasks             int64            `json:"tasks"`
	FailedTasks       int64            `json:"failed_tasks"`
	ReadBytes         int64            `json:"read_bytes"` // input plus shuffle
	ReadRecords       int64            `json:"read_records"`
	ShuffleWriteBytes int64            `json:"shuffle_write_bytes"`
	DiskSpilledBytes  int64            `json:"disk_spilled_bytes"`
	Skew              app.Opt[float64] `json:"skew"` // of the attempt with the slowest task

	source  app.StageKeySource
	spans   []app.Span
	slowest int64
	// The stage that ran longest, and its time.
	longestID     int
	longestMillis int64
}

func (s *Stage) elapsed() Pair[number] {
	return pairOf(s.Pair, func(w *StageWork) number {
		if w == nil {
			return number{}
		}
		return app.Some(w.ElapsedMillis)
	})
}

func compareStages(runs Pair[*app.Analysis]) []Stage {
	work := pairOf(runs, workByKey)
	stages := []Stage{}
	for _, key := range keysOf(work) {
		a, b := work.A[key], work.B[key]
		stages = append(stages, Stage{key, cmp.Or(b, a).source, Pair[*StageWork]{a, b}})
	}
	size := func(s *Stage) int64 {
		elapsed := s.elapsed()
		return max(elapsed.B.V-elapsed.A.V, elapsed.A.V-elapsed.B.V)
	}
	slices.SortStableFunc(stages, func(x, y Stage) int { return cmp.Compare(size(&y), size(&x)) })
	return stages
}

func workByKey(analysis *app.Analysis) map[string]*StageWork {
	byKey := map[string]*StageWork{}
	for i := range analysis.App.Stages {
		s, id := &analysis.App.Stages[i], analysis.Identity.Stages[i]
		if !s.Ran() {
			continue
		}
		if byKey[id.Key] == nil {
			byKey[id.Key] = &StageWork{Label: id.Label, source: id.Source}
		}
		w, m := byKey[id.Key], &s.Metrics
		w.StageIDs = append(w.StageIDs, s.ID)
		w.spans = append(w.spans, appview.Running(analysis.App, s))
		if millis := w.spans[len(w.spans)-1].Millis().V; len(w.spans) == 1 || millis > w.longestMillis {
			w.longestID, w.longestMillis = s.ID, millis
		}
		w.TaskTimeMillis += m.TaskTimeMillis
		w.Tasks += s.Tasks.Seen()
		w.FailedTasks += s.Tasks.Failed - s.Tasks.Resubmitted
		w.ReadBytes += m.ReadBytes()
		w.ReadRecords += m.ReadRecords()
		w.ShuffleWriteBytes += m.ShuffleWriteBytes
		w.DiskSpilledBytes += m.DiskSpilledBytes
		if s.TaskTimeMillis.Max > w.slowest {
			w.slowest, w.Skew = s.TaskTimeMillis.Max, s.TaskTimeMillis.Skew()
		}
	}
	for _, w := range byKey {
		w.StageIDs, w.ElapsedMillis = slices.Compact(w.StageIDs), app.CoveredMillis(w.spans)
	}
	return byKey
}
