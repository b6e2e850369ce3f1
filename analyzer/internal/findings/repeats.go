package findings

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/analyzer/internal/division"
	"github.com/stagescan/stagescan/analyzer/internal/identity"
	"github.com/stagescan/stagescan/analyzer/internal/plantext"
	"github.com/stagescan/stagescan/internal/humanize"
)

// volumes is what a stage read and wrote. Equal volumes are cheap to find, and make two stages worth comparing.
type volumes struct{ readBytes, readRecords, writtenBytes, writtenRecords int64 }

// minRepeatedRecords leaves out the few partial counts that very different stages write alike.
const minRepeatedRecords = 1000

// checkRepeats looks for stages that do again what an earlier one did. A stream does so by design, and Hudi has findings of its own.
func (c *checker) checkRepeats() {
	if c.Platform.Mode == app.ModeStream {
		return
	}
	computed := c.sameStages(c.computationOf, func(m *app.TaskMetrics) (volumes, bool) {
		return volumes{m.ReadBytes(), m.ReadRecords(), m.ShuffleWriteBytes, m.ShuffleWriteRecords}, m.ShuffleWriteRecords >= minRepeatedRecords
	})
	recomputed := map[int]bool{}
	for _, group := range computed {
		m := &c.App.Stages[group[0]].Metrics
		for _, i := range group[1:] {
			recomputed[i] = true
			if t := c.repeatHit(&repeatedWork, group, i, c.App.Stages[i].Metrics.TaskTimeMillis); t != nil {
				t.Evidence = fmt.Sprintf("%s computed the same %s (%s) in the same way.", c.nameStages(group), humanize.Plural(m.ShuffleWriteRecords, "record"), humanize.Bytes(m.ShuffleWriteBytes))
				t.Threshold = "equal plans that read and shuffle the same bytes and records"
			}
		}
	}

	read := c.sameStages(c.sourceOf, func(m *app.TaskMetrics) (volumes, bool) {
		return volumes{readBytes: m.InputBytes, readRecords: m.InputRecords}, m.InputBytes > 0 && m.InputBytes >= mebibytes(c.t.RepeatedReadMiB)
	})
	for _, group := range read {
		first := &c.App.Stages[group[0]]
		cheapest := first.Metrics.TaskTimeMillis
		for _, i := range group {
			cheapest = min(cheapest, c.App.Stages[i].Metrics.TaskTimeMillis)
		}
		for _, i := range group[1:] {
			if recomputed[i] {
				continue
			}
			if t := c.repeatHit(&repeatedRead, group, i, cheapest/2); t != nil {
				t.Table = c.sourceOf(first)
				t.Evidence = fmt.Sprintf("%s each read the same %s in %s of %s.", c.nameStages(group),
					humanize.Bytes(first.Metrics.InputBytes), humanize.Plural(first.Metrics.InputRecords, "record"), t.Table)
				t.Threshold = "the same bytes and records of one source, at least " + humanize.Bytes(mebibytes(c.t.RepeatedReadMiB))
			}
		}
	}
}

// repeatHit folds the repeats of one group together, whatever their own keys.
func (c *checker) repeatHit(k *kind, group []int, i int, taskMillis int64) *tally {
	return c.stageHitOn(k, strconv.Itoa(group[0]), i, c.coreMillis(taskMillis))
}

// sameStages groups the stages that have equal volumes and an equal description, which must not be empty.
func (c *checker) sameStages(describe func(*app.Stage) string, measure func(*app.TaskMetrics) (volumes, bool)) (groups [][]int) {
	alike := map[volumes][]int{}
	for i := range c.App.Stages {
		s := &c.App.Stages[i]
		whole := s.Status == app.StageComplete && s.Attempt == 0 && s.Tasks.Seen() == s.NumTasks
		if v, large := measure(&s.Metrics); large && whole && c.hudiStage(i).Phase == "" && !c.isRepeatedByFormat(i) && !s.Caches() {
			alike[v] = append(alike[v], i)
		}
	}
	for _, stages := range alike {
		if len(stages) == 1 {
			continue
		}
		same := map[string][]int{}
		for _, i := range stages {
			text := describe(&c.App.Stages[i])
			same[text] = append(same[text], i)
		}
		for text, group := range same {
			if text != "" && len(group) > 1 {
				groups = append(groups, group)
			}
		}
	}
	slices.SortFunc(groups, func(a, b []int) int { return cmp.Compare(a[0], b[0]) })
	return groups
}

// computationOf describes all that a stage's output is computed from: the plan beneath its exchange, or else its RDDs.
func (c *checker) computationOf(s *app.Stage) string {
	var text strings.Builder
	q := c.App.QueryOf(s.QueryID)
	if q == nil {
		for _, rdd := range s.RDDs {
			text.WriteString(rdd.CallSite)
			if len(rdd.ParentIDs) == 0 {
				text.WriteString(strconv.Itoa(rdd.ID))
			}
		}
		if len(s.ParentIDs) > 0 { // each round of a loop has the same code, but other data
			return ""
		}
		return text.String()
	}
	var describe func(*app.PlanNode)
	describe = func(node *app.PlanNode) {
		numberedByQuery := plantext.ContainsAny(node.Name, "WholeStageCodegen", "QueryStage")
		if !numberedByQuery {
			text.WriteString(planIDs.ReplaceAllString(node.Description, ""))
		}
		for _, child := range node.Children {
			describe(&q.Plan[child])
		}
	}
	for i := range q.Plan {
		if node := &q.Plan[i]; node.Name == "Exchange" && len(node.StageIDs) > 0 && node.StageIDs[0] == s.ID {
			describe(node)
			break
		}
	}
	return text.String()
}

// sourceOf names what a stage scans.
func (c *checker) sourceOf(s *app.Stage) string {
	if scan := division.ScanOf(c.App, s); scan != nil {
		return identity.Table(scan)
	}
	// An RDD of files is named by their path.
	if i := slices.IndexFunc(s.RDDs, func(r app.RDD) bool { return len(r.ParentIDs) == 0 && strings.Contains(r.Name, "/") }); i >= 0 {
		return s.RDDs[i].Name
	}
	return ""
}

func (c *checker) nameStages(group []int) string {
	const most = 4
	var ids []string
	for _, i := range group[:min(len(group), most)] {
		ids = append(ids, strconv.Itoa(c.App.Stages[i].ID))
	}
	if len(group) > most {
		ids = append(ids, humanize.Count(len(group)-most)+" more")
	}
	return "Stages " + strings.Join(ids[:len(ids)-1], ", ") + " and " + ids[len(ids)-1]
}
