package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/stagescan/stagescan/sink/dialect"
)

func newSQLCommand() *cobra.Command {
	var (
		engine *choiceValue
		output outputFlags
		trino  dialect.TrinoOptions
	)
	cmd := &cobra.Command{
		Use:   "sql DEST",
		Short: "Print the SQL that makes a dataset's tables known to DuckDB or Trino",
		Long: `Print the SQL that makes a dataset's tables known to DuckDB or Trino.

DuckDB gets a view of each table and the macro stagescan_app(TABLE, APP_ID), which
reads one application from one bucket. The script can be saved: whenever it is
loaded, it shows the run that is newest then.

With trino-iceberg, Trino gets the tables in an Iceberg catalog; with trino, as
external tables in a Hive catalog. Either sees a scan only once the script, or the
shorter one of --sync-only, has been run again.`,
		Example: `  stagescan sql out > views.sql && duckdb -init views.sql
  stagescan sql s3://lake/stagescan --engine trino-iceberg > tables.sql && trino -f tables.sql`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			for _, flag := range []string{"catalog", "schema", "sync-only"} {
				if engine.chosen == "duckdb" && cmd.Flags().Changed(flag) {
					return badInput(fmt.Errorf("--%s needs --engine trino or trino-iceberg", flag))
				}
			}
			dataset, err := openDataset(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			var script dialect.Script
			switch state := dataset.Manifest(); engine.chosen {
			case "trino-iceberg":
				script, err = dialect.TrinoIceberg(state, trino)
				err = badInput(err)
			case "trino":
				script, err = dialect.TrinoHive(cmd.Context(), state, trino)
			default:
				script, err = dialect.DuckDB(state, dialect.DuckDBOptions{Location: trino.Location})
			}
			if err != nil {
				return err
			}
			result := struct {
				Statements []string `json:"statements"`
			}{append([]string{}, script...)}
			return output.print(cmd, result, func(p *linePrinter) { p.WriteString(script.String()) })
		},
	}
	engine = addChoiceFlag(cmd, "engine", "the engine that will run the SQL", "duckdb", "trino", "trino-iceberg")
	output.register(cmd, "text", "json")
	flags := cmd.Flags()
	flags.StringVar(&trino.Location, "location", "", "the `URL` at which the engine finds the dataset, if not at DEST")
	flags.StringVar(&trino.Catalog, "catalog", "", "Trino's `catalog` (default: iceberg, or hive)")
	flags.StringVar(&trino.Schema, "schema", "stagescan", "Trino's `schema`")
	flags.BoolVar(&trino.SyncOnly, "sync-only", false, "print only what makes Trino see the latest run")
	return cmd
}
