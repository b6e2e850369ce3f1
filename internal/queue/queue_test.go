package queue_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stagescan/stagescan/internal/queue"
	"github.com/stagescan/stagescan/testkit/queuetest"
)

func item(runID, task string) queue.Item {
	return queue.Item{Dataset: "file:///out", Run: 1, RunID: runID, Task: task}
}

func publish(t *testing.T, q *queue.Queue, epoch string, items ...queue.Item) {
	t.Helper()
	if err := errors.Join(q.Prepare(t.Context()), q.Publish(t.Context(), items, epoch)); err != nil {
		t.Fatal(err)
	}
}

// take retries, as a worker does.
func take(t *testing.T, q *queue.Queue) (*queue.Delivery, queue.Item) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	for {
		delivery, err := q.Next(ctx)
		if err == nil {
			item, err := delivery.Item()
			if err != nil {
				t.Fatal(err)
			}
			return delivery, item
		}
		if ctx.Err() != nil {
			t.Fatal(err)
		}
	}
}

func backlog(t *testing.T, q *queue.Queue, runID string) queue.Backlog {
	t.Helper()
	backlog, err := q.Backlog(t.Context(), runID)
	if err != nil {
		t.Fatal(err)
	}
	return backlog
}

func TestAWorkerHoldsOnlyWhatItHasTaken(t *testing.T) {
	server := queuetest.Start(t)
	one, other := server.Connect(time.Hour), server.Connect(time.Hour)
	publish(t, one, "0", item("r", "a"), item("r", "b"), item("r", "c"))
	if got := backlog(t, one, "r"); got != (queue.Backlog{Items: 3}) {
		t.Errorf("before any worker: %+v", got)
	}
	for i, q := range []*queue.Queue{one, other, one} {
		delivery, got := take(t, q)
		defer delivery.Finish()
		if want := string(rune('a' + i)); got.Task != want {
			t.Errorf("took %s, want %s", got.Task, want)
		}
	}
	if got := backlog(t, one, "r"); got != (queue.Backlog{Items: 3, Attended: true}) {
		t.Errorf("with all in hand: %+v", got)
	}
}

func TestRunsAreCountedAndDiscardedApart(t *testing.T) {
	q := queuetest.Start(t).Connect(time.Hour)
	publish(t, q, "0", item("r", "a"), item("s", "a"))
	publish(t, q, "0", item("r", "a")) // a rival's copy
	publish(t, q, "1", item("s", "a")) // on purpose
	if r, s := backlog(t, q, "r").Items, backlog(t, q, "s").Items; r != 1 || s != 2 {
		t.Errorf("backlogs of %d and %d, want 1 and 2", r, s)
	}
	if err := q.Discard(t.Context(), "s"); err != nil {
		t.Fatal(err)
	}
	if r, s := backlog(t, q, "r").Items, backlog(t, q, "s").Items; r != 1 || s != 0 {
		t.Errorf("backlogs of %d and %d, want 1 and 0", r, s)
	}
}

func TestAnItemOutlivesItsWorker(t *testing.T) {
	server := queuetest.Start(t)
	dying, heir := server.Connect(100*time.Millisecond), server.Connect(100*time.Millisecond)
	publish(t, dying, "0", item("r", "a"))
	lost, _ := take(t, dying)
	defer lost.Finish()
	dying.Close()
	delivery, got := take(t, heir)
	defer delivery.Finish()
	if got.Task != "a" || delivery.Count() < 2 {
		t.Errorf("took %s in delivery %d", got.Task, delivery.Count())
	}
}

func TestAHeldItemIsKeptAlive(t *testing.T) {
	server := queuetest.Start(t)
	q := server.Connect(100 * time.Millisecond)
	publish(t, q, "0", item("r", "a"))
	acks := server.Overhear("$JS.ACK.>")
	delivery, _ := take(t, q)
	defer delivery.Finish()
	for range 4 { // which takes longer than the deadline
		select {
		case ack := <-acks:
			if string(ack) != "+WPI" {
				t.Fatalf("heard %q, want word of progress", ack)
			}
		case <-time.After(2 * time.Minute):
			t.Fatal("no sign of life")
		}
	}
}

func TestAWipedQueueIsMadeAgain(t *testing.T) {
	server := queuetest.Start(t)
	q := server.Connect(time.Hour)
	publish(t, q, "0", item("r", "a"))
	first, _ := take(t, q)
	defer first.Finish()
	server.Wipe()
	if got := backlog(t, q, "r"); got.Items != 0 {
		t.Errorf("after the wipe: %+v", got)
	}
	if err := q.Publish(t.Context(), []queue.Item{item("r", "b")}, "0"); err != nil {
		t.Fatal(err)
	}
	second, got := take(t, q)
	defer second.Finish()
	if got.Task != "b" {
		t.Errorf("took %s", got.Task)
	}
}
