package table

import (
	"fmt"
	"slices"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/sink/internal/columnar"
)

type evidenceRow = row[app.SpanEvidence]

var hudiSpanEvidenceTable = newAppTable(SpanEvidence, "One row per Hudi span, with what the join to `hudi_commits` needs. It lets a timeline arrive long after its logs.",
	func(a *app.Analysis) []app.SpanEvidence { return a.HudiEvidence },
	columnar.Text("app_name", "As in `apps`.", func(r evidenceRow) string { return r.v.AppName }),
	columnar.Time("app_started_at", "The application's start.", func(r evidenceRow) app.Time { return r.v.AppStartedAt }),
	columnar.Text("time_zone", "The driver's `user.timezone`.", func(r evidenceRow) string { return r.v.TimeZone }),
	columnar.OptInt("peak_cores", "The most cores that the application held.", func(r evidenceRow) app.Opt[int64] { return r.v.PeakCores }),
	columnar.Int("span_id", "As in `hudi_spans`.", func(r evidenceRow) int { return r.a.Earlier.HudiSpans + r.v.SpanID }),
	columnar.Text("hudi_table", "As in `hudi_spans`.", func(r evidenceRow) string { return r.v.Table }),
	columnar.Text("base_path", "As in `hudi_spans`.", func(r evidenceRow) string { return r.v.BasePath }),
	columnar.Text("instant", "As in `hudi_spans`.", func(r evidenceRow) string { return r.v.Instant }),
	columnar.Text("operation", "As in `hudi_spans`.", func(r evidenceRow) app.HudiOperation { return r.v.Operation }),
	columnar.Time("started_at", "As in `hudi_spans`.", func(r evidenceRow) app.Time { return r.v.Start }),
	columnar.Time("ended_at", "As in `hudi_spans`.", func(r evidenceRow) app.Time { return r.v.End }),
	evidenceList("stage_ids", "Its stage attempts with a successful task.", func(s app.StageEvidence) int64 { return int64(s.ID) }),
	evidenceList("stage_attempts", "The attempt of each.", func(s app.StageEvidence) int64 { return int64(s.Attempt) }),
	evidenceList("first_task_ids", "The smallest id of a successful task in each.", func(s app.StageEvidence) int64 { return s.FirstTask }),
	evidenceList("last_task_ids", "The largest.", func(s app.StageEvidence) int64 { return s.LastTask }),
	columnar.IntList("writing_stage_ids", "Those stages that are attributed as writing the table's files.", func(r evidenceRow) (ids []int) {
		for _, stage := range r.v.Stages {
			if stage.WritesFiles {
				ids = append(ids, stage.ID)
			}
		}
		return slices.Compact(ids)
	}),
	columnar.OptInt("lookup_records", "Records that its record-index look-up read.", func(r evidenceRow) app.Opt[int64] { return r.v.Lookup.Records }),
	columnar.OptInt("lookup_shards", "The look-up's tasks that read any.", func(r evidenceRow) app.Opt[int64] { return r.v.Lookup.Shards }),
	columnar.OptInt("lookup_time_ms", "The look-up's task time.", func(r evidenceRow) app.Opt[int64] { return r.v.Lookup.Millis }),
)

func evidenceList(name, doc string, value func(app.StageEvidence) int64) columnar.Column[evidenceRow] {
	return columnar.IntList(name, doc, func(r evidenceRow) []int64 {
		values := make([]int64, len(r.v.Stages))
		for i, stage := range r.v.Stages {
			values[i] = value(stage)
		}
		return values
	})
}

// evidenceScanner turns rows of hudi_span_evidence back into what they came from.
type evidenceScanner struct {
	span                                  app.SpanEvidence
	operation                             string
	ids, attempts, firsts, lasts, writing []int
}

func (s *evidenceScanner) into() columnar.Into {
	e := &s.span
	return columnar.Into{
		"log": &e.Log, "app_id": &e.AppID, "app_attempt": &e.AppAttempt, "app_key": &e.AppKey, "app_name": &e.AppName,
		"app_started_at": &e.AppStartedAt, "time_zone": &e.TimeZone, "peak_cores": &e.PeakCores,
		"span_id": &e.SpanID, "hudi_table": &e.Table, "base_path": &e.BasePath, "instant": &e.Instant, "operation": &s.operation,
		"started_at": &e.Start, "ended_at": &e.End,
		"stage_ids": &s.ids, "stage_attempts": &s.attempts, "first_task_ids": &s.firsts, "last_task_ids": &s.lasts, "writing_stage_ids": &s.writing,
		"lookup_records": &e.Lookup.Records, "lookup_shards": &e.Lookup.Shards, "lookup_time_ms": &e.Lookup.Millis,
	}
}

func (s *evidenceScanner) evidence() (app.SpanEvidence, error) {
	span := s.span
	if n := len(s.ids); len(s.attempts) != n || len(s.firsts) != n || len(s.lasts) != n {
		return span, fmt.Errorf("span %d of %s: its lists of stages differ in length", span.SpanID, span.Log)
	}
	span.Operation = app.HudiOperation(s.operation)
	for i, id := range s.ids {
		span.Stages = append(span.Stages, app.StageEvidence{
			ID: id, Attempt: s.attempts[i], FirstTask: int64(s.firsts[i]), LastTask: int64(s.lasts[i]), WritesFiles: slices.Contains(s.writing, id),
		})
	}
	return span, nil
}
