package analyzer

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"sync/atomic"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/analyzer/internal/gluten"
	"github.com/stagescan/stagescan/internal/usertext"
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

const maxRulesBytes = 1 << 20

// LoadGlutenOptions returns the options for a built-in rule set's name, or for
// the path of a rules file, whose content it checks and carries.
func LoadGlutenOptions(rules string) (GlutenOptions, error) {
	if rules == "" || rules == gluten.Velox {
		return GlutenOptions{}, nil
	}
	if rules == gluten.Reference {
		return GlutenOptions{Rules: rules}, nil
	}
	text, err := readRules(rules)
	if errors.Is(err, os.ErrNotExist) {
		return GlutenOptions{}, fmt.Errorf("rules %s: neither %s, %s nor a file that exists", rules, gluten.Velox, gluten.Reference)
	}
	if err == nil {
		_, err = compileRules(text)
	}
	if err != nil {
		return GlutenOptions{}, fmt.Errorf("rules %s: %w", rules, err)
	}
	return GlutenOptions{CustomRules: text}, nil
}

// readRules returns a file's text as UTF-8, the only encoding that survives JSON.
func readRules(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer func() { _ = file.Close() }()
	data, err := io.ReadAll(io.LimitReader(file, maxRulesBytes+1))
	if err != nil {
		return "", err
	}
	if len(data) > maxRulesBytes {
		return "", errors.New("larger than 1 MiB")
	}
	return usertext.Decode(data)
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

func (o GlutenOptions) qualify(a *app.Application) (*app.Gluten, error) {
	rules, gain, err := o.resolve()
	if err != nil {
		return nil, err
	}
	return rules.Qualify(a, gain), nil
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
