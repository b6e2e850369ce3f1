package commit

import (
	"context"
	"encoding/json"
	"io/fs"
	"strings"

	"github.com/stagescan/stagescan/internal/place"
	"github.com/stagescan/stagescan/internal/store"
	"github.com/stagescan/stagescan/sink/internal/parallel"
	"github.com/stagescan/stagescan/sink/internal/record"
	"github.com/stagescan/stagescan/sink/manifest"
	"github.com/stagescan/stagescan/sink/table"
)

// Result is what came of a task. Of several workers' results, the first recorded counts.
type Result struct {
	// Split says that the batch's logs are left to the tasks of [Task.Split].
	Split    bool              `json:"split,omitempty"`
	Totals   Totals            `json:"totals,omitzero"`
	Sections []section         `json:"sections,omitempty"`
	Notes    []json.RawMessage `json:"notes,omitempty"`
	// Withheld has the permission bits that the logs behind the task's rows lack. See [manifest.Access].
	Withheld fs.FileMode `json:"withheld,omitempty"`

	// Files are those that a merge wrote, and Spans what they add to the tally of Hudi spans.
	Files []manifest.File `json:"files,omitempty"`
	Spans table.SpanTally `json:"spans,omitempty"`
}

// Totals count what a task or a run did.
type Totals struct {
	Read       int `json:"read,omitempty"`     // logs opened
	Recomputed int `json:"restored,omitempty"` // logs whose rows were made from their snapshots
	Carried    int `json:"carried,omitempty"`  // logs whose rows were kept as they were
	Pruned     int `json:"pruned,omitempty"`
	Failed     int `json:"failed,omitempty"`
	// PrunedSegments counts those that a prune took from applications that stay.
	PrunedSegments int `json:"pruned_segments,omitempty"`
	// HudiTables counts the tables that were read or joined, and PrunedInstants what a prune took from them.
	HudiTables     int   `json:"hudi_tables,omitempty"`
	PrunedInstants int   `json:"pruned_instants,omitempty"`
	StoredBytes    int64 `json:"stored_bytes,omitempty"`
	DecodedBytes   int64 `json:"decoded_bytes,omitempty"`

	// Failures and Warnings hold the first few of each.
	Failures []Remark `json:"failures,omitempty"`
	Warnings []Remark `json:"warnings,omitempty"`
}

// Remark is something to tell a person about a log.
type Remark struct {
	Log    string `json:"log"`
	Reason string `json:"reason"`
}

const maxRemarks = 100

// Add sums other into t.
func (t *Totals) Add(other Totals) {
	t.Read += other.Read
	t.Recomputed += other.Recomputed
	t.Carried += other.Carried
	t.Pruned += other.Pruned
	t.PrunedSegments += other.PrunedSegments
	t.Failed += other.Failed
	t.HudiTables += other.HudiTables
	t.PrunedInstants += other.PrunedInstants
	t.StoredBytes += other.StoredBytes
	t.DecodedBytes += other.DecodedBytes
	t.Failures = appendRemarks(t.Failures, other.Failures)
	t.Warnings = appendRemarks(t.Warnings, other.Warnings)
}

func appendRemarks(remarks, more []Remark) []Remark {
	return append(remarks, more[:min(len(more), max(0, maxRemarks-len(remarks)))]...)
}

// Record stores a task's result, unless it has one.
func (r *Run) Record(ctx context.Context, t Task, result Result) error {
	return record.Create(ctx, r.store, r.resultKey(t), result)
}

// Result returns a task's result, or nil if it has none yet.
func (r *Run) Result(ctx context.Context, t Task) (*Result, error) {
	return record.Find[Result](ctx, r.store, r.resultKey(t))
}

// Results reads the results of several tasks at once. Missing ones are nil.
func (r *Run) Results(ctx context.Context, tasks []Task) ([]*Result, error) {
	results := make([]*Result, len(tasks))
	err := parallel.Each(ctx, parallel.Requests, tasks, func(ctx context.Context, i int, t Task) (err error) {
		results[i], err = r.Result(ctx, t)
		return err
	})
	return results, err
}

// Recorded lists the tasks that have a result.
func (r *Run) Recorded(ctx context.Context) ([]Task, error) {
	var tasks []Task
	err := r.store.List(ctx, r.stagingKey("results"), store.ListOptions{}, func(object store.Object) error {
		_, name := place.SplitKey(object.Key)
		if t, err := ParseTask(strings.TrimSuffix(name, ".json")); err == nil {
			tasks = append(tasks, t)
		}
		return nil
	})
	return tasks, err
}

func (r *Run) resultKey(t Task) string { return r.stagingKey("results/" + t.String() + ".json") }
