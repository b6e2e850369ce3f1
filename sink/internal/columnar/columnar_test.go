package columnar

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/testkit/duck"
)

// sample has a column of every kind.
type sample struct {
	Key    string
	N      app.Opt[int64]
	Share  app.Opt[float64]
	Flag   app.Opt[bool]
	At     app.Time
	Note   app.Opt[string]
	IDs    []int
	Words  []string
	Counts []app.Count
}

var (
	sampleColumns = []Column[sample]{
		Text("key", "", func(s sample) string { return s.Key }),
		OptInt("n", "", func(s sample) app.Opt[int64] { return s.N }),
		OptFloat("share", "", func(s sample) app.Opt[float64] { return s.Share }),
		OptBool("flag", "", func(s sample) app.Opt[bool] { return s.Flag }),
		Time("seen_at", "", func(s sample) app.Time { return s.At }),
		OptText("note", "", func(s sample) app.Opt[string] { return s.Note }),
		Counts("counts", "", func(s sample) []app.Count { return s.Counts }),
		IntList("ids", "", func(s sample) []int { return s.IDs }),
		TextList("words", "", func(s sample) []string { return s.Words }),
	}
	samples = NewTable("samples", "", sampleColumns...)
	// oldSamples is what an earlier release would have declared.
	oldSamples = NewTable("samples", "", sampleColumns[:2]...)
)

func (s *sample) into() Into {
	return Into{
		"key": &s.Key, "n": &s.N, "share": &s.Share, "flag": &s.Flag, "seen_at": &s.At,
		"note": &s.Note, "ids": &s.IDs, "words": &s.Words, "counts": &s.Counts,
	}
}

func randomSamples(seed uint64, n int) []sample {
	r := rand.New(rand.NewPCG(seed, 0))
	rows := make([]sample, n)
	for i := range rows {
		s := &rows[i]
		if i > 0 && r.IntN(3) == 0 {
			*s = rows[i-1]
			continue
		}
		s.Key = fmt.Sprint("log-", i/50)
		if r.IntN(4) > 0 {
			s.N, s.Share, s.Flag = app.Some(int64(r.Uint64())>>r.IntN(64)), app.Some(r.NormFloat64()), app.Some(r.IntN(2) == 0)
		}
		if r.IntN(2) > 0 {
			s.At, s.Note = app.Time(1+r.Int64N(1<<42)), app.Some(strings.Repeat("é", r.IntN(4)))
		}
		for e := range r.IntN(4) {
			s.IDs, s.Words = append(s.IDs, r.IntN(9)-4), append(s.Words, strings.Repeat("w", r.IntN(3)))
			s.Counts = append(s.Counts, app.Count{Name: fmt.Sprint("c", e), N: r.Int64N(9)})
		}
	}
	return rows
}

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func write(tb testing.TB, s *Schema, fill func(*Writer) error) []byte {
	tb.Helper()
	var out bytes.Buffer
	w := NewWriter(&out, s)
	must(tb, fill(w))
	must(tb, w.Close(map[string]string{"stamp": "7"}))
	return out.Bytes()
}

func encode(tb testing.TB, table *Table[sample], rows []sample) []byte {
	tb.Helper()
	return write(tb, table.Schema, func(w *Writer) error { return w.Append(table.Append(nil, rows)) })
}

func open(tb testing.TB, data []byte) *File {
	tb.Helper()
	f, err := Open(bytes.NewReader(data), int64(len(data)))
	must(tb, err)
	return f
}

func decode(tb testing.TB, data []byte) (rows []sample) {
	tb.Helper()
	var s sample
	must(tb, open(tb, data).Scan(s.into(), func() error {
		rows = append(rows, s)
		return nil
	}))
	return rows
}

func wantRows(t *testing.T, got, want []sample) {
	t.Helper()
	if len(got) != len(want) {
		t.Fatalf("%d rows, want %d", len(got), len(want))
	}
	for i, g := range got {
		w := want[i]
		if g.Key != w.Key || g.N != w.N || g.Share != w.Share || g.Flag != w.Flag || g.At != w.At || g.Note != w.Note ||
			!slices.Equal(g.IDs, w.IDs) || !slices.Equal(g.Words, w.Words) || !slices.Equal(g.Counts, w.Counts) {
			t.Fatalf("row %d is %+v, want %+v", i, g, w)
		}
	}
}

func saved(t *testing.T, data []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "data.parquet")
	must(t, os.WriteFile(path, data, 0o600))
	return duck.Quote(path)
}

func TestDuckDBReadsEveryKind(t *testing.T) {
	path := saved(t, encode(t, samples, []sample{
		{
			"漢'", app.Some[int64](math.MinInt64), app.Some(0.25), app.Some(true), 1700000000123, app.Some(""),
			[]int{3, -1}, []string{"a", ""}, []app.Count{{Name: "b", N: 1}, {Name: "a", N: 2}, {Name: "b", N: 4}},
		},
		{},
		{
			Key: "bad\xffbyte", N: app.Some[int64](0), Flag: app.Some(false), Note: app.Opt[string]{V: "not valid"},
			Words: []string{"\xc3"}, Counts: []app.Count{{Name: "\xfe", N: 1}, {Name: "\xff", N: 2}},
		},
	}))
	db := duck.Open(t)
	for query, want := range map[string][]string{
		"SELECT COLUMNS(*)::VARCHAR FROM " + path: {
			"漢'|-9223372036854775808|0.25|true|2023-11-14 22:13:20.123+00||{a=2, b=5}|[3, -1]|[a, '']",
			"NULL|NULL|NULL|NULL|NULL|NULL|{}|[]|[]",
			"bad\uFFFDbyte|0|NULL|false|NULL|NULL|{\uFFFD=3}|[]|[\uFFFD]",
		},
		"SELECT column_type FROM (DESCRIBE FROM " + path + ")": {
			"VARCHAR", "BIGINT", "DOUBLE", "BOOLEAN", "TIMESTAMP WITH TIME ZONE", "VARCHAR", "MAP(VARCHAR, BIGINT)", "BIGINT[]", "VARCHAR[]",
		},
		"SELECT DISTINCT compression FROM parquet_metadata(" + path + ")":          {"ZSTD"},
		"SELECT decode(key), decode(value) FROM parquet_kv_metadata(" + path + ")": {"stamp|7"},
		"SELECT count(*) FROM " + saved(t, encode(t, samples, nil)):                {"0"},
	} {
		if diff := cmp.Diff(want, db.Lines(query)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", query, diff)
		}
	}
}

// Engines skip row groups by their statistics, so wrong ones would hide rows.
func TestFiltersFindEveryRow(t *testing.T) {
	long := strings.Repeat("z", 1000)
	rows := []sample{{Key: "b", Note: app.Some("")}, {Key: long, Note: app.Some("x")}, {Key: "é", Note: app.Some(long)}, {Key: "a" + long}}
	path, db := saved(t, encode(t, samples, rows)), duck.Open(t)
	for _, s := range rows {
		filter := "key = " + duck.Quote(s.Key)
		if s.Note.Valid {
			filter += " AND note = " + duck.Quote(s.Note.V)
		}
		if got := db.One("SELECT count(*) FROM " + path + " WHERE " + filter); got != "1" {
			t.Errorf("%.40s: %s rows, want 1", filter, got)
		}
	}
}

func TestRowsSurviveTheRoundTrip(t *testing.T) {
	for _, n := range []int{0, 1, 63, segmentRows, segmentRows + 1, 3 * segmentRows} {
		rows := randomSamples(uint64(n), n)
		data := encode(t, samples, rows)
		wantRows(t, decode(t, data), rows)
		if f := open(t, data); f.parquet.NumRows() != int64(n) || f.Meta("stamp") != "7" || f.Meta("other") != "" || !f.Current(samples.Schema) {
			t.Errorf("footer of %d rows: %d rows, stamp %q, current %v", n, f.parquet.NumRows(), f.Meta("stamp"), f.Current(samples.Schema))
		}
		if !bytes.Equal(data, encode(t, samples, rows)) {
			t.Errorf("%d equal rows gave different files", n)
		}
	}
}

func TestRewriteDropsAndAddsAcrossRowGroups(t *testing.T) {
	if testing.Short() {
		t.Skip("fills a whole row group")
	}
	old, staged := randomSamples(1, rowGroupCells/len(sampleColumns)+3*segmentRows), randomSamples(2, 70)
	f := open(t, encode(t, samples, old))
	if f.parquet.NumRowGroups() != 2 {
		t.Fatalf("%d row groups, want 2", f.parquet.NumRowGroups())
	}
	dropped := func(key string) bool { return strings.HasSuffix(key, "0") || key == old[len(old)-1].Key }
	want := slices.Concat(slices.DeleteFunc(slices.Clone(old), func(s sample) bool { return dropped(s.Key) }), staged)

	data := write(t, samples.Schema, func(w *Writer) error {
		var key string
		must(t, w.Copy(f, Into{"key": &key}, func() bool { return !dropped(key) }))
		must(t, w.Append(samples.Append(samples.Append(nil, staged[:30]), staged[30:])))
		if w.Rows() != int64(len(want)) {
			t.Errorf("Rows() = %d, want %d", w.Rows(), len(want))
		}
		return nil
	})
	wantRows(t, decode(t, data), want)
}

func TestLongTextsEndARowGroupEarly(t *testing.T) {
	text := strings.Repeat("x", rowGroupTextBytes/20)
	var rows []sample
	for i := range 24 {
		rows = append(rows, sample{Key: text[i:]})
	}
	staged := open(t, encode(t, samples, rows))
	copied := open(t, write(t, samples.Schema, func(w *Writer) error { return w.Copy(staged, nil, nil) }))
	for _, f := range []*File{staged, copied} {
		if groups := f.parquet.NumRowGroups(); groups != 2 || f.parquet.NumRows() != 24 {
			t.Errorf("%d rows in %d row groups, want 24 in 2", f.parquet.NumRows(), groups)
		}
	}
}

func TestOldFilesGainColumnsAsNull(t *testing.T) {
	old := encode(t, oldSamples, []sample{{Key: "old", N: app.Some[int64](1)}})
	f := open(t, old)
	if f.Current(samples.Schema) {
		t.Error("a file that lacks columns counts as current")
	}
	wantRows(t, decode(t, old), []sample{{Key: "old", N: app.Some[int64](1)}})

	data := write(t, samples.Schema, func(w *Writer) error {
		must(t, w.Append(samples.Append(nil, []sample{{Key: "new", IDs: []int{5}}})))
		must(t, w.Copy(f, nil, nil))
		return f.Split(samples.Schema, "key", func(_ string, block []byte) error { return w.Append(block) })
	})
	want := []string{"new|NULL|NULL|NULL|NULL|NULL|{}|[5]|[]", "old|1" + strings.Repeat("|NULL", 7), "old|1" + strings.Repeat("|NULL", 7)}
	if diff := cmp.Diff(want, duck.Open(t).Lines("SELECT COLUMNS(*)::VARCHAR FROM "+saved(t, data))); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestSplitGroupsRowsByKey(t *testing.T) {
	rows := slices.Concat(randomSamples(3, 120), make([]sample, segmentRows+1))
	var got []sample
	must(t, open(t, encode(t, samples, rows)).Split(samples.Schema, "key", func(key string, block []byte) error {
		part := decode(t, write(t, samples.Schema, func(w *Writer) error { return w.Append(block) }))
		if i := slices.IndexFunc(part, func(s sample) bool { return s.Key != key }); i >= 0 {
			t.Errorf("the block of %q holds a row of %q", key, part[i].Key)
		}
		got = append(got, part...)
		return nil
	}))
	wantRows(t, got, rows)
}

func TestLatest(t *testing.T) {
	if at, ok := open(t, encode(t, samples, []sample{{At: 5}, {}, {At: 9}, {At: 7}})).Latest("seen_at"); at != 9 || !ok {
		t.Errorf("Latest = %d, %v, want 9", at, ok)
	}
	if at, ok := open(t, encode(t, samples, []sample{{}})).Latest("seen_at"); at != 0 || !ok {
		t.Errorf("Latest of NULLs = %d, %v, want 0", at, ok)
	}
}

func TestATimeThatMicrosecondsCannotHoldIsNull(t *testing.T) {
	const last = math.MaxInt64 / 1000
	times := NewTable("times", "", Time("at", "", func(at app.Time) app.Time { return at }))
	var file bytes.Buffer
	w := NewWriter(&file, times.Schema)
	must(t, errors.Join(w.Append(times.Append(nil, []app.Time{1, last, last + 1, math.MaxInt64})), w.Close(nil)))
	var at app.Time
	var got []app.Time
	must(t, open(t, file.Bytes()).Scan(Into{"at": &at}, func() error {
		got = append(got, at)
		return nil
	}))
	if want := []app.Time{1, last, 0, 0}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
