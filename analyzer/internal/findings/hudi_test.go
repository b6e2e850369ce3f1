package findings

import (
	"slices"
	"strings"
	"testing"

	"github.com/stagescan/stagescan/analyzer/app"
)

// upsertStep is an upsert of one stage.
func (r *run) upsertStep(phase app.Phase, subPhase string, tasks, taskMillis int64) *app.Stage {
	r.begin(app.OpWrite, "upsert")
	return r.step(phase, subPhase, tasks, taskMillis)
}

// simpleUpsert is an upsert under the global simple index, one of whose tagging stages takes percent of it.
func (r *run) simpleUpsert(subPhase string, percent int64) *app.HudiSpan {
	span, _ := r.commit("upsert", app.PhaseTagging, subPhase, percent)
	span.IndexType = "GLOBAL_SIMPLE"
	return span
}

var hudiBoundaries = map[*kind][]boundary{
	&hudiSimpleIndex: {
		{31, 30, func(r *run, n int64) { r.simpleUpsert(app.SubSimpleIndexScan, n) }},
		{0, 1, func(r *run, n int64) { r.simpleUpsert(app.SubSimpleIndexScan, 50).AwaitsRecordIndex = n == 1 }},
		{0, 1, func(r *run, n int64) { // the table went on to use a record index
			r.simpleUpsert(app.SubSimpleIndexScan, 50)
			r.upsertStep(app.PhaseTagging, "", 40, second)
			r.Hudi.Spans[1].IndexType = []string{"GLOBAL_BLOOM", "RECORD_INDEX"}[n]
		}},
		{0, 1, func(r *run, n int64) {
			r.simpleUpsert([]string{app.SubSimpleIndexScan, app.SubPartitionUpdateMerge}[n], 50)
		}},
		{0, 1, func(r *run, n int64) { // the stage that joins what the merge made
			r.simpleUpsert([]string{app.SubSimpleIndexScan, app.SubPartitionUpdateMerge}[n], 1)
			r.step(app.PhaseTagging, "", 40, 1000*second)
		}},
	},
	&hudiBloomPruning: {{11, 10, func(r *run, n int64) {
		span, s := r.commit("upsert", app.PhaseTagging, app.SubBloomIndexLookup, 50)
		span.IndexType, s.Metrics.ShuffleWriteRecords = "BLOOM", n*1000
	}}},
	&hudiBloomSkew: {{41, 40, func(r *run, n int64) {
		r.upsertStep(app.PhaseTagging, app.SubBloomIndexLookup, 40, 10*second)
		r.stretch(n * second)
	}}},
	&hudiFewShards: {
		{30, 40, func(r *run, n int64) { r.upsertStep(app.PhaseTagging, app.SubRecordIndexLookup, n, 2*minute) }},
		{61, 60, func(r *run, n int64) { r.upsertStep(app.PhaseTagging, app.SubRecordIndexLookup, 10, n*second) }},
	},
	&hudiSource: {
		{41, 39, func(r *run, n int64) { r.commit("upsert", app.PhaseSource, "", n) }},
		{30, 29, func(r *run, n int64) { r.upsertStep(app.PhaseSource, "", 40, n*second) }},
	},
	&hudiFewTasks: {
		{19, 20, func(r *run, n int64) { r.upsertStep(app.PhaseTagging, "", n, 2*minute) }},
		{0, 1, func(r *run, n int64) { // file groups, not the setting, decide the tasks that write
			r.upsertStep(app.PhaseDataWrite, []string{app.SubWriteShuffle, app.SubFileWrite}[n], 4, 2*minute)
		}},
	},
	&hudiManyTasks: {{99, 100, func(r *run, n int64) { r.upsertStep(app.PhaseTagging, "", 2000, n).Metrics.ExecutorRunMillis /= 2 }}},
	&hudiSpill: {{11, 10, func(r *run, n int64) {
		m := &r.upsertStep(app.PhaseTagging, "", 40, minute).Metrics
		m.DiskSpilledBytes, m.ShuffleWriteBytes = n*gib, 100*gib
	}}},
	&hudiAmplification: {
		{999, 1000, func(r *run, n int64) {
			_, s := r.commit("upsert", app.PhaseDataWrite, app.SubFileWrite, 60)
			r.Hudi.Tables[0].Type, s.Metrics.ShuffleReadRecords = "COPY_ON_WRITE", n*s.Metrics.TaskTimeMillis/second
		}},
		{0, 1, func(r *run, n int64) {
			_, s := r.commit("upsert", app.PhaseDataWrite, app.SubFileWrite, 60)
			r.Hudi.Tables[0].Type, s.Metrics.ShuffleReadRecords = []string{"COPY_ON_WRITE", "MERGE_ON_READ"}[n], 100
		}},
	},
	&hudiMergeMemory: {{11, 10, func(r *run, n int64) {
		r.upsertStep(app.PhaseDataWrite, app.SubFileWrite, 40, 100*second).Metrics.GCMillis = 40 * n * second
	}}},
	&hudiProbe: {{180, 9, func(r *run, n int64) {
		r.upsertStep(app.PhaseDataWrite, app.SubSmallFileProbe, 40, 17)
		r.stretch(n * second)
	}}},
	&hudiLargeBuckets: {{19, 20, func(r *run, n int64) {
		r.begin(app.OpWrite, "insert")
		r.step(app.PhaseDataWrite, app.SubFileWrite, n, 2*minute)
	}}},
	&hudiSort: {{31, 30, func(r *run, n int64) { r.commit("bulk_insert", app.PhaseDataWrite, app.SubBulkInsertSort, n) }}},
	&hudiMetadata: {
		{21, 20, func(r *run, n int64) { r.commit("upsert", app.PhaseMetadataWrite, "", n) }},
		{0, 1, func(r *run, n int64) { // a lookup in the metadata table is no upkeep
			r.commit("upsert", []app.Phase{app.PhaseMarkers, app.PhaseTagging}[n], "", 50)
			r.Hudi.Stages[2].MetadataTable = true
		}},
	},
	&hudiStreamingCollapse: {{0, 1, func(r *run, n int64) {
		r.upsertStep(app.PhaseMetadataWrite, app.SubStreamingMetadataWrite, 1, 5*minute)
		r.Hudi.Version = []string{"1.1.0", "1.1.1"}[n]
	}}},
	&hudiListing: {{2, 1, func(r *run, n int64) {
		for range n {
			r.commit("upsert", app.PhaseDataWrite, app.SubFileListing, 11)
		}
	}}},
	&hudiMarkers: {{6, 5, func(r *run, n int64) { r.commit("upsert", app.PhaseMarkers, "", n) }}},
	&hudiDuplicateWrites: {{11, 10, func(r *run, n int64) {
		s := r.upsertStep(app.PhaseDataWrite, app.SubFileWrite, 40, 100*second)
		s.Tasks.Speculative, s.Metrics.KilledTimeMillis = 5, 40*n*second
	}}},
	&hudiCompaction: {
		{31, 30, func(r *run, n int64) { r.service(app.OpCompaction, n) }},
		{0, 1, func(r *run, n int64) { // beside the write
			r.service(app.OpCompaction, 50)
			r.App.Stages[1].SubmittedAt -= app.Time(n * minute)
		}},
		{0, 1, func(r *run, n int64) { r.service(app.OpCompaction, 50); r.Hudi.Stages[1].MetadataTable = n == 1 }},
	},
	&hudiClustering: {
		{31, 30, func(r *run, n int64) { r.service(app.OpClustering, n) }},
		{61, 60, func(r *run, n int64) {
			r.begin(app.OpClustering, "")
			r.step(app.PhasePlanning, "", 40, n*second)
			r.step(app.PhaseExecution, "", 40, minute)
		}},
	},
	&hudiCleaning: {{11, 10, func(r *run, n int64) { r.service(app.OpCleaning, n) }}},
	&hudiRollbacks: {{2, 1, func(r *run, n int64) {
		for range n {
			r.service(app.OpRollback, 5)
		}
		r.begin(app.OpRollback, "") // a second in the same round
		r.step(app.PhaseExecution, "", 40, minute)
	}}},
	&hudiArchival: {{6, 5, func(r *run, n int64) { r.service(app.OpArchival, n) }}},
	&hudiDriver: {
		{31, 30, func(r *run, n int64) {
			r.upsertStep(app.PhaseDataWrite, "", 40, (100-n)*10*second)
			r.gap(n * 10 * second)
			r.Hudi.Spans[0].End, r.Hudi.Spans[0].DriverMillis = r.now, n*10*second
		}},
		{0, 1, func(r *run, n int64) { // a rollback inside the write is no wait
			r.upsertStep(app.PhaseSource, "", 40, minute)
			if n == 1 {
				r.begin(app.OpRollback, "")
				r.step(app.PhaseExecution, "", 40, minute)
			} else {
				r.gap(minute)
			}
			r.Hudi.Spans[0].End, r.Hudi.Spans[0].DriverMillis = r.now, minute
		}},
	},
	&hudiGrowth: {
		{20, 19, func(r *run, n int64) {
			for i := range n {
				r.commit("upsert", app.PhaseTagging, "", 2+i)
			}
		}},
		{0, 100, func(r *run, n int64) { // the batches grow too
			for i := range int64(20) {
				span, _ := r.commit("upsert", app.PhaseTagging, "", 2+i)
				r.App.Stages[span.Stages[0]].Metrics.ShuffleWriteRecords += n * i
			}
		}},
	},
}

func TestSettingsFollowTheReleaseAndTheWrite(t *testing.T) {
	old := newRun()
	old.service(app.OpCleaning, 50)
	old.Hudi.Version = "0.15.0"
	if f, _ := findKind(old, &hudiCleaning); f.Setting != "hoodie.clean.max.commits" || f.Table != "trips" {
		t.Errorf("%+v", f)
	}

	global := newRun()
	global.upsertStep(app.PhaseTagging, app.SubPartitionUpdateMerge, 4, second)
	global.step(app.PhaseDataWrite, app.SubWriteShuffle, 4, 2*minute)
	if f, _ := findKind(global, &hudiFewTasks); f.Setting != "hoodie.global.index.reconcile.parallelism" {
		t.Errorf("%+v", f)
	}

	bulk := newRun()
	bulk.begin(app.OpWrite, "bulk_insert")
	bulk.step(app.PhaseDataWrite, app.SubFileWrite, 4, 2*minute)
	if f, _ := findKind(bulk, &hudiFewTasks); f.Setting != "hoodie.bulkinsert.shuffle.parallelism" {
		t.Errorf("%+v", f)
	}
}

func TestUnattributedTimeQualifiesShares(t *testing.T) {
	r := newRun()
	r.upsertStep(app.PhaseMarkers, "", 40, minute)
	r.step(app.PhaseUnknown, "", 40, minute)
	if f, _ := findKind(r, &hudiMarkers); !strings.Contains(f.Evidence, "uncertain: 50%") {
		t.Errorf("%+v", f)
	}
}

func TestTablesThatShareANameAreJudgedApart(t *testing.T) {
	r := newRun()
	// Pooled, the three writes would wait for two thirds of their time.
	for i, write := range []struct {
		path string
		gap  int64
	}{{"s3://bronze/trips", 3 * minute}, {"s3://silver/trips", 0}, {"", 3 * minute}} {
		r.upsertStep(app.PhaseDataWrite, "", 40, minute)
		r.gap(write.gap)
		span := &r.Hudi.Spans[i]
		span.BasePath, span.End, span.DriverMillis = write.path, r.now, write.gap
	}
	r.Hudi.Tables = []app.HudiTable{{Name: "trips"}, {Name: "trips", BasePath: "s3://bronze/trips"}, {Name: "trips", BasePath: "s3://silver/trips"}}
	found, _ := r.find()
	found = slices.DeleteFunc(found, func(f app.Finding) bool { return f.Kind != hudiDriver.name })
	if len(found) != 1 || found[0].Table != "s3://bronze/trips" || !strings.Contains(found[0].Evidence, "(75%) in 1 commit to s3://bronze/trips") {
		t.Errorf("%+v", found)
	}
}

func TestAnUnnamedTableIsNotMistakenForAnother(t *testing.T) {
	r := newRun()
	names := []string{"", "an unnamed table"}
	for i, name := range names {
		r.upsertStep(app.PhaseDataWrite, "", 40, minute)
		r.gap(minute)
		span := &r.Hudi.Spans[i]
		span.Table, span.End, span.DriverMillis = name, r.now, minute
	}
	found, _ := r.find()
	var tables []string
	for _, f := range found {
		if f.Kind == hudiDriver.name {
			tables = append(tables, f.Table)
		}
	}
	if !slices.Equal(tables, names) {
		t.Errorf("%s on %q, want %q", hudiDriver.name, tables, names)
	}
}
