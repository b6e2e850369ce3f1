package advise

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/stagescan/stagescan/analyzer/app"
)

// The runs in this file are synthetic. The command's tests have real ones.

const (
	minute = 60_000
	day    = 24 * 60 * minute
)

var defaults = Options{MaxSlowdown: DefaultMaxSlowdown}

// oversized takes 100 minutes on 16 executors of 4 cores, and would take 5% longer on 12 and 20% longer on 8. Its heap is full enough.
func oversized(d int) Run {
	r := Run{
		Key: fmt.Sprint("key", d), ID: fmt.Sprint("run", d), StartedAt: app.Time(1 + d*day), Finished: true,
		DurationMillis: 100 * minute, CoreMillis: 6400 * minute, BusyCoreMillis: 2000 * minute, InputBytes: 1 << 40,
	}
	r.Manager, r.PeakCores, r.ModelMillis = app.ManagerYARN, 64, app.Some[int64](99*minute)
	r.Keys = app.SettingKeys{Cores: "spark.executor.instances", Heap: "spark.executor.memory", Overhead: "spark.executor.memoryOverhead"}
	r.Settings = app.Settings{CoreStep: 4, MaxCores: 64, HeapMiB: 20480, OverheadMiB: 2048, ShufflePartitions: 200}
	r.Curve = []app.Prediction{{Cores: 32, DurationMillis: 120 * minute, CoreMillis: 3840 * minute}, {Cores: 48, DurationMillis: 105 * minute, CoreMillis: 5040 * minute}}
	r.PeakHeapMiB, r.HeapSamples, r.ContainerMiB = app.Some[int64](18000), 100, 22528
	return r
}

// onTwelve is that job as advised, and has nothing left to give.
func onTwelve(d int, minutes int64) Run {
	r := oversized(d)
	r.Settings.MaxCores, r.PeakCores, r.Curve = 48, 48, nil
	r.DurationMillis, r.CoreMillis, r.ModelMillis = minutes*minute, 48*minutes*minute, app.Some(minutes*minute)
	return r
}

func with(r Run, change func(*Run)) Run {
	change(&r)
	return r
}

func linesFor(opts Options, runs ...Run) (string, Advice) {
	advice := For(runs, opts)
	return strings.ReplaceAll(strings.Join(advice.Conf, " "), "--conf spark.", ""), advice
}

func TestTheLinesOfOneRun(t *testing.T) {
	spareHeap := func(r *Run) { r.Curve, r.PeakHeapMiB = nil, app.Some[int64](2000) }
	for name, test := range map[string]struct {
		change      func(*Run)
		lines, kept string
	}{
		"too many cores":   {func(*Run) {}, "executor.instances=12", "leaves too little"},
		"a cache":          {func(r *Run) { spareHeap(r); r.Caches = true }, "", "caches"},
		"a spill":          {func(r *Run) { spareHeap(r); r.SpilledBytes = 1 }, "", "spilled"},
		"a failure":        {func(r *Run) { r.Finished, r.Failed = false, true }, "", "all its work"},
		"a poor model":     {func(r *Run) { r.ModelMillis.V = 80 * minute }, "", "not to be trusted"},
		"a GPU":            {func(r *Run) { r.Unsized = "its tasks share GPUs" }, "", "cannot tell: its tasks share GPUs"},
		"a narrow stage":   {func(r *Run) { r.UnblockedMillis = app.Some[int64](minute) }, "", "fix that first"},
		"a pausing user":   {func(r *Run) { r.PausedMillis = 90 * minute }, "", "No smaller cluster"},
		"spare heap":       {spareHeap, "executor.memory=10g executor.memoryOverhead=2g", ""},
		"a fixed overhead": {func(r *Run) { spareHeap(r); r.OverheadIsSet = true }, "executor.memory=10g", ""},
		"hungry tasks":     {func(r *Run) { spareHeap(r); r.ExecutionHeapMiB = 12288 }, "executor.memory=15g executor.memoryOverhead=2g", ""},
		"Databricks":       {func(r *Run) { spareHeap(r); r.Keys = app.SettingKeys{} }, "", "workers' machines"},
		"few samples":      {func(r *Run) { spareHeap(r); r.HeapSamples = 9 }, "", "cannot tell: it has 9 samples"},
		"busy collector":   {func(r *Run) { spareHeap(r); r.GCFraction = app.Some(0.06) }, "", "Garbage collection"},
		"heap ran out":     {func(r *Run) { r.RanOut = app.HeapMemory }, "executor.memory=30g", "ran out"},
		"container killed": {func(r *Run) { r.RanOut = app.OverheadMemory }, "executor.memoryOverhead=3g", "ran out"},
		"partitions":       {func(r *Run) { r.Partitions = app.Retune{Value: 400, Evidence: "e"} }, "sql.shuffle.partitions=400", "change first"},
		"set in the code":  {func(r *Run) { r.Curve, r.Partitions = nil, app.Retune{Value: 400, InProgram: true} }, "", "no --conf can"},
		"split size":       {func(r *Run) { r.Split = app.Retune{Value: 64 << 20, Evidence: "e"} }, "sql.files.maxPartitionBytes=64m", ""},
		"dynamic allocation": {func(r *Run) {
			r.Dynamic, r.Keys.Cores = true, "spark.dynamicAllocation.maxExecutors"
			r.Settings.MaxCores, r.Settings.MinExecutors, r.Settings.Instances = 0, 2, 16
		}, "dynamicAllocation.maxExecutors=12 executor.instances=12", ""},
		"local": {func(r *Run) {
			r.Manager, r.Keys.Cores, r.LocalMaxFailures = app.ManagerLocal, "spark.master", 3
		}, "--conf 'spark.master=local[48,3]'", ""},
	} {
		lines, advice := linesFor(defaults, with(oversized(0), test.change))
		if lines != test.lines || !strings.Contains(fmt.Sprint(advice.Kept), test.kept) {
			t.Errorf("%s: got %q and %v; want %q and %q", name, lines, advice.Kept, test.lines, test.kept)
		}
	}
}

func TestTheBoundChoosesTheStepAndPricesGiveItsMoney(t *testing.T) {
	for bound, want := range map[float64]string{0.04: "", 0.05: "executor.instances=12", 0.2: "executor.instances=8", 50: "executor.instances=8"} {
		if lines, _ := linesFor(Options{MaxSlowdown: bound}, oversized(0)); lines != want {
			t.Errorf("a bound of %v gives %q, want %q", bound, lines, want)
		}
	}
	// 1,360 core-minutes are 340 minutes of an executor with 22 GiB.
	_, advice := linesFor(Options{MaxSlowdown: 0.1, CoreHour: 0.06, MemoryGiBHour: 0.006}, oversized(0))
	const want = "A run would take 1h 45m instead of 1h 40m. It would save 22.7 core-h of 107 core-h, and 125 GiB-h of memory, and 2.11 at your prices."
	if got := advice.Outlook(advice.Predicted.V); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestAdviceGoesByTheLargerRuns(t *testing.T) {
	var runs []Run
	for d := range 30 {
		runs = append(runs, with(oversized(d), func(r *Run) { r.PeakHeapMiB.V = 2000 }))
	}
	monthEnd := &runs[3]
	monthEnd.BusyCoreMillis, monthEnd.PeakHeapMiB.V = 6000*minute, 19000
	monthEnd.Curve = []app.Prediction{{Cores: 32, DurationMillis: 190 * minute, CoreMillis: 6080 * minute}}
	if lines, advice := linesFor(defaults, runs...); lines != "" || advice.AppID != "run3" {
		t.Errorf("got %q from %s, want nothing from run3", lines, advice.AppID)
	}
	if lines, _ := linesFor(defaults, runs[4:]...); lines == "" {
		t.Error("the small runs alone gave no lines")
	}
}

func TestALaterRunJudgesTheAdvice(t *testing.T) {
	for name, test := range map[string]struct {
		after   Run
		verdict Verdict
		lines   string
	}{
		"as predicted":      {onTwelve(2, 106), Held, ""},
		"twice as slow":     {onTwelve(2, 210), Hurt, "executor.instances=16"},
		"twice the input":   {with(onTwelve(2, 210), func(r *Run) { r.InputBytes *= 2 }), Held, ""},
		"failed":            {with(onTwelve(2, 5), func(r *Run) { r.Finished, r.Failed = false, true }), Hurt, "executor.instances=16"},
		"ran out of memory": {with(onTwelve(2, 106), func(r *Run) { r.RanOut = app.HeapMemory }), Hurt, "executor.instances=16"},
	} {
		lines, advice := linesFor(defaults, oversized(0), oversized(1), test.after)
		if len(advice.Trials) != 1 {
			t.Fatalf("%s: trials %+v", name, advice.Trials)
		}
		trial := advice.Trials[0]
		if trial.Verdict != test.verdict || lines != test.lines || advice.Withdrawn != (test.verdict == Hurt) || trial.PredictedMillis.V%(105*minute) != 0 {
			t.Errorf("%s: got %q after %+v", name, lines, trial)
		}
	}
}

func TestAdviceThatHurtIsNotGivenAgain(t *testing.T) {
	lines, advice := linesFor(defaults, oversized(0), onTwelve(1, 210), oversized(2), oversized(3))
	if lines != "" || !strings.Contains(fmt.Sprint(advice.Kept), "tried in run1, and hurt") {
		t.Errorf("got %q and %v", lines, advice.Kept)
	}
}

func TestAChangeThatWasNotAdvisedIsNoTrial(t *testing.T) {
	larger := with(onTwelve(1, 300), func(r *Run) { r.Settings.MaxCores = 128 })
	if _, advice := linesFor(defaults, oversized(0), larger); len(advice.Trials) > 0 {
		t.Errorf("%+v", advice.Trials)
	}
}

func TestTheChosenRunsGiveTheLinesOfAll(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for round := range 200 {
		runs, briefs := make([]Run, 120), make([]Brief, 120)
		for i := range runs {
			r := &runs[i]
			*r = oversized(i)
			r.StartedAt /= 3
			r.BusyCoreMillis, r.PeakHeapMiB.V = random.Int64N(4000*minute), random.Int64N(9000+int64(round)*20)
			r.Caches = random.IntN(300) == 0
			briefs[i] = Brief{StartedAt: r.StartedAt, BusyCoreMillis: r.BusyCoreMillis, PeakHeapMiB: r.PeakHeapMiB.V, Strained: r.Strained()}
		}
		var chosen []Run
		for _, i := range Choose(briefs) {
			chosen = append(chosen, runs[i])
		}
		if all, few := For(runs, defaults), For(chosen, defaults); len(chosen) > 25 || !reflect.DeepEqual(all.Changes, few.Changes) {
			t.Fatalf("round %d: %d runs give %v, and all %v", round, len(chosen), few.Changes, all.Changes)
		}
	}
}
