package table

import (
	"fmt"
	"strings"
)

// View is a query over the tables, which every engine gets under a name.
type View struct {
	Name, Doc string
	Query     string // in the SQL that DuckDB and Trino share, with bare table names
	// It has the columns of the table Base, and then those in Added, which are bigints.
	Base  string
	Added []string
}

// Views lists them all.
var Views = []View{stagesWrittenView, hudiSpansWrittenView}

// What Hudi wrote is a view rather than columns of stages and hudi_spans, so that
// a timeline that arrives later rewrites no file of those large tables.
var (
	stagesWrittenView = View{
		"stages_written", "`stages`, with what each wrote for Hudi commits: `hudi_files_written`, `hudi_bytes_written` and `hudi_records_written`.",
		withWrites("stages", "hudi_commit_stages", "app_key", "stage_id", "stage_attempt"), "stages", writtenColumns,
	}
	hudiSpansWrittenView = View{
		"hudi_spans_written", "`hudi_spans`, with what each one's commit wrote, in the same three columns as `stages_written`.",
		withWrites("hudi_spans", "hudi_commits", "app_key", "span_id"), "hudi_spans", writtenColumns,
	}
	writtenColumns = []string{"hudi_files_written", "hudi_bytes_written", "hudi_records_written"}
)

// withWrites adds to each row of a table the sums of the rows of writes that share its keys.
func withWrites(table, writes string, keys ...string) string {
	var conditions []string
	for _, key := range keys {
		conditions = append(conditions, fmt.Sprintf("t.%s = w.%s", key, key))
	}
	return fmt.Sprintf(`SELECT t.*, w.hudi_files_written, w.hudi_bytes_written, w.hudi_records_written
FROM %[1]s t LEFT JOIN (
  SELECT %[3]s,
    CAST(sum(files_written) AS BIGINT) AS hudi_files_written,
    CAST(sum(total_write_bytes) AS BIGINT) AS hudi_bytes_written,
    CAST(sum(num_writes) AS BIGINT) AS hudi_records_written
  FROM %[2]s GROUP BY %[3]s
) w ON %[4]s`, table, writes, strings.Join(keys, ", "), strings.Join(conditions, " AND "))
}
