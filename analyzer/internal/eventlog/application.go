package eventlog

import (
	"bytes"
	"math"
	"slices"
	"strings"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/analyzer/internal/jsonscan"
)

func (d *Decoder) logStart(databricks bool) *LogStart {
	e := &LogStart{Databricks: databricks}
	for key := range d.scan.Fields {
		switch string(key) {
		case "Spark Version":
			e.SparkVersion = d.text()
		case "Rollover Number":
			e.Rollover = d.optInt()
		}
	}
	return e
}

func (d *Decoder) applicationStart() *ApplicationStart {
	e := new(ApplicationStart)
	for key := range d.scan.Fields {
		switch string(key) {
		case "App ID":
			e.ID = d.id()
		case "App Attempt ID":
			e.Attempt = d.id()
		case "App Name":
			e.Name = d.text()
		case "User":
			e.User = d.text()
		case "Driver Logs":
			e.DriverLogURLs = SortProperties(d.propertyList(0))
		case "Timestamp":
			e.At = d.time()
		}
	}
	return e
}

func (d *Decoder) applicationEnd() *ApplicationEnd {
	e := new(ApplicationEnd)
	for key := range d.scan.Fields {
		switch string(key) {
		case "Timestamp":
			e.At = d.time()
		case "ExitCode":
			e.ExitCode = d.optInt()
		}
	}
	return e
}

func (d *Decoder) environment() *EnvironmentUpdate {
	e := new(EnvironmentUpdate)
	for key := range d.scan.Fields {
		switch string(key) {
		case "Spark Properties":
			e.Spark = SortProperties(d.propertyList(0))
		case "System Properties":
			e.System = SortProperties(d.propertyList(0))
		case "JVM Information":
			e.JVM = SortProperties(d.propertyList(0))
		case "Hadoop Properties":
			e.DefaultFS = d.textField("fs.defaultFS")
		case "Classpath Entries":
			e.Jars = d.jars()
		}
	}
	return e
}

func (d *Decoder) jars() []string {
	var names []string
	for entry := range d.scan.Fields {
		entry, _, _ = bytes.Cut(entry, []byte("?")) // a signed URL's query is a secret
		if bytes.HasSuffix(entry, []byte(".jar")) {
			path := jsonscan.Unescape(entry[bytes.LastIndexByte(entry, '/')+1:])
			names = append(names, path[strings.LastIndexByte(path, '\\')+1:])
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (d *Decoder) propertyList(capacity int) []app.Property {
	list := slices.Grow([]app.Property(nil), capacity)
	for key := range d.scan.Fields {
		list = append(list, d.texts.property(key, d.scan.Raw()))
	}
	return list
}

// SortProperties sorts list in place.
func SortProperties(list []app.Property) app.Properties {
	slices.SortStableFunc(list, func(a, b app.Property) int { return strings.Compare(a.Key, b.Key) })
	return list
}

func (d *Decoder) resourceProfile() *ResourceProfile {
	e := new(ResourceProfile)
	for key := range d.scan.Fields {
		switch string(key) {
		case "Resource Profile Id":
			e.ID = d.int()
		case "Executor Resource Requests":
			mib := d.requests()
			e.MemoryBytes, e.OverheadBytes = int64(mib["memory"])<<20, int64(mib["memoryOverhead"])<<20
			e.OffHeapBytes, e.PythonBytes = int64(mib["offHeap"])<<20, int64(mib["pyspark.memory"])<<20
		case "Task Resource Requests":
			whole, fraction := math.Modf(d.requests()["cpus"])
			e.TaskCPUs, e.TaskNanoCPUs = int64(whole), int64(math.Round(fraction*1e9))
		}
	}
	return e
}

// maxAmount is more cores or MiB than any machine has.
const maxAmount = 1 << 40

// requests returns the amount of each resource, where it makes sense.
func (d *Decoder) requests() map[string]float64 {
	amounts := map[string]float64{}
	for name := range d.scan.Fields {
		for key := range d.scan.Fields {
			if string(key) != "Amount" {
				continue
			}
			if amount := d.scan.Float(); amount > 0 && amount < maxAmount {
				amounts[string(name)] = amount
			}
		}
	}
	return amounts
}

func (d *Decoder) executorAdded() *ExecutorAdded {
	e := new(ExecutorAdded)
	for key := range d.scan.Fields {
		switch string(key) {
		case "Executor ID":
			e.ID = d.text()
		case "Timestamp":
			e.At = d.time()
		case "Executor Info":
			for key := range d.scan.Fields {
				switch string(key) {
				case "Host":
					e.Host = d.text()
				case "Total Cores":
					e.Cores = d.optInt()
				case "Resource Profile Id":
					e.ResourceProfileID = d.int()
				case "Log Urls":
					e.LogURLs = SortProperties(d.propertyList(0))
				}
			}
		}
	}
	return e
}

func (d *Decoder) blockManagerAdded() *BlockManagerAdded {
	e := new(BlockManagerAdded)
	for key := range d.scan.Fields {
		switch string(key) {
		case "Block Manager ID":
			e.ExecutorID, e.Host, e.Port = d.blockManagerID()
		case "Timestamp":
			e.AddedAt = d.time()
		case "Maximum Memory":
			e.MaxBytes = d.scan.Int()
		case "Maximum Onheap Memory":
			e.OnHeapBytes = d.optInt()
		case "Maximum Offheap Memory":
			e.OffHeapBytes = d.optInt()
		}
	}
	return e
}

func (d *Decoder) blockManagerID() (executorID, host string, port int) {
	for key := range d.scan.Fields {
		switch string(key) {
		case "Executor ID":
			executorID = d.text()
		case "Host":
			host = d.text()
		case "Port":
			port = d.int()
		}
	}
	return executorID, host, port
}

func (d *Decoder) executorRemoved() *ExecutorRemoved {
	e := new(ExecutorRemoved)
	for key := range d.scan.Fields {
		switch string(key) {
		case "Executor ID":
			e.ID = d.text()
		case "Timestamp":
			e.At = d.time()
		case "Removed Reason":
			e.Reason = d.text()
		}
	}
	return e
}

func (d *Decoder) executorMemory() *ExecutorMemory {
	e := new(ExecutorMemory)
	sample := func() {
		memory := d.memory()
		e.Memory = Memory{max(e.HeapBytes, memory.HeapBytes), max(e.RSSBytes, memory.RSSBytes)}
	}
	for key := range d.scan.Fields {
		switch string(key) {
		case "Executor ID":
			e.ExecutorID = d.text()
		case "Executor Metrics":
			sample()
		case "Executor Metrics Updated":
			for range d.scan.Elements {
				for key := range d.scan.Fields {
					if string(key) == "Executor Metrics" {
						sample()
					}
				}
			}
		}
	}
	return e
}
