package live

import (
	"context"
	"slices"
	"time"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/sink"
)

// Commits returns what the timelines of Hudi tables say of the run's commits, table by table.
func (r *Run) Commits(ctx context.Context) ([]app.TableHistory, error) {
	if r.Hudi == nil {
		return nil, nil
	}
	var (
		tables          []app.TableHistory
		c               app.Commit
		key, path, name string
		files           app.Opt[int64]
		stageIDs        []int
		written         app.Volume
	)
	// A commit lies in the day of its instant, which is in the writer's zone.
	life := r.App.Lifetime()
	selection := sink.Selection{
		Table:   "hudi_commits",
		FromDay: life.Start.UTC().AddDate(0, 0, -1).Format(time.DateOnly), ToDay: life.End.UTC().AddDate(0, 0, 1).Format(time.DateOnly),
	}
	err := r.state.View.Read(ctx, selection, sink.Into{
		"app_key": &key, "app_id": &c.AppID, "table_path": &path, "table_name": &name, "instant": &c.ID, "action": &c.Action, "operation_type": &c.OperationType,
		"join_method": (*string)(&c.Method), "join_note": &c.JoinNote, "stage_ids": &stageIDs, "files_written": &files, "total_write_bytes": &written.Bytes,
		"num_writes": &written.Records, "num_inserts": &written.Inserts, "num_update_writes": &written.Updates, "num_deletes": &written.Deletes,
		"rli_records_looked_up": &c.Lookup.Records, "rli_hits": &c.Lookup.Hits, "rli_misses": &c.Lookup.Misses,
		"rli_shards_read": &c.Lookup.Shards, "rli_time_ms": &c.Lookup.Millis, "rli_note": &c.LookupNote,
	}, func() error {
		if key != r.Key {
			return nil
		}
		commit := c
		written.Files = files.V
		commit.Writes = app.Opt[app.CommitWrites]{V: app.CommitWrites{Volume: written}, Valid: files.Valid}
		for _, id := range stageIDs {
			if from, to := r.App.Attempts(id); from < to {
				commit.Stages = append(commit.Stages, app.StageWrite{ID: id, Attempt: r.App.Stages[to-1].Attempt})
			}
		}
		i := slices.IndexFunc(tables, func(t app.TableHistory) bool { return t.Path == path })
		if i < 0 {
			i, tables = len(tables), append(tables, app.TableHistory{Timeline: &app.Timeline{Path: path, Name: name}})
		}
		tables[i].Commits = append(tables[i].Commits, commit)
		return nil
	})
	return tables, err
}
