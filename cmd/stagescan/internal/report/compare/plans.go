package compare

import (
	"regexp"
	"slices"
	"strings"

	"github.com/stagescan/stagescan/analyzer/app"
)

// Plan is one query's plan in both runs.
type Plan struct {
	Key string `json:"query_key"`
	// Changed is true if both runs have the query, and one has a plan for it that the other lacks.
	Changed bool `json:"changed"`
	Pair[*Execution]
	// Lines align the operators of a changed plan. A line of one side alone has "" for the other.
	Lines []Pair[string] `json:"lines,omitempty"`
}

// Execution is the execution of a query that is shown.
type Execution struct {
	QueryID     int64  `json:"query_id"`
	Description string `json:"description"`
	PlanHash    string `json:"final_plan_hash"`

	plan app.Plan
}

func comparePlans(runs Pair[*app.Analysis]) []Plan {
	all := pairOf(runs, executionsByKey)
	plans := []Plan{}
	for _, key := range keysOf(all) {
		a, b := all.A[key], all.B[key]
		p := Plan{Key: key, Pair: Pair[*Execution]{unlike(a, b), unlike(b, a)}}
		if p.Changed = p.A != nil && p.B != nil && p.A.PlanHash != p.B.PlanHash; p.Changed {
			p.Lines = align(outline(p.A.plan), outline(p.B.plan))
		}
		plans = append(plans, p)
	}
	return plans
}

// executionsByKey keeps each query's first execution with each plan. It leaves
// out commands that ran no job.
func executionsByKey(analysis *app.Analysis) map[string][]*Execution {
	byKey := map[string][]*Execution{}
	seen := map[[2]string]bool{}
	for i := range analysis.App.Queries {
		q, id := &analysis.App.Queries[i], analysis.Identity.Queries[i]
		if plan := [2]string{id.Key, id.FinalPlanHash}; id.Key != "" && len(q.JobIDs) > 0 && !seen[plan] {
			seen[plan] = true
			byKey[id.Key] = append(byKey[id.Key], &Execution{q.ID, q.Description, id.FinalPlanHash, q.Plan})
		}
	}
	return byKey
}

// unlike picks an execution whose plan the other run lacks, else the one with the lowest hash.
func unlike(own, others []*Execution) *Execution {
	for _, e := range own {
		if !slices.ContainsFunc(others, func(o *Execution) bool { return o.PlanHash == e.PlanHash }) {
			return e
		}
	}
	if len(own) == 0 {
		return nil
	}
	return slices.MinFunc(own, func(x, y *Execution) int { return strings.Compare(x.PlanHash, y.PlanHash) })
}

// step is one line of a plan's outline.
type step struct {
	depth int
	text  string
}

func (s step) String() string { return strings.Repeat(" ", min(s.depth, maxIndent)) + s.text }

func (s step) operator() string { return s.text[:strings.IndexAny(s.text+" ", " (")] }

const maxIndent = 24

var (
	packaging = regexp.MustCompile(`^(WholeStageCodegen|InputAdapter|AdaptiveSparkPlan|\w+QueryStage|ColumnarToRow|WriteFiles)`)
	runIDs    = regexp.MustCompile(`#\d+L?|,? \[(plan_)?id=#?\d+\]`)
)

// outline lists a plan's operators without Spark's packaging and ids.
func outline(plan app.Plan) []step {
	var steps []step
	below := make([]int, len(plan)) // the depth of each node's children
	for i := range plan {
		if parent := plan[i].Parent; parent >= 0 {
			below[i] = below[parent]
		}
		if node := &plan[i]; !packaging.MatchString(node.Name) {
			text := runIDs.ReplaceAllString(node.Description, "")
			if text == "" {
				text = node.Name
			}
			steps = append(steps, step{below[i], strings.TrimPrefix(text, "Execute ")})
			below[i]++
		}
	}
	return steps
}

// maxAlignCells bounds the table of a longest common subsequence. Larger plans are listed one after the other.
const maxAlignCells = 16 << 20

// align pairs the steps that both outlines have, whatever their depth,
// and between those the steps that differ only in their arguments.
func align(a, b []step) []Pair[string] {
	width := len(b) + 1
	var common []uint16 // at i*width+j: the longest common subsequence of a[i:] and b[j:]
	if (len(a)+1)*width <= maxAlignCells {
		common = make([]uint16, (len(a)+1)*width)
		for i := len(a) - 1; i >= 0; i-- {
			for j := len(b) - 1; j >= 0; j-- {
				if at := i*width + j; a[i].text == b[j].text {
					common[at] = common[at+width+1] + 1
				} else {
					common[at] = max(common[at+width], common[at+1])
				}
			}
		}
	}
	var lines []Pair[string]
	for i, j := 0, 0; i < len(a) || j < len(b); {
		switch at := i*width + j; {
		case i < len(a) && j < len(b) && (a[i].text == b[j].text ||
			common != nil && common[at] == common[at+width+1] && a[i].operator() == b[j].operator()):
			lines = append(lines, Pair[string]{a[i].String(), b[j].String()})
			i, j = i+1, j+1
		case j == len(b) || i < len(a) && (common == nil || common[at+width] >= common[at+1]):
			lines = append(lines, Pair[string]{A: a[i].String()})
			i++
		default:
			lines = append(lines, Pair[string]{B: b[j].String()})
			j++
		}
	}
	return lines
}
