package eventlog

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/stagescan/stagescan/analyzer/internal/codec"
	"github.com/stagescan/stagescan/testkit/fixture"
)

// eachLine calls handle for each line of each file under dir, cut ones too.
func eachLine(tb testing.TB, dir string, handle func(line []byte)) {
	tb.Helper()
	err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		stored, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		lines := &Lines{MaxBytes: 1 << 30, Handle: func(line []byte, _ error) error { handle(line); return nil }}
		err = codec.Decode(lines, bytes.NewReader(stored))
		if _, damaged := errors.AsType[*codec.DamageError](err); err != nil && !damaged {
			return err
		}
		return lines.Flush()
	})
	if err != nil {
		tb.Fatal(err)
	}
}

// decoderPair decodes each line both ways.
type decoderPair struct{ fast, general Decoder }

func newDecoderPair() *decoderPair {
	return &decoderPair{Decoder{MaxPlanNodes: 1e6}, Decoder{MaxPlanNodes: 1e6, GeneralOnly: true}}
}

func (p *decoderPair) compare(t *testing.T, line []byte) {
	t.Helper()
	got, gotErr := p.fast.Decode(line)
	want, wantErr := p.general.Decode(line)
	for _, event := range []Event{got, want} {
		if e, ok := event.(*TaskEnd); ok { // whether an empty list is nil depends on earlier lines
			e.Updates, e.NonNumeric = append([]Update{}, e.Updates...), append([]string{}, e.NonNumeric...)
		}
	}
	for _, d := range []*Decoder{&p.fast, &p.general} { // likewise
		d.plan = RawPlan{append([]byte{}, d.plan.text...), append([]rawNode{}, d.plan.nodes...),
			append([]rawMetric{}, d.plan.metrics...), append([]rawProperty{}, d.plan.metadata...)}
	}
	if (gotErr == nil) != (wantErr == nil) || !reflect.DeepEqual(got, want) {
		t.Fatalf("%s\nfast:    %+v, %v\ngeneral: %+v, %v", line, got, gotErr, want, wantErr)
	}
}

func isTaskEvent(line []byte) bool {
	return bytes.HasPrefix(line, []byte(`{"Event":"SparkListenerTask`))
}

func TestFastPathEqualsGeneralDecoder(t *testing.T) {
	check := func(t *testing.T, dir string) {
		pair, probe := newDecoderPair(), new(Decoder)
		tasks, taken := 0, 0
		eachLine(t, dir, func(line []byte) {
			if pair.compare(t, line); !isTaskEvent(line) {
				return
			}
			if tasks++; probe.fastTaskEvent(line) != nil {
				taken++
			}
		})
		if tasks == 0 || taken < tasks*9/10 {
			t.Errorf("the fast path took only %d of %d task events", taken, tasks)
		}
	}
	t.Run("own", func(t *testing.T) { check(t, fixture.Path(t, "testdata/logs")) })
	t.Run("hudi", func(t *testing.T) { check(t, fixture.Path(t, "testdata/hudi/logs")) })
	t.Run("public", func(t *testing.T) { check(t, fixture.Shared(t, "data/public")) })
}

// firstLines returns the first line of each kind of event in a real log.
func firstLines(tb testing.TB, log string) map[string][]byte {
	tb.Helper()
	lines := map[string][]byte{}
	eachLine(tb, fixture.Path(tb, "testdata/logs", log), func(line []byte) {
		if name := strings.Split(string(line), `"`)[3]; lines[name] == nil {
			lines[name] = slices.Clone(line)
		}
	})
	return lines
}

func TestCutOrGluedTaskEventsAreRefused(t *testing.T) {
	lines := firstLines(t, "sql_aqe_skew")
	for _, whole := range [][]byte{lines["SparkListenerTaskStart"], lines["SparkListenerTaskEnd"]} {
		d := new(Decoder)
		for n := 1; n < len(whole); n++ {
			if _, err := d.Decode(whole); err != nil {
				t.Fatal(err)
			}
			for _, line := range [][]byte{whole[:n], slices.Concat(whole[:n], whole)} {
				if _, err := d.Decode(line); err == nil {
					t.Fatalf("accepted %s", line)
				}
			}
		}
	}
}

func TestTaskEventsAllocateNothing(t *testing.T) {
	lines, d := firstLines(t, "sql_aqe_skew"), new(Decoder)
	start, end := lines["SparkListenerTaskStart"], lines["SparkListenerTaskEnd"]
	if n := testing.AllocsPerRun(10, func() {
		_, _ = d.Decode(start)
		_, _ = d.Decode(end)
	}); n != 0 {
		t.Errorf("%v allocations for each task", n)
	}
}

// hasRepeatedKey reports whether an object in valid JSON has a key twice, which no writer produces.
func hasRepeatedKey(line []byte) bool {
	var value any
	decoder := json.NewDecoder(bytes.NewReader(line))
	decoder.UseNumber()
	if decoder.Decode(&value) != nil {
		return true
	}
	again, _ := json.Marshal(value)
	return bytes.Count(again, []byte(":")) != bytes.Count(line, []byte(":"))
}

func FuzzFastPath(f *testing.F) {
	newer, older := firstLines(f, "sql_aqe_skew"), firstLines(f, "old_spark24")
	f.Add(newer["SparkListenerTaskEnd"], newer["SparkListenerTaskEnd"])
	f.Add(older["SparkListenerTaskEnd"], older["SparkListenerTaskEnd"])
	f.Add(older["SparkListenerTaskEnd"], newer["SparkListenerTaskStart"])
	f.Add(newer["SparkListenerJobStart"], newer["SparkListenerStageSubmitted"])
	f.Add(newer["SparkListenerStageSubmitted"], newer["SparkListenerStageCompleted"])
	f.Add([]byte(nil), newer[sqlEvent+"SQLExecutionStart"])
	f.Add([]byte(`{"Event":"SparkListenerJobStart","Properties":{"a":"1","b":2,"password":"x"}}`),
		[]byte(`{"Event":"SparkListenerJobStart","Properties":{"b":23,"password":"x","c":"1"}}`))
	f.Fuzz(func(t *testing.T, previous, line []byte) {
		pair := newDecoderPair()
		_, _ = pair.fast.Decode(previous)
		line = slices.Grow(line, 64) // spare capacity lets the vector code run
		if json.Valid(line) && !hasRepeatedKey(line) {
			pair.compare(t, line)
		} else {
			_, _ = pair.fast.Decode(line) // parts that it passes over go unchecked, but it must not panic
		}
	})
}

func TestLines(t *testing.T) {
	text := "a\r\n\n  \n\ufeffb\n" + strings.Repeat("x", 11) + "\nlast"
	for size := 1; size <= len(text); size++ {
		var got []string
		lines := &Lines{MaxBytes: 10, Handle: func(line []byte, refusal error) error {
			if refusal != nil {
				line = []byte(refusal.Error())
			}
			got = append(got, string(line))
			return nil
		}}
		for chunk := range slices.Chunk([]byte(text), size) {
			_, _ = lines.Write(chunk)
		}
		want := []string{"a", "b", "line is longer than the limit of 10 bytes", "last"}
		if err := lines.Flush(); err != nil || !slices.Equal(got, want) || lines.Number != 6 {
			t.Errorf("writes of %d bytes: %q up to line %d, error %v", size, got, lines.Number, err)
		}
	}
}
