package analyzer

import (
	"cmp"
	"fmt"
	"sync/atomic"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/analyzer/internal/gluten"
)

// GlutenOptions choose the rules of Gluten qualification.
type GlutenOptions struct {
	// Rules names a built-in rule set: "velox", the default, or "reference".
	Rules string `json:"rules,omitempty"`
	// CustomRules is the text of a rules file, which then replaces Rules.
	CustomRules string `json:"custom_rules,omitempty"`
	// AssumedGain, if set, replaces the rule set's: the fraction of supported
	// task time that a native engine is taken to save.
	AssumedGain *float64 `json:"assumed_gain,omitempty"`
}

// Text returns the chosen rule set as it is written.
func (o GlutenOptions) Text() (string, error) {
	if o.CustomRules != "" {
		return o.CustomRules, nil
	}
	text, found := gluten.BuiltIn(cmp.Or(o.Rules, gluten.Velox))
	if !found {
		return "", fmt.Errorf("rules %q: neither %s nor %s", o.Rules, gluten.Velox, gluten.Reference)
	}
	return text, nil
}

// Validate reports options that no application could be qualified with.
func (o GlutenOptions) Validate() error {
	_, _, err := o.resolve()
	return err
}

// ExplainQuery gives the verdict on each operator of one of an application's queries.
func (o GlutenOptions) ExplainQuery(a *app.Application, q *app.Query) ([]app.GlutenNode, error) {
	rules, _, err := o.resolve()
	if err != nil {
		return nil, err
	}
	return rules.Explain(a, q), nil
}

func (o GlutenOptions) qualify(a *app.Application, earlier *app.Gluten) (*app.Gluten, error) {
	rules, gain, err := o.resolve()
	if err != nil {
		return nil, err
	}
	return rules.QualifyAfter(earlier, a, gain), nil
}

func (o GlutenOptions) resolve() (rules *gluten.Rules, gain float64, err error) {
	text, err := o.Text()
	if err != nil {
		return nil, 0, err
	}
	if rules, err = compileRules(text); err != nil {
		return nil, 0, err
	}
	if o.AssumedGain == nil {
		return rules, rules.AssumedGain(), nil
	}
	return rules, *o.AssumedGain, gluten.CheckFraction("assumed gain", *o.AssumedGain)
}

type compiledRules struct {
	text  string
	rules *gluten.Rules
}

// lastRules spares each log of a scan the compilation, while options stay plain data.
var lastRules atomic.Pointer[compiledRules]

func compileRules(text string) (*gluten.Rules, error) {
	if last := lastRules.Load(); last != nil && last.text == text {
		return last.rules, nil
	}
	rules, err := gluten.Compile(text)
	if err == nil {
		lastRules.Store(&compiledRules{text, rules})
	}
	return rules, err
}
