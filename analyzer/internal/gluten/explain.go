package gluten

import (
	"slices"
	"strings"

	"github.com/stagescan/stagescan/analyzer/app"
)

// explainer judges all of a query's operators and returns the verdict on each.
// A supported operator is held back by the worst one in its stage.
func (j *judge) explainer(g *graph) func(id int) (app.GlutenSupport, []string) {
	p := newPipelines(g, nil)
	settings := j.querySettings()
	judgements := make([]judgement, len(g.nodes))
	worst := make([]*objection, len(p.ran))
	native := make([]bool, len(p.ran))
	engineOf := func(id int) string { return j.engineOf(g.nodes[id].PlanNode) }
	for id := range g.nodes {
		if engineOf(id) != "" {
			native[p.of[id]] = true
			continue
		}
		v := j.operator(g.nodes[id].PlanNode)
		if !v.neutral {
			v.objections = slices.Concat(v.objections, settings.objections)
		}
		judgements[id] = v
		for i, o := range v.objections {
			if w := &worst[p.of[id]]; *w == nil || (*w).Verdict == app.GlutenUnsure && o.Verdict == app.GlutenUnsupported {
				*w = &v.objections[i]
			}
		}
	}

	return func(id int) (app.GlutenSupport, []string) {
		v, w := &judgements[id], worst[p.of[id]]
		support := v.support()
		switch {
		case engineOf(id) != "":
			return app.GlutenNative, []string{"runs on " + engineOf(id)}
		case support == app.GlutenSupported && w != nil && !native[p.of[id]]:
			return app.GlutenHeldBack, []string{"in its stage: " + w.name}
		}
		var reasons []string
		for _, o := range v.objections {
			reasons = append(reasons, strings.TrimSuffix(o.name+": "+o.Why, ": "))
		}
		return support, reasons
	}
}
