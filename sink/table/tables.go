// Package table declares the dataset's tables, and turns analyses into their rows.
//
// Each table is declared once. Its Parquet and Iceberg schemas, its SQL and its
// page in docs/tables.md derive from that. A released table changes only by
// gaining columns. After any change, refresh the page:
//
//	go test ./sink/table -run TestTablesPage -update
package table

import (
	"slices"
	"strings"
	"sync"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/sink/internal/columnar"
)

// appTables are the tables about an application. Their rows belong to a log,
// which the column "log" names.
var appTables = []appTable{
	ofWhole(appsTable), ofWhole(usageTable), jobsTable, stagesTable, executorsTable, ofWhole(configsTable), failuresTable,
	queriesTable, operatorsTable, gapsTable, streamsTable, streamBatchesTable,
	findingsTable, ofWhole(sizingTable), writesTable, tableAccessTable, hudiSpansTable, hudiSpanEvidenceTable, ofWhole(glutenAppsTable), ofWhole(glutenBlockersTable),
}

func ofWhole(t appTable) appTable {
	t.ofWhole = true
	return t
}

// IsOfWhole reports whether a table's rows are about an application as a whole, and so lie
// in the day of its start. Those of the other tables in [OfApps] lie in the day of their segment.
func IsOfWhole(name string) bool {
	return name == Logs.Name || slices.ContainsFunc(appTables, func(t appTable) bool { return t.ofWhole && t.Name == name })
}

// All lists every table of a dataset.
func All() []*columnar.Schema {
	return slices.Concat([]*columnar.Schema{Logs.Schema}, OfApps(), OfHudiTables())
}

// The tables that others name.
const (
	HudiTables  = "hudi_tables"
	HudiCommits = "hudi_commits"
	// SpanEvidence holds the logs' side of the join to Hudi timelines.
	SpanEvidence = "hudi_span_evidence"
)

// OfApps lists the tables whose rows belong to a log, but for [Logs].
func OfApps() (schemas []*columnar.Schema) {
	for _, t := range appTables {
		schemas = append(schemas, t.Schema)
	}
	return schemas
}

// Named returns a table, or nil.
func Named(name string) *columnar.Schema {
	all := All()
	if i := slices.IndexFunc(all, func(s *columnar.Schema) bool { return s.Name == name }); i >= 0 {
		return all[i]
	}
	return nil
}

// The columns that say whose rows are replaced together. A table's bucket is
// the hash of its app_id if logs own its rows, else that of the Hudi table's path.
const (
	OwnedByLog       = "log"
	OwnedByHudiTable = "table_path"
)

// Owner returns the column that says whose a table's rows are.
func Owner(s *columnar.Schema) string { return s.Fields[0].Name }

// Shape identifies a table's columns. As tables only gain columns, more is newer.
type Shape struct {
	Columns     int    `json:"columns"`
	Fingerprint uint32 `json:"fingerprint"`
}

// Shapes returns the shape of each of this release's tables.
func Shapes() map[string]Shape {
	shapes := map[string]Shape{}
	for _, s := range All() {
		shapes[s.Name] = Shape{len(s.Fields), s.Fingerprint()}
	}
	return shapes
}

var blocks = sync.Pool{New: func() any { return new([]byte) }}

// EncodeApp calls add with a block for each table in which an application has rows.
// A sealed segment has none in those that are [IsOfWhole]. The block is reused.
func EncodeApp(analysis *app.Analysis, add func(table string, block []byte)) {
	block := blocks.Get().(*[]byte)
	defer blocks.Put(block)
	for _, t := range appTables {
		if t.ofWhole && analysis.App.Segment.IsSealed() {
			continue
		}
		if *block = t.appendRows((*block)[:0], analysis); len(*block) > 0 {
			add(t.Name, *block)
		}
	}
}

// appTable is a table whose rows come from the analysis of one log.
type appTable struct {
	*columnar.Schema
	// appendRows adds an application's rows, if it has any, to a block.
	appendRows func(block []byte, a *app.Analysis) []byte
	ofWhole    bool
}

// row is one row of an [appTable]: item i, which is v, of the analysis a.
type row[T any] struct {
	a *app.Analysis
	i int
	v *T
}

// newAppTable declares a table with a row for each of an analysis's items. The
// columns that identify the application come first.
func newAppTable[T any](name, doc string, items func(*app.Analysis) []T, columns ...columnar.Column[row[T]]) appTable {
	table := columnar.NewTable(name, doc, slices.Concat(appColumns[T](), columns)...)
	return appTable{Schema: table.Schema, appendRows: func(block []byte, a *app.Analysis) []byte {
		items := items(a)
		rows := make([]row[T], len(items))
		for i := range items {
			rows[i] = row[T]{a, i, &items[i]}
		}
		return table.Append(block, rows)
	}}
}

func appColumns[T any]() []columnar.Column[row[T]] {
	return []columnar.Column[row[T]]{
		columnar.Text("log", "The log's canonical URL.", func(r row[T]) string { return r.a.Log }),
		columnar.Text("app_id", "Spark's application id. Ids repeat across clusters.", func(r row[T]) string { return r.a.App.ID }),
		columnar.Text("app_attempt", "The application attempt, where the cluster manager numbers them.", func(r row[T]) string { return r.a.App.Attempt }),
		columnar.Text("app_key", "Joins the tables. Never NULL.", func(r row[T]) string { return r.a.Key }),
	}
}

// at returns an element of a list that parallels another, or the zero value if the list is short.
func at[T any](list []T, i int) (element T) {
	if i < len(list) {
		return list[i]
	}
	return element
}

// known returns v if ok, else an unknown value.
func known[T any](v T, ok bool) app.Opt[T] { return app.Opt[T]{V: v, Valid: ok} }

// numberedFrom turns an index within a segment into a number within its application.
func numberedFrom(earlier int, index app.Opt[int]) app.Opt[int] {
	return known(earlier+index.V, index.Valid)
}

func millisBetween(start, end app.Time) app.Opt[int64] {
	return app.Span{Start: start, End: end}.Millis()
}

// PlainText removes Markdown's marks for code from a description, since an engine's comments would show them.
func PlainText(doc string) string { return strings.ReplaceAll(doc, "`", "") }

// SQLType spells the type of a column for Trino's Hive connector, which refuses a time zone.
func SQLType(f columnar.Field) string {
	return [...]string{
		columnar.KindInt: "bigint", columnar.KindFloat: "double", columnar.KindBool: "boolean", columnar.KindTime: "timestamp(3)",
		columnar.KindText: "varchar", columnar.KindIntList: "array(bigint)", columnar.KindTextList: "array(varchar)", columnar.KindCounts: "map(varchar, bigint)",
	}[f.Kind]
}
