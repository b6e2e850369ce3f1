package table

import (
	"slices"
	"testing"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/sink/internal/columnar"
)

// PretendRelease adds a table named extra, with a row for each job and these
// columns, until the test ends or calls it again. The test must not be parallel.
func PretendRelease(tb testing.TB, names ...string) {
	var columns []columnar.Column[row[app.Job]]
	for _, name := range names {
		columns = append(columns, columnar.Text(name, "", func(row[app.Job]) string { return name }))
	}
	before := appTables
	tb.Cleanup(func() { appTables = before })
	appTables = append(slices.DeleteFunc(slices.Clone(appTables), func(t appTable) bool { return t.Name == "extra" }),
		newAppTable("extra", "", func(a *app.Analysis) []app.Job { return a.App.Jobs }, columns...))
}
