package appview

import "github.com/stagescan/stagescan/analyzer/app"

// These parts of the JSON document are stagescan's own, and so write an unknown number as null.

type query struct {
	QueryID              int64          `json:"queryId"`
	RootQueryID          app.Opt[int64] `json:"rootQueryId" doc:"The execution that it is nested in, or itself."`
	QueryKey             text           `json:"queryKey" doc:"The same query across runs."`
	Description          text           `json:"description"`
	Status               string         `json:"status" doc:"completed, failed, cancelled or running."`
	FailureReason        text           `json:"failureReason"`
	StartTimeEpochMillis app.Opt[int64] `json:"startTimeEpochMillis"`
	ElapsedMillis        app.Opt[int64] `json:"elapsedMillis" doc:"Up to the log's end if it never finished."`
	JobIDs               []int          `json:"jobIds"`
	StageCount           int            `json:"stageCount" doc:"Attempts that ran for it. Each has its queryId."`
	TaskCount            app.Opt[int64] `json:"taskCount"`
	TaskTimeMillis       app.Opt[int64] `json:"taskTimeMillis"`
	InputBytes           app.Opt[int64] `json:"inputBytes"`
	ShuffleWriteBytes    app.Opt[int64] `json:"shuffleWriteBytes"`
	DiskBytesSpilled     app.Opt[int64] `json:"diskBytesSpilled"`
}

type executor struct {
	ExecutorID           string         `json:"executorId"`
	Host                 text           `json:"host"`
	Cores                app.Opt[int64] `json:"cores"`
	AddedAtEpochMillis   app.Opt[int64] `json:"addedAtEpochMillis"`
	RemovedAtEpochMillis app.Opt[int64] `json:"removedAtEpochMillis"`
	RemovalReason        text           `json:"removalReason" doc:"Its first line."`
	TaskCount            app.Opt[int64] `json:"taskCount"`
	FailedTaskCount      app.Opt[int64] `json:"failedTaskCount"`
	LostTaskCount        app.Opt[int64] `json:"lostTaskCount" doc:"Running tasks and finished outputs that went with it."`
	TaskTimeMillis       app.Opt[int64] `json:"taskTimeMillis"`
	HeapBytes            app.Opt[int64] `json:"heapBytes"`
	PeakHeapBytes        app.Opt[int64] `json:"peakHeapBytes" doc:"Null unless Spark sampled it."`
}

type errorSummary struct {
	Signature string       `json:"signature" doc:"With numbers, paths and addresses masked."`
	Kind      string       `json:"kind" doc:"What failed first: task, stage, job, query, stream or executor."`
	Count     int64        `json:"count"`
	Message   text         `json:"message" doc:"Of its first occurrence."`
	Places    []errorPlace `json:"places" doc:"The first five."`
}

type errorPlace struct {
	StageID    app.Opt[int]   `json:"stageId"`
	AttemptID  app.Opt[int]   `json:"attemptId"`
	QueryID    app.Opt[int64] `json:"queryId"`
	ExecutorID text           `json:"executorId"`
	Host       text           `json:"host"`
	Count      int64          `json:"count"`
}

func newQueries(analysis *app.Analysis) []query {
	a, sum := analysis.App, analysis.App.Usage.Sum
	queries := each(Queries(a), func(q *QueryWork) query {
		return query{
			QueryID: q.ID, RootQueryID: q.RootID, Description: textOf(q.Description), Status: StatusWord(q.Status, q.Reason), FailureReason: textOf(Headline(q.Reason)),
			StartTimeEpochMillis: epoch(q.StartedAt), ElapsedMillis: q.Millis, JobIDs: append([]int{}, q.JobIDs...), StageCount: len(q.Stages),
			TaskCount: sum(q.Tasks), TaskTimeMillis: sum(q.Metrics.TaskTimeMillis), InputBytes: sum(q.Metrics.InputBytes),
			ShuffleWriteBytes: sum(q.Metrics.ShuffleWriteBytes), DiskBytesSpilled: sum(q.Metrics.DiskSpilledBytes),
		}
	})
	for i, id := range analysis.Identity.Queries {
		queries[i].QueryKey = textOf(id.Key)
	}
	return queries
}

func newExecutors(a *app.Application) []executor {
	sum := a.Usage.Sum
	return each(a.Executors, func(e *app.Executor) executor {
		return executor{
			e.ID, textOf(e.Host), e.Cores, epoch(e.AddedAt), epoch(e.RemovedAt), textOf(firstLine(e.RemovedReason)),
			sum(e.Tasks), sum(e.FailedTasks), sum(e.LostTasks), sum(e.TaskTimeMillis), e.MemoryBytes, e.PeakHeapBytes,
		}
	})
}

func newErrorSummary(e *Error) errorSummary {
	return errorSummary{e.Signature, string(e.Kind), e.Count, textOf(e.Message), each(e.Places, func(p *Place) errorPlace {
		stage, known := p.Stage.V, p.Stage.Valid
		return errorPlace{app.Opt[int]{V: stage.ID, Valid: known}, app.Opt[int]{V: stage.Attempt, Valid: known}, p.QueryID, textOf(p.ExecutorID), textOf(p.Host), p.Count}
	})}
}
