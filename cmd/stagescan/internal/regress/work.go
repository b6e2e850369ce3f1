package regress

import "github.com/stagescan/stagescan/analyzer/app"

// Work is what a sample did, in enough detail to explain a difference.
type Work struct {
	Stages   map[string]*StageWork // by stage key
	Queries  map[int64]Query       // by id; only of whole runs, like settings
	QueryIDs map[string]int64      // the first with each query key
	Settings map[string]string
	Reads    map[string]TableRead // by the table's name
}

// Query identifies a SQL execution and its final plan.
type Query struct{ Key, PlanHash string }

// StageWork adds up the stage attempts that share a key.
type StageWork struct {
	StageTotals
	Longest StageAttempt
}

// StageTotals are what adds up over stage attempts.
type StageTotals struct {
	ElapsedMillis, TaskMillis, FailedMillis  int64
	InputRecords, InputBytes, ShuffleRecords int64
	Retries                                  int64 // attempts after the first
}

func (t *StageTotals) add(other *StageTotals) {
	t.ElapsedMillis += other.ElapsedMillis
	t.TaskMillis += other.TaskMillis
	t.FailedMillis += other.FailedMillis
	t.InputRecords += other.InputRecords
	t.InputBytes += other.InputBytes
	t.ShuffleRecords += other.ShuffleRecords
	t.Retries += other.Retries
}

// StageAttempt describes one attempt of a stage.
type StageAttempt struct {
	ID                                int
	Key, Label, Name, Description     string
	HudiPhase                         string // Phase again, if the table is Hudi's
	Phase, Host                       string
	QueryID                           app.Opt[int64]
	ElapsedMillis, Tasks              int64
	MedianTaskMillis, MaxTaskMillis   int64
	MedianTaskRecords, MaxTaskRecords int64
}

func (w *Work) total() (t StageTotals) {
	for _, s := range w.Stages {
		t.add(&s.StageTotals)
	}
	return t
}

// AddStage counts an attempt. It does nothing on a nil Work, which nobody asked for.
func (w *Work) AddStage(a *StageAttempt, t *StageTotals) {
	if w == nil {
		return
	}
	s := w.Stages[a.Key]
	if s == nil {
		s = &StageWork{Longest: *a}
		w.Stages[a.Key] = s
	}
	s.add(t)
	if a.ElapsedMillis > s.Longest.ElapsedMillis {
		s.Longest = *a
	}
}

// NewWork returns an empty Work.
func NewWork() *Work {
	return &Work{Stages: map[string]*StageWork{}, Queries: map[int64]Query{}, QueryIDs: map[string]int64{}, Settings: map[string]string{}}
}
