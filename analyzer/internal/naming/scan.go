package naming

import (
	"cmp"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/analyzer/internal/plantext"
)

// Scan is what a scan reads.
type Scan struct {
	Tables []app.Table // usually one; none if the plan does not say
	// Metadata says that it reads a format's own records of the table, and none of its rows.
	Metadata bool
	// Delegates says that it has scans of its own, which a nested execution may show.
	Delegates bool
}

func scanOf(tables ...app.Table) Scan { return Scan{Tables: tables} }

// parseScan reads a node, or the scope of an RDD, which has a node's name alone.
func parseScan(node *app.PlanNode) Scan {
	name := strings.TrimSpace(node.Name)
	kind, rest, _ := strings.Cut(name, " ")
	switch {
	case !strings.Contains(kind, "Scan"):
		return Scan{}
	case strings.HasPrefix(rest, "ExistingRDD Delta "):
		return deltaLog(rest)
	case strings.HasPrefix(rest, "DeltaCDFRelation("):
		return Scan{Tables: []app.Table{{Path: plantext.Between(rest, "(path=", "/_delta_log"), Format: app.FormatDelta}}, Delegates: true}
	case strings.HasPrefix(rest, "JDBCRelation("):
		return scanOf(jdbcTables(rest)...)
	case strings.HasPrefix(rest, "KafkaRelation("):
		return scanOf(topics(rest)...)
	case strings.Contains(rest, "HoodieTableMetaClient{"):
		return hudiScan(app.Table{Name: relationName(rest), Path: plantext.Between(rest, "basePath='", "'")})
	case isIceberg(node):
		return icebergScan(node, rest)
	case strings.HasSuffix(kind, "BatchScan"):
		return v2Scan(node, rest)
	}
	format, table, _ := strings.Cut(rest, " ")
	if format == "hive" || strings.HasPrefix(kind, "Hive") {
		return scanOf(app.Table{Name: catalogName(cmp.Or(table, rest)), Format: app.FormatHive})
	}
	location, known := node.Metadata.Lookup("Location")
	if !known {
		_, location, _ = strings.Cut(node.Description, "Location: ")
	}
	if !word.MatchString(format) || format == "ExistingRDD" { // a relation that no rule knows, whose text may be anything
		return Scan{}
	}
	if !qualified.MatchString(table) {
		table = ""
	}
	return fileScan(catalogName(table), app.Format(strings.ToLower(format)), location)
}

var word = regexp.MustCompile(`^\w+$`)

// qualified matches a name with its database.
var qualified = regexp.MustCompile("^[\\pL\\d_`-]+(\\.[\\pL\\d_`-]+)+$")

// relationName returns the catalog's name, which follows a relation's own text.
func relationName(text string) string {
	if name := text[strings.LastIndexByte(text, ' ')+1:]; qualified.MatchString(name) {
		return catalogName(name)
	}
	return ""
}

// deltaLog reads "ExistingRDD Delta Table State #3 - URI/_delta_log".
func deltaLog(name string) Scan {
	root := plantext.Between(name, " - ", "/_delta_log")
	if plain, err := url.PathUnescape(root); err == nil {
		root = plain
	}
	return Scan{Tables: []app.Table{{Path: root, Format: app.FormatDelta}}, Metadata: true}
}

func hudiScan(table app.Table) Scan {
	root, _, isMetadata := strings.Cut(table.Path, "/.hoodie")
	return Scan{Tables: []app.Table{{Name: table.Name, Path: root, Format: app.FormatHudi}}, Metadata: isMetadata}
}

// fileScan reads a location such as "InMemoryFileIndex(2 paths)[s3://lake/a, s3://lake/b]".
func fileScan(name string, format app.Format, location string) Scan {
	index, list, _ := strings.Cut(location, "[")
	if cut := strings.Index(list, "..., "); cut >= 0 && !strings.Contains(list[:cut], "]") {
		list = list[:cut] + "..." // a description goes on after the cut
	} else if end := strings.Index(list+", ", "], "); end >= 0 {
		list = list[:end]
	}
	paths := splitPaths(list)
	switch first := paths[0]; {
	case strings.Contains(first, "/_delta_log"):
		root, _, _ := strings.Cut(first, "/_delta_log")
		return Scan{Tables: []app.Table{{Path: root, Format: app.FormatDelta}}, Metadata: true}
	case strings.HasPrefix(index, "DeltaLogFileIndex"):
		return Scan{Metadata: true}
	case strings.Contains(index, "Tahoe") || strings.Contains(index, "Delta") || strings.Contains(index, "Cdc"):
		return scanOf(app.Table{Name: name, Path: first, Format: app.FormatDelta})
	case strings.HasPrefix(index, "Hoodie") || strings.Contains(first, "/.hoodie"):
		return hudiScan(app.Table{Name: name, Path: first})
	case name != "":
		return scanOf(plainTable(name, first, false, format))
	}
	var scan Scan
	for _, path := range paths {
		table := plainTable("", path, len(paths) > 1, format)
		if !slices.Contains(scan.Tables, table) {
			scan.Tables = append(scan.Tables, table)
		}
	}
	return scan
}

// v2Scan reads "BatchScan parquet PATH", or the name of a table in another catalog.
func v2Scan(node *app.PlanNode, name string) Scan {
	format, paths, _ := strings.Cut(name, " ")
	_, location, isFiles := strings.Cut(node.Description, "Location: ")
	switch {
	case strings.Contains(paths, "/"):
		return fileScan("", app.Format(strings.ToLower(format)), "["+paths+"]")
	case isFiles:
		return fileScan("", app.Format(strings.ToLower(plantext.Between(node.Description, "] ", "Scan "))), location)
	case qualified.MatchString(name):
		return scanOf(app.Table{Name: catalogName(name)})
	}
	return Scan{}
}

func isIceberg(node *app.PlanNode) bool {
	return slices.ContainsFunc(node.Metrics, func(m app.Metric) bool { return strings.Contains(m.Type, ".iceberg.") }) ||
		strings.Contains(node.Name, "BatchScan") && strings.Contains(node.Description, " [filters=") || strings.HasPrefix(node.Name, "Iceberg")
}

// icebergName finds the table in a scan's text: after the columns, or from Iceberg 1.11 as an argument.
var icebergName = regexp.MustCompile(`Scan\(table=([^,]+),|\] (\S+) (?:\(branch=|\[filters=)`)

var icebergMetadataTables = []string{
	"entries", "files", "data_files", "delete_files", "history", "metadata_log_entries", "snapshots", "refs", "manifests",
	"partitions", "all_data_files", "all_delete_files", "all_files", "all_manifests", "all_entries", "position_deletes",
}

func icebergScan(node *app.PlanNode, name string) Scan {
	if name == "" {
		if match := icebergName.FindStringSubmatch(node.Description); match != nil {
			name = cmp.Or(match[1], match[2])
		}
	}
	if strings.Contains(name, "#") { // PATH#files
		return Scan{Metadata: true}
	}
	// A user's table may be called history, so the name must be longer than catalog, database and table.
	parts := strings.Split(name, ".")
	if last := parts[len(parts)-1]; len(parts) > 3 && !strings.Contains(name, "/") {
		readsData := node.Metric("number of result data files").V > 0
		if isMetadata := slices.Contains(icebergMetadataTables, last) && !readsData; isMetadata || last == "changes" && !readsData {
			return Scan{Tables: []app.Table{nameOrPath(strings.TrimSuffix(name, "."+last), app.FormatIceberg)}, Metadata: isMetadata}
		}
	}
	return scanOf(nameOrPath(name, app.FormatIceberg))
}

// topics reads Subscribe[a, b] and Assign[a-0, a-1]. A pattern names no topic.
func topics(text string) (tables []app.Table) {
	list, assigned := plantext.Between(text, "Subscribe[", "]"), false
	if list == "" {
		list, assigned = plantext.Between(text, "Assign[", "]"), true
	}
	for topic := range strings.SplitSeq(list, ", ") {
		if assigned {
			topic = topic[:max(strings.LastIndexByte(topic, '-'), 0)]
		}
		if table := (app.Table{Name: topic, Format: app.FormatKafka}); !slices.Contains(tables, table) {
			tables = append(tables, table)
		}
	}
	return tables
}
