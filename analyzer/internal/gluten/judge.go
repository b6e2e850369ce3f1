package gluten

import (
	"slices"
	"strconv"
	"strings"

	"github.com/stagescan/stagescan/analyzer/app"
)

// The shapes that code detects and that a rule set's shapes section gives verdicts on.
const (
	shapeDeepExpression  = "Deeply nested expression"
	shapeRangeFrame      = "RANGE frame on a descending or fractional key"
	shapeComputedPattern = "Regular expression from a column"
	shapeRefusedPattern  = "Regular expression that RE2 refuses"
	shapeColumnInList    = "IN list with a column"
	shapeTruncatedList   = "Truncated expression list"
	shapeTruncatedSchema = "Truncated scan schema"
	shapeUnplacedStage   = "Stage outside the logged plan"
	shapeUnplannedWrite  = "Write outside the logged plan"
)

var shapeNames = []string{
	shapeDeepExpression, shapeRangeFrame, shapeComputedPattern, shapeRefusedPattern, shapeColumnInList,
	shapeTruncatedList, shapeTruncatedSchema, shapeUnplacedStage, shapeUnplannedWrite,
}

// Gluten leaves an operator on the JVM if an expression has more levels than this setting allows.
const (
	maxLevelsKey     = "spark.gluten.sql.columnar.fallback.expressions.threshold"
	defaultMaxLevels = 50
)

// objection is a rule's verdict of unsupported or unsure, under the blocker's name.
type objection struct {
	*rule
	name string
}

// judgement is what the rules say of an operator, or of a query's settings.
type judgement struct {
	neutral    bool
	objections []objection // with distinct names
	caveats    []string
}

// maxObjections bounds those of one operator, which keeps them cheap to tell apart.
const maxObjections = 100

// note records what r says of the thing with this name. It accepts a nil rule.
func (v *judgement) note(r *rule, name string) {
	if r == nil {
		return
	}
	if r.Caveat != "" && !slices.Contains(v.caveats, r.Caveat) {
		v.caveats = append(v.caveats, r.Caveat)
	}
	if r.objects() && len(v.objections) < maxObjections {
		name = r.blockerName(name)
		if !slices.ContainsFunc(v.objections, func(o objection) bool { return o.name == name }) {
			v.objections = append(v.objections, objection{r, name})
		}
	}
}

func (v *judgement) support() app.GlutenSupport {
	switch {
	case slices.ContainsFunc(v.objections, func(o objection) bool { return o.Verdict == app.GlutenUnsupported }):
		return app.GlutenUnsupported
	case len(v.objections) > 0:
		return app.GlutenUnsure
	case v.neutral:
		return app.GlutenNeutral
	}
	return app.GlutenSupported
}

// judge applies the rules of the task-time method to the operators of one query.
type judge struct {
	*Rules
	session   session
	scanner   expressionScanner
	maxLevels int

	plan    app.Plan
	scanned map[string]string // the types of the plan's scanned columns, once a write needs them
}

func (r *Rules) newJudge(a *app.Application, q *app.Query) *judge {
	j := &judge{Rules: r, plan: q.Plan, session: session{spark: a.Version()}}
	j.session.settings[0], j.session.settings[2] = q.ModifiedConfigs, a.Environment.Spark
	// Before Spark 3.3 a session's settings show only in its jobs' properties.
	if len(q.JobIDs) > 0 {
		if job := a.Job(q.JobIDs[0]); job != nil {
			j.session.settings[1] = job.Properties
		}
	}
	j.maxLevels = defaultMaxLevels
	if text, set := j.session.lookup(maxLevelsKey); set {
		if levels, err := strconv.Atoi(text); err == nil {
			j.maxLevels = levels
		}
	}
	return j
}

// querySettings judges the settings that apply to all of a query's operators.
func (j *judge) querySettings() (v judgement) {
	for _, name := range j.settingNames {
		v.note(j.settings.find(name, subject{}, &j.session), name)
	}
	return v
}

func (j *judge) operator(n *app.PlanNode) (v judgement) {
	name, x := operatorName(n.Name), subject{n.Description, n}
	if j.isWrite(n) {
		r := j.writes.find(name, x, &j.session)
		v.neutral = r != nil && r.Verdict == app.GlutenNeutral
		v.note(r, name)
		if r != nil && len(r.Refuses) > 0 {
			j.writtenTypes(n, r, &v)
		}
		return v
	}
	if _, listed := j.operators[name]; !listed && strings.HasSuffix(name, "Scan") {
		j.scan(n, &v)
		return v
	}

	r := j.operators.find(name, x, &j.session)
	v.note(r, name)
	switch {
	case r != nil && r.Verdict == app.GlutenNeutral:
		v.neutral = true
	case r == nil || r.Verdict != app.GlutenUnsupported:
		j.expressions(name, strings.TrimPrefix(n.Description, name), &v)
	}
	return v
}

func (r *Rules) isWrite(n *app.PlanNode) bool { return r.writes[operatorName(n.Name)] != nil }

// operatorName drops what Spark appends to a name: "Scan parquet db.t", "SortMergeJoin(skew=true)".
func operatorName(name string) string {
	if strings.HasPrefix(name, "Execute ") {
		return name
	}
	if strings.HasPrefix(name, "Scan In-memory table ") {
		return cacheScan
	}
	return textBefore(name, " (")
}

func (j *judge) expressions(operator, text string, v *judgement) {
	j.scanner.scan(text)
	for _, c := range j.scanner.calls {
		j.call(c, v)
	}
	levels := j.scanner.depth
	if operator == "Project" {
		levels++ // for the alias, which prints without parentheses
	}
	if levels > j.maxLevels {
		j.shape(shapeDeepExpression, v)
	}
	// Gluten's RewriteIn turns such a list into comparisons, but only in filters.
	if j.scanner.listsColumn && operator != "Filter" {
		j.shape(shapeColumnInList, v)
	}
	// What follows "output=" only names columns.
	if computed, _, _ := strings.Cut(text, ", output=["); strings.Contains(computed, " more fields") {
		j.shape(shapeTruncatedList, v)
	}
}

func (j *judge) call(c call, v *judgement) {
	key := c.function()
	name := key
	if hive, class, found := strings.Cut(key, "#"); found {
		key, name = hive, class
	}
	v.note(j.functions.find(strings.ToLower(key), subject{text: c.text}, &j.session), name)

	if target, isCast := c.castType(); isCast {
		j.checkTypes(target, v)
	}
	if c.hasRefusedRangeFrame() {
		j.shape(shapeRangeFrame, v)
	}
	if pattern, found := c.pattern(); found {
		if hasColumn(pattern) {
			j.shape(shapeComputedPattern, v)
		} else if refusedByRE2(pattern) {
			j.shape(shapeRefusedPattern, v)
		}
	}
}

func (j *judge) checkTypes(text string, v *judgement) {
	for t := range typesIn(text) {
		if !t.nesting {
			v.note(j.types.find(t.name, subject{}, &j.session), t.name)
		}
	}
}

func (j *judge) shape(name string, v *judgement) {
	v.note(j.shapes.find(name, subject{}, &j.session), name)
}
