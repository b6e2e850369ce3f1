package findings

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stagescan/stagescan/analyzer/app"
)

// boundary builds a run from one number: a value that fires, and one that just does not.
type boundary struct {
	fires, misses int64
	build         func(r *run, n int64)
}

var boundaries = map[*kind][]boundary{
	&dataSkew: {
		{4, 3, func(r *run, n int64) { r.stage(40, 10*second); r.stretch(minute).Slowest.ReadBytes = n << 20 }},
		{41, 40, func(r *run, n int64) { r.stage(40, 10*second); r.stretch(n * second).Slowest.ReadBytes = gib }},
	},
	&straggler: {
		{3, 4, func(r *run, n int64) { r.stage(40, 10*second); r.stretch(minute).Slowest.ReadBytes = n << 20 }},
		{11, 9, func(r *run, n int64) { r.stage(40, 100); r.stretch(n * second) }}, // a JVM warming up
	},
	&scanSkew: {{0, 1, func(r *run, n int64) {
		r.scan("/in", gib).Metrics.ShuffleReadRecords = n
		r.stretch(10 * minute).Slowest.ReadBytes = gib
	}}},
	&fewTasks: {
		{10, 9, func(r *run, n int64) { r.stage(1, n*second) }},
		{10, 11, func(r *run, n int64) { r.stage(n, minute).RDDs = []app.RDD{{Scope: "coalesce"}} }},
		{1, 2, func(r *run, n int64) { r.stage(n, minute) }}, // with no cause that shows
	},
	&explodingJoin: {
		{10_000_001, 10_000_000, func(r *run, n int64) { r.join(n, 1_000_000, 50) }},
		{1_000_000, 999_999, func(r *run, n int64) { r.join(n, 1000, 1000) }},
	},
	&repeatedWork: {{0, 1, func(r *run, n int64) {
		r.scan("/in", 1).Metrics.ShuffleWriteRecords = 5000
		r.scan("/in", 1).Metrics.ShuffleWriteRecords = 5000 + n
	}}},
	&repeatedRead: {
		{gib, gib - 1, func(r *run, n int64) { r.scan("/in", n); r.scan("/in", n) }},
		{0, 1, func(r *run, n int64) { r.scan("/in", gib); r.scan([]string{"/in", "/copy"}[n], gib) }},
	},
	&queryOnDriver: {{21, 20, func(r *run, n int64) {
		r.stage(40, minute)
		r.gap(n * second)
		r.operator("Execute InsertIntoHadoopFsRelationCommand", nil)
	}}},
	&slowHost: {
		{3, 2, func(r *run, n int64) {
			r.stage(40, minute)
			r.addHost("slow", app.Standing{Stages: 4, SlowStages: n, TaskMillis: 20 * minute, PeerMillis: 10 * minute})
		}},
	},
	&spill: {
		{11, 10, func(r *run, n int64) {
			m := &r.stage(40, minute).Metrics
			m.DiskSpilledBytes, m.MemorySpilledBytes, m.ShuffleRemoteBytes = n*gib, 900*gib, 100*gib
		}},
	},
	&garbage: {
		{11, 10, func(r *run, n int64) { r.stage(40, 100*second).Metrics.GCMillis = 40 * n * second }},
		{100, 1, func(r *run, n int64) { r.stage(40, n*second).Metrics.GCMillis = 20 * n * second }}, // too cheap to matter
	},
	&tinyTasks: {
		{5000, 4999, func(r *run, n int64) { r.stage(n, 100).Metrics.ExecutorRunMillis /= 2 }},
		{499, 500, func(r *run, n int64) { r.stage(5000, n).Metrics.ExecutorRunMillis /= 2 }},
	},
	&retries: {
		{11, 10, func(r *run, n int64) { fail(r.stage(40, 100*second), "ExceptionFailure: java.io.IOException", n) }},
		{0, 1, func(r *run, n int64) {
			fail(r.stage(40, 100*second), []string{"ExceptionFailure", "FetchFailed"}[n], 50)
		}},
	},
	&smallFilesRead: {
		{2, 3, func(r *run, n int64) {
			r.stage(40, minute)
			r.operator("Scan parquet db.t", map[string]int64{"number of files read": 5000, "size of files read": 5000 * n << 20})
		}},
		{0, 1, func(r *run, n int64) {
			r.stage(40, minute)
			node := r.operator("Scan parquet ", map[string]int64{"number of files read": 5000, "size of files read": 5000})
			node.Metadata = app.Properties{{Key: "Location", Value: []string{"[/t]", "[/t/.hoodie/metadata]"}[n]}}
		}},
	},
	&smallFilesWritten: {
		{2, 3, func(r *run, n int64) {
			r.stage(40, minute)
			r.operator("Execute InsertIntoHadoopFsRelationCommand", map[string]int64{"number of written files": 5000, "written output": 5000 * n << 20})
		}},
	},
	&largeBroadcast: {
		{gib + 1, gib, func(r *run, n int64) {
			r.stage(40, minute)
			r.operator("BroadcastExchange", map[string]int64{"data size": n, "time to build": 10 * second})
		}},
	},
	&idleCores: {
		{19, 20, func(r *run, n int64) { r.stage(n, 10*minute) }},
		{50, 45, func(r *run, n int64) { r.stage(2, n*second) }},
	},
	&driverGaps: {
		{11, 10, func(r *run, n int64) { r.stage(40, 10*minute); r.gap(n * minute) }},
		{0, 1, func(r *run, n int64) {
			r.stage(40, minute)
			r.gap(10 * minute)
			r.App.Batches = make([]app.StreamBatch, n)
		}},
	},
	&executorLoss: {
		{8, 0, func(r *run, n int64) {
			r.stage(40, minute)
			e := &r.App.Executors[0]
			e.LostTasks, e.TaskTimeMillis, e.RemovedReason = n, minute, "Executor decommission."
		}},
	},
	&memoryTooSmall: {
		{0, 1, func(r *run, n int64) {
			fail(r.stage(40, minute), "ExecutorLostFailure", 20)
			message := []string{"Container killed by YARN for exceeding physical memory limits.", "Command exited with code 137"}[n]
			r.App.Failures = []app.Failure{{Kind: app.TaskFailure, Reason: "ExecutorLostFailure", Count: 8, Message: message, StageID: app.Some(0)}}
		}},
	},
	&memoryTooLarge: {
		{7, 8, func(r *run, n int64) { r.stage(40, minute); sample(r, n*gib, 10) }},
		{10, 9, func(r *run, n int64) { r.stage(40, minute); sample(r, gib, n) }},
		{0, 1, func(r *run, n int64) { // Photon works outside the heap
			r.stage(40, minute)
			sample(r, gib, 10)
			r.set("spark.databricks.clusterUsageTags.clusterId=1", "spark.memory.offHeap.enabled="+[]string{"false", "true"}[n])
		}},
		{0, 1, func(r *run, n int64) { r.stage(40, minute).Metrics.DiskSpilledBytes = n; sample(r, gib, 10) }},
	},
}

func fail(s *app.Stage, reason string, percent int64) {
	s.Tasks.Failed, s.TaskFailures = 8, []app.Count{{Name: reason, N: 8}}
	s.Metrics.FailedTimeMillis = s.Metrics.TaskTimeMillis * percent / 100
}

func sample(r *run, peakBytes, samples int64) {
	r.App.Executors[0].PeakHeapBytes, r.App.Executors[0].MemorySamples = app.Some(peakBytes), samples
}

func findKind(r *run, k *kind) (app.Finding, bool) {
	found, _ := r.find()
	i := slices.IndexFunc(found, func(f app.Finding) bool { return f.Kind == k.name })
	if i < 0 {
		return app.Finding{}, false
	}
	return found[i], true
}

func TestEveryKindFiresAndHasANearMiss(t *testing.T) {
	all := maps.Clone(boundaries)
	maps.Copy(all, hudiBoundaries)
	maps.Copy(all, lakehouseBoundaries)
	maps.Copy(all, streamBoundaries)
	for _, k := range catalog {
		if len(all[k]) == 0 {
			t.Errorf("%s has no case", k.name)
		}
		for i, b := range all[k] {
			firing, missing := newRun(), newRun()
			b.build(firing, b.fires)
			b.build(missing, b.misses)
			if f, fired := findKind(missing, k); fired {
				t.Errorf("%s, case %d, fired at %d: %s", k.name, i, b.misses, f.Evidence)
			}
			f, fired := findKind(firing, k)
			if !fired {
				t.Errorf("%s, case %d, did not fire at %d", k.name, i, b.fires)
				continue
			}
			t.Logf("%s: %s [%s]", k.name, f.Evidence, f.Threshold)
			texts := []string{f.Title, f.Evidence, f.Threshold, f.Advice, f.Assumption}
			if streamBoundaries[k] != nil { // it makes no estimate, and so assumes nothing
				texts[4] = f.Stream
			}
			recoversNothing := k == &memoryTooLarge || streamBoundaries[k] != nil
			if slices.Contains(texts, "") || strings.Contains(f.Evidence+f.Threshold, "%!") || (f.RecoverableCoreMillis.V > 0) == recoversNothing {
				t.Errorf("%s is incomplete: %+v", k.name, f)
			}
		}
	}
}

func TestSkewCostsOnlyTheCoresThatWait(t *testing.T) {
	// 40 tasks of 10 s, one of them 400 s longer: spread evenly they take 20 s, not 410.
	alone := newRun()
	alone.stage(40, 10*second)
	alone.stretch(400 * second)
	if f, _ := findKind(alone, &straggler); f.RecoverableCoreMillis.V/second != 390*testCores {
		t.Errorf("recoverable %v, want 390 s on %d cores", f.RecoverableCoreMillis, testCores)
	}

	shared := newRun()
	shared.stage(40, 10*second)
	shared.stretch(400 * second)
	shared.now = testStart + 10*second
	shared.stage(30, 400*second)
	if f, _ := findKind(shared, &straggler); f.RecoverableCoreMillis.V/second != 390*10 {
		t.Errorf("recoverable %v, want 390 s on the 10 cores that the other stage leaves", f.RecoverableCoreMillis)
	}
}

func TestRepeatedStagesAddUpToOneFinding(t *testing.T) {
	r := newRun()
	for i := range 100 {
		r.stage(40, second).Metrics.GCMillis = 8*second + int64(i%50) // 6 s to recover, far below the floor
		r.Identity.Stages[i].Key = "batch"
	}
	found, _ := r.find()
	if len(found) != 1 || found[0].Occurrences != 100 || found[0].StageID.V != 49 || found[0].RecoverableCoreMillis.V != 602_450 {
		t.Errorf("%+v", found)
	}
}

func TestMissingTasksWithholdFindings(t *testing.T) {
	build := func(missing int64) ([]app.Finding, []app.Withheld) {
		r := newRun()
		r.stage(40, 10*second)
		r.stretch(10 * minute).Tasks.Complete -= missing
		r.gap(20 * minute)
		r.App.Usage.MissingTasks = missing
		return r.find()
	}
	whole, _ := build(0)
	found, withheld := build(5)
	if len(whole) != 2 || len(found) != 0 {
		t.Fatalf("%d findings from the whole log, and from the other %+v", len(whole), found)
	}
	for _, f := range whole {
		if !slices.ContainsFunc(withheld, func(w app.Withheld) bool { return w.Kind == f.Kind && strings.Contains(w.Reason, "task") }) {
			t.Errorf("%s is not among %v", f.Kind, withheld)
		}
	}
}

func TestDriverGapsAreNotAlsoIdleCores(t *testing.T) {
	r := newRun()
	r.stage(40, minute)
	r.gap(10 * minute)
	if found, _ := r.find(); len(found) != 1 || found[0].Kind != driverGaps.name {
		t.Errorf("%+v", found)
	}
}

func BenchmarkFind(b *testing.B) {
	r := newRun()
	for range 20_000 {
		r.commit("upsert", app.PhaseTagging, "", 40)
	}
	r.find()
	b.ReportAllocs()
	for b.Loop() {
		Find(&r.Analysis, Defaults(), nil)
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*len(r.App.Stages)), "ns/stage")
}
