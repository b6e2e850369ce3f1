package serve_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stagescan/stagescan/cmd/stagescan/internal/serve"
	"github.com/stagescan/stagescan/cmd/stagescan/internal/serve/live"
	"github.com/stagescan/stagescan/testkit/scantest"
	"github.com/stagescan/stagescan/testkit/streamgen"
)

func TestALongApplicationOpensWholeOrSaysWhichDaysItShows(t *testing.T) {
	const days = 8
	archive := t.TempDir()
	if err := (streamgen.Stream{ID: "s", Start: time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)}).Write(archive, days); err != nil {
		t.Fatal(err)
	}
	dest := scantest.Scan(t, archive)
	expect := func(s server, path string, status int, texts ...string) string {
		t.Helper()
		got := get(t, s.URL+path)
		for _, text := range texts {
			if got.status != status || !strings.Contains(got.body, text) {
				t.Errorf("%s gives %d; want %d with %q", path, got.status, status, text)
			}
		}
		return got.body
	}

	roomy := start(t, dest, live.Config{}, serve.Access{})
	if stages := decode[[]any](t, get(t, roomy.api("s/stages"))); len(stages) != days*streamgen.JobsPerDay {
		t.Errorf("the API lists %d stages", len(stages))
	}
	if strings.Contains(expect(roomy, "/runs/s", http.StatusOK, "synthetic stream"), "only the work") {
		t.Error("the whole run is shown as a part")
	}
	expect(roomy, "/runs/s?day=2026-03-05", http.StatusOK, "only the work from 2026-03-05", "?day=2026-03-04", "?day=2026-03-06")
	expect(roomy, "/runs/s?day=2026-02-27", http.StatusNotFound, "only from 2026-03-01 to 2026-03-09")

	// This one has room for about three days.
	tight := start(t, dest, live.Config{ReplayBytes: 3 * streamgen.JobsPerDay << 12}, serve.Access{})
	expect(tight, "/runs/s", http.StatusOK, "only the work from 2026-03-07", "?day=2026-03-06")
	for _, id := range []int{3, 5 * streamgen.JobsPerDay, days*streamgen.JobsPerDay - 1} {
		expect(tight, fmt.Sprintf("/runs/s/stages/%d.0", id), http.StatusOK, fmt.Sprintf("Stage %d.0", id))
		expect(tight, fmt.Sprintf("/runs/s/queries/%d", id/2), http.StatusOK, "Range")
	}
	if got := get(t, tight.api("s/stages")); got.status == http.StatusOK {
		t.Error("the API passes off some days as the whole")
	}
}
