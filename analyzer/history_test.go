package analyzer_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stagescan/stagescan/analyzer"
	"github.com/stagescan/stagescan/analyzer/app"
)

// livingLog is a synthetic rolling log on which a driver, retention, the History Server and accidents all act.
type livingLog struct {
	databricks bool
	parts      []livingPart
	jobs, last int // written so far, and the number of the open part
	ended      bool
}

type livingPart struct {
	number    int
	compacted bool
	text      string
}

func jobOfTwoTasks(id int) string {
	at := 100 * (id + 1)
	return jobStart(id, at, id) + stageSubmitted(id, at, 2) + taskEnd(id, 0, at, at+10, "Success") + taskEnd(id, 1, at, at+20, "Success") +
		stageCompleted(id, at, at+20, 2) + jobEnd(id, at+20)
}

func (l *livingLog) roll() {
	l.last++
	part := livingPart{number: l.last}
	if l.databricks {
		part.text = databricksHeader(l.last - 1)
	}
	if l.last == 1 {
		part.text += appStart() + executorAdded(1, 0, 2)
	}
	l.parts = append(l.parts, part)
	l.write()
}

func (l *livingLog) write() {
	if open := len(l.parts) - 1; open >= 0 && l.parts[open].number == l.last && !l.parts[open].compacted {
		l.parts[open].text += jobOfTwoTasks(l.jobs)
		l.jobs++
	}
}

// change does one thing to the log, and reports whether that is an accident.
func (l *livingLog) change(random *rand.Rand) (what string, accident bool) {
	some := random.IntN(len(l.parts))
	switch choice := random.IntN(12); {
	case choice < 3 && !l.ended:
		l.write()
		return "write", false
	case choice < 6 && !l.ended:
		l.roll()
		return "roll", false
	case choice < 8 && some > 0:
		l.parts = l.parts[some:]
		return fmt.Sprint("expire ", some), false
	case choice == 8 && some > 0 && !l.databricks:
		l.parts = append([]livingPart{{l.parts[some-1].number, true, appStart() + executorAdded(1, 0, 2)}}, l.parts[some:]...)
		return fmt.Sprint("compact ", some), false
	case choice == 9:
		part := &l.parts[some]
		cut := part.text[:random.IntN(len(part.text)+1)]
		part.text = []string{"", cut + "\n", strings.Repeat("\x00", len(part.text)) + "\n", "<html>502 Bad Gateway</html>\n"}[random.IntN(4)]
		return fmt.Sprint("damage ", part.number), true
	case choice == 10 && len(l.parts) > 1:
		l.parts = slices.Delete(l.parts, some, some+1)
		return fmt.Sprint("delete ", some), true
	case choice == 11 && !l.ended && !l.databricks && random.IntN(3) == 0:
		l.roll()
		l.parts[len(l.parts)-1].text += appEnd(100 * (l.jobs + 1))
		l.ended = true
		return "end", false
	}
	return "nothing", false
}

func (l *livingLog) log() analyzer.Log {
	log := analyzer.Log{URL: "file:///logs/eventlog_v2_app", InProgress: !l.ended && !l.databricks}
	for _, part := range l.parts {
		name := partName(part.number)
		switch {
		case part.compacted:
			name += ".compact"
		case l.databricks && part.number == l.last:
			name = "eventlog"
		case l.databricks:
			name = fmt.Sprintf("eventlog-2026-12-01--%02d-00.gz", part.number)
		}
		log.Parts = append(log.Parts, memoryPart(name, part.text))
	}
	return log
}

// tasksByStage is an application's history in a form that owes nothing to Snapshot.Holds.
func tasksByStage(a *app.Application) map[int]int64 {
	tasks := map[int]int64{}
	for _, s := range a.Stages {
		tasks[s.ID] = s.Tasks.Seen()
	}
	return tasks
}

func TestCaptureNeverTradesHistoryForLess(t *testing.T) {
	for seed := range uint64(400) {
		random := rand.New(rand.NewPCG(seed, 14))
		l := &livingLog{databricks: seed%3 == 0}
		l.roll()
		l.roll()
		// Half of the logs are cut into segments of three jobs.
		kept, day := shelf{}, []time.Duration{300 * time.Millisecond, time.Hour}[seed/200]
		captureOn := func(previous *analyzer.Snapshot) (*analyzer.Snapshot, error) {
			return analyzer.CaptureShortDays(t.Context(), l.log(), previous, day, 50*time.Millisecond, kept.keep)
		}
		wholeOf := func(s *analyzer.Snapshot) *app.Application { return analyzer.JoinSegments(kept.segments(t, s)...) }
		known, err := captureOn(nil)
		if err != nil {
			t.Fatal(err)
		}
		story, unharmed, prompt := []string{}, true, seed%2 == 0
		for range 25 {
			what, accident := l.change(random)
			story, unharmed = append(story, what), unharmed && !accident
			if !prompt && random.IntN(3) > 0 {
				continue
			}
			story = append(story, "SCAN")
			next, err := captureOn(known)
			if err != nil {
				if refused := errors.Is(err, analyzer.ErrLessHistory) || errors.Is(err, analyzer.ErrNotEventLog); !refused || unharmed {
					t.Fatalf("seed %d, %q: %v", seed, story, err)
				}
				continue
			}
			all := wholeOf(next)
			before, after := tasksByStage(wholeOf(known)), tasksByStage(all)
			for stage := range l.jobs {
				// A scan after each change sees everything, unless there is an accident.
				if after[stage] < before[stage] || after[stage] > 2 || (prompt && unharmed && after[stage] != 2) {
					t.Fatalf("seed %d, %q: stage %d went from %d tasks to %d", seed, story, stage, before[stage], after[stage])
				}
			}
			if whole := all.Usage.Tasks.Seen() == 2*int64(len(after)) && all.Stages[len(after)-1].ID == len(after)-1; !whole && !next.App.Reading.Partial() {
				t.Fatalf("seed %d, %q: tasks %v, and no problem", seed, story, after)
			}
			if !next.App.StartedAt.Known() || (known.App.Completed && !next.App.Completed) {
				t.Fatalf("seed %d, %q: the start or the end is lost", seed, story)
			}
			if known, err = analyzer.DecodeSnapshot(next.Encode()); err != nil {
				t.Fatal(err)
			}
		}
		// However the past was harmed, what is written from now on gets in.
		if l.ended {
			continue
		}
		l.roll()
		if next, err := captureOn(known); err != nil || tasksByStage(next.App)[l.jobs-1] != 2 {
			t.Fatalf("seed %d, %q: a new part was not read", seed, story)
		}
	}
}

func TestAnotherApplicationInTheSamePlaceIsNoLoss(t *testing.T) {
	for _, name := range []string{"app", "events_1_app", "eventlog"} {
		logOf := func(lines ...string) analyzer.Log {
			return analyzer.Log{URL: "file:///logs/app", Parts: []analyzer.Part{memoryPart(name, strings.Join(lines, ""))}}
		}
		first, _ := capture(t, logOf(databricksHeader(0), appStart(), jobOfTwoTasks(0), jobOfTwoTasks(1)), nil)
		restart := event("SparkListenerApplicationStart", `"App ID":"app-1","Timestamp":%d`, epoch+5)
		second, _ := capture(t, logOf(databricksHeader(0), restart, jobOfTwoTasks(0)), first)
		if second.SameApplication(first) || len(second.App.Jobs) != 1 {
			t.Errorf("%s: got %+v", name, second.App)
		}
	}
}
