package appview

import (
	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/cmd/stagescan/internal/flow"
)

type stream struct {
	ID               string         `json:"id"`
	RunID            string         `json:"runId" doc:"Its last run, which the verdicts describe."`
	Name             text           `json:"name"`
	RunCount         int            `json:"runCount"`
	FailedRunCount   int            `json:"failedRunCount"`
	BatchCount       int64          `json:"batchCount"`
	Status           string         `json:"status" doc:"active, stopped or died."`
	Error            text           `json:"error"`
	TriggerMillis    app.Opt[int64] `json:"triggerMillis" doc:"Null unless the starts of its batches show it."`
	Pace             string         `json:"pace" doc:"keeping_up, on_time, falling_behind, catching_up, idle or unknown."`
	PaceEvidence     string         `json:"paceEvidence"`
	StateEvidence    text           `json:"stateEvidence" doc:"Null unless its state grows without bound."`
	Change           string         `json:"change" doc:"Its last batches against its earlier ones: usual, faster, slower, more_input, unsteady or unknown."`
	ChangeEvidence   string         `json:"changeEvidence"`
	UsualBatchMillis app.Opt[int64] `json:"usualBatchMillis"`
	Steps            []streamStep   `json:"steps" doc:"Its batches, summed up in at most 90 steps of time."`
}

type streamStep struct {
	TimeEpochMillis        int64            `json:"timeEpochMillis" doc:"The start of its last batch."`
	BatchCount             int64            `json:"batchCount"`
	OverrunCount           int64            `json:"overrunCount" doc:"Batches that outlasted a known trigger."`
	MeanBatchMillis        int64            `json:"meanBatchMillis"`
	LongestBatchMillis     int64            `json:"longestBatchMillis"`
	InputRowsPerSecond     app.Opt[float64] `json:"inputRowsPerSecond" doc:"Over the time since the step before."`
	ProcessedRowsPerSecond app.Opt[float64] `json:"processedRowsPerSecond" doc:"Over the time that its batches took."`
	BacklogRecords         app.Opt[int64]   `json:"backlogRecords" doc:"The largest, as for backlogBytes and watermarkLagMillis."`
	BacklogBytes           app.Opt[int64]   `json:"backlogBytes"`
	WatermarkLagMillis     app.Opt[int64]   `json:"watermarkLagMillis"`
	StateRows              app.Opt[int64]   `json:"stateRows" doc:"After its last batch."`
}

func newStreamJSON(s *Stream) stream {
	return stream{
		ID: s.ID, RunID: s.RunID, Name: textOf(s.Name), RunCount: s.Runs, FailedRunCount: s.FailedRuns, BatchCount: s.Executed,
		Status: string(s.Status), Error: textOf(s.Error), TriggerMillis: s.TriggerMillis, Pace: string(s.Pace), PaceEvidence: s.Evidence,
		StateEvidence: textOf(s.StateEvidence), Change: string(s.Past.Change), ChangeEvidence: s.Past.Text, UsualBatchMillis: s.Past.UsualBatchMillis,
		Steps: each(s.Steps, func(x *flow.Step) streamStep {
			return streamStep{
				x.At.UnixMilli(), x.Batches, x.Overruns, x.BatchMillis, x.LongestBatchMillis, x.InputRate, x.ProcessedRate,
				x.BacklogRecords, x.BacklogBytes, x.WatermarkLagMillis, x.StateRows,
			}
		}),
	}
}
