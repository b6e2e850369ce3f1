package sink

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/internal/store"
	"github.com/stagescan/stagescan/sink/internal/columnar"
	"github.com/stagescan/stagescan/testkit/storetest"
)

// putTableFile writes one file of a table, outside any run.
func putTableFile(t *testing.T, s store.Store, table appTable, p Partition, apps ...*app.Application) {
	t.Helper()
	err := store.Write(t.Context(), s, p.file(table.Name), store.WriteOptions{NoSync: true}, func(out io.Writer) error {
		w := columnar.NewWriter(out, table.Schema)
		for _, a := range apps {
			_ = w.Append(table.appendRows(nil, &app.Analysis{Log: a.ID, Key: a.ID, App: a})) // Close repeats an error
		}
		return w.Close(nil)
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestReadSelectsRowsAndSparesFiles(t *testing.T) {
	// Of 64 buckets, these ids hash to 58, 57 and 36.
	const yarn, standalone, local = "application_1700000000000_0001", "app-20240101000000-0000", "local-1700000000000"
	s, spy := storetest.Local(t), new(storetest.Spy)
	putTableFile(t, s, appsTable, timeless)
	putTableFile(t, s, appsTable, Partition{"2026-01-01", 58}, &app.Application{ID: yarn, LastEventAt: 900}, &app.Application{ID: "neighbour", LastEventAt: 100})
	putTableFile(t, s, appsTable, Partition{"2026-01-02", 57}, &app.Application{ID: standalone, LastEventAt: 200})
	putTableFile(t, s, appsTable, Partition{"2026-01-03", 36}, &app.Application{ID: local, LastEventAt: 300})
	d := &Dataset{store: spy.Wrap(s), opened: State{Run: &Run{Before: Layout{Buckets: 64}}}}

	for _, c := range []struct {
		selection Selection
		want      string
		files     int
	}{
		{Selection{}, "2026-01-01/58/900 2026-01-01/58/100 2026-01-02/57/200 2026-01-03/36/300", 4},
		{Selection{FromDay: "2026-01-02", ToDay: "2026-01-02"}, "2026-01-02/57/200", 1},
		{Selection{Partitions: func(p Partition) bool { return p.Bucket == 36 }}, "2026-01-03/36/300", 1},
		{Selection{AppID: yarn}, "2026-01-01/58/900", 2}, // and the file of logs with no time
		{Selection{ActiveSince: 300}, "2026-01-01/58/900 2026-01-03/36/300", 4},
	} {
		var (
			got    []string
			day    string
			bucket int
			last   app.Time
		)
		spy.Reset()
		c.selection.Table = "apps"
		err := d.Read(t.Context(), c.selection, Into{"day": &day, "bucket": &bucket, "last_event_at": &last}, func() error {
			got = append(got, fmt.Sprintf("%s/%d/%d", day, bucket, last))
			return nil
		})
		if files := len(spy.Calls(store.OpRead)); err != nil || strings.Join(got, " ") != c.want || files != c.files {
			t.Errorf("%+v: %v from %d files, %v; want %s from %d", c.selection, got, files, err, c.want, c.files)
		}
	}
}

func TestReadFetchesOnlyItsColumnsOfALargeFile(t *testing.T) {
	a, noise := &app.Application{ID: "large", Jobs: make([]app.Job, 40_000)}, rand.New(rand.NewPCG(1, 1))
	for i := range a.Jobs {
		a.Jobs[i] = app.Job{ID: i, FailureReason: fmt.Sprint(noise.Uint64(), noise.Uint64(), noise.Uint64(), noise.Uint64())}
	}
	s, spy := storetest.Local(t), new(storetest.Spy)
	putTableFile(t, s, jobsTable, timeless, a)

	var key string
	var id, rows int
	read := func() error {
		rows = 0
		return At(spy.Wrap(s)).Read(t.Context(), Selection{Table: "jobs"}, Into{"app_key": &key, "job_id": &id}, func() error {
			if key != "large" || id != rows {
				return fmt.Errorf("row %d is job %d of %s", rows, id, key)
			}
			rows++
			return nil
		})
	}
	if err := read(); err != nil || rows != len(a.Jobs) || len(spy.Calls(store.OpRead)) != 3 {
		t.Errorf("%d rows in %d reads, %v; want the footer and two columns", rows, len(spy.Calls(store.OpRead)), err)
	}

	spy.Reset()
	spy.Inject = func(call storetest.Call) storetest.Fault {
		if call.N == 3 { // after the listing and the footer
			return storetest.Fault{Err: storetest.ErrInjected, Late: true}
		}
		return storetest.Fault{}
	}
	if err := read(); !errors.Is(err, storetest.ErrInjected) || rows != 0 {
		t.Errorf("with a broken download: %d rows, %v", rows, err)
	}
}

func TestReadNamesWhatIsWrong(t *testing.T) {
	s := storetest.Local(t)
	if err := store.WriteAll(t.Context(), s, timeless.file("apps"), []byte("this is not Parquet"), store.WriteOptions{}); err != nil {
		t.Fatal(err)
	}
	for want, c := range map[string]struct {
		table string
		into  Into
	}{
		`no table is named "app"`:                     {"app", nil},
		"no column is named nme":                      {"apps", Into{"nme": new(string)}},
		"column started_at cannot be read into":       {"apps", Into{"started_at": new(int64)}},
		"column day must be read into *string":        {"apps", Into{"day": new(int)}},
		"bucket=0/data.parquet: read Parquet footer:": {"apps", nil},
	} {
		if err := At(s).Read(t.Context(), Selection{Table: c.table}, c.into, nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("error %v, want %q", err, want)
		}
	}
}

func TestConsistentlyNoticesEveryOverlap(t *testing.T) {
	errRead := errors.New("read failed")
	for _, c := range []struct {
		before, during []string // records of the second run
		readErr, want  error
	}{
		{nil, nil, nil, nil},
		{nil, nil, errRead, errRead},
		{nil, []string{"run.json"}, nil, nil}, // it has touched no table yet
		{nil, []string{planRecord}, nil, ErrOverlap},
		{nil, []string{planRecord, doneRecord}, errRead, ErrOverlap},
		{[]string{planRecord}, nil, nil, ErrMerging},
	} {
		s := storetest.Local(t)
		put := func(run int, records ...string) {
			for _, record := range records {
				if err := store.WriteAll(t.Context(), s, runKey(run, record), nil, store.WriteOptions{NoSync: true}); err != nil {
					t.Fatal(err)
				}
			}
		}
		put(1, planRecord, doneRecord)
		put(2, c.before...)
		err := At(s).Consistently(t.Context(), func() error {
			put(2, c.during...)
			return c.readErr
		})
		if !errors.Is(err, c.want) {
			t.Errorf("%v, then %v: %v, want %v", c.before, c.during, err, c.want)
		}
	}
}

// BenchmarkReadStages reads a dozen columns of 30 days of synthetic stage rows.
func BenchmarkReadStages(b *testing.B) {
	const days, rowsPerDay = 30, 33_400
	dir := b.TempDir()
	for day := range days {
		writeSyntheticStages(b, filepath.Join(dir, Partition{Day: fmt.Sprintf("2026-01-%02d", day+1)}.file("stages")), rowsPerDay)
	}
	into := Into{}
	for _, column := range []string{"app_key", "stage_key", "stage_label", "description"} {
		into[column] = new(string)
	}
	for column := range strings.FieldsSeq("duration_ms task_time_ms task_time_p50_ms task_time_max_ms input_bytes input_records shuffle_read_bytes gc_ms") {
		into[column] = new(app.Opt[int64])
	}
	d := At(storetest.Open(b, dir))
	for b.Loop() {
		rows := 0
		if err := d.Read(b.Context(), Selection{Table: "stages"}, into, func() error { rows++; return nil }); err != nil || rows != days*rowsPerDay {
			b.Fatalf("%d rows: %v", rows, err)
		}
	}
}
