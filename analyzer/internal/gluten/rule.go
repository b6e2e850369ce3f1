package gluten

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/analyzer/internal/conf"
	"github.com/stagescan/stagescan/analyzer/internal/plantext"
)

// The kinds of blocker.
const (
	kindOperator = "operator"
	kindFunction = "function"
	kindUDF      = "udf"
	kindType     = "type"
	kindScan     = "scan"
	kindWrite    = "write"
	kindSetting  = "setting"
	kindLog      = "log"
)

var kinds = []string{kindOperator, kindFunction, kindUDF, kindType, kindScan, kindWrite, kindSetting, kindLog}

// anyName lists the rule for names that no other rule covers.
const anyName = "*"

// rule gives a verdict on the things it names, if all of its conditions hold.
type rule struct {
	Names   []string          `yaml:"names"`
	Verdict app.GlutenSupport `yaml:"verdict"`
	As      string            `yaml:"as"` // the blocker's name; {} stands for the thing's
	Kind    string            `yaml:"kind"`
	Why     string            `yaml:"why"`
	Caveat  string            `yaml:"caveat"`
	Refuses []string          `yaml:"refuses"` // of scans and writes: the types that fall back
	// Outermost limits Refuses to the types of whole columns, leaving out what lies within them.
	Outermost bool `yaml:"outermost"`

	Containing  []string `yaml:"containing"` // any of them is in the thing's text
	Matching    string   `yaml:"matching"`   // this regular expression matches in the thing's text
	Setting     string   `yaml:"setting"`    // key=value or key!=value; the key must be set
	Metric      string   `yaml:"metric"`     // the operator has this metric above zero
	SinceSpark  release  `yaml:"since_spark"`
	BeforeSpark release  `yaml:"before_spark"`

	matching *regexp.Regexp // Matching, compiled
}

// subject is a thing to be judged.
type subject struct {
	text string
	node *app.PlanNode
}

// session is what a query ran under.
type session struct {
	spark    string            // the version, or "" if the log does not name it
	settings [3]app.Properties // the most specific first
}

func (s *session) lookup(key string) (string, bool) {
	for _, settings := range s.settings {
		if value, found := settings.Lookup(key); found {
			return strings.TrimSpace(value), true
		}
	}
	return "", false
}

// objects reports whether the rule makes a blocker of what it names.
func (r *rule) objects() bool {
	return r.Verdict == app.GlutenUnsupported || r.Verdict == app.GlutenUnsure
}

// holds checks the rule's conditions. Without a session, those that need one fail.
func (r *rule) holds(x subject, s *session) bool {
	if r.Setting != "" && (s == nil || !r.settingHolds(s)) {
		return false
	}
	if (r.SinceSpark != "" || r.BeforeSpark != "") && (s == nil || !r.coversSpark(s.spark)) {
		return false
	}
	if r.Metric != "" && (x.node == nil || x.node.Metric(r.Metric).V <= 0) {
		return false
	}
	if len(r.Containing) > 0 && !plantext.ContainsAny(x.text, r.Containing...) {
		return false
	}
	return r.matching == nil || r.matching.MatchString(x.text)
}

// coversSpark is false for a version that is unknown.
func (r *rule) coversSpark(version string) bool {
	known := conf.AtLeast(version, "1.0")
	tooNew := r.BeforeSpark != "" && conf.AtLeast(version, string(r.BeforeSpark))
	return known && conf.AtLeast(version, string(r.SinceSpark)) && !tooNew
}

func (r *rule) settingHolds(s *session) bool {
	key, want, _ := strings.Cut(r.Setting, "=")
	key, negated := strings.CutSuffix(key, "!")
	got, set := s.lookup(strings.TrimSpace(key))
	return set && strings.EqualFold(got, strings.TrimSpace(want)) != negated
}

func (r *rule) validate() error {
	verdicts := []app.GlutenSupport{app.GlutenSupported, app.GlutenUnsupported, app.GlutenUnsure, app.GlutenNeutral}
	switch {
	case len(r.Names) == 0 || slices.Contains(r.Names, ""):
		return errors.New("names is missing or holds an empty name")
	case !slices.Contains(verdicts, r.Verdict):
		return fmt.Errorf("verdict %q is none of %v", r.Verdict, verdicts)
	case r.Kind != "" && !slices.Contains(kinds, r.Kind):
		return fmt.Errorf("kind %q is none of %v", r.Kind, kinds)
	case r.Setting != "" && !strings.Contains(r.Setting, "="):
		return fmt.Errorf("setting %q is neither key=value nor key!=value", r.Setting)
	}
	return nil
}

// blockerName is the name under which the rule's objection to a thing is reported.
func (r *rule) blockerName(name string) string {
	return firstRunes(strings.ReplaceAll(r.As, "{}", name), maxReasonLength)
}

// ruleList holds the rules that name one thing, in the order they were given.
type ruleList []*rule

// last returns the last rule that applies, so that later rules override earlier ones.
func (l ruleList) last(applies func(*rule) bool) *rule {
	for _, r := range slices.Backward(l) {
		if applies(r) {
			return r
		}
	}
	return nil
}

// table holds one section's rules by name.
type table map[string]ruleList

// find returns the rule that decides on x, or nil. Keys are as the table holds them.
func (t table) find(key string, x subject, s *session) *rule {
	holds := func(r *rule) bool { return r.holds(x, s) }
	if r := t[key].last(holds); r != nil {
		return r
	}
	return t[anyName].last(holds)
}

// release is a Spark release in a rule's condition, such as 3.4, or "" without one.
type release string

var releaseForm = regexp.MustCompile(`^[1-9]\d*(\.\d+([.-].*)?)?$`)

// UnmarshalText refuses what is no release, which would make the condition fail unnoticed.
func (r *release) UnmarshalText(text []byte) error {
	if !releaseForm.Match(text) {
		return fmt.Errorf("%q is no Spark version, such as 3.4", text)
	}
	*r = release(text)
	return nil
}
