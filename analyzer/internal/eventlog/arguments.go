package eventlog

import (
	"bytes"
	"slices"
	"strings"

	"github.com/stagescan/stagescan/analyzer/internal/jsonscan"
	"github.com/stagescan/stagescan/analyzer/internal/plantext"
	"github.com/stagescan/stagescan/internal/redact"
)

// writeCommands are those whose node may not say what they write. Spark prints a command that
// has a query inside it by its name alone, and spends a V2 write's arguments on the plan's text.
var writeCommands = map[string]bool{
	"SaveIntoDataSourceCommand": true, "CreateDataSourceTableAsSelectCommand": true,
	"CreateHiveTableAsSelectCommand": true, "OptimizedCreateHiveTableAsSelectCommand": true, "InsertIntoHiveDirCommand": true,
	"AppendData": true, "OverwriteByExpression": true, "OverwritePartitionsDynamic": true,
	"ReplaceData": true, "WriteDelta": true, "WriteToDataSourceV2": true, "Call": true,
	"MergeIntoCommand": true, "UpdateCommand": true, "DeleteCommand": true, "OptimizeTableCommand": true,
	"DeltaReorgTableCommand": true, "VacuumTableCommand": true, "RestoreTableCommand": true,
	"CreateDeltaTableCommand": true, "CloneTableCommand": true, "ConvertToDeltaCommand": true, "DeltaDynamicPartitionOverwriteCommand": true,
}

const maxArgumentBytes = 4 << 10

// Arguments returns what [app.Query.Arguments] describes. The event must be the last one decoded.
func (d *Decoder) Arguments(e *QueryStart) string {
	if len(e.Plan.nodes) == 0 {
		return ""
	}
	name := plantext.CommandName(d.texts.get(e.Plan.nodes[0].name.in(e.Plan.text)))
	if !writeCommands[name] && !plantext.IsAlter(name) {
		return ""
	}
	arguments := firstLine(argumentsOf(name, e.PlanText))
	if name == "SaveIntoDataSourceCommand" {
		arguments = plantext.KeepTableOptions(arguments)
	}
	arguments = redact.Text(arguments) // before the cut, which could leave half a secret
	d.texts.total += int64(min(len(arguments), maxArgumentBytes))
	return strings.Clone(strings.ToValidUTF8(arguments[:min(len(arguments), maxArgumentBytes)], ""))
}

// argumentsOf returns the escaped text of a plan from the start of a command's arguments.
func argumentsOf(name string, plan []byte) []byte {
	_, plan, _ = bytes.Cut(plan, []byte("== Physical Plan =="))
	// The formatted plan has a paragraph for each node. The command's own is the last of that name.
	headings := []string{") " + name + `\n`, ") Execute " + name + `\n`}
	if name == "OptimizeTableCommand" || name == "VacuumTableCommand" { // their table is a child node
		headings = slices.Insert(headings, 0, `) ResolvedTable\n`)
	}
	for _, heading := range headings {
		if at := bytes.LastIndex(plan, []byte(heading)); at >= 0 {
			paragraph, _, _ := bytes.Cut(plan[at:], []byte(`\n\n`))
			if _, arguments, found := bytes.Cut(paragraph, []byte(`\nArguments: `)); found {
				return arguments
			}
		}
	}
	// The other modes print a tree, with a command's logical node beneath it.
	if _, arguments, found := bytes.Cut(plan, []byte(name+" ")); found && !bytes.HasPrefix(arguments, []byte("(")) {
		return arguments
	}
	return nil
}

func firstLine(escaped []byte) string {
	line, _, _ := strings.Cut(jsonscan.Unescape(escaped), "\n")
	return line
}
