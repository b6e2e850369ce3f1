package eventlog

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stagescan/stagescan/analyzer/app"
)

// syntheticSource decodes a progress event whose one source has these fields.
func syntheticSource(tb testing.TB, fields map[string]any) app.StreamBatch {
	tb.Helper()
	source, err := json.Marshal(fields)
	if err != nil {
		tb.Fatal(err)
	}
	event, err := newDecoderPair().fast.Decode(fmt.Appendf(nil, `{"Event":"%sQueryProgressEvent","progress":{"sources":[%s],"sink":{"numOutputRows":-1}}}`, streamEvent, source))
	if err != nil {
		tb.Fatal(err)
	}
	return event.(*StreamProgress).StreamBatch
}

func TestBacklogIsKnownOnlyWhereOffsetsShowIt(t *testing.T) {
	const kafka, unknown = "KafkaV2[Subscribe[a, b]]", -1
	for name, test := range map[string]struct {
		description string
		end, latest any
		want        int64
	}{
		"two topics":             {kafka, `{"a":{"0":5,"1":7},"b":{"0":1}}`, `{"b":{"0":101},"a":{"1":17,"0":6}}`, 111},
		"all taken":              {kafka, `{"a":{"0":5,"1":7}}`, `{"a":{"1":7,"0":5}}`, 0},
		"before Spark 3.2":       {kafka, `{"a":{"0":5}}`, nil, unknown},
		"a partition is missing": {kafka, `{"a":{"0":5}}`, `{"a":{"0":5,"1":900}}`, unknown},
		"the topic was reset":    {kafka, `{"a":{"0":500}}`, `{"a":{"0":3}}`, unknown},
		"too many to count":      {kafka, `{"a":{"0":0,"1":0}}`, `{"a":{"0":9223372036854775807,"1":1}}`, unknown},
		"seconds, not records":   {"RateStreamV2[]", "3", "9", unknown},
		"another's partitions":   {"Pulsar[]", `{"a":{"0":5}}`, `{"a":{"0":9}}`, unknown},
		"read to its end":        {"RateStreamV2[]", "9", "9", 0},
		"no offsets yet":         {kafka, nil, nil, unknown},
	} {
		batch := syntheticSource(t, map[string]any{"description": test.description, "endOffset": test.end, "latestOffset": test.latest})
		if got := batch.BacklogRecords().Or(unknown); got != test.want {
			t.Errorf("%s: backlog %d, want %d", name, got, test.want)
		}
	}
}

func TestWhatSparkDoesNotKnowIsUnknown(t *testing.T) {
	for _, rate := range []any{0.0, "NaN", "Infinity", nil} {
		if batch := syntheticSource(t, map[string]any{"numInputRows": 7, "inputRowsPerSecond": rate}); batch.InputRate().Valid || batch.OutputRows.Valid {
			t.Errorf("with a rate of %v: input rate %v, output rows %v", rate, batch.InputRate(), batch.OutputRows)
		}
	}
}

func TestDatabricksReportsItsBacklogInBytes(t *testing.T) {
	batch := syntheticSource(t, map[string]any{"metrics": map[string]string{"numBytesOutstanding": "3456", "numFilesOutstanding": "8"}})
	if batch.BacklogBytes() != app.Some[int64](3456) || batch.BacklogRecords().Valid {
		t.Errorf("%v bytes, %v records", batch.BacklogBytes(), batch.BacklogRecords())
	}
}

func TestAnIdleStreamTellsTheTime(t *testing.T) {
	event, err := newDecoderPair().fast.Decode([]byte(`{"Event":"` + streamEvent + `QueryIdleEvent","id":"a","runId":"b","timestamp":"2023-11-14T22:13:20.000Z"}`))
	if other, ok := event.(*Other); err != nil || !ok || !other.Stock || other.At != 1_700_000_000_000 {
		t.Errorf("%+v, error %v", event, err)
	}
}

func TestOffsetsAreRedactedAndThenCut(t *testing.T) {
	const secret = "hunter2hunter2"
	// The second is cut within its password, before the @ that shows it to be one.
	for _, offset := range []string{`{"password":"` + secret + `"}`, `{"url":"` + strings.Repeat("x ", 235) + `https://ana:` + secret + `@db/x"}`} {
		source := syntheticSource(t, map[string]any{"startOffset": offset, "endOffset": offset, "latestOffset": offset + " "}).Sources[0]
		for _, got := range []string{source.StartOffset, source.EndOffset, source.LatestOffset} {
			if strings.Contains(got, secret[:6]) || got == "" || utf8.RuneCountInString(got) > maxOffsetLength {
				t.Errorf("offset %q", got)
			}
		}
	}
}

func FuzzStreamOffsets(f *testing.F) {
	f.Add(`{"a":{"0":5,"1":7}}`, `{"a":{"0":6,"1":17}}`, "1.5")
	f.Add(`{"a":{"0":-2}}`, `{"a":null}`, "NaN")
	f.Fuzz(func(t *testing.T, end, latest, rate string) {
		batch := syntheticSource(t, map[string]any{"description": "KafkaV2", "endOffset": end, "latestOffset": latest, "numInputRows": 3, "inputRowsPerSecond": rate})
		source := batch.Sources[0]
		longest := max(utf8.RuneCountInString(source.EndOffset), utf8.RuneCountInString(source.LatestOffset))
		if source.BacklogRecords.V < 0 || batch.SincePreviousMillis.V < 0 || longest > maxOffsetLength {
			t.Errorf("%+v", batch)
		}
	})
}
