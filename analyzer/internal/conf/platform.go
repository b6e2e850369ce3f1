package conf

import (
	"slices"
	"strings"

	"github.com/stagescan/stagescan/analyzer/app"
)

// ManagerOf says what gave an application its executors.
func ManagerOf(a *app.Application) app.Manager {
	settings := a.Environment.Spark
	switch master := settings.Get(Master); {
	case master == "local" || strings.HasPrefix(master, "local["):
		return app.ManagerLocal
	case a.VendorSparkVersion != "" || settings.Get("spark.databricks.clusterUsageTags.clusterId") != "":
		return app.ManagerDatabricks
	case strings.HasPrefix(master, "yarn"):
		return app.ManagerYARN
	case strings.HasPrefix(master, "k8s://"):
		return app.ManagerKubernetes
	case strings.HasPrefix(master, "spark://") || strings.HasPrefix(master, "local-cluster["):
		return app.ManagerStandalone
	}
	return ""
}

// PlatformOf needs an analysis whose Hudi attribution and identity are done.
func PlatformOf(analysis *app.Analysis) app.Platform {
	a := analysis.App
	scope := Of(a, nil)
	p := app.Platform{Manager: ManagerOf(a), Mode: app.ModeBatch}
	p.Dynamic = scope.On(Dynamic) && p.Manager != app.ManagerLocal // which ignores the setting
	hasPlugin := strings.Contains(scope.Logged("spark.plugins"), "com.nvidia.spark.SQLPlugin")
	pluginRuns := hasPlugin && !strings.EqualFold(scope.Logged("spark.rapids.sql.enabled"), "false")
	p.GPU = pluginRuns || strings.Trim(scope.Logged("spark.task.resource.gpu.amount"), "0.") != ""
	switch {
	case isStream(analysis):
		p.Mode = app.ModeStream
	case analysis.Identity.Interactive:
		p.Mode = app.ModeInteractive
	}
	return p
}

// isStream knows Structured Streaming, the older DStreams and Hudi's streamer.
func isStream(analysis *app.Analysis) bool {
	a := analysis.App
	if len(a.Streams) > 0 || len(a.Batches) > 0 {
		return true
	}
	for i := range a.Jobs {
		if job := &a.Jobs[i]; job.StreamID != "" || job.Properties.Get("spark.streaming.internal.batchTime") != "" {
			return true
		}
	}
	return analysis.Hudi != nil && slices.ContainsFunc(analysis.Hudi.Spans, func(s app.HudiSpan) bool { return s.Operation == app.OpStreamerSync })
}

// Keys names the settings that size an application. Databricks sizes executors by their machines, and so has none.
func (s Scope) Keys(p app.Platform) app.SettingKeys {
	keys := app.SettingKeys{Heap: ExecutorMemory}
	switch p.Manager {
	case app.ManagerLocal:
		keys.Cores, keys.Heap = Master, DriverMemory
	case app.ManagerStandalone:
		keys.Cores = CoresMax
	case app.ManagerYARN, app.ManagerKubernetes:
		keys.Cores, keys.Overhead = Instances, ExecutorOverhead
		if !s.Has(ExecutorOverhead) || s.Logged(ExecutorOverhead) == "" && s.Logged(yarnOverhead) != "" {
			keys.Overhead = yarnOverhead
		}
	case app.ManagerDatabricks:
		keys.Heap = ""
	}
	if p.Dynamic && keys.Cores != "" {
		keys.Cores = MaxExecutors
	}
	if s.Value(PollingInterval) == "0" {
		keys.Sampling = PollingInterval
	}
	return keys
}
