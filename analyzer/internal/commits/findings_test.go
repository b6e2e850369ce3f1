package commits

import (
	"fmt"
	"os"
	"reflect"
	"strconv"
	"strings"
	"testing"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/testkit/fixture"
)

const day = 24 * 3600

// history is a synthetic table, in the form that Findings takes.
type history struct {
	timeline app.Timeline
	commits  []app.Commit
}

// add appends n commits, a minute apart, on one day.
func (h history) add(onDay, n int, c app.Commit) history {
	for range n {
		c.ID = id(onDay*day + 60*len(h.commits))
		h.commits = append(h.commits, c)
	}
	return h
}

func writing(writes app.CommitWrites) app.Commit {
	return app.Commit{Operation: app.OpWrite, Instant: app.Instant{Writes: app.Some(writes)}}
}

func lookingUp(hits, misses, shards, seconds, cores int64) history {
	return history{}.add(0, 2, app.Commit{
		Lookup: app.IndexLookup{Records: some(hits + misses), Hits: some(hits), Misses: some(misses), Shards: some(shards), Millis: some(1000 * seconds)},
		Writer: &app.SpanEvidence{PeakCores: some(cores)},
	})
}

func copying(records, mebibytes int64) history {
	v := volume(0, 100)
	v.Records, v.Bytes = some(records), some(mebibytes*mib)
	return history{}.add(0, 1, writing(app.CommitWrites{Volume: v}))
}

// bucketed has one partition, with count buckets of each size in MiB.
func bucketed(count int, sizes ...int64) history {
	h := history{}.add(0, 1, writing(app.CommitWrites{Volume: volume(1, 0), BucketFiles: 1}))
	for i := range count * len(sizes) {
		half := app.BucketFile{Partition: "p", FileID: fmt.Sprintf("%08d-a", i), Bytes: sizes[i%len(sizes)] * mib / 2}
		h.timeline.Buckets = append(h.timeline.Buckets, half, with(half, func(f *app.BucketFile) { f.Log = "log.1" }))
	}
	return h
}

func TestFindings(t *testing.T) {
	var none history
	logs, small := writing(app.CommitWrites{LogFiles: 1}), writing(app.CommitWrites{NewSmallFiles: 10})
	rollback, compaction := app.Commit{Operation: app.OpRollback}, app.Commit{Operation: app.OpCompaction}
	pending := func(n int) history {
		h := none.add(0, 1, logs)
		for range n {
			h.timeline.Pending = append(h.timeline.Pending, app.PendingInstant{Action: "compaction"})
		}
		return h
	}
	seen := map[app.FindingKind]bool{}
	for name, tc := range map[string]struct {
		history
		want string // kind, value and suggested count
	}{
		"an empty table":       {none, ""},
		"rare hits":            {lookingUp(500, 99_500, 10, 1, 64), "index_rarely_hits 0.005 0"},
		"some hits":            {lookingUp(1000, 99_000, 10, 1, 64), ""},
		"few records":          {lookingUp(0, 1000, 10, 100, 64), ""},
		"costly":               {lookingUp(50_000, 50_000, 10, 70, 64), "index_costly 700 0"},
		"few shards":           {lookingUp(5e6, 5e6, 10, 1500, 64), "index_few_shards 150 25"},
		"few cores":            {lookingUp(5e6, 5e6, 10, 1500, 8), ""},
		"amplification":        {copying(5000, 2048), "write_amplification 50 0"},
		"of a small table":     {copying(5000, 100), ""},
		"little amplification": {copying(1900, 2048), ""},
		"small files":          {none.add(0, 10, small), "table_small_files 100 0"},
		"clustered since":      {none.add(0, 10, small).add(0, 1, writing(app.CommitWrites{ReplacedFileGroups: 90})), ""},
		"long ago":             {none.add(0, 10, small).add(8, 1, small), ""},
		"compaction debt":      {none.add(0, 5, logs).add(0, 1, compaction).add(0, 10, logs).add(9, 10, logs), "compaction_debt 20 0"},
		"compacted":            {none.add(0, 30, logs).add(0, 1, compaction).add(0, 19, logs), ""},
		"stuck compactions":    {pending(3), "compaction_debt 1 0"},
		"running compactions":  {pending(2), ""},
		"rising rollbacks":     {none.add(0, 2, rollback).add(8, 4, rollback), "rising_rollbacks 4 0"},
		"steady rollbacks":     {none.add(0, 3, rollback).add(8, 4, rollback), ""},
		"large buckets":        {bucketed(4, 4096), "buckets_too_large 4.294967296e+09 64"},
		"small buckets":        {bucketed(256, 2), "buckets_too_small 2.097152e+06 2"},
		"few small buckets":    {bucketed(4, 2), ""},
		"skewed buckets":       {bucketed(1, 100, 100, 100, 724), "buckets_skewed 7.24 4"},
		"fitting buckets":      {bucketed(8, 200, 300), ""},
		"no bucket index now":  {bucketed(4, 4096).add(0, 1, writing(app.CommitWrites{Volume: volume(1, 0)})), ""},
	} {
		var got []string
		for _, f := range Findings(&tc.timeline, tc.commits, Defaults()) {
			got = append(got, fmt.Sprint(f.Kind, " ", f.Value.V, " ", f.SuggestedCount.V))
			seen[f.Kind] = true
			if f.Evidence == "" || f.Threshold == "" || f.Advice == "" || f.FirstInstant == "" || f.FirstInstant > f.LastInstant {
				t.Errorf("%s: incomplete: %+v", name, f)
			}
		}
		if got := strings.Join(got, "; "); got != tc.want {
			t.Errorf("%s: got %q, want %q", name, got, tc.want)
		}
	}
	if len(seen) != len(Kinds()) {
		t.Errorf("tested %v of %v", seen, Kinds())
	}
}

func TestDocsListEveryFindingAndDefault(t *testing.T) {
	page, err := os.ReadFile(fixture.Path(t, "docs", "timelines.md"))
	if err != nil {
		t.Fatal(err)
	}
	var want []string
	for _, kind := range Kinds() {
		want = append(want, fmt.Sprintf("`%s`", kind))
	}
	for field, value := range reflect.ValueOf(Defaults()).Fields() {
		want = append(want, fmt.Sprintf("`%s` (%s)", field.Tag.Get("key"), strconv.FormatFloat(value.Float(), 'f', -1, 64)))
	}
	for _, text := range want {
		if !strings.Contains(string(page), text) {
			t.Errorf("docs/timelines.md lacks %s", text)
		}
	}
}
