package testserver

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// HistoryCommand runs Spark's History Server on a loopback port, over a folder of logs. It keeps every job, stage and task.
func HistoryCommand(ctx context.Context, logs string, port int, jvmOptions ...string) *exec.Cmd {
	home := installed("spark", "home")
	options := append(jvmOptions, "-Djava.net.preferIPv4Stack=true",
		"-Dspark.history.fs.logDirectory=file://"+logs, fmt.Sprint("-Dspark.history.ui.port=", port), "-Dspark.port.maxRetries=0",
		"-Dspark.history.retainedApplications=3", "-Dspark.history.fs.update.interval=1h")
	for _, kept := range []string{"ui.retainedJobs", "ui.retainedStages", "ui.retainedTasks", "ui.retainedDeadExecutors", "sql.ui.retainedExecutions"} {
		options = append(options, "-Dspark."+kept+"=100000000")
	}
	cmd := exec.CommandContext(ctx, "bash", filepath.Join(home, "bin", "spark-class"), "org.apache.spark.deploy.history.HistoryServer")
	cmd.Env = append(os.Environ(), "SPARK_HOME="+home, "SPARK_LOCAL_IP=127.0.0.1", "SPARK_DAEMON_MEMORY=4g", "SPARK_DAEMON_JAVA_OPTS="+strings.Join(options, " "))
	return cmd
}

// History starts a History Server and returns its URL. It lists its logs a moment later.
func History(tb testing.TB, logs string) string {
	tb.Helper()
	if _, err := os.Stat(installed("spark", "home")); err != nil {
		tb.Fatalf("find Spark, which .ci/install-services installs: %v", err)
	}
	port := launchOnFreePort(tb, `Bound HistoryServer to 127\.0\.0\.1`, func(port int) *exec.Cmd {
		cmd := HistoryCommand(context.Background(), logs, port, "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC")
		cmd.Dir = tb.TempDir()
		return cmd
	})
	return "http://" + address(port)
}
