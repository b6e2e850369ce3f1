package hudi

import (
	"cmp"
	"slices"

	"github.com/stagescan/stagescan/analyzer/app"
)

// result turns the attributed jobs and their spans into the model.
func (at *attribution) result(spans []*span) *app.Hudi {
	h := &app.Hudi{LabelsOnly: at.labelsOnly, Stages: make([]app.HudiStage, len(at.stages))}
	for _, s := range spans {
		slices.SortStableFunc(s.jobs, func(a, b *job) int { return cmp.Compare(a.time.Start, b.time.Start) })
	}
	slices.SortStableFunc(spans, func(a, b *span) int { return cmp.Compare(a.jobs[0].time.Start, b.jobs[0].time.Start) })
	h.Spans = make([]app.HudiSpan, len(spans))
	for i, s := range spans {
		h.Spans[i] = at.measure(s)
		for _, j := range s.jobs {
			j.span = app.Some(i)
			if j.op == "" && s.op != app.OpUnknown {
				j.op, j.opSource = s.op, bySequence
			}
		}
	}

	var total int64
	for _, j := range at.jobs {
		for _, s := range j.stages {
			total += at.millis(s)
		}
	}
	for _, j := range at.jobs {
		for _, s := range j.stages {
			h.Stages[s.position] = j.verdict(s)
			if total > 0 && at.millis(s)*100 >= total*bundledPercent {
				h.Stages[s.position].BundledSteps = bundledSteps(s)
			}
		}
	}
	at.identify(h, spans)
	h.Caveats = at.caveats(h)
	return h
}

func (j *job) verdict(s *stage) app.HudiStage {
	v := app.HudiStage{
		Operation: app.OpUnknown, OperationSource: byNothing,
		Phase: app.PhaseUnknown, PhaseSource: byNothing,
		SubPhase: cmp.Or(s.sub, j.sub), StaleLabel: j.stale, Span: j.span,
	}
	if j.label != nil {
		v.Module = j.label.module
	}
	if !j.span.Valid {
		return v
	}
	v.Table = j.table.name
	if j.op != "" {
		v.Operation, v.OperationSource = j.op, j.opSource
	}
	if s.phase != "" {
		v.Phase, v.PhaseSource, v.SubPhase, v.MetadataTable = s.phase, s.source, s.sub, s.phase == metadata
	}
	return v
}

// bundledPercent is the share of all stage time from which a stage's steps are spelt out.
const bundledPercent = 15

func bundledSteps(s *stage) []string {
	switch {
	case s.fusesSourceAndWrite():
		return []string{"source read", "transformation", "file writing"}
	case s.fusesSourceAndTagging():
		return []string{"source read", "transformation", "record creation", "index tagging"}
	case s.phase == source:
		return []string{"source read", "transformation", "record creation"}
	case s.phase == tagging && (s.source == byLabel || s.dedups):
		return []string{"deduplication", "index tagging"}
	}
	return nil
}

// interval is when a stage ran. One that never ended ran until the log did.
func (at *attribution) interval(s *stage) app.Span {
	return app.Span{Start: s.SubmittedAt, End: cmp.Or(s.CompletedAt, at.app.LastEventAt)}
}

func (at *attribution) millis(s *stage) int64 { return at.interval(s).Millis().V }

func (at *attribution) measure(s *span) app.HudiSpan {
	m := app.HudiSpan{Table: s.table.name, Instant: s.instant, Operation: s.op}
	if s.op == app.OpWrite && !s.worked {
		m.Operation = app.OpStreamerSync
	}
	// An asynchronous service inherits the micro-batch in which its thread was started.
	if first := s.jobs[0]; first.thread.stream != "" {
		if m.StreamID = first.thread.stream; poolOperations[first.thread.pool] == "" {
			m.BatchID = first.batch
		}
	}
	var running []app.NamedSpan
	cover := func(t app.Span) {
		if t.Millis().Valid {
			m.Start, m.End = min(cmp.Or(m.Start, t.Start), t.Start), max(m.End, t.End)
		}
	}
	for _, j := range s.jobs {
		m.Failed = m.Failed || j.failed
		cover(j.time)
		for _, stage := range j.stages {
			m.Stages = append(m.Stages, stage.position)
			if t := at.interval(stage); t.Millis().Valid {
				cover(t)
				running = append(running, app.NamedSpan{Name: string(cmp.Or(stage.phase, app.PhaseUnknown)), Span: t})
			}
		}
	}
	slices.Sort(m.Stages)
	m.PhaseMillis = app.ShareElapsed(running)
	m.DriverMillis = m.Millis().V
	for _, c := range m.PhaseMillis {
		m.DriverMillis -= c.N
	}
	return m
}
