package fleet

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/sink"
)

// mostUsers caps the lists of a table's readers and writers.
const mostUsers = 10

// TableUse is what the report's runs did with one table.
type TableUse struct {
	Name   string `json:"table_name"`
	Path   string `json:"table_path"`
	Format string `json:"format"`

	// Reads and Writes count statements. Writes include maintenance, and a write's reading of its own table.
	Reads        int            `json:"reads"`
	Writes       int            `json:"writes"`
	TaskMillis   int64          `json:"task_time_ms"`
	ReadMillis   int64          `json:"read_task_time_ms"`
	WriteMillis  int64          `json:"write_task_time_ms"`
	BytesRead    app.Opt[int64] `json:"bytes_read"`
	BytesWritten app.Opt[int64] `json:"bytes_written"`

	// The jobs that read it and that changed its rows within the window, whatever the report is narrowed to. The latest come first.
	Readers    []string `json:"readers"`
	Writers    []string `json:"writers"`
	ReaderJobs int      `json:"reader_jobs"`
	WriterJobs int      `json:"writer_jobs"`

	key         string
	changesRows bool
}

// access is a row of table_access.
type access struct {
	mention
	direction, operation string
	forWrite, failed     bool
	startedAt            app.Time
}

func (x *access) columns() sink.Into {
	return sink.Into{
		"table_name": &x.name, "table_path": &x.path, "format": &x.format, "direction": &x.direction,
		"operation": &x.operation, "for_write": &x.forWrite, "failed": &x.failed, "started_at": &x.startedAt,
	}
}

// isRead leaves out a write's look at its own table, which shows no use for it.
func (x *access) isRead() bool { return x.direction == string(app.DirectionRead) && !x.forWrite }

func (x *access) changesRows() bool { return !x.failed && app.Operation(x.operation).ChangesRows() }

// addTables ranks the tables and the statements, and finds the tables that nothing reads.
func (b *builder) addTables(ctx context.Context) error {
	uses, statements := groups[mention, TableUse]{}, statementRanking{queries: groups[[5]string, DearQuery]{}}
	var x access
	var s statementRow
	var bytes app.Opt[int64]
	var millis int64
	into := x.columns()
	into["bytes"], into["task_time_ms"] = &bytes, &millis
	into["query_id"], into["query_key"], into["query_task_time_ms"] = &s.id, &s.key, &s.millis
	err := b.readRunsInWindow(ctx, "table_access", b.active, into, func(r *Run) {
		if !b.covers(x.startedAt) {
			return
		}
		uses.at(x.mention).count(&x, bytes, millis)
		s.run, s.startedAt = r, x.startedAt
		statements.add(s, &x)
	})
	b.report.Queries, b.report.Tables, b.report.UnreadTables = statements.ranked(), []TableUse{}, []TableUse{}
	if err != nil || len(uses) == 0 {
		return err
	}

	// One job's page has its own tables alone, which spares it the rest of the dataset.
	var everyone *tableUsers
	if b.jobIsKey {
		own := groups[mention, users]{}
		for m := range uses {
			own.at(m)
		}
		everyone = joinMentions(own)
	} else if everyone, err = b.everyone(ctx); err != nil {
		return err
	}
	tables := groups[string, TableUse]{}
	for m, use := range uses {
		tables.at(everyone.keyOf(m)).add(use)
	}
	for key, t := range tables {
		all := everyone.tables[key]
		t.key, t.Name, t.Path, t.Format = key, all.name, all.path, all.format
		t.Readers, t.ReaderJobs = all.readers.since(b.since)
		t.Writers, t.WriterJobs = all.writers.since(b.since)
	}
	ranked := tables.sorted(func(x, y TableUse) int {
		return cmp.Or(cmp.Compare(y.TaskMillis, x.TaskMillis), strings.Compare(x.key, y.key))
	})
	b.report.Tables = top(ranked)
	if !b.jobIsKey {
		wasRead := everyone.wasRead()
		b.report.UnreadTables = top(slices.DeleteFunc(slices.Clone(ranked), func(t TableUse) bool { return !t.changesRows || wasRead(t.key) }))
	}
	return nil
}

func (t *TableUse) count(x *access, bytes app.Opt[int64], millis int64) {
	t.TaskMillis += millis
	switch {
	case x.isRead():
		t.Reads, t.ReadMillis = t.Reads+1, t.ReadMillis+millis
		addKnown(&t.BytesRead, bytes)
	case x.forWrite:
		t.WriteMillis += millis
	default:
		t.Writes, t.WriteMillis, t.changesRows = t.Writes+1, t.WriteMillis+millis, t.changesRows || x.changesRows()
		addKnown(&t.BytesWritten, bytes)
	}
}

func (t *TableUse) add(other *TableUse) {
	t.Reads, t.Writes, t.changesRows = t.Reads+other.Reads, t.Writes+other.Writes, t.changesRows || other.changesRows
	t.TaskMillis, t.ReadMillis, t.WriteMillis = t.TaskMillis+other.TaskMillis, t.ReadMillis+other.ReadMillis, t.WriteMillis+other.WriteMillis
	addKnown(&t.BytesRead, other.BytesRead)
	addKnown(&t.BytesWritten, other.BytesWritten)
}
