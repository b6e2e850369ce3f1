package sink

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/stagescan/stagescan/internal/place"
	"github.com/stagescan/stagescan/sink/internal/columnar"
)

// TrinoOptions adjust [Dataset.Trino].
type TrinoOptions struct {
	Catalog string // of a Hive connector; default "hive"
	Schema  string // default "stagescan"
	// Location is where Trino finds the dataset, if not at its own URL.
	Location string
	// SyncOnly leaves out all but the calls that find new partitions.
	SyncOnly bool
}

// Trino returns a script that declares each table in Trino's Hive connector and
// finds its partitions. It drops no table, and may be run again.
func (d *Dataset) Trino(ctx context.Context, opts TrinoOptions) (Script, error) {
	tables, views, err := d.queryable(ctx)
	if err != nil {
		return nil, err
	}
	location := opts.Location
	if location == "" {
		if location, err = trinoLocation(d.URL()); err != nil {
			return nil, err
		}
	}
	// Trino folds names to lower case, even quoted ones, but not the arguments of a procedure.
	catalog, schema := sqlName(cmp.Or(opts.Catalog, "hive")), strings.ToLower(cmp.Or(opts.Schema, "stagescan"))
	qualified := catalog + "." + sqlName(schema)

	var script Script
	if !opts.SyncOnly {
		script = append(script, fmt.Sprintf(`-- To read one application from one bucket, filter like this:
--   WHERE app_id = 'APP_ID' AND bucket = from_base(substr(to_hex(md5(to_utf8('APP_ID'))), 1, 8), 16) %% %d
CREATE SCHEMA IF NOT EXISTS %s`, d.Buckets(), qualified))
		for _, t := range tables {
			script = append(script, trinoTable(qualified, t, strings.TrimSuffix(location, "/")+"/"+t.Name))
		}
		for _, v := range views {
			script = append(script, fmt.Sprintf("CREATE OR REPLACE VIEW %s.%s COMMENT %s AS\n%s", qualified, v.name, trinoComment(v.doc), qualifyTables(v.query, qualified)))
		}
	}
	for _, t := range tables {
		script = append(script, fmt.Sprintf("CALL %s.system.sync_partition_metadata(%s, %s, 'FULL')", catalog, sqlString(schema), sqlString(t.Name)))
	}
	return script, nil
}

func trinoTable(schema string, t *columnar.Schema, location string) string {
	lines := []string{fmt.Sprintf("CREATE TABLE IF NOT EXISTS %s.%s (", schema, t.Name)}
	for _, f := range t.Fields {
		lines = append(lines, fmt.Sprintf("  %s %s COMMENT %s,", f.Name, sqlTypes[f.Kind].trino, trinoComment(f.Doc)))
	}
	return strings.Join(append(lines,
		"  day date,",
		"  bucket integer",
		") COMMENT "+trinoComment(t.Doc),
		"WITH (format = 'PARQUET', partitioned_by = ARRAY['day', 'bucket'], external_location = "+sqlString(location)+")",
	), "\n")
}

var tableReference = regexp.MustCompile(`\b(FROM|JOIN)\s+(\w+)`)

// qualifyTables names the schema of each table in a view's query, as Trino
// would otherwise look in that of the session.
func qualifyTables(query, schema string) string {
	return tableReference.ReplaceAllStringFunc(query, func(reference string) string {
		words := strings.Fields(reference)
		if schemaNamed(words[1]) == nil {
			return reference
		}
		return words[0] + " " + schema + "." + words[1]
	})
}

// trinoComment keeps the sentences that fit in the 255 characters that metastores allow.
func trinoComment(doc string) string {
	const limit = 255
	if doc = strings.ReplaceAll(doc, "`", ""); len(doc) > limit {
		doc = doc[:strings.LastIndex(doc[:limit], ". ")+1]
	}
	return sqlString(doc)
}

func trinoLocation(u place.URL) (string, error) {
	if u.Scheme != place.SchemeAzure {
		return u.String(), nil
	}
	container, account, domain := azureParts(u)
	if account == "" {
		return "", errors.New("the URL must name the storage account for Trino, as in abfss://CONTAINER@ACCOUNT.dfs.core.windows.net/PATH")
	}
	return "abfss://" + container + "@" + account + ".dfs." + domain + "/" + u.Path, nil
}
