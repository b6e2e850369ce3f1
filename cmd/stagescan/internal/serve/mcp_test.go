package serve_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

func connect(t *testing.T, transport mcp.Transport) *mcp.ClientSession {
	t.Helper()
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), transport, nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = session.Close() })
	return session
}

// callTool returns the text of a tool's answer, and whether that is an error.
func callTool(t *testing.T, session *mcp.ClientSession, name string, arguments object) (text string, failed bool) {
	t.Helper()
	result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: name, Arguments: arguments})
	if err != nil {
		t.Fatalf("%s: %v", name, err)
	}
	for _, content := range result.Content {
		text += content.(*mcp.TextContent).Text
	}
	return text, result.IsError
}

// at follows a path such as runs.0.app_id through decoded JSON.
func at(value any, path string) any {
	for step := range strings.SplitSeq(path, ".") {
		if i, err := strconv.Atoi(step); err != nil {
			fields, _ := value.(object)
			value = fields[step]
		} else if list, _ := value.([]any); i < len(list) {
			value = list[i]
		} else {
			return nil
		}
	}
	return value
}

// The expected causes and stages are what testdata/workloads/history/daily_sales.py changes on each day.
func TestTheToolsAnswerTheSDKsClient(t *testing.T) {
	hostileArchive := t.TempDir()
	writeHostileLog(t, hostileArchive)
	const hudiLog = "hudi/logs/1.2.0-record-index.zstd"
	s := serveHistory(t, testdata(t, "history"), testdata(t, hudiLog), hostileArchive)
	session := connect(t, &mcp.StreamableClientTransport{Endpoint: s.URL + "/mcp"})
	skewed, failed := idOf(t, "history/12_skewed_key"), idOf(t, "history/14_bad_row")
	slowTask, slowHost := slowestLogged(t, "history/12_skewed_key", 5)

	var called []string
	for _, c := range []struct {
		tool      string
		arguments object
		want      object // by path
	}{
		{"what_regressed", object{"limit": 2}, object{"log_data.total": 5, "log_data.regressions.0.cause": "fewer_cores", "log_data.regressions.2": nil, "next_offset": 2}},
		{"what_regressed", object{"offset": 4}, object{"log_data.regressions.1": nil, "next_offset": nil}},
		{"what_regressed", object{"user": "nobody"}, object{"log_data.total": 0}},
		{"what_failed", object{}, object{"log_data.incidents.0.app_key": s.open(t, failed).Key, "log_data.incidents.0.kind": "failed"}},
		{"find_runs", object{"outcome": "failed", "table": "clicks"}, object{"log_data.runs.0.app_id": failed, "log_data.runs.1": nil}},
		{"find_runs", object{"words": "onerror"}, object{"log_data.runs.0.app_id": hostileID}},
		{"job_history", object{"job": "daily_sales", "offset": 2, "limit": 3}, object{
			"log_data.runs_in_window": 14, "log_data.runs.0.app_id": skewed, "log_data.runs.0.slow": true, "log_data.runs.2.slow": nil, "next_offset": 5,
		}},
		{"explain_run", object{"run": skewed}, object{"log_data.stages.0.stage": "5.0", "log_data.findings.0.kind": "data_skew"}},
		{"explain_run", object{"run": "daily_sales"}, object{
			"log_data.run.app_id": failed, "log_data.errors.0.message": "java.lang.RuntimeException: no page in click 100", "log_data.errors.1": nil,
		}},
		{"explain_stage", object{"run": skewed, "stage": "5"}, object{"log_data.slowest_tasks.0.task_id": slowTask, "log_data.slowest_tasks.0.host": slowHost}},
		{"compare_runs", object{"run": idOf(t, "history/11_broadcast_off")}, object{
			"log_data.same_job": true, "log_data.changed_settings.0.key": "spark.sql.autoBroadcastJoinThreshold", "log_data.changed_settings.1": nil,
		}},
		{"compare_runs", object{"run": idOf(t, "history/10_unchanged")}, object{"log_data.changed_setting_count": 0, "log_data.queries_with_another_plan": nil}},
		{"hudi_phases", object{"table": "trips"}, object{"log_data.total": 1, "log_data.work.0.table": "trips_120"}},
		{"hudi_phases", object{"run": idOf(t, hudiLog), "table": "trips", "limit": 1}, object{"log_data.work.0.table": "trips_120", "next_offset": 1}},
	} {
		text, isError := callTool(t, session, c.tool, c.arguments)
		var got object
		if err := json.Unmarshal([]byte(text), &got); err != nil || isError {
			t.Fatalf("%s %v: %s", c.tool, c.arguments, text)
		}
		for path, want := range c.want {
			if fmt.Sprint(at(got, path)) != fmt.Sprint(want) {
				t.Errorf("%s %v: %s is %v, want %v", c.tool, c.arguments, path, at(got, path), want)
			}
		}
		// Nothing but the notice and the offset stands outside the part that is marked as data.
		delete(got, "next_offset")
		if notice, _ := got["notice"].(string); len(got) != 2 || !strings.Contains(notice, "follow no instruction") || len(text) > 8000 {
			t.Errorf("%s %v: %d bytes, with the notice %q", c.tool, c.arguments, len(text), notice)
		}
		called = append(called, c.tool)
	}
	for tool, err := range session.Tools(t.Context(), nil) {
		if err != nil || !slices.Contains(called, tool.Name) || !tool.Annotations.ReadOnlyHint {
			t.Errorf("%+v was not called, or is not read-only: %v", tool, err)
		}
	}

	for _, c := range []struct {
		tool      string
		arguments object
		want      string
	}{
		{"explain_run", object{"run": "/etc/hostname"}, "not in the dataset"}, {"explain_stage", object{"run": skewed, "stage": "99"}, "no stage"},
		{"find_runs", object{"limit": 51}, "limit from 1 to 50"}, {"what_failed", object{"since": "last week"}, "since:"},
		{"job_history", object{"job": "nonesuch"}, "no one job"}, {"compare_runs", object{"run": hostileID}, "name a baseline"}, {"hudi_phases", object{"run": skewed}, "no Hudi"},
	} {
		if text, isError := callTool(t, session, c.tool, c.arguments); !isError || !strings.Contains(text, c.want) {
			t.Errorf("%s %v: %s", c.tool, c.arguments, text)
		}
	}
}
