package holding

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/analyzer/internal/conf"
)

// Spark's defaults, from its internal/config/package.scala and ResourceProfile.scala in 4.1.
const (
	defaultHeapMiB     = 1024
	minOverheadMiB     = 384
	overheadFactor     = 0.1
	nonJVMFactorOnKube = 0.4
)

// container is the memory of one process, in MiB.
type container struct{ heap, overhead, offHeap, python int64 }

// cluster works out from an application's settings what its processes were given.
type cluster struct {
	settings app.Properties
	// databricks sizes its drivers by their machine, so Spark's defaults do not hold there.
	databricks       bool
	local            bool
	yarn, kubernetes bool
	python           bool
}

func clusterOf(a *app.Application) cluster {
	s := a.Environment.Spark
	manager := conf.ManagerOf(a)
	return cluster{
		settings: s, databricks: a.VendorSparkVersion != "",
		local: manager == app.ManagerLocal, yarn: manager == app.ManagerYARN, kubernetes: manager == app.ManagerKubernetes,
		python: s.Get("spark.yarn.isPython") == "true" || s.Get("spark.kubernetes.resource.type") == "python",
	}
}

func (c *cluster) mib(key string) int64 { return c.settings.Bytes(key, "m").V >> 20 }

func (c *cluster) number(key string) float64 {
	// Nothing that these settings count comes near the limit, which also keeps out NaN.
	if n, err := strconv.ParseFloat(strings.TrimSpace(c.settings.Get(key)), 64); err == nil && n > 0 && n < 1<<16 {
		return n
	}
	return 0
}

// overhead is what the cluster manager adds for a "driver" or an "executor". Standalone Spark adds none.
func (c *cluster) overhead(role string, heapMiB, requestedMiB int64) int64 {
	if !c.yarn && !c.kubernetes {
		return 0
	}
	prefix := "spark." + role
	if set := cmp.Or(requestedMiB, c.mib(prefix+".memoryOverhead"), c.mib("spark.yarn."+role+".memoryOverhead")); set > 0 {
		return set
	}
	factor := c.number(prefix + ".memoryOverheadFactor")
	if c.kubernetes {
		factor = cmp.Or(factor, c.number("spark.kubernetes.memoryOverheadFactor"))
		if c.python || c.settings.Get("spark.kubernetes.resource.type") == "r" {
			factor = cmp.Or(factor, nonJVMFactorOnKube)
		}
	}
	return max(int64(cmp.Or(factor, overheadFactor)*float64(heapMiB)), cmp.Or(c.mib(prefix+".minMemoryOverhead"), minOverheadMiB))
}

func (c *cluster) executor(e *app.Executor) (size container, known bool) {
	size.heap = cmp.Or(e.MemoryBytes.V>>20, defaultHeapMiB)
	size.overhead = c.overhead("executor", size.heap, e.OverheadBytes>>20)
	size.offHeap = e.OffHeapBytes >> 20
	if size.offHeap == 0 && strings.EqualFold(c.settings.Get("spark.memory.offHeap.enabled"), "true") {
		size.offHeap = c.settings.Bytes("spark.memory.offHeap.size", "b").V >> 20
	}
	if c.python {
		size.python = cmp.Or(e.PythonBytes>>20, c.mib("spark.executor.pyspark.memory"))
	}
	return size, e.MemoryBytes.Valid || c.defaultsHold()
}

// defaultsHold reports whether a size that is not set is Spark's default. A log without settings does not say.
func (c *cluster) defaultsHold() bool { return len(c.settings) > 0 && !c.databricks }

func (c *cluster) driver() (cores, mib app.Opt[int64]) {
	if c.local {
		return app.Some[int64](0), app.Some[int64](0)
	}
	setCores, setHeap := int64(c.number("spark.driver.cores")), c.mib("spark.driver.memory")
	if setCores > 0 || c.defaultsHold() {
		cores = app.Some(cmp.Or(setCores, 1))
	}
	if setHeap > 0 || c.defaultsHold() {
		mib = app.Some(cmp.Or(setHeap, defaultHeapMiB))
		// On Kubernetes the driver's own pod submits again in client mode.
		if c.settings.Get("spark.submit.deployMode") == "cluster" || c.settings.Get("spark.kubernetes.submitInDriver") == "true" {
			mib.V += c.overhead("driver", mib.V, 0)
		}
	}
	return cores, mib
}

// Describe gives a sizing the memory of an executor like e, and what the driver holds.
func Describe(s *app.Sizing, a *app.Application, e *app.Executor) {
	c := clusterOf(a)
	if size, known := c.executor(e); known {
		s.Settings.HeapMiB, s.Settings.OverheadMiB = size.heap, size.overhead
		s.ContainerMiB = size.heap + size.overhead + size.offHeap + size.python
	}
	cores, mib := c.driver()
	s.DriverCores, s.DriverMiB = cores.V, mib.V
}
