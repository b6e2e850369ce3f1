package commit

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/stagescan/stagescan/sink/internal/parallel"
	"github.com/stagescan/stagescan/sink/internal/record"
)

// TaskKind says what a task does.
type TaskKind string

// The kinds of task, in the order in which a run needs them.
const (
	TaskRead     TaskKind = "read"     // stage the rows of a batch of logs
	TaskCarry    TaskKind = "carry"    // stage the rows of a partition that belong in other buckets
	TaskTimeline TaskKind = "timeline" // read a batch of Hudi tables, and join them to the logs
	TaskMerge    TaskKind = "merge"    // write the new files of a partition
	TaskPublish  TaskKind = "publish"  // copy new files to where plain globs find them
	TaskExport   TaskKind = "export"   // write the Iceberg metadata
)

// PrecedesPlan reports whether tasks of this kind stage rows, which is over once their run has a plan.
func (k TaskKind) PrecedesPlan() bool { return k == TaskRead || k == TaskCarry || k == TaskTimeline }

// Task names one piece of a run's work. The dataset holds its description.
type Task struct {
	Kind  TaskKind
	List  string // tells apart the lists of rival coordinators, and of later rounds
	Index int
	// From and To select logs of a batch, which is how a batch is split.
	From, To int
}

// String returns the name by which the queue and the dataset know the task.
func (t Task) String() string {
	return fmt.Sprintf("%s-%s-%d-%d-%d", t.Kind, t.List, t.Index, t.From, t.To)
}

// ParseTask reads a task's name.
func ParseTask(name string) (Task, error) {
	var t Task
	if fields := strings.Split(name, "-"); len(fields) == 5 {
		t.Kind, t.List = TaskKind(fields[0]), fields[1]
		// A field that is no number fails the comparison below.
		t.Index, _ = strconv.Atoi(fields[2])
		t.From, _ = strconv.Atoi(fields[3])
		t.To, _ = strconv.Atoi(fields[4])
	}
	if t.String() != name || t.From > t.To || strings.ContainsAny(name, "/.") {
		return Task{}, fmt.Errorf("%q names no task", name)
	}
	return t, nil
}

// Logs counts the logs of a read task.
func (t Task) Logs() int { return t.To - t.From }

// splitWays isolates one log of a full batch in two steps.
const splitWays = 16

// Split returns the tasks that take the place of a batch whose result says to split it.
func (t Task) Split() []Task {
	var parts []Task
	step := (t.Logs() + splitWays - 1) / splitWays
	for from := t.From; from < t.To; from += step {
		part := t
		part.From, part.To = from, min(from+step, t.To)
		parts = append(parts, part)
	}
	return parts
}

// Work is a list of tasks of one kind.
type Work struct {
	Kind TaskKind `json:"kind,omitempty"`
	List string   `json:"list,omitempty"`
	// Sizes has an entry for each task: its number of logs if it reads them, else 0.
	Sizes []int `json:"sizes,omitempty"`
	Bytes int64 `json:"bytes,omitempty"` // stored size of the logs to open
}

// Tasks returns the list's tasks.
func (w Work) Tasks() []Task {
	tasks := make([]Task, len(w.Sizes))
	for i, logs := range w.Sizes {
		tasks[i] = Task{Kind: w.Kind, List: w.List, Index: i, To: logs}
	}
	return tasks
}

// Logs counts the logs that the list's tasks read.
func (w Work) Logs() int {
	total := 0
	for _, logs := range w.Sizes {
		total += logs
	}
	return total
}

// DescribeTasks stores one description for each task of a new list.
func DescribeTasks[T any](ctx context.Context, r *Run, kind TaskKind, list string, descriptions []T) (Work, error) {
	err := parallel.Each(ctx, parallel.Requests, descriptions, func(ctx context.Context, i int, description T) error {
		return record.Create(ctx, r.store, r.descriptionKey(Task{Kind: kind, List: list, Index: i}), description)
	})
	return Work{Kind: kind, List: list, Sizes: make([]int, len(descriptions))}, err
}

// Description reads what [DescribeTasks] stored for a task.
func Description[T any](ctx context.Context, r *Run, t Task) (*T, error) {
	return record.Read[T](ctx, r.store, r.descriptionKey(t))
}

func (r *Run) descriptionKey(t Task) string {
	return r.stagingKey(fmt.Sprintf("tasks/%s-%s-%d.json", t.Kind, t.List, t.Index))
}

// Orders returns what a read task is to do.
func (r *Run) Orders(ctx context.Context, t Task) ([]Order, error) {
	batch, err := Description[[]Order](ctx, r, t)
	if err != nil {
		return nil, err
	}
	if t.To > len(*batch) {
		return nil, fmt.Errorf("task %s reaches beyond its batch of %d", t, len(*batch))
	}
	return (*batch)[t.From:t.To], nil
}
