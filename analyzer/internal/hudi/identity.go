package hudi

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/stagescan/stagescan/analyzer/app"
)

const (
	copyOnWrite = "COPY_ON_WRITE"
	mergeOnRead = "MERGE_ON_READ"
)

// identify fills in Hudi's version, the tables, and what each span tells of its table.
func (at *attribution) identify(h *app.Hudi, spans []*span) {
	if h.Version = at.version; h.Version == "" {
		h.VersionRange = at.versionRange()
	}
	tool := toolTarget(at.app)
	tables := map[table]app.HudiTable{}
	for i, s := range spans {
		m := &h.Spans[i]
		m.WriteType, m.IndexType = s.writeType(), s.indexType()
		m.AwaitsRecordIndex = m.IndexType == indexGlobalSimple && s.hasRecordIndex()
		key := s.identity(tool)
		m.Table, m.BasePath = key.name, key.path
		for _, stage := range m.Stages {
			h.Stages[stage].Table = key.name
		}
		if key != (table{}) {
			seen := tables[key]
			tables[key] = app.HudiTable{
				Name: m.Table, BasePath: m.BasePath,
				Type: cmp.Or(s.tableType(), seen.Type), IndexType: cmp.Or(m.IndexType, seen.IndexType),
			}
		}
	}
	h.Tables = slices.SortedFunc(maps.Values(tables), func(a, b app.HudiTable) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.BasePath, b.BasePath))
	})
}

// identity completes the span's table. If no job names it, it is taken to be tool, the table that one of
// Hudi's own tools was started on.
func (s *span) identity(tool table) table {
	t := s.table
	for _, j := range s.jobs {
		t.path = cmp.Or(t.path, j.basePath())
	}
	t.name = cmp.Or(t.name, tool.name)
	if t.name == tool.name && tool.name != "" {
		t.path = cmp.Or(t.path, tool.path)
	}
	return t
}

// executor returns the class that ran a write. A label has the concrete class, where a frame may have its superclass.
func (s *span) executor() (class string) {
	if s.op != app.OpWrite {
		return ""
	}
	for _, j := range s.jobs {
		if j.metadata {
			continue
		}
		if j.label != nil && writeTypeOf(j.label.module) != "" {
			return j.label.module
		}
		for _, stage := range j.stages {
			class = cmp.Or(class, stage.stack.executor)
		}
	}
	return class
}

func (s *span) writeType() string {
	writeType := writeTypeOf(s.executor())
	if writeType == "" && s.op == app.OpWrite && s.any(func(s *stage) bool { return s.writesRows || s.stack.traits.has(rowWriter) }) {
		return "bulk_insert"
	}
	return writeType
}

func (s *span) tableType() string {
	class := s.executor()
	for _, j := range s.jobs {
		if s.op == app.OpBootstrap && !j.metadata && j.label != nil && strings.HasPrefix(j.label.module, "SparkBootstrap") {
			class = j.label.module
		}
	}
	switch {
	case strings.Contains(class, "DeltaCommit"), s.worked && (s.op == app.OpCompaction || s.op == app.OpLogCompaction):
		return mergeOnRead
	case class == "", strings.Contains(class, "Dataset"), strings.Contains(class, "Overwrite"), strings.Contains(class, "Partition"):
		return "" // both types of table use these executors
	}
	return copyOnWrite
}

func (s *span) indexType() string {
	if s.op != app.OpWrite {
		return ""
	}
	index := len(indexTypes)
	for _, j := range s.jobs {
		if j.label != nil && !j.metadata {
			index = min(index, indexOf(j.label.module))
		}
		for _, stage := range j.stages {
			index = min(index, stage.stack.index)
		}
	}
	if index < len(indexTypes) {
		return indexTypes[index].indexType
	}
	return s.indexByShape()
}

// indexByShape names the index of a write whose stacks and labels do not.
func (s *span) indexByShape() string {
	has := func(sub string) bool { return s.any(func(s *stage) bool { return s.sub == sub }) }
	// Only the index that is not global first collects the partitions of its batch.
	collectsPartitions := slices.ContainsFunc(s.jobs, func(j *job) bool { return j.phase == tagging && j.last().endsDistinct })
	mayLookUp := s.any(func(s *stage) bool {
		return s.stack.blind && s.phase == tagging && (s.joins || s.mapsByIndex || !s.known)
	})
	writeType := s.writeType()
	switch {
	case has(app.SubRecordIndexLookup) && s.any(func(s *stage) bool { return s.keysRecords && s.filters }):
		return indexPartitionedRecord
	case has(app.SubRecordIndexLookup):
		return indexRecord
	case has(app.SubSimpleIndexScan) && collectsPartitions:
		return indexSimple
	case has(app.SubSimpleIndexScan):
		return indexGlobalSimple
	case s.wrote && !mayLookUp && (writeType == "upsert" || writeType == "delete"):
		return indexBucket // the only index for production that tags without a stage of its own
	}
	return ""
}

// hasRecordIndex reports whether the span called the record index or built it.
func (s *span) hasRecordIndex() bool {
	built := slices.ContainsFunc(s.jobs, func(j *job) bool { return j.label != nil && j.label.buildsRecordIndex })
	return built || s.any(func(s *stage) bool { return s.stack.viaRecordIndex })
}

func (s *span) any(is func(*stage) bool) bool {
	return slices.ContainsFunc(s.jobs, func(j *job) bool { return j.any(is) })
}

// jarVersion finds the release in the name of a Hudi jar or in its Maven coordinates.
var jarVersion = regexp.MustCompile(`hudi-(?:[\w.-]*-)?(?:bundle|common|utilities)(?:_2\.\d+)?[-:](\d+\.\d+\.\d+(?:-[\w.-]+?)?)(?:\.jar|,|$)`)

func version(env *app.Environment) string {
	names := []string{env.Spark.Get("spark.jars.packages"), env.Spark.Get("spark.jars")}
	for _, name := range append(names, env.Jars...) {
		if match := jarVersion.FindStringSubmatch(name); match != nil {
			return match[1]
		}
	}
	return ""
}

// labelsListings reports whether a release is known to be 0.14 or later, in which storage listings set a label.
func labelsListings(version string) bool {
	return version != "" && !releaseBefore014.MatchString(version)
}

var releaseBefore014 = regexp.MustCompile(`^0\.(\d|1[0-3])\.`)

// versionRange brackets the release, for distributions whose jars carry no version.
func (at *attribution) versionRange() string {
	var current, legacy, recordIndex, renamed bool
	for _, j := range at.jobs {
		// Two sources kept the legacy encoding.
		if l := j.label; l != nil && l.signed() && l.op != app.OpStreamerSync {
			current, legacy = current || l.current, legacy || !l.current
		}
	}
	for details := range at.stacks {
		recordIndex = recordIndex || strings.Contains(details, ".SparkMetadataTableRecordIndex.")
		renamed = renamed || strings.Contains(details, ".SparkStreamingMetadataWriteHandler.")
	}
	switch {
	case renamed:
		return "1.2 or later"
	case current:
		return "1.1 or later"
	case legacy && recordIndex:
		return "0.14 to 1.0"
	case legacy:
		return "1.0 or earlier"
	}
	return ""
}

// toolTarget returns the table that one of Hudi's own tools was started on.
func toolTarget(a *app.Application) (target table) {
	if command := a.Environment.System.Get("sun.java.command"); strings.Contains(command, "org.apache.hudi.utilities.") {
		words := strings.Fields(command)
		for i := 1; i < len(words); i++ {
			switch words[i-1] {
			case "--target-table", "--table-name":
				target.name = words[i]
			case "--target-base-path", "--base-path":
				target.path = words[i]
			}
		}
	}
	for _, prefix := range []string{"streamer-", "delta-streamer-", "compactor-", "clustering-", "indexing-"} {
		if name, found := strings.CutPrefix(a.Name, prefix); found {
			target.name = cmp.Or(target.name, name)
		}
	}
	return target
}
