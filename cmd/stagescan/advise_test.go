package main

import (
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/stagescan/stagescan/cmd/stagescan/internal/advise"
	"github.com/stagescan/stagescan/cmd/stagescan/internal/fleet"
	"github.com/stagescan/stagescan/cmd/stagescan/internal/report/adviceview"
	"github.com/stagescan/stagescan/testkit/fixture"
)

func sizingLog(t *testing.T, name string) string {
	return fixture.Path(t, "testdata/sizing", name+".zstd")
}

func printedJSON[T any](t *testing.T, args ...string) (value T) {
	t.Helper()
	must(t, json.Unmarshal([]byte(exitsSaying(t, 0, append(args, "--format", "json")).stdout), &value))
	return value
}

func adviceOn(t *testing.T, args ...string) adviceview.Sheet {
	t.Helper()
	return printedJSON[adviceview.Sheet](t, append([]string{"advise"}, args...)...)
}

// Each job ran on a real standalone cluster, and again as advised.
func TestAdviceSavesAtLeastHalfOfWhatItPredicts(t *testing.T) {
	for job, lines := range map[string]string{
		"too_many_cores":     "--conf spark.cores.max=8",
		"too_few_partitions": "--conf spark.sql.shuffle.partitions=32",
		"too_much_memory":    "--conf spark.executor.memory=3g",
		"single_task":        "",
	} {
		before, after := sizingLog(t, "cluster/"+job+"-before"), sizingLog(t, "cluster/"+job+"-after")
		advice := adviceOn(t, before)
		if got := strings.Join(advice.Conf, " "); got != lines {
			t.Errorf("%s: advised %q, but the second run had %q", job, got, lines)
		}
		effect := advice.Predicted.Or(advice.Fix.V.Effect)
		was, is := heldBy(t, before), heldBy(t, after)
		predicted, saved, unit := float64(effect.SavedCoreMillis)/1000, was.coreSeconds-is.coreSeconds, "core-s"
		if job == "too_much_memory" {
			predicted, saved, unit = effect.SavedMemoryGiBHours.V*3600, was.heapGiBSeconds-is.heapGiBSeconds, "GiB-s"
		}
		t.Logf("%s: %.1f s, predicted %.1f s, then %.1f s; saved %.0f of a predicted %.0f %s",
			job, was.seconds, float64(effect.DurationMillis)/1000, is.seconds, saved, predicted, unit)
		if predicted <= 0 || saved < predicted/2 || is.failed {
			t.Errorf("%s: saved %.0f of a predicted %.0f %s; failed: %t", job, saved, predicted, unit, is.failed)
		}
	}
}

func TestAHistoryGivesALogsAdviceAndThenJudgesIt(t *testing.T) {
	logs, out := t.TempDir(), filepath.Join(t.TempDir(), "out")
	add := func(suffix string) {
		for _, job := range []string{"too_many_cores", "too_few_partitions", "too_much_memory", "single_task"} {
			data, err := os.ReadFile(sizingLog(t, "cluster/"+job+suffix))
			must(t, err)
			must(t, os.WriteFile(filepath.Join(logs, job+suffix+".zstd"), data, 0o600))
		}
		exitsSaying(t, 0, []string{"scan", logs, "--out", out})
	}
	add("-before")
	report := printedJSON[fleet.Report](t, "report", out)
	for i, ranked := range report.Advice {
		job := strings.Split(ranked.JobKey, "/")[1]
		fromLog, fromRows := adviceOn(t, filepath.Join(logs, job+"-before.zstd")), adviceOn(t, "--from", out, job)
		if !reflect.DeepEqual(fromLog, fromRows) || !reflect.DeepEqual(fromLog.Advice, ranked.Advice) {
			t.Errorf("%s:\nfrom its log  %+v\nfrom its rows %+v\nin the report %+v", job, fromLog, fromRows, ranked.Advice)
		}
		if i > 0 && ranked.SavingCoreMillis.V > report.Advice[i-1].SavingCoreMillis.V {
			t.Errorf("%s saves more than the job before it", job)
		}
	}
	if len(report.Advice) != 4 {
		t.Fatalf("%d jobs have advice, want 4", len(report.Advice))
	}

	add("-after")
	for _, job := range []string{"too_many_cores", "too_few_partitions", "too_much_memory"} {
		first, now := adviceOn(t, filepath.Join(logs, job+"-before.zstd")), adviceOn(t, "--from", out, job)
		actual := adviceOn(t, filepath.Join(logs, job+"-after.zstd")).DurationMillis.V
		if len(now.Trials) != 1 || now.Trials[0].Verdict != advise.Held || now.Trials[0].ActualMillis != actual || now.Trials[0].PredictedMillis.V != first.Predicted.V.DurationMillis {
			t.Errorf("%s: trials %+v", job, now.Trials)
		}
		if then := adviceOn(t, "--from", out, first.AppID); !slices.Equal(then.Conf, first.Conf) {
			t.Errorf("%s: as of its first run the lines are %q, want %q", job, then.Conf, first.Conf)
		}
	}
	for _, ranked := range printedJSON[fleet.Report](t, "report", out).Advice {
		if ranked.Finding.Valid {
			t.Errorf("%s is still told to fix %+v", ranked.JobKey, ranked.Finding.V)
		}
	}
	exitsSaying(t, 0, []string{"report", out, "--format", "markdown"}, "## Advice that was tried", "from 16 to 8", "It held")
}

func TestAdviseAnswersForTheCoresThatWereAsked(t *testing.T) {
	sheet := adviceOn(t, sizingLog(t, "cores/long_tail-8"), "--cores", " 16, 8,", "--cores=4")
	p := sheet.Predictions
	if len(p) != 3 || p[0].Cores != 16 || p[1].DurationMillis != sheet.DurationMillis || p[0].DurationMillis.V >= p[2].DurationMillis.V {
		t.Errorf("%+v", p)
	}
	stream := adviceOn(t, sizingLog(t, "causes/dstream"), "--cores", "4")
	if !slices.Equal(stream.Predictions, []adviceview.Prediction{{Cores: 4}}) || !strings.Contains(stream.Unpredictable, "stream") || len(stream.Conf) > 0 {
		t.Errorf("%+v", stream)
	}
	for _, cores := range []string{"0", "-4", "4.5", "1,024", "4 16", "4;16", "", "9999999"} {
		exitsSaying(t, exitBadInput, []string{"advise", "log", "--cores", cores}, "whole numbers")
	}
}

func TestMaxSlowdownAsUsersTypeIt(t *testing.T) {
	log := sizingLog(t, "cluster/too_many_cores-before")
	for _, text := range []string{"25%", " 25 % ", "0.25", ".25", "1.25x", "1.25X", "1.25×"} {
		if got := adviceOn(t, log, "--max-slowdown", text).MaxSlowdown; got != 0.25 {
			t.Errorf("%q is %v", text, got)
		}
	}
	for _, text := range []string{"25", "1.25", "1", "0,25", "-5%", "0.5x", "NaN", "inf%", "%", "25%x"} {
		exitsSaying(t, exitBadInput, []string{"advise", log, "--max-slowdown", text}, "such as 25%")
	}
	file := scratchFile(t, "stagescan.yaml", "advice: {max_slowdown: 0}\nprices: {core_hour: 3600}\n")
	if got := adviceOn(t, log, "--config", file); len(got.Conf) > 0 {
		t.Errorf("with no slowdown allowed: %q", got.Conf)
	}
	if got := adviceOn(t, log, "--config", file, "--max-slowdown", "10%").Predicted.V; got.SavedCost.V <= 0 {
		t.Errorf("with prices: %+v", got)
	}
	exitsSaying(t, 0, []string{"advise", log, "--format", "conf"}, "--conf spark.cores.max=8\n", "--total-executor-cores")
}

// held is what a run's executors held, by the log's own events.
type held struct {
	seconds, coreSeconds, heapGiBSeconds float64
	failed                               bool
}

func heldBy(t *testing.T, log string) (h held) {
	file, err := os.Open(log)
	must(t, err)
	defer func() { _ = file.Close() }()
	text, err := zstd.NewReader(file)
	must(t, err)
	defer text.Close()

	var start, heapGiB float64
	var executors [][2]float64 // when each came, and its cores
	for decoder := json.NewDecoder(text); decoder.More(); {
		var e struct {
			Event     string
			Timestamp float64
			Settings  map[string]string `json:"Spark Properties"`
			Executor  struct {
				Cores float64 `json:"Total Cores"`
			} `json:"Executor Info"`
			End struct{ Reason string } `json:"Task End Reason"`
		}
		must(t, decoder.Decode(&e))
		switch at := e.Timestamp / 1000; strings.TrimPrefix(e.Event, "SparkListener") {
		case "EnvironmentUpdate":
			heapGiB, err = strconv.ParseFloat(strings.TrimSuffix(cmp.Or(e.Settings["spark.executor.memory"], "1g"), "g"), 64)
			must(t, err)
		case "ApplicationStart":
			start = at
		case "ExecutorAdded":
			executors = append(executors, [2]float64{at, e.Executor.Cores})
		case "ExecutorRemoved":
			h.failed = true
		case "TaskEnd":
			h.failed = h.failed || e.End.Reason != "Success"
		case "ApplicationEnd":
			h.seconds = at - start
			for _, executor := range executors {
				h.coreSeconds += (at - executor[0]) * executor[1]
				h.heapGiBSeconds += (at - executor[0]) * heapGiB
			}
		}
	}
	h.failed = h.failed || h.seconds == 0
	return h
}
