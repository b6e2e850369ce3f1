package serve_test

import (
	"encoding/base64"
	"net/http"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/stagescan/stagescan/cmd/stagescan/internal/serve"
	"github.com/stagescan/stagescan/cmd/stagescan/internal/serve/live"
	"github.com/stagescan/stagescan/testkit/scantest"
)

type headers = map[string]string

// everyPart has a path of each part of the server, with its status for a GET that is let in.
var everyPart = map[string]int{"/runs": 200, "/api/v1/applications": 200, "/iceberg/v1/config": 200, "/mcp": 405}

func expectEveryPart(t *testing.T, s server, header headers, refusedWith int) {
	t.Helper()
	for path, want := range everyPart {
		if refusedWith != 0 {
			want = refusedWith
		}
		if got := send(t, http.MethodGet, s.URL+path, header, ""); got.status != want || (refusedWith != 0 && strings.Contains(got.body, skewID)) {
			t.Errorf("%s with %v: status %d, want %d", path, header, got.status, want)
		}
	}
}

func TestForeignHostsAndOriginsAreTurnedAway(t *testing.T) {
	s := start(t, scantest.Scan(t, testdata(t, "logs/sql_aqe_skew")), live.Config{}, serve.Access{Hosts: []string{"spark.example.com"}})
	for _, header := range []headers{
		{}, {"Host": "localhost:9000"}, {"Host": "LOCALHOST."}, {"Host": "[::1]:18080"}, {"Host": "Spark.Example.com:443"},
		{"Origin": s.URL}, {"Origin": "https://spark.example.com"},
		{"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}, {"Sec-Fetch-Site": "same-origin", "Sec-Fetch-Dest": "empty"},
	} {
		expectEveryPart(t, s, header, 0)
	}
	for _, header := range []headers{
		{"Host": "other.example"}, {"Host": "localhost.other.example"}, {"Host": "127.0.0.1.other.example"}, {"Host": "192.0.2.1:18080"},
		{"Host": "other.example", "Origin": "http://other.example"}, {"Host": "other.example", "X-Forwarded-Host": "localhost"},
		{"Origin": "http://other.example"}, {"Origin": "null"}, {"Origin": "http://localhost:1"}, {"Origin": "http://spark.example.com.other.example"},
		{"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "image"}, {"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "iframe"},
	} {
		expectEveryPart(t, s, header, http.StatusForbidden)
	}
}

func TestATokenGuardsEveryPart(t *testing.T) {
	const token = "synthetic-token-0123456789"
	s := start(t, scantest.Scan(t, testdata(t, "logs/sql_aqe_skew")), live.Config{}, serve.Access{Token: token})
	basic := func(text string) string { return "Basic " + base64.StdEncoding.EncodeToString([]byte(text)) }
	for _, given := range []string{"Bearer " + token, "bearer " + token, basic("anyone:" + token), basic(":" + token)} {
		expectEveryPart(t, s, headers{"Authorization": given}, 0)
	}
	for _, given := range []string{"", "Bearer", "Bearer " + token[1:], "Bearer " + token + "0", token, basic(token + ":"), basic("anyone:")} {
		expectEveryPart(t, s, headers{"Authorization": given}, http.StatusUnauthorized)
	}
	if got := get(t, s.URL).header.Get("Www-Authenticate"); !strings.HasPrefix(got, "Basic") {
		t.Errorf("a browser would not ask for the token: %q", got)
	}
}

func TestParseHosts(t *testing.T) {
	got, err := serve.ParseHosts([]string{" Spark.Example.com ", "https://a.example/history/", "b.example:18080", "10.0.0.1", "[fd00::1]:80", "fd00::2"})
	if diff := cmp.Diff([]string{"spark.example.com", "a.example", "b.example", "10.0.0.1", "fd00::1", "fd00::2"}, got); diff != "" || err != nil {
		t.Error(diff, err)
	}
	for _, typed := range []string{"", "*", "*.example.com", "a.example b.example"} {
		if _, err := serve.ParseHosts([]string{typed}); err == nil {
			t.Errorf("%q passes for a name", typed)
		}
	}
}

func TestNothingCanBeChangedOrNamed(t *testing.T) {
	log := testdata(t, "logs/sql_aqe_skew/"+skewID)
	s := scanAndServe(t, log)
	for _, path := range []string{"/", "/runs/" + skewID, "/api/v1/applications/" + skewID, "/iceberg/v1/namespaces", "/iceberg/v1/namespaces/stagescan/tables/apps"} {
		for _, method := range []string{http.MethodPost, http.MethodPut, http.MethodDelete} {
			if got := send(t, method, s.URL+path, nil, "{}"); got.status != http.StatusMethodNotAllowed && got.status != http.StatusForbidden {
				t.Errorf("%s %s: status %d", method, path, got.status)
			}
		}
	}
	named := strings.ReplaceAll(log, "/", "%2F")
	for path, want := range map[string]int{
		"/api/v1/applications/" + skewID + "/logs": http.StatusForbidden,
		"/runs/" + named: 404, "/runs/" + skewID + "/compare?with=" + named: 404, "/job?key=" + named: 404,
		"/api/v1/applications/" + named + "/jobs": 404, "/iceberg/v1/namespaces/stagescan/tables/..%2F..%2F_manifests": 404,
	} {
		if got := get(t, s.URL+path); got.status != want || strings.Contains(got.body, "SparkListener") {
			t.Errorf("%s: status %d, want %d", path, got.status, want)
		}
	}
}
