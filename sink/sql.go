package sink

import (
	"context"
	"errors"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/stagescan/stagescan/internal/place"
	"github.com/stagescan/stagescan/internal/store"
	"github.com/stagescan/stagescan/sink/internal/columnar"
)

// Script is a list of SQL statements, without their semicolons. A statement may
// begin with lines of comment.
type Script []string

// String returns the script as a file holds it.
func (s Script) String() string {
	if len(s) == 0 {
		return ""
	}
	return strings.Join(s, ";\n\n") + ";\n"
}

// sqlTypes spells each kind of column for both engines. Trino's Hive connector
// refuses a time zone, and shows UTC.
var sqlTypes = map[columnar.Kind]struct{ duckDB, trino string }{
	columnar.KindInt:      {"BIGINT", "bigint"},
	columnar.KindFloat:    {"DOUBLE", "double"},
	columnar.KindBool:     {"BOOLEAN", "boolean"},
	columnar.KindTime:     {"TIMESTAMP WITH TIME ZONE", "timestamp(3)"},
	columnar.KindText:     {"VARCHAR", "varchar"},
	columnar.KindIntList:  {"BIGINT[]", "array(bigint)"},
	columnar.KindTextList: {"VARCHAR[]", "array(varchar)"},
	columnar.KindCounts:   {"MAP(VARCHAR, BIGINT)", "map(varchar, bigint)"},
}

// queryable lists what an engine can be told of. A dataset of an earlier release
// lacks newer tables until its next run, and an engine refuses a table with no file.
func (d *Dataset) queryable(ctx context.Context) ([]*columnar.Schema, []view, error) {
	all := schemas()
	present := make([]bool, len(all))
	var checks errgroup.Group
	for i, s := range all {
		checks.Go(func() error {
			_, err := d.store.Stat(ctx, timeless.file(s.Name))
			if present[i] = err == nil; errors.Is(err, store.ErrNotFound) {
				return nil
			}
			return err
		})
	}
	if err := checks.Wait(); err != nil {
		return nil, nil, err
	}
	var tables []*columnar.Schema
	for i, s := range all {
		if present[i] {
			tables = append(tables, s)
		}
	}
	if len(tables) < len(all) {
		return tables, nil, nil
	}
	return tables, derivedViews, nil
}

func sqlString(s string) string { return "'" + strings.ReplaceAll(s, "'", "''") + "'" }

func sqlName(s string) string { return `"` + strings.ReplaceAll(s, `"`, `""`) + `"` }

// azureParts splits the host of an Azure URL. The domain is that of its cloud.
func azureParts(u place.URL) (container, account, domain string) {
	container, account, _ = strings.Cut(u.Host, "@")
	domain, sovereign := strings.CutPrefix(u.Option("endpoint"), "https://"+account+".blob.")
	if !sovereign {
		domain = "core.windows.net"
	}
	return container, account, domain
}
