package appview

import "github.com/stagescan/stagescan/analyzer/app"

type tableName struct {
	Table  text `json:"table" doc:"Its name, else its path."`
	Path   text `json:"path"`
	Format text `json:"format"`
}

func newTableName(t app.Table) tableName {
	return tableName{textOf(t.String()), textOf(t.Path), textOf(t.Format)}
}

type write struct {
	tableName
	Operation            string           `json:"tableOperation"`
	Command              text             `json:"command" doc:"The format's own word for it."`
	Failed               bool             `json:"failed"`
	QueryID              app.Opt[int64]   `json:"queryId"`
	SpanIndex            app.Opt[int]     `json:"spanIndex" doc:"An index into hudi.spans."`
	StartTimeEpochMillis app.Opt[int64]   `json:"startTimeEpochMillis"`
	ElapsedMillis        app.Opt[int64]   `json:"elapsedMillis"`
	PhaseMillis          map[string]int64 `json:"phaseMillis" doc:"Elapsed time by phase."`
	DriverMillis         app.Opt[int64]   `json:"driverMillis" doc:"Time during which none of its stages ran."`
	RowsInserted         app.Opt[int64]   `json:"rowsInserted"`
	RowsUpdated          app.Opt[int64]   `json:"rowsUpdated"`
	RowsDeleted          app.Opt[int64]   `json:"rowsDeleted"`
	RowsCopied           app.Opt[int64]   `json:"rowsCopied" doc:"Written again unchanged, because their file was."`
	RowsWritten          app.Opt[int64]   `json:"rowsWritten"`
	FilesAdded           app.Opt[int64]   `json:"filesAdded"`
	FilesRemoved         app.Opt[int64]   `json:"filesRemoved"`
	BytesAdded           app.Opt[int64]   `json:"bytesAdded"`
	BytesRemoved         app.Opt[int64]   `json:"bytesRemoved"`
}

func newWrite(w *app.Write) write {
	return write{
		tableName: newTableName(w.Table), Operation: string(w.Operation), Command: textOf(w.Command), Failed: w.Failed, QueryID: w.QueryID, SpanIndex: w.HudiSpan,
		StartTimeEpochMillis: epoch(w.Start), ElapsedMillis: w.Millis(), PhaseMillis: byName(w.PhaseMillis), DriverMillis: w.DriverMillis,
		RowsInserted: w.RowsInserted, RowsUpdated: w.RowsUpdated, RowsDeleted: w.RowsDeleted, RowsCopied: w.RowsCopied, RowsWritten: w.RowsWritten,
		FilesAdded: w.FilesAdded, FilesRemoved: w.FilesRemoved, BytesAdded: w.BytesAdded, BytesRemoved: w.BytesRemoved,
	}
}

type tableAccess struct {
	tableName
	QueryID        app.Opt[int64] `json:"queryId"`
	Direction      string         `json:"direction" doc:"read or write."`
	ForWrite       bool           `json:"forWrite" doc:"A read of the table that the same statement writes."`
	Failed         bool           `json:"failed"`
	Bytes          app.Opt[int64] `json:"bytes"`
	Rows           app.Opt[int64] `json:"rows"`
	Files          app.Opt[int64] `json:"files"`
	TaskTimeMillis app.Opt[int64] `json:"taskTimeMillis"`
}

func newTableAccess(x *app.Access) tableAccess {
	return tableAccess{newTableName(x.Table), x.QueryID, string(x.Direction), x.ForWrite, x.Failed, x.Bytes, x.Rows, x.Files, x.TaskMillis}
}
