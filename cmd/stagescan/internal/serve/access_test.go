package serve_test

import (
	"bufio"
	"encoding/base64"
	"errors"
	"io"
	"net"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/stagescan/stagescan/cmd/stagescan/internal/serve"
	"github.com/stagescan/stagescan/cmd/stagescan/internal/serve/live"
	"github.com/stagescan/stagescan/testkit/scantest"
	"github.com/stagescan/stagescan/testkit/testserver"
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

func TestPastTheLimitOfRequestsTheAnswerComesAtOnce(t *testing.T) {
	s := scanAndServe(t, testdata(t, "logs/sql_aqe_skew"))
	// A request is in hand once the server has asked for its body.
	var held []net.Conn
	for range 128 {
		conn, err := net.Dial("tcp", strings.TrimPrefix(s.URL, "http://"))
		if err != nil {
			t.Fatal(err)
		}
		held = append(held, conn)
		defer func() { _ = conn.Close() }()
		_, _ = io.WriteString(conn, "POST /mcp HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"+
			"Accept: application/json, text/event-stream\r\nContent-Length: 2\r\nExpect: 100-continue\r\n\r\n")
		if line, err := bufio.NewReader(conn).ReadString('\n'); err != nil || !strings.Contains(line, "100 Continue") {
			t.Fatalf("request %d: %q, %v", len(held), line, err)
		}
	}
	if got := get(t, s.URL+"/runs"); got.status != http.StatusServiceUnavailable || got.header.Get("Retry-After") == "" {
		t.Errorf("status %d: %.100s", got.status, got.body)
	}
	_ = held[0].Close()
	testserver.Eventually(t, "a request to be let in", func() error {
		if got := get(t, s.URL+"/runs"); got.status != http.StatusOK {
			return errors.New(got.body)
		}
		return nil
	})
}

func TestAReplayLetsNoSecretOut(t *testing.T) {
	const secret = "hunter2xyzzy"
	const planted = "connect password=" + secret + " "
	folder := t.TempDir()
	texts := regexp.MustCompile(`"(physicalPlanDescription|Full Stack Trace|Description|Kill Reason|Failure Reason|simpleString)":"`)
	text := texts.ReplaceAllString(logText(t, "history/14_bad_row"), "${0}"+planted)
	writeLog(t, folder, "leaky", strings.ReplaceAll(text, `"Log Urls":{}`, `"Log Urls":{"stderr":"https://logs.example/e?token=`+secret+`"}`))
	s, id := scanAndServe(t, folder), idOf(t, "history/14_bad_row")
	for url, surroundings := range map[string]string{
		s.api(id + "/sql"): `"planDescription":"connect password=`, s.api(id + "/stages?details=true"): `"errorMessage":"connect password=`,
		s.api(id + "/executors"): "logs.example/e?token=", s.URL + "/runs/" + id: "connect password=", s.URL + "/runs/" + id + "/stages/1/tasks": "connect password=",
	} {
		if got := get(t, url).body; strings.Contains(got, secret) || !strings.Contains(got, surroundings) {
			t.Errorf("%s has the secret, or lacks what surrounds it", url)
		}
	}
}
