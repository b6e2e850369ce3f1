package layout

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stagescan/stagescan/testkit/fixture"
)

const module = "github.com/stagescan/stagescan/"

// layers go from the top down. A package lies in the layer that has the longest
// prefix of its path, and imports only from there and from below.
var layers = [][]string{
	{"tools", "integration", "deploy"},
	{"testkit"},
	{"cmd/stagescan"},
	{"cmd/stagescan/internal/serve", "cmd/stagescan/internal/monitor", "cmd/stagescan/internal/pacer"},
	{"cmd/stagescan/internal/serve/live", "cmd/stagescan/internal/serve/index"},
	{"cmd/stagescan/internal/report", "cmd/stagescan/internal/qualify"},
	{"cmd/stagescan/internal/fleet", "cmd/stagescan/internal/runs"},
	{"cmd/stagescan/internal/regress", "cmd/stagescan/internal/advise", "cmd/stagescan/internal/flow"},
	{"coordinator"},
	{"worker"},
	{"sink"},
	{"sink/dialect", "sink/retention", "sink/status"},
	{"sink/hudijoin", "sink/iceberg"},
	{"sink/commit"},
	{"sink/manifest"},
	{"sink/table"},
	{"sink/internal"},
	{"analyzer"},
	{"analyzer/app"},
	{"internal"},
}

// barred lists what lies below some packages, but must not reach them even by way of others.
var barred = map[string][]string{
	"analyzer":                       {"internal/store", "internal/archive", "internal/queue", "internal/config"},
	"analyzer/app":                   {"internal"},
	"cmd/stagescan/internal/regress": {"sink", "internal/store", "internal/humanize"},
	"cmd/stagescan/internal/advise":  {"sink", "internal/store"},
	"cmd/stagescan/internal/fleet":   {"coordinator", "worker", "sink/commit"},
	"cmd/stagescan/internal/report":  {"coordinator", "worker", "sink/commit"},
	"sink":                           {"internal/queue"},
	"internal/store":                 {"internal/archive", "internal/queue"},
}

func within(path, prefix string) bool { return path == prefix || strings.HasPrefix(path, prefix+"/") }

func layerOf(t *testing.T, path string) int {
	layer, longest := -1, ""
	for i, prefixes := range layers {
		for _, prefix := range prefixes {
			if within(path, prefix) && len(prefix) > len(longest) {
				layer, longest = i, prefix
			}
		}
	}
	if layer < 0 {
		t.Fatalf("%s has no place in the layout", path)
	}
	return layer
}

// ours keeps the project's own packages, without the module's name.
func ours(paths string) (own []string) {
	for path := range strings.FieldsSeq(paths) {
		if rest, ok := strings.CutPrefix(path, module); ok {
			own = append(own, rest)
		}
	}
	return own
}

func TestImportsPointDown(t *testing.T) {
	list := exec.CommandContext(t.Context(), "go", "list", "-f", `{{.ImportPath}}|{{join .Imports " "}}|{{join .Deps " "}}`, "./...")
	list.Dir = fixture.Path(t)
	output, err := list.Output()
	if err != nil || !strings.Contains(string(output), module+"coordinator|") {
		t.Fatalf("go list: %v\n%s", err, output)
	}
	for line := range strings.Lines(string(output)) {
		fields := strings.Split(line, "|")
		path := ours(fields[0])[0]
		// Go caches a test's result until a file that the test itself has looked at changes.
		if _, err := os.ReadDir(fixture.Path(t, path)); err != nil {
			t.Fatal(err)
		}
		for _, imported := range ours(fields[1]) {
			if layerOf(t, imported) < layerOf(t, path) {
				t.Errorf("%s imports %s, which lies above it", path, imported)
			}
		}
		for from, prefixes := range barred {
			for _, reached := range ours(fields[2]) {
				if within(path, from) && slices.ContainsFunc(prefixes, func(prefix string) bool { return within(reached, prefix) }) {
					t.Errorf("%s depends on %s", path, reached)
				}
			}
		}
	}
}
