package layout

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stagescan/stagescan/testkit/fixture"
)

// unwanted are large libraries of which the command needs nothing, but which others
// readily bring along. Each slows the first build, and the start of every command.
var unwanted = []string{
	"google.golang.org/grpc", "google.golang.org/api", "google.golang.org/genproto", "github.com/envoyproxy",
	"go.opentelemetry.io", "gocloud.dev", "github.com/apache/iceberg-go", "github.com/duckdb",
	"github.com/apache/arrow-go/v18/arrow/flight", "github.com/apache/arrow-go/v18/parquet/pqarrow",
}

func TestTheCommandLinksNoUnwantedLibrary(t *testing.T) {
	// Go caches a test's result until a file that the test itself has looked at changes.
	if _, err := os.ReadFile(fixture.Path(t, "go.mod")); err != nil {
		t.Fatal(err)
	}
	list := exec.CommandContext(t.Context(), "go", "list", "-deps", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./cmd/stagescan")
	list.Dir = fixture.Path(t)
	output, err := list.Output()
	if err != nil || !strings.Contains(string(output), "github.com/aws/aws-sdk-go-v2/service/s3 ") {
		t.Fatalf("go list: %v\n%s", err, output)
	}
	for line := range strings.Lines(string(output)) {
		paths := strings.Fields(line)
		for _, library := range unwanted {
			for _, imported := range paths[1:] {
				if within(imported, library) && !within(paths[0], library) {
					t.Errorf("%s links %s", paths[0], imported)
				}
			}
		}
	}
}
