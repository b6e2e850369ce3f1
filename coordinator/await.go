package coordinator

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/stagescan/stagescan/internal/queue"
	"github.com/stagescan/stagescan/sink/commit"
)

const (
	// maxTaskFailures is how often workers may fail at one task before a person is needed.
	maxTaskFailures = 6
	// maxCheckFailures is how many looks at the dataset may fail in a row.
	maxCheckFailures = 5
)

// wait is the state of waiting for one list of tasks.
type wait struct {
	*session
	run     *commit.Run
	dest    string
	staging bool // the run has no plan yet
	each    func(*commit.Result)

	order   []commit.Task // as they are published
	pending map[commit.Task]*pendingTask
	done    Progress // of the tasks that have a result

	waiting, refusal string
	lastSign         time.Time // of progress
}

type pendingTask struct {
	failures int
	progress queue.Report
}

// await publishes the tasks that lack a result and returns when all have one,
// having passed each result to each, if that is not nil.
//
// Reports from workers only say where to look. What counts is the dataset, and
// whenever that lacks results while the queue is empty, tasks are published again.
func (s *session) await(ctx context.Context, run *commit.Run, work commit.Work, each func(*commit.Result)) error {
	if len(work.Sizes) == 0 {
		return nil
	}
	dest, err := s.store.URL().MarshalText()
	if err != nil {
		return err
	}
	w := &wait{
		session: s, run: run, dest: string(dest), each: each, pending: map[commit.Task]*pendingTask{}, lastSign: time.Now(),
		staging: work.Kind.PrecedesPlan(),
		done:    Progress{Run: run.Number, Phase: string(work.Kind), Total: max(work.Logs(), len(work.Sizes)), TotalBytes: work.Bytes},
	}
	w.expect(work.Tasks())
	reports, stop, err := s.queue.Reports(run.ID)
	if err != nil {
		return err
	}
	defer stop()

	if err := w.start(ctx); err != nil {
		return err
	}
	poll := time.NewTimer(s.config.Poll)
	defer poll.Stop()
	for failedChecks := 0; ; {
		w.showProgress()
		if len(w.pending) == 0 {
			return nil
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case report := <-reports:
			done, failure := w.receive(report, reports)
			if failure != nil {
				return failure
			}
			if len(done) == 0 {
				continue
			}
			err = w.collect(ctx, done, true)
		case <-poll.C:
			if s.config.Stall > 0 && time.Since(w.lastSign) > s.config.Stall {
				return fmt.Errorf("nothing has happened for %s, %s", s.config.Stall, cmp.Or(w.waiting, "with tasks in the hands of workers"))
			}
			err = w.check(ctx)
			poll.Reset(s.config.Poll)
		}
		if err == nil {
			failedChecks = 0
		} else if failedChecks++; failedChecks == maxCheckFailures || errors.Is(err, errOvertaken) {
			return err
		}
	}
}

func (w *wait) expect(tasks []commit.Task) {
	for _, task := range tasks {
		w.order = append(w.order, task)
		w.pending[task] = new(pendingTask)
	}
}

// start takes in the results that earlier coordinators left, and publishes the rest.
func (w *wait) start(ctx context.Context) error {
	if err := w.collectRecorded(ctx, false); err != nil {
		return err
	}
	if err := w.queue.Prepare(ctx); err != nil {
		w.queueTrouble(ctx, err)
		return nil
	}
	// If the queue already has items of the run's first phase, a rival or a dead coordinator put them there,
	// and they are as good as ours. In a later phase, items may be left over from the one before, and prove
	// nothing.
	backlog, err := w.queue.Backlog(ctx, w.run.ID)
	firstPhase := w.staging && w.order[0].List == w.run.Work.List
	if alreadyQueued := firstPhase && err == nil && backlog.Items > 0; !alreadyQueued {
		w.publish(ctx, w.order, firstEpoch)
	}
	return nil
}

// firstEpoch is the same for all coordinators, so that the queue drops a rival's copies.
const firstEpoch = "0"

// publish queues those of the tasks that are pending. It returns no error: the next check finds the queue
// empty, and publishes them again.
func (w *wait) publish(ctx context.Context, tasks []commit.Task, epoch string) {
	var items []queue.Item
	for _, task := range tasks {
		if w.pending[task] != nil {
			items = append(items, queue.Item{Dataset: w.dest, Run: w.run.Number, RunID: w.run.ID, Task: task.String()})
		}
	}
	if err := w.queue.Publish(ctx, items, epoch); err != nil {
		w.queueTrouble(ctx, err)
	}
}

// receive takes in a report and those right behind it, and returns the tasks said to be done.
func (w *wait) receive(report queue.Report, more <-chan queue.Report) (done []commit.Task, failure error) {
	for {
		task, _ := commit.ParseTask(report.Task) // a bad name is pending nowhere
		if pending := w.pending[task]; pending != nil {
			switch report.State {
			case queue.Done:
				if !slices.Contains(done, task) {
					done = append(done, task)
				}
			case queue.Working:
				pending.progress = report
				w.alive()
			case queue.Refused:
				w.refusal = report.Error
			case queue.Failed:
				if pending.failures++; pending.failures == maxTaskFailures {
					return nil, fmt.Errorf("task %s failed %d times: %s", task, pending.failures, report.Error)
				}
			}
		}
		select {
		case report = <-more:
		default:
			return done, nil
		}
	}
}

func (w *wait) alive() { w.lastSign, w.waiting, w.refusal = time.Now(), "", "" }

// collect takes in the results that the tasks have. A split batch gives way to its parts.
func (w *wait) collect(ctx context.Context, tasks []commit.Task, publishParts bool) error {
	for tasks := range slices.Chunk(tasks, 64) { // bounds the results in memory
		results, err := w.run.Results(ctx, tasks)
		if err != nil {
			return err
		}
		for i, result := range results {
			if result == nil {
				continue
			}
			w.alive()
			delete(w.pending, tasks[i])
			if result.Split {
				parts := tasks[i].Split()
				if w.expect(parts); publishParts {
					w.publish(ctx, parts, firstEpoch)
				}
				continue
			}
			w.done.Done += max(tasks[i].Logs(), 1)
			w.done.DoneBytes += result.Totals.StoredBytes
			if w.each != nil {
				w.each(result)
			}
		}
	}
	return nil
}

// collectRecorded takes in every result that the dataset lists.
func (w *wait) collectRecorded(ctx context.Context, publishParts bool) error {
	recorded, err := w.run.Recorded(ctx)
	// The parts of a split batch are pending only once its own result is in.
	for err == nil {
		var now, later []commit.Task
		for _, task := range recorded {
			if w.pending[task] != nil {
				now = append(now, task)
			} else {
				later = append(later, task)
			}
		}
		if len(now) == 0 {
			break
		}
		recorded, err = later, w.collect(ctx, now, publishParts)
	}
	return err
}

// check compares the dataset with the queue.
func (w *wait) check(ctx context.Context) error {
	// The queue is asked first. Workers record before they acknowledge, so if it
	// is empty, every result that is going to come is in the listing that follows.
	backlog, queueErr := w.queue.Backlog(ctx, w.run.ID)
	known := len(w.order)
	if err := w.collectRecorded(ctx, true); err != nil || len(w.pending) == 0 {
		return err
	}
	if err := w.checkRivals(ctx); err != nil {
		return err
	}
	switch {
	case queueErr != nil:
		w.queueTrouble(ctx, queueErr)
	case backlog.Items == 0 && len(w.order) == known: // a longer order means that parts of a split batch were just published
		w.config.Logger.Info("publishing tasks that the queue has lost", "run", w.run.Number, "tasks", len(w.pending))
		w.publish(ctx, w.order, rand.Text())
	case w.refusal != "":
		w.notice("waiting for a worker that accepts the work; the last to refuse said: " + w.refusal)
	case !backlog.Attended:
		w.notice("waiting for workers")
	default:
		w.waiting = ""
	}
	return nil
}

// checkRivals returns an error if others have left nothing to wait for.
func (w *wait) checkRivals(ctx context.Context) error {
	stored, err := commit.ReadRun(ctx, w.store, w.run.Number)
	if err != nil {
		return err
	}
	if stored.ID != w.run.ID {
		return errors.New("the dataset was deleted and made again")
	}
	if w.staging {
		plan, err := w.run.Plan(ctx)
		if plan != nil {
			return errOvertaken
		}
		return err
	}
	finished, err := w.run.Finished(ctx)
	if finished {
		return errOvertaken
	}
	return err
}

func (w *wait) queueTrouble(ctx context.Context, err error) {
	if ctx.Err() == nil {
		w.notice("waiting for the queue: " + err.Error())
	}
}

// notice says once why nothing is happening.
func (w *wait) notice(why string) {
	if why != w.waiting {
		w.waiting = why
		w.config.Logger.Warn(why, "run", w.run.Number, "tasks", len(w.pending))
	}
}

func (w *wait) showProgress() {
	progress := w.done
	progress.Waiting = w.waiting
	for _, task := range w.pending {
		progress.Done += task.progress.Logs
		progress.DoneBytes += task.progress.Bytes
	}
	w.config.Progress(progress)
}
