package coordinator_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stagescan/stagescan/analyzer"
	"github.com/stagescan/stagescan/coordinator"
	"github.com/stagescan/stagescan/internal/queue"
	"github.com/stagescan/stagescan/internal/store"
	"github.com/stagescan/stagescan/sink"
	"github.com/stagescan/stagescan/sink/manifest"
	"github.com/stagescan/stagescan/sink/status"
	"github.com/stagescan/stagescan/testkit/queuetest"
	"github.com/stagescan/stagescan/testkit/storetest"
	"github.com/stagescan/stagescan/worker"
)

// fleet is a world whose coordinators and workers meet on a NATS server.
type fleet struct {
	*world
	server *queuetest.Server
}

// newFleet puts six logs into the archive, which make three batches.
func newFleet(t *testing.T) fleet {
	w := newWorld(t)
	w.config.BatchLogs, w.config.MaxTries = 2, 100 // a slow machine must not use up the tries
	for i := range 6 {
		w.put(fmt.Sprint("log", i), synthetic{id: fmt.Sprint(i), day: 1 + i%2, jobs: 1 + i})
	}
	return fleet{w, queuetest.Start(t)}
}

func (f fleet) expectAllStages() {
	f.t.Helper()
	f.expectStages("log0|0|1", "log1|1|2", "log2|2|3", "log3|3|4", "log4|4|5", "log5|5|6")
}

func (f fleet) connect() *queue.Queue { return f.server.Connect(2 * time.Second) }

// startWorker returns a function that tells the worker to stop, and a channel that closes when it has.
func (f fleet) startWorker(spy *storetest.Spy, config worker.Config) (w *worker.Worker, stop func(), stopped <-chan struct{}) {
	config.RetryDelay = 5 * time.Millisecond
	w = worker.New(f.connect(), openerWith(spy), config)
	ctx, stop := context.WithCancel(f.t.Context())
	done := make(chan struct{})
	go func() {
		defer close(done)
		w.Run(ctx)
	}()
	f.t.Cleanup(func() { <-done })
	return w, stop, done
}

// pendingScan is a coordinator at work.
type pendingScan struct {
	t       *testing.T
	waiting chan string
	ended   chan struct{}
	err     error
	cancel  func()
}

func (f fleet) startScan() *pendingScan {
	ctx, cancel := context.WithTimeout(f.t.Context(), 5*time.Minute)
	scan := &pendingScan{t: f.t, waiting: make(chan string, 1), ended: make(chan struct{}), cancel: cancel}
	config := f.config
	config.Progress = func(p coordinator.Progress) {
		select {
		case scan.waiting <- p.Waiting:
		default:
		}
	}
	c := coordinator.New(f.connect(), openerWith(new(storetest.Spy)), config)
	go func() {
		defer close(scan.ended)
		scan.err = scanning(ctx, c, f.world)
	}()
	f.t.Cleanup(func() { <-scan.ended })
	return scan
}

func (s *pendingScan) says(reason string) {
	s.t.Helper()
	for {
		select {
		case waiting := <-s.waiting:
			if strings.Contains(waiting, reason) {
				return
			}
		case <-s.ended:
			s.t.Fatalf("ended without saying %q: %v", reason, s.err)
		}
	}
}

func (s *pendingScan) succeeds() {
	s.t.Helper()
	if <-s.ended; s.err != nil {
		s.t.Fatal(s.err)
	}
}

// abort stops a coordinator, and leaves its run unfinished.
func (s *pendingScan) abort() {
	s.cancel()
	<-s.ended
}

func TestTheQueueIsDisposable(t *testing.T) {
	t.Parallel()
	f := newFleet(t)
	scan := f.startScan()
	scan.says("waiting for workers")
	f.server.Wipe()
	f.startWorker(new(storetest.Spy), worker.Config{})
	scan.succeeds()
	f.expectAllStages()
}

func TestTwoCoordinatorsAndTwoDatasetsShareACluster(t *testing.T) {
	t.Parallel()
	f := newFleet(t)
	other := fleet{f.fork(), f.server}
	scans := []*pendingScan{f.startScan(), f.startScan(), other.startScan()}
	for _, scan := range scans {
		scan.says("waiting for workers")
	}
	f.startWorker(new(storetest.Spy), worker.Config{Slots: 1})
	f.startWorker(new(storetest.Spy), worker.Config{Slots: 1})
	for _, scan := range scans {
		scan.succeeds()
	}
	f.expectAllStages()
	other.expectAllStages()
	if runs, _ := filepath.Glob(filepath.Join(f.dest, "_runs/*.run.json")); len(runs) != 1 {
		t.Errorf("runs: %q", runs)
	}
}

func TestAWorkerStaysWithinItsPrefixes(t *testing.T) {
	t.Parallel()
	for _, limit := range []string{"sources", "datasets"} {
		f := newFleet(t)
		src, dest, elsewhere := storetest.URL(t, f.src), f.destURL(), storetest.URL(t, t.TempDir())
		limited, forbidden := worker.Config{Sources: store.AllowList{elsewhere}}, src
		if limit == "datasets" {
			limited, forbidden = worker.Config{Datasets: store.AllowList{elsewhere}}, dest
		}
		spy := new(storetest.Spy)
		_, stop, stopped := f.startWorker(spy, limited)
		scan := f.startScan()
		scan.says("outside the allowed prefixes")
		stop()
		<-stopped
		for _, call := range spy.Calls() {
			if _, inside := forbidden.Rel(call.URL); inside {
				t.Errorf("with limited %s: %s %s", limit, call.Op, call.URL)
			}
		}
		f.startWorker(new(storetest.Spy), worker.Config{Sources: store.AllowList{src}, Datasets: store.AllowList{dest}})
		scan.succeeds()
		f.expectAllStages()
	}
}

func TestAWorkerDrains(t *testing.T) {
	t.Parallel()
	f := newFleet(t)
	reading, resume := make(chan struct{}), make(chan struct{})
	var once sync.Once
	spy := &storetest.Spy{Inject: func(call storetest.Call) storetest.Fault {
		if strings.HasPrefix(call.Key, "log") {
			once.Do(func() { close(reading) })
			<-resume
		}
		return storetest.Fault{}
	}}
	w, stop, stopped := f.startWorker(spy, worker.Config{Slots: 1, Drain: time.Hour})
	scan := f.startScan()
	select {
	case <-reading:
	case <-scan.ended:
		t.Fatal(scan.err)
	}
	stop()
	close(resume)
	<-stopped
	if tasks, logs := w.Stats.TasksDone.Load(), w.Stats.LogsRead.Load(); tasks != 1 || logs == 0 {
		t.Errorf("finished %d tasks with %d logs, want just the task in hand", tasks, logs)
	}
	f.startWorker(new(storetest.Spy), worker.Config{})
	scan.succeeds()
	f.expectAllStages()
}

func TestAStalledRunGivesUpWhenToldTo(t *testing.T) {
	t.Parallel()
	f := newFleet(t)
	f.config.Stall = time.Nanosecond
	scan := f.startScan()
	if <-scan.ended; scan.err == nil || !strings.Contains(scan.err.Error(), "nothing has happened") {
		t.Errorf("got %v", scan.err)
	}
}

func TestAWorkerDropsJunkAndLeavesNewerMessages(t *testing.T) {
	t.Parallel()
	f := newFleet(t)
	q := f.connect()
	f.check(q.Prepare(t.Context()))
	f.server.Send("junk", []byte("not an item"))
	f.server.Send("newer", []byte(`{"version":99}`))
	w := worker.New(q, new(store.Opener), worker.Config{Slots: 1, RetryDelay: time.Hour})
	ctx, stop := context.WithTimeout(t.Context(), 5*time.Minute)
	var running sync.WaitGroup
	running.Go(func() { w.Run(ctx) })
	defer running.Wait()
	defer stop()

	items := func(runID string) int {
		backlog, err := q.Backlog(ctx, runID)
		f.check(err)
		return backlog.Items
	}
	for items("junk") > 0 || w.Stats.TasksRefused.Load() == 0 {
		time.Sleep(10 * time.Millisecond)
	}
	if items("newer") != 1 {
		t.Error("the newer message is gone")
	}
}

const firstRun = "_runs/000001.run.json"

// edit changes a file of the dataset, as if another release had written it.
func (w *world) edit(key, pattern, replacement string) {
	w.t.Helper()
	path := filepath.Join(w.dest, key)
	record, err := os.ReadFile(path)
	w.check(err)
	edited := regexp.MustCompile(pattern).ReplaceAll(record, []byte(replacement))
	if bytes.Equal(edited, record) {
		w.t.Fatalf("no %s in %s", pattern, record)
	}
	w.check(os.WriteFile(path, edited, 0o600))
}

func TestARunOfOtherRulesIsRefusedByWorkersAndAbandoned(t *testing.T) {
	t.Parallel()
	f := newFleet(t)
	old := f.startScan()
	old.says("waiting for workers")
	f.edit(firstRun, `"rules":\{"version":\d+`, `"rules":{"version":0`)
	f.startWorker(new(storetest.Spy), worker.Config{})
	old.says("needs another release")
	old.abort()

	f.startScan().succeeds()
	f.expectAllStages()
	status, err := status.Read(t.Context(), storetest.Open(t, f.dest), 5)
	f.check(err)
	if len(status.Runs) != 2 || status.Runs[0].State != "done" || status.Runs[1].State != "abandoned" {
		t.Errorf("runs: %+v", status.Runs)
	}
}

func TestANewerDatasetIsRefusedUntouched(t *testing.T) {
	t.Parallel()
	base := newWorld(t)
	base.put("a", synthetic{id: "a", day: 1, jobs: 1})
	base.scan()
	base.put("b", synthetic{id: "b", day: 1, jobs: 1})
	for pattern, replacement := range map[string]string{
		`"format":\d+,"number":1`: `"format":1000,"number":"of another type"`,
		// A manifest's header is edited in place, so these keep its length.
		`"format":2,"run"`:      `"format":9,"run"`,
		`"apps":\{"columns":\d`: `"apps":{"columns":9`,
		`"gaps":\{`:             `"naps":{`,
	} {
		w := base.fork()
		if strings.Contains(pattern, "number") {
			w.edit(firstRun, pattern, replacement)
		} else {
			w.edit(manifest.Key(1), pattern, replacement)
		}
		for _, op := range []operation{scanning, rebuilding(0), rebuilding(2), pruning(march(30)), restoring(0)} {
			spy := new(storetest.Spy)
			if err := w.try(t.Context(), spy, op); !errors.Is(err, sink.ErrNewerFormat) {
				t.Errorf("%s: got %v", replacement, err)
			}
			if writes := spy.Calls(store.OpWrite, store.OpDelete); len(writes) > 0 {
				t.Errorf("%s: wrote %v", replacement, writes)
			}
		}
	}
}

// careless is a store that takes the conditions of writes and ignores them.
type careless struct{ store.Store }

func (s careless) Create(ctx context.Context, key string, _ store.WriteOptions) (store.Writer, error) {
	return s.Store.Create(ctx, key, store.WriteOptions{})
}

func TestAStoreWithoutConditionalWritesIsRefused(t *testing.T) {
	t.Parallel()
	f := newFleet(t)
	opener := &store.Opener{Wrap: func(s store.Store) store.Store { return careless{s} }}
	err := scanning(t.Context(), coordinator.New(f.connect(), opener, f.config), f.world)
	if !errors.Is(err, coordinator.ErrRefused) || !strings.Contains(err.Error(), "conditional writes") || len(f.files(f.dest)) > 0 {
		t.Errorf("got %v", err)
	}
}

func TestNoSecretLeavesALog(t *testing.T) {
	t.Parallel()
	const secret = "hunter2xyzzy"
	f := newFleet(t)
	lines := synthetic{id: "leaky", day: 1, jobs: 1}.lines()
	lines[0] += "\n" + fmt.Sprintf(`{"Event":"SparkListenerEnvironmentUpdate","Spark Properties":{"spark.my.api.key":%q,"spark.db":"postgres://ann:%[1]s@db/x"}}`, secret)
	lines[2] = strings.TrimSuffix(lines[2], "}") + `,"Properties":{"spark.job.description":"load password=` + secret + `"}}`
	f.put("leaky", strings.Join(lines, "\n")+"\npassword="+secret+"\n")
	f.put("credentials", "password="+secret+"\n")

	var logged bytes.Buffer
	logger := slog.New(slog.NewTextHandler(&logged, &slog.HandlerOptions{Level: slog.LevelDebug}))
	f.config.Logger = logger
	messages := f.server.Overhear("stagescan.>")
	_, stop, stopped := f.startWorker(new(storetest.Spy), worker.Config{Logger: logger})
	f.startScan().succeeds()
	stop()
	<-stopped

	seen := map[string]string{"rows": strings.Join(f.rows(), "\n"), "our log": logged.String(), "messages": string(<-messages)}
	for len(messages) > 0 {
		seen["messages"] += string(<-messages)
	}
	for name, content := range f.files(f.dest) {
		seen[name] = string(content)
		if strings.HasSuffix(name, ".snap") {
			snapshot, err := analyzer.DecodeSnapshot(content)
			f.check(err)
			seen["snapshots"] += fmt.Sprintf("%+v", *snapshot.App)
		}
	}
	for where, text := range seen {
		if strings.Contains(text, secret) {
			t.Errorf("the secret is in %s", where)
		}
	}
	for _, where := range []string{"rows", "snapshots"} {
		if !strings.Contains(seen[where], "spark.my.api.key") || !strings.Contains(seen[where], "load password=") {
			t.Errorf("%s lack what surrounds the secret", where)
		}
	}
}
