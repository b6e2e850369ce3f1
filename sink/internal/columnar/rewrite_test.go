package columnar

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"testing"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/testkit/duck"
	"github.com/stagescan/stagescan/testkit/heap"
)

// wideSamples has so many columns that one segment fills a row group.
var wideSamples = func() *Table[sample] {
	columns := slices.Clone(sampleColumns)
	for i := range rowGroupCells/segmentRows - len(columns) {
		columns = append(columns, OptBool(fmt.Sprint("padding", i), "", func(sample) app.Opt[bool] { return app.Opt[bool]{} }))
	}
	return NewTable("samples", "", columns...)
}()

// rewritten drops the rows of some keys and adds others.
func rewritten(t *testing.T, old []byte, dropped []string, added []sample) []byte {
	t.Helper()
	var out bytes.Buffer
	var key string
	rows, err := Rewrite(&out, wideSamples.Schema, open(t, old), Edit{
		Into: Into{"key": &key},
		Keep: func() bool { return !slices.Contains(dropped, key) },
		Add:  func(w *Writer) error { return w.Append(wideSamples.Append(nil, added)) },
		Meta: map[string]string{"stamp": "8"},
	})
	must(t, err)
	if has := open(t, out.Bytes()).parquet.NumRows(); rows != has {
		t.Errorf("counted %d of %d rows", rows, has)
	}
	return out.Bytes()
}

func groupRows(f *File) (rows []int64) {
	for _, group := range f.parquet.MetaData().RowGroups {
		rows = append(rows, group.NumRows)
	}
	return rows
}

func TestRewriteCopiesRowGroupsThatLoseNothing(t *testing.T) {
	if testing.Short() {
		t.Skip("fills several row groups")
	}
	const full = segmentRows
	rows, added := randomSamples(1, 3*full+100), randomSamples(2, 70)
	old := encode(t, wideSamples, rows)
	if got := groupRows(open(t, old)); !slices.Equal(got, []int64{full, full, full, 100}) {
		t.Fatalf("row groups of %v", got)
	}
	db := duck.Open(t)
	for name, at := range map[string][]int{"the middle": {full + 500}, "both ends": {0, len(rows) - 1}} {
		var dropped []string
		for _, i := range at {
			dropped = append(dropped, rows[i].Key)
		}
		want := slices.Concat(slices.DeleteFunc(slices.Clone(rows), func(s sample) bool { return slices.Contains(dropped, s.Key) }), added)
		data := rewritten(t, old, dropped, added)
		wantRows(t, decode(t, data), want)

		// Encoding all rows again would fill the gap in a group from the next one.
		f := open(t, data)
		if groups := groupRows(f); len(groups) != 4 || groups[2] != full || groups[0]+groups[1] == 2*full || f.Meta("stamp") != "8" {
			t.Errorf("dropping %s gave row groups of %v and the stamp %q", name, groups, f.Meta("stamp"))
		}
		digest := "SELECT count(*), sum(hash(key, n, share, flag, seen_at, note, ids, words, counts, file_row_number)), count(padding7) FROM read_parquet(%s, file_row_number = true)"
		if got, want := db.One(fmt.Sprintf(digest, saved(t, data))), db.One(fmt.Sprintf(digest, saved(t, encode(t, wideSamples, want)))); got != want {
			t.Errorf("dropping %s: DuckDB reads %s, want %s", name, got, want)
		}
	}
}

func TestRepeatedRewritesLeaveNoSmallRowGroups(t *testing.T) {
	rows := randomSamples(1, segmentRows)
	data := encode(t, wideSamples, rows)
	for seed := range uint64(3) {
		added := randomSamples(seed, 10)
		data, rows = rewritten(t, data, nil, added), append(rows, added...)
	}
	wantRows(t, decode(t, data), rows)
	if got := groupRows(open(t, data)); !slices.Equal(got, []int64{segmentRows, 30}) {
		t.Errorf("row groups of %v", got)
	}
}

func TestRewriteGivesFullRowGroupsNewColumns(t *testing.T) {
	rows := randomSamples(1, segmentRows)
	wider := NewTable("samples", "", append(slices.Clone(wideSamples.columns), Int("extra", "", func(sample) int { return 1 }))...)
	var out bytes.Buffer
	_, err := Rewrite(&out, wider.Schema, open(t, encode(t, wideSamples, rows)), Edit{})
	must(t, err)
	wantRows(t, decode(t, out.Bytes()), rows)
	if !open(t, out.Bytes()).Current(wider.Schema) {
		t.Error("the file lacks the new column")
	}
}

func TestAFailedCopyOfARowGroupIsReported(t *testing.T) {
	data := encode(t, wideSamples, randomSamples(1, segmentRows))
	rewrite := func(failIn int) (calls int, err error) {
		device := &flaky{t, data, failIn}
		f, err := Open(device, int64(len(data)))
		if err == nil {
			_, err = Rewrite(device, wideSamples.Schema, f, Edit{})
		}
		return failIn - device.failIn, err
	}
	calls, err := rewrite(0)
	must(t, err)
	for _, n := range []int{3, 4, 5, calls / 2, calls/2 + 1, calls - 1, calls} {
		if _, err := rewrite(n); !errors.Is(err, errBroken) {
			t.Errorf("call %d of %d failed, and the result is %v", n, calls, err)
		}
	}

	f := open(t, data)
	f.parquet.MetaData().RowGroups[0].Columns[1].MetaData.DataPageOffset = int64(len(data) - 1)
	if _, err := Rewrite(io.Discard, wideSamples.Schema, f, Edit{}); !errors.Is(err, errColumnOutside) {
		t.Errorf("with a column beyond the end: %v", err)
	}
}

// gaugedWriter looks at the heap after every few megabytes, which are written as a row group ends.
type gaugedWriter struct {
	*heap.Gauge
	unsampled int
}

func (w *gaugedWriter) Write(p []byte) (int, error) {
	if w.unsampled += len(p); w.unsampled > 4<<20 {
		w.unsampled = 0
		w.Sample()
	}
	return len(p), nil
}

func TestARewriteTakesNoMoreHeapThanIsReservedForIt(t *testing.T) {
	if testing.Short() {
		t.Skip("fills several row groups")
	}
	rows := randomSamples(1, 2*rowGroupCells/len(sampleColumns)+1)
	old := open(t, encode(t, samples, rows))
	var key string
	var seen int
	out := &gaugedWriter{Gauge: heap.NewGauge()}
	_, err := Edit{Into: Into{"key": &key}, Keep: func() bool { seen++; return seen%100 != 0 }}.write(out, samples.Schema, old)
	must(t, err)
	if peak := out.PeakBytes(); peak > RewriteBytes || peak < RewriteBytes/10 {
		t.Errorf("it took %d bytes, where %d are reserved", peak, RewriteBytes)
	}
}
