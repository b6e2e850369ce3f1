package serve_test

import (
	"log/slog"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stagescan/stagescan/cmd/stagescan/internal/serve"
	"github.com/stagescan/stagescan/cmd/stagescan/internal/serve/live"
	"github.com/stagescan/stagescan/testkit/fixture"
	"github.com/stagescan/stagescan/testkit/scantest"
)

func FuzzAddress(f *testing.F) {
	logger := slog.New(slog.DiscardHandler)
	dataset, err := live.Open(f.Context(), scantest.Open(f, scantest.Scan(f, fixture.Path(f, "testdata/logs/sql_aqe_skew"))), live.Config{Logger: logger})
	if err != nil {
		f.Fatal(err)
	}
	handler := serve.Handler(dataset, serve.Config{Logger: logger})
	api, run := "/api/v1/applications/"+skewID, "/runs/"+skewID
	for path, query := range map[string]string{
		"/": "since=30d&until=2027-01-01&team=a", "/job": "key=a", "/table": "name=orders", "/runs": "q=orders&page=1&outcome=failed",
		run: "day=2026-12-25", run + "/compare": "with=" + skewID, run + "/queries/1": "gluten=1", run + "/stages/0.0/tasks": "sort=time&page=1&status=failed",
		"/api/v1/applications": "minDate=2026-01-01T00:00:00.000GMT&limit=2&status=completed", api + "/sql/1": "details=true&planDescription=true",
		api + "/stages/0/0/taskList": "offset=1&length=2&sortBy=-runtime", api + "/stages/0/0/taskSummary": "quantiles=0.1,0.9",
		api + "/stages": "withSummaries=true&taskStatus=SUCCESS", "/iceberg/v1/namespaces/stagescan/tables/stages": "",
	} {
		f.Add(path, query)
	}
	f.Fuzz(func(t *testing.T, path, query string) {
		request := httptest.NewRequestWithContext(t.Context(), http.MethodGet, "http://127.0.0.1/", nil)
		request.URL.Path, request.URL.RawQuery = path, query
		answer := httptest.NewRecorder()
		if handler.ServeHTTP(answer, request); answer.Code == http.StatusInternalServerError {
			t.Errorf("%s", answer.Body)
		}
	})
}
