package table

import (
	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/sink/internal/columnar"
)

type failureRow = row[app.Failure]

var failuresTable = newAppTable("failures",
	"One row per error. Task failures with one signature in one stage attempt on one host share a row, which describes the first.",
	func(a *app.Analysis) []app.Failure { return a.App.Failures },
	columnar.Int("failure_id", "Numbers an application's failures by first occurrence, from 0.", func(r failureRow) int { return r.a.Earlier.Failures + r.i }),
	columnar.Text("kind", "What failed: `task`, `stage`, `job`, `query`, `stream` or `executor`.", func(r failureRow) app.FailureKind { return r.v.Kind }),
	columnar.Time("first_at", "The first occurrence.", func(r failureRow) app.Time { return r.v.FirstAt }),
	columnar.Time("last_at", "The last occurrence.", func(r failureRow) app.Time { return r.v.LastAt }),
	columnar.Int("occurrences", "How often it occurred.", func(r failureRow) int64 { return r.v.Count }),
	columnar.Text("reason", "Spark's name for it, such as `ExceptionFailure`.", func(r failureRow) string { return r.v.Reason }),
	columnar.Text("class", "The exception's class.", func(r failureRow) string { return r.v.Class }),
	columnar.Text("message", "The error's message.", func(r failureRow) string { return r.v.Message }),
	columnar.Text("signature", "Class and first line, with numbers, paths and addresses masked. Group by this.", func(r failureRow) string { return r.v.Signature }),
	columnar.Bool("consequent", "It is a cancellation or abort that another failure or Spark itself caused.", func(r failureRow) bool { return r.v.Consequent }),
	columnar.OptInt("job_id", "The job.", func(r failureRow) app.Opt[int] { return r.v.JobID }),
	columnar.OptInt("stage_id", "The stage.", func(r failureRow) app.Opt[int] { return r.v.StageID }),
	columnar.OptInt("stage_attempt", "Its attempt.", func(r failureRow) app.Opt[int] { return r.v.StageAttempt }),
	columnar.OptInt("query_id", "The SQL execution.", func(r failureRow) app.Opt[int64] { return r.v.QueryID }),
	columnar.Text("executor_id", "The executor.", func(r failureRow) string { return r.v.ExecutorID }),
	columnar.Text("host", "Its host.", func(r failureRow) string { return r.v.Host }),
	columnar.Bool("cancelled", "The work was called off, and did not go wrong.", func(r failureRow) bool { return r.v.Cancelled() }),
)
