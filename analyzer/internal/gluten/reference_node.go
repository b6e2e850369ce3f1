package gluten

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/analyzer/internal/plantext"
)

// referenceRules are the parts of a rule set that only the codegen-time method reads.
type referenceRules struct {
	SupportedSuffix   string            `yaml:"supported_suffix"`
	BroadcastLimitMiB float64           `yaml:"broadcast_limit_mib"`
	Formats           []referenceFormat `yaml:"formats"`
	Lakehouses        []lakehouse       `yaml:"lakehouses"`
}

type referenceFormat struct {
	Name    string   `yaml:"name"`
	As      string   `yaml:"as"`
	Refuses []string `yaml:"refuses"`
}

// lakehouse tells a table format by its marks. It changes a reason's wording, never a verdict.
type lakehouse struct {
	Name      string   `yaml:"name"`
	Classes   []string `yaml:"classes"`
	Locations []string `yaml:"locations"`
	Operators []string `yaml:"operators"`
}

const maxReasonLength = 200

// refusal says why the tool refuses a node, or nothing if it does not.
func (r *Rules) refusal(p *passes, id int) string {
	n := &p.nodes[id]
	var reason string
	switch listed := r.operators[n.Name].last(func(x *rule) bool { return x.holds(subject{text: n.Description}, nil) }); {
	case listed != nil:
		if listed.objects() {
			reason = n.Name + " not supported"
		}
	case n.Name == "BroadcastHashJoin":
		if p.metricsLost || !slices.ContainsFunc(n.children, func(child int) bool { return r.reference.isSmallBroadcast(&p.nodes[child]) }) {
			reason = "BHJ Not Supported"
		}
	case strings.Contains(n.Name, "Scan"):
		reason = r.reference.scanRefusal(n.PlanNode)
	case r.reference.SupportedSuffix == "" || !strings.HasSuffix(n.Name, r.reference.SupportedSuffix):
		reason = n.Name + " not supported"
	}
	return firstRunes(reason, maxReasonLength)
}

func (r *referenceRules) isSmallBroadcast(n *node) bool {
	return n.Name == "BroadcastExchange" && slices.ContainsFunc(n.Metrics, func(m app.Metric) bool {
		shownMiB := math.Floor(float64(m.UIValue.V)/(1<<20)*10+0.5) / 10
		return m.Type == "size" && m.UIValue.Valid && strings.Contains(m.Name, "data size") && shownMiB <= r.BroadcastLimitMiB
	})
}

func (r *referenceRules) scanRefusal(n *app.PlanNode) string {
	lake := r.lakehouseOf(n)
	format, _ := textAfter(n.Description, "Format: ", ",")
	if lake != "" {
		format, _, _ = strings.Cut(format, "]")
		format = strings.TrimSpace(format)
	}

	if i := slices.IndexFunc(r.Formats, func(f referenceFormat) bool { return f.Name == format }); i >= 0 {
		schema, _ := textAfter(n.Description, "ReadSchema: struct<", "\n")
		var offenders []string
		for _, name := range r.Formats[i].Refuses {
			if strings.Contains(schema, ":"+name) {
				offenders = append(offenders, name)
			}
		}
		switch {
		case len(offenders) == 0:
			return ""
		case lake != "":
			return lake + " Scan with " + strings.Join(offenders, " and ")
		}
		return cmp.Or(r.Formats[i].As, format) + " with " + strings.Join(offenders, " and ")
	}

	switch {
	case lake == "":
		word, _, _ := strings.Cut(n.Name, " ")
		return word + " with format " + cmp.Or(strings.TrimSpace(format), "UNKNOWN") + " not supported"
	case format == "":
		return lake + " Scan with format UNKNOWN not supported"
	}
	return lake + " Scan (" + format + ") not supported"
}

func (r *referenceRules) lakehouseOf(n *app.PlanNode) string {
	location, found := textAfter(n.Description, "Location: ", ",]")
	if !found {
		location = n.Description
	}
	operator := strings.ToLower(n.Name)
	for _, marked := range []func(lakehouse) bool{
		func(l lakehouse) bool { return plantext.ContainsAny(n.Description, l.Classes...) },
		func(l lakehouse) bool { return plantext.ContainsAny(location, l.Locations...) },
		func(l lakehouse) bool { return plantext.ContainsAny(operator, l.Operators...) },
	} {
		if i := slices.IndexFunc(r.Lakehouses, marked); i >= 0 {
			return r.Lakehouses[i].Name
		}
	}
	return ""
}

func referenceKind(operator string) string {
	if strings.Contains(operator, "Scan") {
		return kindScan
	}
	return kindOperator
}
