package advise

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/stagescan/stagescan/analyzer/app"
)

// changes spells the plan out. Only the first line for a resource has its evidence.
func (p *plan) changes() []Change {
	changes := changesBetween(p.base, p.to)
	for i := range changes {
		if c := &changes[i]; c.Evidence == "" && (i == 0 || changes[i-1].Resource != c.Resource) {
			c.Evidence = p.evidence[c.Resource]
		}
	}
	return changes
}

// flagOf names the flags of spark-submit that win over a --conf, wherever they stand.
var flagOf = map[string]string{
	"spark.master": "--master", "spark.cores.max": "--total-executor-cores", "spark.executor.instances": "--num-executors",
	"spark.executor.memory": "--executor-memory", "spark.driver.memory": "--driver-memory",
}

// linesOf writes changes for a shell. No text from a log is in them.
func linesOf(changes []Change) (lines, flags []string) {
	lines, flags = []string{}, []string{}
	for _, c := range changes {
		if c.Setting == "" {
			continue
		}
		word := c.Setting + "=" + c.To
		if strings.Contains(word, "[") {
			word = "'" + word + "'"
		}
		lines = append(lines, "--conf "+word)
		if flag := flagOf[c.Setting]; flag != "" {
			flags = append(flags, flag)
		}
	}
	return lines, flags
}

// changesBetween lists the settings that take a run to others. Every release of Spark from 2.0 has those that are named here.
func changesBetween(r *Run, to app.Settings) []Change {
	from, changes := r.Settings, []Change{}
	add := func(resource Resource, setting string, from, to int64) {
		if from != to {
			changes = append(changes, Change{Resource: resource, Setting: setting, From: valueText(resource, from), To: valueText(resource, to)})
		}
	}
	if from.MaxCores != to.MaxCores {
		changes = append(changes, Change{Resource: Cores, Setting: r.Keys.Cores, From: coresText(r, from.MaxCores), To: coresText(r, to.MaxCores)})
	}
	add(Cores, "spark.dynamicAllocation.minExecutors", from.MinExecutors, to.MinExecutors)
	add(Cores, "spark.dynamicAllocation.initialExecutors", from.InitialExecutors, to.InitialExecutors)
	add(Cores, "spark.executor.instances", from.Instances, to.Instances)

	add(Heap, r.Keys.Heap, from.HeapMiB, to.HeapMiB)
	if to.HeapMiB < from.HeapMiB && to.OverheadMiB == from.OverheadMiB && from.OverheadMiB > 0 && r.Keys.Overhead != "" && !r.OverheadIsSet {
		size := valueText(Overhead, from.OverheadMiB)
		changes = append(changes, Change{Overhead, r.Keys.Overhead, size, size,
			"By default it would shrink with the heap, and the log cannot tell how much of it Python, native code and buffers use."})
	}
	add(Overhead, r.Keys.Overhead, from.OverheadMiB, to.OverheadMiB)
	add(Partitions, "spark.sql.shuffle.partitions", from.ShufflePartitions, to.ShufflePartitions)
	add(Split, "spark.sql.files.maxPartitionBytes", from.SplitBytes, to.SplitBytes)
	return changes
}

// coresText writes a bound on cores as the run's own setting takes it.
func coresText(r *Run, cores int64) string {
	const unbounded = "2147483647"
	switch {
	case cores == 0 && (r.Dynamic || r.Manager == app.ManagerStandalone):
		return unbounded
	case cores == 0:
		return coresText(r, max(r.PeakCores, 1))
	case r.Manager == app.ManagerLocal && r.LocalMaxFailures > 0:
		return fmt.Sprintf("local[%d,%d]", cores, r.LocalMaxFailures)
	case r.Manager == app.ManagerLocal:
		return fmt.Sprintf("local[%d]", cores)
	case r.Manager == app.ManagerStandalone && !r.Dynamic:
		return strconv.FormatInt(cores, 10)
	}
	return strconv.FormatInt(cores/max(r.Settings.CoreStep, 1), 10)
}

func valueText(r Resource, value int64) string {
	switch {
	case r == Split && value%(1<<20) == 0:
		return valueText(Heap, value>>20)
	case r != Heap && r != Overhead:
		return strconv.FormatInt(value, 10)
	case value%1024 == 0:
		return strconv.FormatInt(value/1024, 10) + "g"
	}
	return strconv.FormatInt(value, 10) + "m"
}
