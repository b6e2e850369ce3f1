package lakehouse

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/analyzer/internal/plantext"
	"github.com/stagescan/stagescan/analyzer/internal/statement"
)

// action is a kind of maintenance.
type action struct {
	command
	class string // of its procedure
	// label matches the description of its jobs, and ends with the table.
	label *regexp.Regexp
}

var icebergActions = []action{
	{command{app.OperationCompaction, "rewrite_data_files"}, "RewriteDataFiles", regexp.MustCompile(`(?s)^Rewriting \d+ files \(.*\) in (\S+)$`)},
	{command{app.OperationCompaction, "rewrite_position_delete_files"}, "RewritePositionDeleteFiles", regexp.MustCompile(`(?s)^Rewriting \d+ position files \(.*\) in (\S+)$`)},
	{command{app.OperationManifestRewrite, "rewrite_manifests"}, "RewriteManifests", regexp.MustCompile(`^Rewriting manifests (?:\(.*\) )?(?:in|of) (\S+)$`)},
	{command{app.OperationCleaning, "expire_snapshots"}, "ExpireSnapshots", regexp.MustCompile(`^Expiring snapshots \(.*\) in (\S+)$`)},
	{command{app.OperationCleaning, "remove_orphan_files"}, "RemoveOrphanFiles", regexp.MustCompile(`^(?:Deleting|Removing) orphan files \(.*\) from (\S+)$`)},
	{command{app.OperationRestore, "rollback_to_snapshot"}, "RollbackToSnapshot", nil},
	{command{app.OperationRestore, "rollback_to_timestamp"}, "RollbackToTimestamp", nil},
	{command{app.OperationRestore, "set_current_snapshot"}, "SetCurrentSnapshot", nil},
	{command{app.OperationAppend, "add_files"}, "AddFiles", nil},
	{command{app.OperationAppend, "cherrypick_snapshot"}, "CherrypickSnapshot", nil},
}

// fileGroup matches the label of each part of a rewrite. Its groups are the number of files, whether they hold
// position deletes, the strategy, the part's number, and the number of parts.
var fileGroup = regexp.MustCompile(`^Rewriting (\d+) (position )?files \(([\w-]+), file group (\d+)/(\d+)`)

// actions follows the maintenance that is under way, by command and table. Spark 4 runs a
// procedure outside any SQL execution, as the Java API always does, so one shows as several statements.
type actions map[[2]string]*progress

type progress struct {
	*draft
	jobGroup string
	parts    map[string]bool // the numbers of the file groups seen
	total    string
}

// add takes a statement if it is maintenance, and returns the operation if the statement starts one.
func (open actions) add(r *run, s *statement.Statement) (started *draft, isMaintenance bool) {
	a, table, found := r.actionOf(s)
	if !found {
		return nil, false
	}
	var group string
	if len(s.Stages) > 0 {
		group = r.app.Stages[s.Stages[0]].Group
	}
	key, part := [2]string{a.word, table.String()}, fileGroup.FindStringSubmatch(s.Head.Description)
	p := open[key]
	if p == nil || s.Name == "Call" || !p.goesOn(group, part) {
		p = &progress{draft: newDraft(s, table, a.operation, a.word), jobGroup: group, parts: map[string]bool{}}
		open[key], started = p, p.draft
	}
	p.extend(s)
	for _, i := range s.Stages {
		p.stages = append(p.stages, stage{index: i, phase: app.PhaseExecution})
	}
	for _, q := range s.Queries {
		p.addFileGroup(fileGroup.FindStringSubmatch(q.Description))
	}
	return started, true
}

func (p *progress) goesOn(jobGroup string, part []string) bool {
	if part == nil {
		return jobGroup == "" || jobGroup == p.jobGroup
	}
	// A file group's own job group is shared by the queries that sample it.
	return jobGroup == p.jobGroup || part[5] == p.total && !p.parts[part[4]]
}

func (p *progress) addFileGroup(part []string) {
	if part == nil || p.parts[part[4]] {
		return
	}
	p.parts[part[4]], p.total = true, part[5]
	if ofDeletes := part[2] != ""; ofDeletes {
		return
	}
	files, _ := strconv.ParseInt(part[1], 10, 64) // the pattern has digits alone
	if p.FilesRemoved = app.Some(p.FilesRemoved.V + files); part[3] != "BIN-PACK" {
		p.Operation = app.OperationClustering
	}
}

func (r *run) actionOf(s *statement.Statement) (action, app.Table, bool) {
	for _, q := range s.Queries {
		if !plantext.ContainsAny(q.Description, "Rewriting ", "Expiring ", " orphan files ") {
			continue
		}
		for _, a := range icebergActions {
			if a.label == nil {
				continue
			}
			if match := a.label.FindStringSubmatch(q.Description); match != nil {
				return a, r.tables.Iceberg(match[1]), true
			}
		}
	}
	for _, a := range icebergActions {
		if s.Name == "Call" && strings.HasSuffix(s.Node.Description, " "+a.class+"Procedure") {
			table := r.tables.Target(s)
			table.Format = app.FormatIceberg
			return a, table, true
		}
	}
	return action{}, app.Table{}, false
}
