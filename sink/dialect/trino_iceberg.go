package dialect

import (
	"errors"
	"fmt"

	"github.com/stagescan/stagescan/sink/iceberg"
	"github.com/stagescan/stagescan/sink/manifest"
)

// TrinoIceberg returns a script that registers each table in a catalog of Trino's
// Iceberg connector, at whichever run is newest when it is run. It may be run again.
func TrinoIceberg(m *manifest.Manifest, opts TrinoOptions) (Script, error) {
	if opts.Location != "" {
		return nil, errors.New("--location does not work with Iceberg, whose metadata holds the dataset's own URL")
	}
	if err := iceberg.Usable(m); err != nil {
		return nil, err
	}
	location, err := trinoLocation(m.URL().Join(iceberg.Dir))
	if err != nil {
		return nil, err
	}
	names := opts.names("iceberg")
	tables := storedTables(m)

	var script Script
	if !opts.SyncOnly {
		script = append(script, `-- The catalog needs iceberg.register-table-procedure.enabled=true. It stays on the run that it was
-- given, so run this script after each scan. Trino can unregister only a table that exists,
-- which is why the first time creates empty ones.
`+names.createSchema(m.Buckets()))
	}
	for _, t := range tables {
		if !opts.SyncOnly {
			script = append(script, fmt.Sprintf("CREATE TABLE IF NOT EXISTS %s.%s (placeholder boolean)", names.qualified, t.Name))
		}
		script = append(script, names.call("unregister_table", t.Name), names.call("register_table", t.Name, location+"/"+t.Name))
	}
	if !opts.SyncOnly {
		script = append(script, names.createViews()...)
	}
	return script, nil
}
