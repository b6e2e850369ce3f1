package identity

import (
	"strings"

	"github.com/stagescan/stagescan/analyzer/app"
)

// gateway says whether an application runs whatever its clients send. Its name
// and class then belong to the tool, and say nothing of the work.
type gateway int

const (
	noGateway gateway = iota
	// singleClient lives as long as one connection or notebook, which may be a scheduled one.
	singleClient
	// sharedServer outlives its clients, so no two of its runs are comparable.
	sharedServer
)

const kyuubiEngineClass = "org.apache.kyuubi.engine."

// gateways are known by their main class, or by their default name if the command line is missing.
var gateways = []struct {
	classPrefix, name string
	kind              gateway
}{
	{"org.apache.spark.sql.hive.thriftserver.HiveThriftServer2", "thrift jdbc/odbc server", sharedServer},
	{"org.apache.spark.sql.connect.service.", "spark connect server", sharedServer},
	{"org.apache.hive.spark.client.RemoteDriver", "hive on spark", singleClient},
	{"org.apache.livy.rsc.", "livy-session", singleClient},
	{"org.apache.zeppelin.", "zeppelin", singleClient},
}

func gatewayOf(a *app.Application, c command) gateway {
	// Kyuubi's EngineRef names an engine kyuubi_<share level>_<engine type>_<user>_…
	namedByKyuubi := strings.HasPrefix(a.Name, "kyuubi_") && strings.Contains(a.Name, "_SPARK_SQL_")
	if namedByKyuubi || strings.HasPrefix(c.mainClass, kyuubiEngineClass) {
		shareLevel := a.Environment.Spark.Get("spark.kyuubi.engine.share.level")
		if strings.HasPrefix(a.Name, "kyuubi_CONNECTION_") || strings.EqualFold(shareLevel, "CONNECTION") {
			return singleClient
		}
		return sharedServer
	}
	tool := ""
	if c.program() == "" { // else the user's own program has taken a tool's name
		tool, _ = toolName(a.Name)
	}
	for _, g := range gateways {
		if strings.HasPrefix(c.mainClass, g.classPrefix) || strings.EqualFold(tool, g.name) {
			return g.kind
		}
	}
	return noGateway
}

// shellClasses start the main classes of shells and of notebook kernels.
var shellClasses = []string{"org.apache.spark.repl.", "org.apache.toree.", "polynote.", "almond.", "sparklyr."}

// isInteractive reports whether a person or a client may drive the application, whatever its name.
// A Python program that starts Spark by itself cannot be told from a notebook that does.
func isInteractive(a *app.Application, c command, kind gateway) bool {
	if job, _ := scheduledJob(a, c); job != "" {
		return false
	}
	_, namedByTool := toolName(a.Name)
	isShell := hasAnyPrefix(c.mainClass, shellClasses) || strings.HasSuffix(c.resource, "-shell")
	return kind != noGateway || isShell || namedByTool && c.program() == ""
}

// defaultNames start the names that tools give when the user gave none.
var defaultNames = []string{
	"spark shell", "pysparkshell", "pyspark-shell", "databricks shell", "sparksql::", "sparkr", "sparklyr",
	"arrow-spark", "livy-session", "zeppelin", "thrift jdbc/odbc server", "spark connect server", "hive on spark",
}

// toolName reports whether a name is a tool's default, and returns it without
// the host, number or id that the tool adds.
func toolName(name string) (tool string, isDefault bool) {
	for _, d := range defaultNames {
		if len(name) < len(d) || !strings.EqualFold(name[:len(d)], d) {
			continue
		}
		rest := name[len(d):]
		followedByHost := strings.HasSuffix(d, "::")
		if followedByHost || strings.HasPrefix(rest, " (sessionId = ") || !hasLetter(mask(rest)) {
			return name[:len(d)], true
		}
	}
	return "", false
}
