package gluten

import (
	"cmp"
	"slices"
	"strings"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/analyzer/internal/plantext"
)

// scan judges a scan by its table format, its file format and the types that it reads.
func (j *judge) scan(n *app.PlanNode, v *judgement) {
	schema, whole := readSchema(n)
	x := subject{n.Description, n}
	if whole {
		x.text += " " + schema
	}

	format := cmp.Or(n.Metadata.Get("Format"), printedFormat(n.Description))
	if i := slices.IndexFunc(j.sources, func(s source) bool { return plantext.ContainsAny(x.text, s.Containing...) }); i >= 0 {
		j.scanOf(j.sources[i].Name, x, schema, v)
		if format != "" && len(v.objections) == 0 {
			j.scanOf(format, x, schema, v)
		}
	} else {
		j.scanOf(cmp.Or(format, relationName(n.Name)), x, schema, v)
	}

	j.checkTypes(schema, v)
	if v.support() != app.GlutenUnsupported && (strings.HasSuffix(schema, "...") || strings.Contains(schema, " more fields")) {
		j.shape(shapeTruncatedSchema, v)
	}
}

func (j *judge) scanOf(name string, x subject, schema string, v *judgement) {
	name = strings.ToLower(name)
	r := j.scans.find(name, x, &j.session)
	v.note(r, name)
	if r == nil || len(r.Refuses) == 0 {
		return
	}
	for t := range typesIn(schema) {
		if slices.Contains(r.Refuses, t.name) && (t.outermost || !r.Outermost) {
			refusal := rule{Verdict: app.GlutenUnsupported, Kind: kindType, As: "Scan of " + name + " with {}", Why: r.Why}
			v.note(&refusal, t.name)
		}
	}
}

// readSchema returns the columns that a scan reads. The description cuts each
// value at 100 characters, and only v1 file scans repeat them whole.
func readSchema(n *app.PlanNode) (schema string, whole bool) {
	if schema, whole = n.Metadata.Lookup("ReadSchema"); !whole {
		schema, _ = textAfter(n.Description, "ReadSchema: ", "\n")
		schema, _, _ = strings.Cut(schema, ", PushedFilters: ")
		schema, _, _ = strings.Cut(schema, " RuntimeFilters: ")
	}
	return schema, whole
}

// writtenTypes guesses the types of a write, which lists only its columns'
// names, from scanned columns of the same names. So its verdict is unsure.
func (j *judge) writtenTypes(n *app.PlanNode, r *rule, v *judgement) {
	if j.scanned == nil {
		j.scanned = map[string]string{}
		for i := range j.plan {
			schema, _ := readSchema(&j.plan[i])
			for t := range typesIn(schema) {
				if t.column != "" {
					j.scanned[t.column] = t.name
				}
			}
		}
	}
	columns := textBefore(n.Description[strings.LastIndexByte(n.Description, '[')+1:], "]")
	for column := range strings.SplitSeq(columns, ", ") {
		if name := j.scanned[column]; slices.Contains(r.Refuses, name) {
			v.note(&rule{Verdict: app.GlutenUnsure, Kind: kindWrite, As: "Write of {} columns", Why: r.Why}, name)
		}
	}
}

func printedFormat(description string) string {
	format, _ := textAfter(description, " Format: ", ",")
	return format
}

// relationName names what a scan without a file format reads: "Scan hive db.t"
// reads hive, and "Scan JDBCRelation(t)" JDBCRelation. After BatchScan comes a
// table's name, which would make a blocker of each table.
func relationName(operator string) string {
	first, rest, _ := strings.Cut(operator, " ")
	if first != "Scan" {
		return first
	}
	relation := textBefore(rest, " ([@")
	return cmp.Or(relation[strings.LastIndexByte(relation, '.')+1:], "ExistingRDD")
}
