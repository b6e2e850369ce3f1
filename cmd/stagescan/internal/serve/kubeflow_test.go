//go:build integration

package serve_test

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/stagescan/stagescan/testkit/testserver"
)

// kubeflow starts Kubeflow's MCP server for the History Server, pointed at a URL.
func kubeflow(t *testing.T, url string) *mcp.ClientSession {
	cmd := exec.Command(testserver.Binary(t, "spark-mcp"))
	cmd.Dir, cmd.Env = t.TempDir(), append(os.Environ(), "SHS_SERVERS__LOCAL__URL="+url, "SHS_SERVERS__LOCAL__DEFAULT=true", "SHS_MCP__TRANSPORT=stdio", "AWS_EC2_METADATA_DISABLED=true")
	return connect(t, &mcp.CommandTransport{Command: cmd})
}

// runKubeflowsTools runs each of them against both servers. Ours must give the History Server's answer, or for a
// tool that passes on whole objects, which differ as the docs say, at least some text that the History Server's has.
func runKubeflowsTools(t *testing.T, theirURL, ourURL string) {
	theirs, ours := kubeflow(t, theirURL), kubeflow(t, ourURL)
	const other = "local-1798166693564"
	calls := map[string]struct {
		arguments object
		shared    string
	}{
		"list_applications":           {object{"status": []string{"completed"}, "min_date": "2026-12-25"}, retriesID},
		"list_jobs":                   {object{"app_id": retriesID}, `"numFailedTasks": 3`},
		"list_stages":                 {object{"app_id": retriesID, "with_summaries": true}, "KeyError"},
		"get_stage":                   {object{"app_id": skewID, "stage_id": 6, "with_summaries": true}, "schedulerDelay"},
		"list_stage_task_failures":    {object{"app_id": retriesID, "stage_id": 5}, ""},
		"get_environment":             {object{"app_id": retriesID}, "spark.app.name"},
		"list_executors":              {object{"app_id": lostID, "include_inactive": true}, "exited with code 137"},
		"get_executor_summary":        {object{"app_id": skewID}, "total_shuffle_read"},
		"compare_job_environments":    {object{"app_id1": retriesID, "app_id2": other}, ""},
		"compare_job_performance":     {object{"app_id1": skewID, "app_id2": other}, "job_performance"},
		"list_sql_executions":         {object{"app_id": skewID}, ""},
		"get_sql_execution":           {object{"app_id": skewID, "execution_id": 1, "include_aggregated_metrics": true, "include_stages": true}, "join orders to customers"},
		"compare_sql_executions":      {object{"app_id1": skewID, "app_id2": other, "include_plan_diff": true}, ""},
		"compare_stages":              {object{"app_id1": skewID, "stage_id1": 6, "app_id2": other, "stage_id2": 0}, ""},
		"get_job_bottlenecks":         {object{"app_id": other}, "slowest_stages"},
		"get_resource_usage_timeline": {object{"app_id": lostID}, ""},
	}
	for tool, err := range ours.Tools(t.Context(), nil) {
		if err != nil {
			t.Fatal(err)
		}
		call, planned := calls[tool.Name]
		if !planned {
			if tool.Name != "get_executor_thread_dump" { // it needs a driver that still runs
				t.Errorf("%s is not tried", tool.Name)
			}
			continue
		}
		want, theirsFailed := callTool(t, theirs, tool.Name, call.arguments)
		got, failed := callTool(t, ours, tool.Name, call.arguments)
		agrees := strings.Contains(want, call.shared) && strings.Contains(got, call.shared) && (call.shared != "" || got == want)
		if failed || theirsFailed || !agrees {
			t.Errorf("%s: %.2000s", tool.Name, cmp.Diff(want, got))
		}
	}
}
