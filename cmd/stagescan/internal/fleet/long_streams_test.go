package fleet_test

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stagescan/stagescan/cmd/stagescan/internal/fleet"
	"github.com/stagescan/stagescan/cmd/stagescan/internal/flow"
	"github.com/stagescan/stagescan/testkit/scantest"
)

// scanLongStreams scans a synthetic log of six days and 90 minutes, which is cut into days. Of its streams,
// "overruns" outlasts its trigger from the fourth day on, "rare" has a batch every 20 minutes and a backlog
// that grows throughout, "leaks" gains 150,000 rows of state a day, "dies" fails on the third day, and "quiet" stops getting data then.
func scanLongStreams(t *testing.T) string {
	type event struct {
		at   int64
		line string
	}
	start := date(0).UnixMilli()
	end := start + 6*day + 90*minute
	events := []event{{start, fmt.Sprintf(`{"Event":"SparkListenerApplicationStart","App Name":"long","App ID":"long-1","Timestamp":%d,"User":"ana"}`, start)}}
	iso := func(at int64) string { return time.UnixMilli(at).UTC().Format(time.RFC3339Nano) }
	const prefix = `{"Event":"org.apache.spark.sql.streaming.StreamingQueryListener$`
	for _, name := range []string{"overruns", "rare", "leaks", "dies", "quiet"} {
		ids := fmt.Sprintf(`"id":%q,"runId":"run-%s","name":%q`, name, name, name)
		events = append(events, event{start, fmt.Sprintf(`%sQueryStartedEvent",%s,"timestamp":%q}`, prefix, ids, iso(start))})
		trigger, until := cmp.Or(map[string]int64{"rare": 20 * minute}[name], 2*minute), end
		if name == "dies" || name == "quiet" {
			until = start + 5*day/2
		}
		for i, previous, at := int64(0), start, start+trigger; at < until; i++ {
			millis, backlog, state := int64(20_000), int64(0), ""
			switch {
			case name == "overruns" && at > start+7*day/2:
				millis = 150_007
			case name == "rare":
				backlog = 100 * i
			case name == "leaks":
				state = fmt.Sprintf(`{"operatorName":"dedupe","numRowsTotal":%d,"numRowsRemoved":0}`, 150_000*(at-start)/day)
			}
			events = append(events, event{at + millis, fmt.Sprintf(`%sQueryProgressEvent","progress":{%s,"timestamp":%q,"batchId":%d,`+
				`"durationMs":{"addBatch":1,"triggerExecution":%d},"stateOperators":[%s],"sources":[{"description":"KafkaV2[Subscribe[t]]",`+
				`"endOffset":"{\"t\":{\"0\":%d}}","latestOffset":"{\"t\":{\"0\":%d}}","numInputRows":100,"inputRowsPerSecond":%v}]}}`,
				prefix, ids, iso(at), i, millis, state, 100*i, 100*i+backlog, 100_000/float64(at-previous))})
			previous, at = at, max(at+millis, at/trigger*trigger+trigger)
		}
		if name == "dies" {
			events = append(events, event{until, fmt.Sprintf(`%sQueryTerminatedEvent",%s,"exception":"java.io.IOException: disk full"}`, prefix, ids)})
		}
	}
	slices.SortStableFunc(events, func(a, b event) int { return cmp.Compare(a.at, b.at) })
	var log strings.Builder
	log.WriteString(`{"Event":"SparkListenerLogStart","Spark Version":"3.5.7"}` + "\n")
	for _, e := range events {
		log.WriteString(e.line + "\n")
	}
	path := filepath.Join(t.TempDir(), "long-1.inprogress")
	if err := os.WriteFile(path, []byte(log.String()), 0o600); err != nil {
		t.Fatal(err)
	}
	return scantest.Scan(t, path)
}

func TestStreamsAreJudgedAcrossTheDaysOfALongApplication(t *testing.T) {
	dest := scanLongStreams(t)
	if days := len(scantest.Open(t, dest).Manifest().Files("streams")); days < 5 {
		t.Fatalf("the application lies in %d files, so it was not cut", days)
	}
	report := build(t, dest, fleet.Options{})
	var got []string
	for _, s := range report.Streams {
		got = append(got, fmt.Sprintf("%s %s %s leaks=%v %s", s.Name, s.Status, s.Pace, s.StateEvidence != "", s.Error))
		if s.Name == "overruns" && (s.Past.Change != flow.Slower || s.Past.UsualBatchMillis.V != 20_000 || s.TriggerMillis.V != 2*minute || !s.BehindSince.Before(date(4))) {
			t.Errorf("overruns since %v, with a trigger of %v: %+v", s.BehindSince, s.TriggerMillis, s.Past)
		}
	}
	want := []string{
		"dies died keeping_up leaks=false java.io.IOException: disk full", "overruns active falling_behind leaks=false ", "rare active falling_behind leaks=false ",
		"leaks active keeping_up leaks=true ", "quiet active idle leaks=false ",
	}
	if !slices.Equal(got, want) {
		t.Errorf("streams %q, want %q", got, want)
	}
	want = []string{"stream_died dies new=false", "stream_falling_behind overruns new=false", "stream_falling_behind rare new=false"}
	if got := streamIncidents(report); !slices.Equal(got, want) {
		t.Errorf("incidents %q, want %q", got, want)
	}
}
