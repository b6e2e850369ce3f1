// Package hudi attributes stages to Apache Hudi's operations and phases.
//
// Hudi labels its jobs, but labels alone mislead. They stay on the thread after
// their work is done, the metadata table reuses the data table's, and lazy RDDs
// run one step under the label of a later one. So attribution goes in passes:
//
//  1. Each job is read by itself: its label (label.go), its stages' call stacks
//     (stack.go) and their RDDs (shape.go) give the operation and the phases
//     (evidence.go, phase.go). The row writer may have none of these (rowwriter.go).
//  2. Jobs that say too little are explained by the others of their call
//     (call.go): as part of a service (services.go) or as a prelude (neighbours.go).
//  3. Each job gets its table, by name and base path (tables.go, save.go).
//  4. The jobs of each table and thread are cut into commits and table services
//     (sequence.go), which are then measured (span.go) and named (identity.go).
//
// What Hudi's labels, frames and classes mean is data, in the *_rules.go files.
// Every pass is linear in the stages, apart from sorting.
package hudi

import (
	"cmp"
	"slices"
	"strings"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/analyzer/internal/statement"
)

// The evidence that can decide an operation or a phase.
const (
	byStack    = "stack"
	byModule   = "module"
	byLabel    = "label"
	byRDD      = "rdd"
	byDAG      = "dag"
	bySequence = "sequence"
	byNothing  = "none"
)

// Attribute explains a in Hudi's terms. It returns nil unless a changed a Hudi
// table: having the jar or querying a table is not enough.
func Attribute(a *app.Application, statements []*statement.Statement, labelsOnly bool) *app.Hudi {
	if !mentionsHudi(a) {
		return nil
	}
	at := &attribution{
		app:        a,
		labelsOnly: labelsOnly,
		stages:     make([]stage, len(a.Stages)),
		labels:     map[labelKey]*label{},
		stacks:     map[string]*stack{},
		frames:     frameCache{},
		shaper:     shaper{computedBy: map[int]*job{}},
		calls:      findCalls(statements),
		version:    version(&a.Environment),
	}
	at.jobs = at.groupJobs()
	at.dataTables = findDataTables(at.labels)
	if !labelsOnly {
		at.rowWriters = findRowWriters(a, at.jobs)
	}
	for _, j := range at.jobs {
		at.read(j)
	}
	if !labelsOnly {
		for _, found := range findServiceJobs(at.jobs, labelsListings(at.version)) {
			found.adopt()
		}
		adoptPreludes(at.jobs)
	}
	attributed := slices.DeleteFunc(slices.Clone(at.jobs), func(j *job) bool { return !j.attributed() })
	for i, table := range resolveTables(attributed, findSaves(a.Queries)) {
		attributed[i].table = table
	}
	spans := sequence(attributed)
	if len(spans) == 0 {
		return nil
	}
	return at.result(spans)
}

// mentionsHudi reports whether any stage has a frame or a label of Hudi's. It is kept cheap, as every log goes
// through it.
func mentionsHudi(a *app.Application) bool {
	var previous *app.Stage
	for i := range a.Stages {
		s := &a.Stages[i]
		if (previous == nil || s.Details != previous.Details) && strings.Contains(s.Details, "org.apache.hudi.") {
			return true
		}
		if (previous == nil || s.Description != previous.Description) && maySign(&s.Labels) && parseLabel(s.Description, s.Group).signed() {
			return true
		}
		previous = s
	}
	return false
}

// maySign reports whether a class's name stands where either encoding of a label has its module. It spares
// most labels the full parse.
func maySign(l *app.Labels) bool {
	module, _, current := strings.Cut(l.Description, ":")
	return current && className.MatchString(module) || l.Description != "" && className.MatchString(l.Group)
}

// attribution is the work in progress on one application.
type attribution struct {
	app        *app.Application
	labelsOnly bool
	version    string  // Hudi's release, if a jar names it
	stages     []stage // one for each of app.Stages
	jobs       []*job  // those that ran a stage, by start

	labels     map[labelKey]*label
	stacks     map[string]*stack
	frames     frameCache
	shaper     shaper
	calls      map[int64]call // by SQL execution
	rowWriters map[*job]bool
	dataTables map[string]bool // names that are proved not to be a metadata table's
}

type labelKey struct{ description, group string }

func (at *attribution) label(l *app.Labels) *label {
	key := labelKey{l.Description, l.Group}
	parsed, seen := at.labels[key]
	if !seen {
		parsed = parseLabel(l.Description, l.Group)
		at.labels[key] = parsed
	}
	return parsed
}

func (at *attribution) stack(s *app.Stage) *stack {
	details := s.Details
	if _, pinned := s.Properties.Lookup("callSite.long"); pinned || at.labelsOnly {
		details = ""
	}
	parsed := at.stacks[details]
	if parsed == nil {
		parsed = at.frames.parseStack(details)
		at.stacks[details] = parsed
	}
	return parsed
}

// groupJobs returns the jobs that ran a stage, by start. A stage whose job is missing from the log stands alone.
func (at *attribution) groupJobs() (jobs []*job) {
	byID := make(map[int]*job, len(at.app.Jobs))
	for i := range at.app.Stages {
		s := &at.app.Stages[i]
		if !s.Ran() {
			continue
		}
		var j *job
		if s.JobID.Valid {
			j = byID[s.JobID.V]
		}
		if j == nil {
			j = at.newJob(s)
			jobs = append(jobs, j)
			if s.JobID.Valid {
				byID[s.JobID.V] = j
			}
		}
		at.stages[i] = stage{Stage: s, position: i, stack: at.stack(s)}
		j.stages = append(j.stages, &at.stages[i])
	}
	slices.SortStableFunc(jobs, func(a, b *job) int { return cmp.Compare(a.time.Start, b.time.Start) })
	return jobs
}

// findDataTables returns the names that are proved not to be a metadata
// table's. That protects tables whose own names end in _metadata.
func findDataTables(labels map[labelKey]*label) map[string]bool {
	names := map[string]bool{}
	for _, l := range labels {
		if l == nil {
			continue
		}
		if name, found := strings.CutSuffix(l.table, metadataSuffix); found {
			names[name] = true
		}
		// The metadata table is never tagged, and only ever gets prepped records.
		writeType := writeTypeOf(l.module)
		tags := l.phase == tagging && l.sub != subProfile
		writesUnprepped := writeType != "" && !strings.HasSuffix(writeType, "_prepped")
		if tags || writesUnprepped {
			names[l.table] = true
		}
	}
	return names
}
