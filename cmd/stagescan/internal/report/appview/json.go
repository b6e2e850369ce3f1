package appview

import (
	"cmp"
	"encoding/json"
	"io"
	"math"

	"github.com/stagescan/stagescan/analyzer/app"
)

// notDerivable stands for an unknown number in the fields of Hudi's envelope.
const notDerivable = -1

// WriteJSON writes the analysis as the document that docs/analyze.schema.json
// describes. With allPercentiles, task durations also have p25, p75 and p99.
func WriteJSON(w io.Writer, analysis *app.Analysis, allPercentiles bool) error {
	doc := envelope{
		SchemaVersion: "1.1.0", StagescanSchemaVersion: 1,
		EventLogPath:     analysis.Log,
		Application:      newApplication(analysis),
		OperationSummary: each(groups(analysis, func(i int) string { return string(hudiAttribution(analysis, i).Operation) }), func(g *Group) operationSummary { return operationSummary{g.Name, newSummary(g)} }),
		PhaseSummary:     each(groups(analysis, func(i int) string { return string(hudiAttribution(analysis, i).Phase) }), func(g *Group) phaseSummary { return phaseSummary{g.Name, newSummary(g)} }),
		Stages:           []stage{},
		Caveats:          append([]string{}, Caveats(analysis)...),
		Warnings:         append([]string{}, Warnings(analysis.App)...),
		Hudi:             newHudi(analysis.Hudi),
		Findings:         each(analysis.Findings, newFinding),
		Queries:          newQueries(analysis),
		Executors:        newExecutors(analysis.App),
		Errors:           each(Errors(analysis.App), newErrorSummary),
		Writes:           each(analysis.Lakehouse.Writes, newWrite),
		TableAccess:      each(analysis.Lineage.Accesses, newTableAccess),
		Streams:          each(Streams(analysis), newStreamJSON),
		Timelines:        newTimelines(analysis),
		WithheldChecks:   each(analysis.Withheld, func(w *app.Withheld) withheld { return withheld{string(w.Kind), w.Reason} }),
	}
	for i := range analysis.App.Stages {
		if analysis.App.Stages[i].Ran() {
			doc.Stages = append(doc.Stages, newStage(analysis, i, allPercentiles))
		}
	}
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(doc)
}

// each converts a list. The result is never nil, which JSON would write as null.
func each[T, U any](list []T, convert func(*T) U) []U {
	converted := make([]U, len(list))
	for i := range list {
		converted[i] = convert(&list[i])
	}
	return converted
}

func newApplication(analysis *app.Analysis) application {
	a := analysis.App
	removals := map[string]string{}
	for i := range a.Executors {
		if e := &a.Executors[i]; e.RemovedAt.Known() || e.RemovedReason != "" {
			removals[e.ID] = firstLine(e.RemovedReason)
		}
	}
	return application{
		Name: textOf(a.Name), ID: textOf(a.ID), SparkVersion: textOf(a.Version()),
		StartTimeEpochMillis: epoch(a.StartedAt).Or(notDerivable), EndTimeEpochMillis: epoch(a.EndedAt).Or(notDerivable),
		Observed: observeApplication(a), ExecutorRemovalReasons: removals,
		Attempt: textOf(a.Attempt), User: textOf(a.User), Completed: a.Completed,
		Outcome: string(analysis.Outcome.Kind), OutcomeReason: analysis.Outcome.Reason,
		AppKey: analysis.Key, JobKey: analysis.Identity.JobKey, JobKeySource: string(analysis.Identity.JobKeySource),
	}
}

func observeApplication(a *app.Application) applicationObserved {
	usage, m := &a.Usage, &a.Usage.Metrics
	o := applicationObserved{
		JobCount: len(a.Jobs), TaskCount: usage.Tasks.Seen(), FailedTaskCount: failedTasks(usage.Tasks),
		ExecutorRunTimeMillis: m.ExecutorRunMillis, ShuffleReadBytes: m.ShuffleReadBytes(), ShuffleWriteBytes: m.ShuffleWriteBytes,
		MemoryBytesSpilled: m.MemorySpilledBytes, DiskBytesSpilled: m.DiskSpilledBytes,
		PeakConcurrentExecutors: usage.PeakExecutors.V, EventsRead: a.Reading.Events,

		ElapsedMillis: a.Lifetime().Millis(), DAGCriticalPathMillis: usage.CriticalPathMillis, NoJobMillis: usage.NoJobMillis,
		AllocatedCoreMillis: usage.AllocatedCoreMillis, BusyCoreMillis: usage.BusyCoreMillis, IdleCoreMillis: usage.IdleCoreMillis,
		InputBytes: m.InputBytes, OutputBytes: m.OutputBytes, MissingTaskCount: usage.MissingTasks, BadLines: a.Reading.BadLines,
	}
	o.StageCount, o.FailedStageCount = countStages(a)
	for i := range a.Jobs {
		if a.Jobs[i].Status != app.JobSucceeded {
			o.FailedJobCount++
		}
	}
	var stages app.Span
	longestOfJob := map[int]int64{}
	for i := range a.Stages {
		s := &a.Stages[i]
		if s.SubmittedAt.Known() {
			stages.Start = min(cmp.Or(stages.Start, s.SubmittedAt), s.SubmittedAt)
		}
		stages.End = max(stages.End, s.CompletedAt)
		if s.JobID.Valid && s.Ran() {
			longestOfJob[s.JobID.V] = max(longestOfJob[s.JobID.V], s.DurationMillis().V)
		}
	}
	for _, longest := range longestOfJob {
		o.CriticalPathMillis += longest
	}
	o.DurationMillis = app.Span{Start: a.StartedAt, End: a.EndedAt}.Millis().Or(stages.Millis().Or(notDerivable))
	return o
}

func countStages(a *app.Application) (ran, failed int) {
	for i := range a.Stages {
		if a.Stages[i].Ran() {
			ran++
		}
		if a.Stages[i].Status == app.StageFailed {
			failed++
		}
	}
	return ran, failed
}

// failedTasks leaves out the second end event of a task whose output was lost.
func failedTasks(tasks app.TaskCounts) int64 { return tasks.Failed - tasks.Resubmitted }

func shuffleBytes(m *app.TaskMetrics) int64 { return m.ShuffleReadBytes() + m.ShuffleWriteBytes }

func newSummary(g *Group) summary {
	m := &g.Metrics
	return summary{
		StageCount: g.Stages, TaskCount: g.Tasks, StageWallClockMillis: g.StageMillis, ExecutorRunTimeMillis: m.ExecutorRunMillis,
		ShuffleBytes: shuffleBytes(m), SpilledBytes: m.MemorySpilledBytes + m.DiskSpilledBytes, ShareOfStageWallClock: rounded(g.Share).Or(notDerivable),
		ElapsedMillis: g.ElapsedMillis, DiskBytesSpilled: m.DiskSpilledBytes,
	}
}

func newStage(analysis *app.Analysis, i int, allPercentiles bool) stage {
	s, h, id := &analysis.App.Stages[i], hudiAttribution(analysis, i), analysis.Identity.Stages[i]
	lake := analysis.Lakehouse.Stage(i)
	return stage{
		StageID: s.ID, AttemptID: s.Attempt, Name: s.Name, JobID: s.JobID, JobDescription: textOf(s.Description),
		Module: textOf(h.Module), Operation: string(h.Operation), OperationSource: h.OperationSource,
		Phase: string(h.Phase), SubPhase: textOf(h.SubPhase), BundledSteps: h.BundledSteps,
		SubmissionTimeEpochMillis: epoch(s.SubmittedAt).Or(notDerivable), CompletionTimeEpochMillis: epoch(s.CompletedAt).Or(notDerivable),
		FailureReason: textOf(firstLine(s.FailureReason)), TaskFailureReasons: byName(s.TaskFailures),
		TableFormat: textOf(lake.Table.Format), TableName: textOf(lake.Table.String()), TableOperation: textOf(lake.Operation), TablePhase: textOf(lake.Phase), WriteIndex: lake.Write,
		Observed: observeStage(analysis.App, s, allPercentiles),

		PhaseSource: h.PhaseSource, Table: textOf(h.Table), MetadataTable: h.MetadataTable, StaleLabel: h.StaleLabel, SpanIndex: h.Span,
		Status: string(s.Status), ParentStageIDs: append([]int{}, s.ParentIDs...), QueryID: s.QueryID,
		StageKey: id.Key, StageKeySource: string(id.Source), Label: id.Label,
	}
}

func observeStage(a *app.Application, s *app.Stage, allPercentiles bool) stageObserved {
	m := &s.Metrics
	o := stageObserved{
		NumTasksPlanned: s.NumTasks, NumTasksObserved: s.Tasks.Seen(), DurationMillis: s.DurationMillis().Or(notDerivable),
		ExecutorRunTimeMillis: m.ExecutorRunMillis, ExecutorDeserializeTimeMillis: m.DeserializeMillis,
		JVMGCTimeMillis: m.GCMillis, GCFractionOfRunTime: rounded(m.GCFraction()).Or(notDerivable), ResultSizeBytes: m.ResultSizeBytes,
		InputBytes: m.InputBytes, InputRecords: m.InputRecords, OutputBytes: m.OutputBytes, OutputRecords: m.OutputRecords,
		ShuffleReadBytes: m.ShuffleReadBytes(), ShuffleReadRecords: m.ShuffleReadRecords, ShuffleFetchWaitTimeMillis: m.ShuffleFetchWaitMillis,
		ShuffleWriteBytes: m.ShuffleWriteBytes, ShuffleWriteRecords: m.ShuffleWriteRecords, ShuffleWriteTimeNanos: m.ShuffleWriteNanos,
		MemoryBytesSpilled: m.MemorySpilledBytes, DiskBytesSpilled: m.DiskSpilledBytes,
		TasksSucceeded: s.Tasks.Complete, TasksFailed: failedTasks(s.Tasks), TasksKilled: s.Tasks.Killed, TasksSpeculative: s.Tasks.Speculative,
		SkewRatio: rounded(s.AttemptTimeMillis.Skew()).Or(notDerivable), TaskDurationMillis: newPercentiles(s.AttemptTimeMillis, allPercentiles),

		ElapsedMillis: Running(a, s).Millis(), TaskTimeMillis: m.TaskTimeMillis, TasksResubmitted: s.Tasks.Resubmitted,
		SuccessfulSkewRatio: rounded(s.TaskTimeMillis.Skew()),
	}
	if s.TaskTimeMillis.N > 0 {
		o.SuccessfulTaskDurationMillis = new(newPercentiles(s.TaskTimeMillis, allPercentiles))
	}
	return o
}

func newPercentiles(s app.Spread, all bool) percentiles {
	if s.N == 0 {
		s = app.Spread{P25: notDerivable, P50: notDerivable, P75: notDerivable, P95: notDerivable, P99: notDerivable, Max: notDerivable}
	}
	p := percentiles{P50: s.P50, P95: s.P95, Max: s.Max}
	if all {
		p.P25, p.P75, p.P99 = &s.P25, &s.P75, &s.P99
	}
	return p
}

func newHudi(h *app.Hudi) *hudi {
	if h == nil {
		return nil
	}
	return &hudi{
		Version: textOf(h.Version), VersionRange: textOf(h.VersionRange), LabelsOnly: h.LabelsOnly,
		Tables: each(h.Tables, func(t *app.HudiTable) hudiTable {
			return hudiTable{textOf(t.Name), textOf(t.BasePath), textOf(t.Type), textOf(t.IndexType)}
		}),
		Spans: each(h.Spans, func(s *app.HudiSpan) hudiSpan {
			return hudiSpan{
				Table: textOf(s.Table), Instant: textOf(s.Instant), Operation: string(s.Operation),
				WriteType: textOf(s.WriteType), IndexType: textOf(s.IndexType), Failed: s.Failed,
				StartTimeEpochMillis: epoch(s.Start), ElapsedMillis: s.Millis(), PhaseMillis: byName(s.PhaseMillis), DriverMillis: s.DriverMillis,
			}
		}),
	}
}

func newFinding(f *app.Finding) finding {
	return finding{
		Kind: string(f.Kind), Title: f.Title, StageID: f.StageID, AttemptID: f.StageAttempt, StageKey: textOf(f.StageKey),
		QueryID: f.QueryID, Table: textOf(f.Table), Phase: textOf(f.Phase), Occurrences: f.Occurrences,
		Evidence: f.Evidence, Threshold: f.Threshold, Advice: f.Advice, Setting: textOf(f.Setting),
		RecoverableCoreMillis: f.RecoverableCoreMillis, Assumption: f.Assumption, Stream: textOf(f.Stream),
	}
}

func epoch(t app.Time) app.Opt[int64] { return app.Opt[int64]{V: int64(t), Valid: t.Known()} }

// rounded rounds half up to three decimals.
func rounded(ratio app.Opt[float64]) app.Opt[float64] {
	ratio.V = math.Round(ratio.V*1000) / 1000
	return ratio
}

func byName(counts []app.Count) map[string]int64 {
	m := make(map[string]int64, len(counts))
	for _, c := range counts {
		m[c.Name] = c.N
	}
	return m
}
