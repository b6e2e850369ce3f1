package sink

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/internal/store"
	"github.com/stagescan/stagescan/sink/internal/columnar"
	"github.com/stagescan/stagescan/sink/manifest"
	"github.com/stagescan/stagescan/sink/table"
	"github.com/stagescan/stagescan/testkit/storetest"
)

// tableFile writes one file of a table, outside any run.
func tableFile(t *testing.T, s store.Store, name string, p Partition, apps ...*app.Application) manifest.File {
	t.Helper()
	var content bytes.Buffer
	w := columnar.NewWriter(&content, table.Named(name))
	for _, a := range apps {
		table.EncodeApp(&app.Analysis{Log: a.ID, Key: a.ID, App: a}, func(of string, block []byte) {
			if of == name {
				_ = w.Append(block) // Close repeats an error
			}
		})
	}
	if err := w.Close(nil); err != nil {
		t.Fatal(err)
	}
	f := manifest.File{Table: name, Partition: p, Key: manifest.DataKey(name, p, 1, "test"), Rows: w.Rows(), Bytes: int64(content.Len())}
	storetest.PutInto(s)(t, f.Key, content.Bytes())
	return f
}

func viewOfFiles(s store.Store, files ...manifest.File) *View {
	return ViewOf(manifest.None(s).With(manifest.Header{Settings: manifest.Settings{Layout: manifest.Layout{Buckets: 64}}}, files))
}

func TestReadSelectsRowsAndSparesFiles(t *testing.T) {
	// Of 64 buckets, these ids hash to 58, 57 and 36.
	const yarn, standalone, local = "application_1700000000000_0001", "app-20240101000000-0000", "local-1700000000000"
	s, spy := storetest.Local(t), new(storetest.Spy)
	d := viewOfFiles(spy.Wrap(s),
		tableFile(t, s, "apps", table.Timeless),
		tableFile(t, s, "apps", Partition{Day: "2026-01-01", Bucket: 58}, &app.Application{ID: yarn, LastEventAt: 900}, &app.Application{ID: "neighbour", LastEventAt: 100}),
		tableFile(t, s, "apps", Partition{Day: "2026-01-02", Bucket: 57}, &app.Application{ID: standalone, LastEventAt: 200}),
		tableFile(t, s, "apps", Partition{Day: "2026-01-03", Bucket: 36}, &app.Application{ID: local, LastEventAt: 300}),
	)

	for _, c := range []struct {
		selection Selection
		want      string
		files     int
	}{
		{Selection{}, "2026-01-01/58/900 2026-01-01/58/100 2026-01-02/57/200 2026-01-03/36/300", 3},
		{Selection{FromDay: "2026-01-02", ToDay: "2026-01-02"}, "2026-01-02/57/200", 1},
		{Selection{Partitions: func(p Partition) bool { return p.Bucket == 36 }}, "2026-01-03/36/300", 1},
		{Selection{AppID: yarn}, "2026-01-01/58/900", 1},
		{Selection{ActiveSince: 300}, "2026-01-01/58/900 2026-01-03/36/300", 3},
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
	view := viewOfFiles(spy.Wrap(s), tableFile(t, s, "jobs", table.Timeless, a))

	var key string
	var id, rows int
	read := func() error {
		rows = 0
		return view.Read(t.Context(), Selection{Table: "jobs"}, Into{"app_key": &key, "job_id": &id}, func() error {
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
		if call.N == 2 { // after the footer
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
	f := tableFile(t, s, "apps", table.Timeless, new(app.Application))
	storetest.PutInto(s)(t, f.Key, []byte("this is not Parquet"))
	for want, c := range map[string]struct {
		table string
		into  Into
	}{
		`no table is named "app"`:                 {"app", nil},
		"no column is named nme":                  {"apps", Into{"nme": new(string)}},
		"column started_at cannot be read into":   {"apps", Into{"started_at": new(int64)}},
		"column day must be read into *string":    {"apps", Into{"day": new(int)}},
		"apps-test.parquet: read Parquet footer:": {"apps", nil},
	} {
		if err := viewOfFiles(s, f).Read(t.Context(), Selection{Table: c.table}, c.into, nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("error %v, want %q", err, want)
		}
	}
}
