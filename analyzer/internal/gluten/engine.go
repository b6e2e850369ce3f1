package gluten

import (
	"slices"
	"strings"

	"github.com/stagescan/stagescan/analyzer/app"
)

// engine tells a native engine by the names of its operators.
type engine struct {
	Name     string   `yaml:"name"`
	Prefixes []string `yaml:"prefixes"`
	Suffixes []string `yaml:"suffixes"`
}

// engineOf returns the first engine that has this operator, or "" for one of Spark's own.
func (r *Rules) engineOf(n *app.PlanNode) string {
	operator := operatorName(n.Name)
	for _, e := range r.engines {
		if slices.ContainsFunc(e.Prefixes, func(p string) bool { return strings.HasPrefix(operator, p) }) ||
			slices.ContainsFunc(e.Suffixes, func(s string) bool { return strings.HasSuffix(operator, s) }) {
			return e.Name
		}
	}
	return ""
}

// firstListed returns whichever of two engines the rules list first.
func (r *Rules) firstListed(a, b string) string {
	for _, e := range r.engines {
		if e.Name != "" && (e.Name == a || e.Name == b) {
			return e.Name
		}
	}
	return ""
}
