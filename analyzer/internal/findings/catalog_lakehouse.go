package findings

import "github.com/stagescan/stagescan/analyzer/app"

// The kinds that concern Delta Lake and Iceberg tables. Their advice depends on the format.
var (
	copiedRows = kind{
		name: "write_amplification", title: "A write copies far more rows than it changes",
		assumption: "The rewrite shrinks to the changed rows' share of it, but no further than to a fifth.",
	}
	poorSkipping = kind{
		name: "file_skipping", title: "File skipping leaves far more files than are needed",
		assumption: "Only a tenth of those files is read.",
	}
	slowPlanning = kind{
		name: "table_planning", title: "Reading a table's metadata takes much of the run",
		assumption: "Half of that time goes, on all cores.",
	}
	deleteFiles = kind{
		name: "delete_files", title: "A scan applies many delete files",
		advice: "Run rewrite_data_files on the table, with delete-file-threshold set low enough to take these files, and do so on a schedule. " +
			"If it is read far more often than it is changed, use copy-on-write.",
		assumption: "Delete files take as much time each as data files, in at most half of the scan's stages.",
	}
)

// formatAdvice holds what differs by format. Delta's and Iceberg's settings are properties of the table.
var formatAdvice = map[*kind]map[app.Format]string{
	&copiedRows: {
		app.FormatDelta: "Set the table's delta.enableDeletionVectors, if all of its readers support them, so that only changed rows are written. " +
			"Or cluster the table by the columns that find these rows, so that they share fewer files.",
		app.FormatIceberg: "Set the table's write.merge.mode, write.update.mode or write.delete.mode to merge-on-read, and compact it regularly. " +
			"Or sort the table by the columns that find these rows, so that they share fewer files.",
	},
	&poorSkipping: {
		app.FormatDelta: "Cluster or Z-order the table by those columns, and see that they have statistics: " +
			"delta.dataSkippingNumIndexedCols gives them to the first 32.",
		app.FormatIceberg: "Give the table a sort order or partitions by those columns, and rewrite its files with the sort strategy.",
	},
	&slowPlanning: {
		app.FormatDelta: "The log's cost grows with the table's files and with its commits. Run OPTIMIZE if it has many files, " +
			"and commit larger batches if it is changed by many small statements.",
		app.FormatIceberg: "Run rewrite_manifests, and rewrite_data_files if the table has many small files.",
	},
	&smallFilesRead: {
		app.FormatDelta:   "Run OPTIMIZE on the table, or set its delta.autoOptimize.autoCompact.",
		app.FormatIceberg: "Run rewrite_data_files on the table, on a schedule.",
	},
	&smallFilesWritten: {
		app.FormatDelta:   "Set the table's delta.autoOptimize.optimizeWrite, or choose coarser partitions. Every reader pays for these files again.",
		app.FormatIceberg: "Set the table's write.distribution-mode to hash if it has partitions, or else repartition before writing. Every reader pays for these files again.",
	},
}
