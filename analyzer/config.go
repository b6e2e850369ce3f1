package analyzer

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/analyzer/internal/commits"
	"github.com/stagescan/stagescan/analyzer/internal/conf"
	"github.com/stagescan/stagescan/analyzer/internal/findings"
	"github.com/stagescan/stagescan/analyzer/internal/identity"
	"github.com/stagescan/stagescan/analyzer/internal/sizing"
	"github.com/stagescan/stagescan/internal/threshold"
)

// Config holds the user's job and team rules and the thresholds of findings. The zero value
// gives the defaults. docs/findings.md lists every key. Check one that is built
// in code with [Config.Validate]: an analysis passes over what is invalid.
type Config struct {
	// Jobs name recurring jobs. The first rule that matches wins.
	Jobs []JobRule `json:"jobs,omitempty" yaml:"jobs"`
	// Teams say who pays for an application. The first rule that matches wins.
	Teams []TeamRule `json:"teams,omitempty" yaml:"teams"`
	// Findings overrides thresholds of the findings, by name.
	Findings map[string]float64 `json:"findings,omitempty" yaml:"findings"`
	// HudiTables overrides thresholds of the findings about Hudi tables, by name.
	HudiTables map[string]float64 `json:"hudi_tables,omitempty" yaml:"hudi_tables"`
	// Disable lists kinds of finding that are never reported.
	Disable []app.FindingKind `json:"disable,omitempty" yaml:"disable"`
}

// JobRule gives the applications that it matches a job key.
type JobRule struct {
	// Property is the Spark or system property to look at, instead of the application's name.
	Property string `json:"property,omitempty" yaml:"property"`
	// Match is a regular expression to find in that text. Empty matches any.
	Match string `json:"match,omitempty" yaml:"match"`
	// Key is the job key, in which ${1} stands for Match's first group. Empty gives the matched text.
	Key string `json:"key,omitempty" yaml:"key"`
}

// Validate reports the first unknown name or impossible value.
func (c Config) Validate() error {
	for i, rule := range c.Jobs {
		if _, err := rule.compile(); err != nil {
			return fmt.Errorf("jobs, rule %d: %w", i+1, err)
		}
	}
	for i, rule := range c.Teams {
		if err := rule.validate(); err != nil {
			return fmt.Errorf("teams, rule %d: %w", i+1, err)
		}
	}
	if _, err := threshold.Override(findings.Defaults(), c.Findings); err != nil {
		return fmt.Errorf("findings: %w", err)
	}
	for _, kind := range c.Disable {
		if kinds := append(findings.Kinds(), commits.Kinds()...); !slices.Contains(kinds, kind) {
			return fmt.Errorf("disable: %w", threshold.UnknownName("finding", kind, kinds))
		}
	}
	if _, err := threshold.Override(commits.Defaults(), c.HudiTables); err != nil {
		return fmt.Errorf("hudi_tables: %w", err)
	}
	return nil
}

func (r JobRule) compile() (identity.Rule, error) {
	if r.Property == "" && r.Match == "" {
		return identity.Rule{}, errors.New("needs match or property")
	}
	match, err := regexp.Compile(cmp.Or(r.Match, "(?s).+"))
	if err != nil {
		return identity.Rule{}, err
	}
	// Go reads $1_daily as the group "1_daily", and expands what it lacks to nothing.
	for _, ref := range groupReference.FindAllStringSubmatch(r.Key, -1) {
		if n, err := strconv.Atoi(ref[1]); (err != nil || n > match.NumSubexp()) && match.SubexpIndex(ref[1]) < 0 {
			return identity.Rule{}, fmt.Errorf("key refers to the group %q, which match lacks; write groups as ${1}", ref[1])
		}
	}
	return identity.Rule{Property: r.Property, Match: match, Key: r.Key}, nil
}

var groupReference = regexp.MustCompile(`\$\{?(\w+)`)

// apply fills in the analysis's Identity, Team, Platform, Findings and Sizing.
func (c Config) apply(analysis *app.Analysis) {
	var rules []identity.Rule
	for _, r := range c.Jobs {
		if rule, err := r.compile(); err == nil { // Validate reports the error
			rules = append(rules, rule)
		}
	}
	analysis.Identity = identity.Identify(analysis, rules)
	analysis.Team, analysis.Platform = teamOf(analysis, c.Teams), conf.PlatformOf(analysis)

	thresholds, _ := threshold.Override(findings.Defaults(), c.Findings) // as above
	found := findings.Find(analysis, thresholds, c.Disable)
	analysis.Findings, analysis.Withheld, analysis.RecoverableCoreMillis = found.Findings, found.Withheld, found.RecoverableCoreMillis
	analysis.Streams = found.Streams
	analysis.Sizing = sizing.Of(analysis, found.Spilling, found.Narrow)

	earlier := &analysis.Earlier
	if earlier.RecoverableCoreMillis.Valid {
		analysis.RecoverableCoreMillis = app.Some(earlier.RecoverableCoreMillis.V + found.RecoverableCoreMillis.V)
	}
	for _, w := range earlier.Withheld {
		if !slices.ContainsFunc(analysis.Withheld, func(own app.Withheld) bool { return own.Kind == w.Kind }) {
			analysis.Withheld = append(analysis.Withheld, w)
		}
	}
}
