package fleet

import (
	"cmp"
	"context"
	"strings"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/sink"
)

// TableJobs is all that a dataset knows of who used one table.
type TableJobs struct {
	Name, Path, Format string
	Jobs               []TableJob // the latest first
}

// TableJob is what one job did with a table in one way.
type TableJob struct {
	JobKey          string
	Operation       app.Operation // of a write, or READ
	Statements      int
	Bytes, Rows     app.Opt[int64]
	TaskMillis      app.Opt[int64]
	FirstAt, LastAt app.Time
	// The latest statement.
	AppKey  string
	QueryID app.Opt[int64]
}

// JobsOfTable returns the tables that have a name or a path. Several may share a name.
func JobsOfTable(ctx context.Context, data *sink.View, nameOrPath string) ([]TableJobs, error) {
	everyone, err := readTableUsers(ctx, data, 0)
	if err != nil {
		return nil, err
	}
	tables := groups[string, TableJobs]{}
	for key, t := range everyone.tables {
		if t.name == nameOrPath || t.path == nameOrPath || everyone.paths[nameOrPath] == key {
			*tables.at(key) = TableJobs{Name: t.name, Path: t.path, Format: t.format}
		}
	}
	if len(tables) == 0 {
		return nil, nil
	}

	jobs := groups[[3]string, TableJob]{}
	var x access
	var row TableJob
	into := x.columns()
	into["job_key"], into["app_key"], into["query_id"] = &row.JobKey, &row.AppKey, &row.QueryID
	into["bytes"], into["rows"], into["task_time_ms"] = &row.Bytes, &row.Rows, &row.TaskMillis
	err = data.Read(ctx, sink.Selection{Table: "table_access"}, into, func() error {
		if key := everyone.keyOf(x.mention); tables[key] != nil && !x.forWrite && !x.failed {
			row.Operation, row.LastAt = cmp.Or(app.Operation(x.operation), app.OperationRead), x.startedAt
			jobs.at([...]string{key, row.JobKey, string(row.Operation)}).add(&row)
		}
		return nil
	})
	for key, t := range tables {
		own := groups[[3]string, TableJob]{}
		for group, job := range jobs {
			if group[0] == key {
				own[group] = job
			}
		}
		t.Jobs = own.sorted(func(x, y TableJob) int {
			return cmp.Or(cmp.Compare(y.LastAt, x.LastAt), strings.Compare(x.JobKey, y.JobKey), cmp.Compare(x.Operation, y.Operation))
		})
	}
	return tables.sorted(func(x, y TableJobs) int {
		return cmp.Or(strings.Compare(x.Path, y.Path), strings.Compare(x.Format, y.Format))
	}), err
}

func (j *TableJob) add(row *TableJob) {
	j.JobKey, j.Operation, j.Statements, j.FirstAt = row.JobKey, row.Operation, j.Statements+1, min(cmp.Or(j.FirstAt, row.LastAt), row.LastAt)
	addKnown(&j.Bytes, row.Bytes)
	addKnown(&j.Rows, row.Rows)
	addKnown(&j.TaskMillis, row.TaskMillis)
	if row.LastAt >= j.LastAt {
		j.LastAt, j.AppKey, j.QueryID = row.LastAt, row.AppKey, row.QueryID
	}
}
