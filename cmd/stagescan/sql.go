package main

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/stagescan/stagescan/sink"
)

func newSQLCommand() *cobra.Command {
	var (
		engine *choiceValue
		trino  sink.TrinoOptions
	)
	cmd := &cobra.Command{
		Use:   "sql DEST",
		Short: "Print the SQL that makes a dataset's tables known to DuckDB or Trino",
		Long: `Print the SQL that makes a dataset's tables known to DuckDB or Trino.

DuckDB gets a view of each table and the macro stagescan_app(TABLE, APP_ID), which
reads one application from one bucket. Trino gets external tables in a Hive
catalog. It sees new days only after a partition sync, so run the script, or the
shorter one of --sync-only, after each scan.`,
		Example: `  stagescan sql out > views.sql && duckdb -init views.sql
  stagescan sql s3://lake/stagescan --engine trino > tables.sql && trino -f tables.sql`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			for _, flag := range []string{"catalog", "schema", "sync-only"} {
				if engine.chosen != "trino" && cmd.Flags().Changed(flag) {
					return badInput(fmt.Errorf("--%s needs --engine trino", flag))
				}
			}
			dataset, err := openDataset(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			var script sink.Script
			if engine.chosen == "trino" {
				script, err = dataset.Trino(cmd.Context(), trino)
			} else {
				script, err = dataset.DuckDB(cmd.Context(), sink.DuckDBOptions{Location: trino.Location})
			}
			if err != nil {
				return err
			}
			_, err = io.WriteString(cmd.OutOrStdout(), script.String())
			return err
		},
	}
	engine = addChoiceFlag(cmd, "engine", "the engine that will run the SQL", "duckdb", "trino")
	flags := cmd.Flags()
	flags.StringVar(&trino.Location, "location", "", "the `URL` at which the engine finds the dataset, if not at DEST")
	flags.StringVar(&trino.Catalog, "catalog", "hive", "Trino's `catalog`, of a Hive connector")
	flags.StringVar(&trino.Schema, "schema", "stagescan", "Trino's `schema`")
	flags.BoolVar(&trino.SyncOnly, "sync-only", false, "print only Trino's partition sync")
	return cmd
}
