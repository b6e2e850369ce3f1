//go:build integration

package conf

import (
	"archive/zip"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stagescan/stagescan/testkit/testserver"
)

var (
	declaringFile = regexp.MustCompile(`(?i)conf|Options|SparkLauncher`)
	constantForm  = regexp.MustCompile(`String (\w+) =\s*((?:"[^"]*"|\w+)(?:\s*\+\s*(?:"[^"]*"|\w+))*);`)
	sparkForm     = regexp.MustCompile(`(?s)(?:ConfigBuilder|buildConf)\(\s*([^()]+)\)(.*?)\.(?:createWithDefault(?:String)?\("?([^"()]*)|createOptional|createWithDefaultF|fallbackConf)`)
	versionForm   = regexp.MustCompile(`\.version\("(\d+\.\d+)`)
	hudiForm      = regexp.MustCompile(`\.(?:key|withAlternatives)\(([^()]+)\)`)
)

// sources are the files that declare settings in some jars, with the text constants of all.
type sources struct {
	files     []string
	constants map[string]string
}

func readSources(t *testing.T, glob string) sources {
	s := sources{constants: map[string]string{}}
	for _, name := range testserver.Sources(t, glob) {
		jar, err := zip.OpenReader(name)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = jar.Close() })
		for _, file := range jar.File {
			if !declaringFile.MatchString(file.Name) || path.Ext(file.Name) == "" {
				continue
			}
			text, err := fs.ReadFile(jar, file.Name)
			if err != nil {
				t.Fatal(err)
			}
			s.files = append(s.files, string(text))
			maps.Copy(s.constants, constantsOf(string(text)))
		}
	}
	return s
}

func constantsOf(file string) map[string]string {
	constants := map[string]string{}
	for _, match := range constantForm.FindAllStringSubmatch(file, -1) {
		constants[match[1]] = match[2]
	}
	return constants
}

// evaluate joins the texts and constants of an expression. A file's own constants hide those of others.
func (s sources) evaluate(expression string, own map[string]string) string {
	var text string
	for term := range strings.SplitSeq(expression, "+") {
		term = strings.TrimSpace(term)
		name := term[strings.LastIndex(term, ".")+1:]
		switch {
		case strings.HasPrefix(term, `"`):
			text += strings.Trim(term, `"`)
		case own[name] != "":
			text += s.evaluate(own[name], own)
		case s.constants[name] != "":
			text += s.evaluate(s.constants[name], nil)
		}
	}
	return text
}

func (s sources) sparkSettings() map[string]entry {
	settings := map[string]entry{}
	for _, file := range s.files {
		for _, match := range sparkForm.FindAllStringSubmatch(file, -1) {
			e := entry{fallback: match[3]}
			if version := versionForm.FindStringSubmatch(match[2]); version != nil {
				e.since = version[1]
			}
			settings[s.evaluate(match[1], nil)] = e
		}
	}
	return settings
}

func (s sources) hudiKeys() map[string]bool {
	keys := map[string]bool{}
	for _, file := range s.files {
		own := constantsOf(file)
		for _, match := range hudiForm.FindAllStringSubmatch(file, -1) {
			for expression := range strings.SplitSeq(match[1], ",") {
				keys[s.evaluate(expression, own)] = true
			}
		}
	}
	return keys
}

func TestIntegrationTheTableFollowsSparksSources(t *testing.T) {
	latest := readSources(t, "spark-*-4.1.0")
	declared := latest.sparkSettings()
	for key, ours := range table {
		theirs := declared[key]
		switch {
		case strings.HasPrefix(key, "hoodie."):
		case ours.since == "": // older than Spark's own records
			if !strings.Contains(strings.Join(latest.files, ""), `"`+key+`"`) {
				t.Errorf("Spark no longer knows %s", key)
			}
		case ours.since != theirs.since || ours.fallback != "" && ours.fallback != theirs.fallback:
			t.Errorf("%s is %+v in the table, and %+v in Spark", key, ours, theirs)
		}
	}

	lastOffIn := map[string]string{"3.2": "3.1", "3.4": "3.3"}
	for key, release := range onSince {
		off := readSources(t, "spark-*-"+lastOffIn[release]+".*").sparkSettings()[key]
		on := readSources(t, "spark-*-"+release+".0").sparkSettings()[key]
		if off.fallback != "false" || on.fallback != "true" {
			t.Errorf("the default of %s is %q before %s, and %q in it", key, off.fallback, release, on.fallback)
		}
	}
}

func TestIntegrationTheTableFollowsHudisSources(t *testing.T) {
	// Only some releases of the modules that declare these have sources to fetch.
	declaredIn := map[string][]string{"datasource": {"0.13.1", "1.0.2"}, "streamer": {"0.14.0"}}
	for _, release := range []string{"0.13.1", "0.14.0", "0.15.0", "1.0.2", "1.1.1", "1.2.0"} {
		keys := readSources(t, "hudi-*-"+release).hudiKeys()
		for key := range table {
			words := strings.Split(key, ".")
			if only := declaredIn[words[1]]; words[0] != "hoodie" || only != nil && !slices.Contains(only, release) {
				continue
			}
			if ours := (Scope{hudiVersion: release}).Has(key); ours != keys[key] {
				t.Errorf("Hudi %s has %s: %t by the table, and %t by its sources", release, key, ours, keys[key])
			}
		}
	}
}
