package gluten

import (
	"cmp"
	_ "embed" // for the built-in rules
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/stagescan/stagescan/analyzer/app"
)

// The names of the built-in rule sets.
const (
	Velox     = "velox"
	Reference = "reference"
)

var (
	//go:embed rules/velox.yaml
	veloxText string
	//go:embed rules/reference.yaml
	referenceText string
)

// BuiltIn returns the text of a built-in rule set, and whether there is one of that name.
func BuiltIn(name string) (string, bool) {
	text, found := map[string]string{Velox: veloxText, Reference: referenceText}[name]
	return text, found
}

// Rules is a compiled rule set. It is safe for concurrent use.
type Rules struct {
	name, glutenVersion      string
	method                   app.GlutenMethod
	assumedGain, recommendAt float64

	operators, writes       table // by exact name
	scans, functions, types table // by lower-case name
	settings, shapes        table // by the blocker's name
	settingNames            []string
	sources                 []source
	engines                 []engine
	reference               referenceRules
}

// AssumedGain is the fraction of supported time that the rules take to be saved.
func (r *Rules) AssumedGain() float64 { return r.assumedGain }

// source tells a table format by the marks that it leaves in a scan's text.
type source struct {
	Name       string   `yaml:"name"`
	Containing []string `yaml:"containing"`
}

// file is a rule set as it is written.
type file struct {
	Extends     string           `yaml:"extends"`
	Name        string           `yaml:"name"`
	Gluten      string           `yaml:"gluten"`
	Method      app.GlutenMethod `yaml:"method"`
	AssumedGain *float64         `yaml:"assumed_gain"`
	RecommendAt *float64         `yaml:"recommend_at"`

	Operators []rule          `yaml:"operators"`
	Writes    []rule          `yaml:"writes"`
	Scans     []rule          `yaml:"scans"`
	Functions []rule          `yaml:"functions"`
	Types     []rule          `yaml:"types"`
	Settings  []rule          `yaml:"settings"`
	Shapes    []rule          `yaml:"shapes"`
	Sources   []source        `yaml:"sources"`
	Engines   []engine        `yaml:"engines"`
	Reference *referenceRules `yaml:"reference"`
}

// Compile reads a rule set from YAML or JSON.
func Compile(text string) (*Rules, error) {
	f, err := parse(text)
	if err != nil {
		return nil, err
	}
	r := &Rules{operators: table{}, writes: table{}, scans: table{}, functions: table{}, types: table{}, settings: table{}, shapes: table{}}
	if f.Extends != "" {
		base, found := BuiltIn(f.Extends)
		if !found {
			return nil, fmt.Errorf("extends: %q is neither %s nor %s", f.Extends, Velox, Reference)
		}
		if r, err = Compile(base); err != nil {
			return nil, err
		}
	} else if f.Method == "" || f.AssumedGain == nil || f.RecommendAt == nil {
		return nil, fmt.Errorf("start with \"extends: %s\", or give method, assumed_gain and recommend_at", Velox)
	}
	if err := r.add(f); err != nil {
		return nil, err
	}
	if original, found := BuiltIn(r.name); found && text != original {
		r.name += " (edited)"
	}
	return r, nil
}

var unknownKey = regexp.MustCompile(`field (\S+) not found in type \S+`)

func parse(text string) (*file, error) {
	decoder := yaml.NewDecoder(strings.NewReader(text))
	decoder.KnownFields(true)
	var f file
	if err := decoder.Decode(&f); errors.Is(err, io.EOF) {
		return nil, errors.New("no rules in it")
	} else if typeErr, ok := errors.AsType[*yaml.TypeError](err); ok {
		return nil, errors.New(unknownKey.ReplaceAllString(strings.Join(typeErr.Errors, "; "), `unknown key "$1"`))
	} else if err != nil {
		return nil, err
	}
	var more any
	if err := decoder.Decode(&more); more != nil || err != nil && !errors.Is(err, io.EOF) {
		return nil, errors.New("more than one YAML document")
	}
	return &f, nil
}

// add lays a file over the rules so far.
func (r *Rules) add(f *file) error {
	r.name = cmp.Or(f.Name, "custom")
	r.glutenVersion = cmp.Or(f.Gluten, r.glutenVersion)
	r.method = cmp.Or(f.Method, r.method)
	r.assumedGain = *cmp.Or(f.AssumedGain, &r.assumedGain)
	r.recommendAt = *cmp.Or(f.RecommendAt, &r.recommendAt)
	r.reference = *cmp.Or(f.Reference, &r.reference)
	r.sources = slices.Concat(f.Sources, r.sources)
	r.engines = slices.Concat(f.Engines, r.engines)
	if r.method != app.GlutenByTaskTime && r.method != app.GlutenByCodegenTime {
		return fmt.Errorf("method: %q is neither %s nor %s", r.method, app.GlutenByTaskTime, app.GlutenByCodegenTime)
	}
	if err := cmp.Or(CheckFraction("assumed_gain", r.assumedGain), CheckFraction("recommend_at", r.recommendAt)); err != nil {
		return err
	}

	for _, s := range []section{
		{"operators", f.Operators, r.operators, kindOperator, "Operator {}", false},
		{"writes", f.Writes, r.writes, kindWrite, "Write by {}", false},
		{"scans", f.Scans, r.scans, kindScan, "Scan of {}", true},
		{"functions", f.Functions, r.functions, kindFunction, "Function {}", true},
		{"types", f.Types, r.types, kindType, "Type {}", true},
		{"settings", f.Settings, r.settings, kindSetting, "{}", false},
		{"shapes", f.Shapes, r.shapes, kindLog, "{}", false},
	} {
		if len(s.rules) > 0 && s.key != "operators" && r.method == app.GlutenByCodegenTime {
			return fmt.Errorf("%s: the %s method reads only operators and reference", s.key, r.method)
		}
		if err := s.compile(); err != nil {
			return err
		}
	}
	for name := range r.shapes {
		if !slices.Contains(shapeNames, name) {
			return fmt.Errorf("shapes: %q is none of %q", name, shapeNames)
		}
	}
	r.settingNames = slices.Sorted(maps.Keys(r.settings))
	return nil
}

// CheckFraction returns an error, naming the setting, unless value is between 0 and 1.
func CheckFraction(name string, value float64) error {
	if value >= 0 && value <= 1 {
		return nil
	}
	return fmt.Errorf("%s: %v is not a fraction from 0 to 1, such as 0.3 for 30%%", name, value)
}

// section is one list of rules in a file, with the defaults of its rules.
type section struct {
	key      string
	rules    []rule
	into     table
	kind, as string
	foldCase bool
}

func (s section) compile() error {
	for i := range s.rules {
		r := &s.rules[i]
		if err := r.validate(); err != nil {
			return fmt.Errorf("%s, rule %d: %w", s.key, i+1, err)
		}
		if r.Matching != "" {
			var err error
			if r.matching, err = regexp.Compile(r.Matching); err != nil {
				return fmt.Errorf("%s, rule %d: matching: %w", s.key, i+1, err)
			}
		}
		r.Kind, r.As = cmp.Or(r.Kind, s.kind), cmp.Or(r.As, s.as)
		for _, name := range r.Names {
			if s.foldCase {
				name = strings.ToLower(name)
			}
			s.into[name] = append(s.into[name], r)
		}
	}
	return nil
}
