package lakehouse

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/stagescan/stagescan/analyzer/app"
)

// deltaLabels are what Delta's progress reporter adds to a job's description. Labels nest, so the last one holds.
var deltaLabels = map[string]app.Phase{
	"Compute snapshot for version":         app.PhaseLogReplay,
	"Filtering files for query":            app.PhaseFileSkipping,
	"MERGE operation - materialize source": app.PhaseSource,
	"MERGE operation - scanning files":     app.PhaseFindMatches,
	"Finding files to rewrite for":         app.PhaseFindMatches,
	"MERGE operation - Rewriting":          app.PhaseDataWrite,
	"MERGE operation - writing new files":  app.PhaseDataWrite,
	"files for UPDATE operation":           app.PhaseDataWrite,
	"files for DELETE operation":           app.PhaseDataWrite,
	"Writing merged data":                  app.PhaseDataWrite,
	"Writing modified data":                app.PhaseDataWrite,
	"Deletion Vectors to":                  app.PhaseDeletionVectors,
}

func labelledPhase(description string) (phase app.Phase) {
	latest := -1
	for label, labelled := range deltaLabels {
		if at := strings.LastIndex(description, label); at > latest {
			latest, phase = at, labelled
		}
	}
	return phase
}

type deltaFrame struct {
	frame string
	phase app.Phase
}

// deltaFrames are classes and methods in a call stack, the more telling first. Streams log no stacks.
var deltaFrames = []deltaFrame{
	{".Checkpoints", app.PhaseCheckpoint},
	{".DMLWithDeletionVectorsHelper", app.PhaseDeletionVectors},
	{".DeletionVectorBitmapGenerator", app.PhaseDeletionVectors},
	{".filesForScan", app.PhaseFileSkipping},
	{".prepareMergeSource", app.PhaseSource},
	{".findTouchedFiles", app.PhaseFindMatches},
	{".writeAllChanges", app.PhaseDataWrite},
	{".writeInsertsOnly", app.PhaseDataWrite},
}

func (r *run) framedPhase(stack string) app.Phase {
	phase, known := r.framed[stack]
	if !known {
		if i := slices.IndexFunc(deltaFrames, func(f deltaFrame) bool { return strings.Contains(stack, f.frame) }); i >= 0 {
			phase = deltaFrames[i].phase
		}
		r.framed[stack] = phase
	}
	return phase
}

// deltaQuery is what the plan and the stack of one query say.
type deltaQuery struct {
	framed app.Phase
	log    app.Table // whose log it reads
	// readsLog and readsRows say what its scans are of; readsLogFiles that it reads commits and not the state made of them.
	readsLog, readsLogFiles, readsRows bool
	readsStatistics, readsVectors      bool
	namesFiles                         bool // it asks which file each row is in
	sides                              map[int]side
}

// vectorList matches the lists in which Delta pairs files with their deletion vectors, and then with their statistics.
var vectorList = regexp.MustCompile(`^LocalTableScan \[path#\d+, (deletionVectorId|stats)#\d+\]`)

func (r *run) readDeltaQuery(q *app.Query, operation app.Operation) (d deltaQuery) {
	for i := range q.Plan {
		node := &q.Plan[i]
		if !strings.Contains(node.Name, "Scan") {
			d.namesFiles = d.namesFiles || operation.MatchesRows() && strings.Contains(node.Description, "input_file_name()")
			continue
		}
		switch scan := r.tables.Scan(node); {
		case scan.Metadata && len(scan.Tables) > 0 && scan.Tables[0].Format == app.FormatDelta:
			d.readsLog, d.log = true, scan.Tables[0]
			d.readsLogFiles = d.readsLogFiles || !strings.Contains(node.Name, "ExistingRDD")
			d.readsStatistics = d.readsStatistics || strings.Contains(node.Name, "with Stats")
		case len(scan.Tables) > 0:
			d.readsRows = true
		default:
			d.readsVectors = d.readsVectors || vectorList.MatchString(node.Description)
		}
	}
	if d.readsLog || operation != app.OperationRead {
		d.framed = r.framedPhase(q.Details)
	}
	if operation == app.OperationMerge {
		d.sides = sidesOf(q.Plan, readsDeltaTarget)
	}
	return d
}

// readsDeltaTarget recognises the files that a command chose for itself, and its own lists of them.
func readsDeltaTarget(node *app.PlanNode) bool {
	return strings.HasPrefix(node.Metadata.Get("Location"), "TahoeBatchFileIndex") || strings.HasPrefix(node.Description, "LocalTableScan [path#")
}

// deltaStages gives a statement's stages their phases. A stage that reads only a table's log is also given
// that table. If the statement is a read, its other stages are left out.
func (r *run) deltaStages(indexes []int, operation app.Operation) (stages []stage) {
	read := map[*app.Query]deltaQuery{}
	for _, i := range indexes {
		s := &r.app.Stages[i]
		q := r.app.QueryOf(s.QueryID)
		d, known := read[q]
		if !known {
			d = r.readDeltaQuery(q, operation)
			read[q] = d
		}
		switch {
		case d.readsLog && !d.readsRows:
			stages = append(stages, stage{i, d.logPhase(s, operation), d.log})
		case operation != app.OperationRead:
			stages = append(stages, stage{index: i, phase: r.deltaRowPhase(s, q, d, operation)})
		}
	}
	return stages
}

// logPhase is that of a query on a table's log alone.
func (d deltaQuery) logPhase(s *app.Stage, operation app.Operation) app.Phase {
	labelled := labelledPhase(s.Description)
	switch {
	case labelled == app.PhaseLogReplay || labelled == app.PhaseFileSkipping || labelled == app.PhaseDeletionVectors:
		return labelled
	case d.framed == app.PhaseCheckpoint || d.framed == app.PhaseDeletionVectors:
		return d.framed
	case d.readsLogFiles:
		return app.PhaseLogReplay
	case operation == app.OperationCleaning || operation == app.OperationRestore:
		return app.PhaseExecution
	case d.readsStatistics || d.framed == app.PhaseFileSkipping || labelled != "":
		return app.PhaseFileSkipping
	}
	return app.PhaseLogReplay
}

func (r *run) deltaRowPhase(s *app.Stage, q *app.Query, d deltaQuery, operation app.Operation) app.Phase {
	phase := cmp.Or(labelledPhase(s.Description), d.framed, r.framedPhase(s.Details))
	wrote := s.Metrics.OutputRecords > 0
	switch {
	case phase == app.PhaseCheckpoint:
		return phase
	case !operation.ChangesRows():
		return app.PhaseExecution
	case operation == app.OperationMerge && d.sides[s.ID] == sourceSide && !wrote && phase != app.PhaseFileSkipping:
		return app.PhaseSource
	case phase != "":
		return phase
	case d.readsVectors:
		return app.PhaseDeletionVectors
	case wrote:
		return app.PhaseDataWrite
	case d.namesFiles:
		return app.PhaseFindMatches
	case operation.MatchesRows():
		return app.PhaseUnknown
	}
	return r.appendPhase(s, q)
}

// deltaSourceStages finds the jobs in which a stream lists a table's first files. They run outside SQL, on an RDD that is named after the log.
func (r *run) deltaSourceStages() (stages []stage) {
	for i := range r.app.Stages {
		s := &r.app.Stages[i]
		if s.StreamID == "" || s.QueryID.Valid || !s.Ran() {
			continue
		}
		for j := range s.RDDs {
			if name := s.RDDs[j].Name; strings.HasPrefix(name, "Delta Source Snapshot") {
				if scan := r.tables.Scope("Scan ExistingRDD " + name); len(scan.Tables) == 1 {
					stages = append(stages, stage{i, app.PhaseLogReplay, scan.Tables[0]})
				}
				break
			}
		}
	}
	return stages
}
