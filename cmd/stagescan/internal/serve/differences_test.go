//go:build integration

package serve_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/stagescan/stagescan/analyzer/app"
)

// knownDifference excuses some differences. Its name heads a row of docs/history-api.md.
type knownDifference struct {
	name    string
	fields  *regexp.Regexp
	applies func(difference) bool
}

func fields(pattern string) *regexp.Regexp { return regexp.MustCompile(`(^|\.)(` + pattern + `)$`) }

func always(difference) bool    { return true }
func leftOut(d difference) bool { return d.ours == nil }

// both returns the two values as texts, if that is what they are.
func (d difference) both() (theirs, ours string, ok bool) {
	theirs, theirsIsText := d.theirs.(string)
	ours, oursIsText := d.ours.(string)
	return theirs, ours, theirsIsText && oursIsText
}

// beside returns their value of a field in the innermost object that has it.
func (d difference) beside(field string) any {
	for _, object := range slices.Backward(d.parents) {
		if value, has := object[field]; has {
			return value
		}
	}
	return nil
}

var stageInPath = regexp.MustCompile(`/stages/(\d+)/(\d+)/`)

// stage returns the stage attempt that the difference lies in, or an empty one.
func (d difference) stage() *app.Stage {
	ref := app.StageRef{ID: int(number(d.beside("stageId"))), Attempt: int(number(d.beside("attemptId")))}
	if match := stageInPath.FindStringSubmatch(d.request); match != nil {
		_, _ = fmt.Sscan(match[1]+" "+match[2], &ref.ID, &ref.Attempt)
	} else if d.beside("stageId") == nil {
		return new(app.Stage)
	}
	if i, found := d.app.StageIndex(ref); found {
		return &d.app.Stages[i]
	}
	return new(app.Stage)
}

func (d difference) executor() *app.Executor {
	for i := range d.app.Executors {
		if d.app.Executors[i].ID == d.beside("id") {
			return &d.app.Executors[i]
		}
	}
	return new(app.Executor)
}

func (d difference) query() *app.Query {
	if !strings.Contains(d.request, "/sql") || d.beside("id") == nil {
		return new(app.Query)
	}
	return d.app.Query(int64(number(d.beside("id"))))
}

// masksOrCuts reports whether our text is theirs with parts masked, or its start.
func masksOrCuts(d difference) bool {
	theirs, ours, ok := d.both()
	ours, cut := strings.CutSuffix(ours, "…")
	parts := strings.Split(ours, "*********(redacted)")
	for i := range parts {
		parts[i] = regexp.QuoteMeta(parts[i])
	}
	pattern := `(?s)^` + strings.Join(parts, ".*")
	if !cut {
		pattern += "$"
	}
	return ok && regexp.MustCompile(pattern).MatchString(theirs)
}

var knownDifferences = []knownDifference{
	{"Accumulators", fields(`accumulatorUpdates`), leftOut},
	{"Push-based shuffle", fields(`shuffle(Merged|CorruptMerged)\w+|shufflePushReadMetrics(Dist)?|isShufflePushEnabled|shuffleMergersCount`), leftOut},
	{"Exclusions and resources", fields(`is(Excluded|Blacklisted)(ForStage)?|(excluded|blacklisted)InStages|attributes|resources`), leftOut},
	{"Memory peaks", fields(`peakExecutorMetrics|peakMemoryMetrics(\.\w+)?`), leftOut},
	{"Environment", fields(`hadoopProperties|metricsProperties|classpathEntries|resourceProfiles`), leftOut},
	{"Cached blocks", fields(`rddBlocks|memoryUsed|diskUsed|used(On|Off)HeapStorageMemory`), func(d difference) bool {
		return leftOut(d) && d.app.Environment.Spark.Get("spark.eventLog.logBlockUpdates.enabled") == "true"
	}},
	{"Tasks without metrics", fields(`taskMetrics|schedulerDelay`), func(d difference) bool {
		metrics, _ := d.beside("taskMetrics").(map[string]any)
		return d.beside("status") != "SUCCESS" && metrics != nil && number(metrics["executorRunTime"]) == 0 && number(d.ours) == 0
	}},

	{"Last update", fields(`lastUpdated(Epoch)?`), always},
	{"Secrets and long messages", fields(`\w+Properties|planDescription|description|details|failureReason|errorMessage`), masksOrCuts},
	{"Databricks' version", fields(`appSparkVersion`), func(d difference) bool { return d.theirs == "" }},
	{"Unfinished work", fields(`duration|totalDuration`), func(d difference) bool {
		return d.beside("status") == "RUNNING" || (d.beside("id") == "driver" && !d.app.Completed)
	}},
	{"Unfinished work", fields(`executorSummary\.\*|executorMetricsDistributions`), func(d difference) bool {
		return leftOut(d) && d.stage().Status == app.StageActive
	}},
	{"The driver's GC time", fields(`totalGCTime`), func(d difference) bool { return d.beside("id") == "driver" && d.beside("peakMemoryMetrics") != nil }},

	{"Quantiles of durations", fields(`duration|schedulerDelay|gettingResultTime`), func(d difference) bool {
		return d.beside("quantiles") != nil && d.stage().Tasks.Started > d.stage().Tasks.Complete
	}},
	{"Lost outputs", fields(`failedTasks|taskTime|totalDuration`), func(d difference) bool {
		return d.stage().Tasks.Resubmitted > 0 || d.executor().LostTasks > 0
	}},
	{"Stages listed again", fields(`\w+|\*`), func(d difference) bool {
		return d.beside("status") == "SKIPPED" && d.stage().Ran() && len(d.stage().JobIDs) > 1
	}},
	{"Stages listed again", fields(`numSkipped(Stages|Tasks)`), func(d difference) bool {
		sharesASkippedStage := slices.ContainsFunc(d.app.Stages, func(s app.Stage) bool {
			return !s.Ran() && len(s.JobIDs) > 1 && slices.Contains(s.JobIDs, int(number(d.beside("jobId"))))
		})
		return sharesASkippedStage && number(d.ours) > number(d.theirs)
	}},
	{"Queries that it leaves running", fields(`status|planDescription|\w+JobIds|nodes.*|edges.*`), func(d difference) bool {
		return d.query().EndedAt.Known() && d.beside("status") == "RUNNING"
	}},
	{"Stages without a job", fields(`metrics\.\*`), func(d difference) bool {
		return slices.ContainsFunc(d.app.Stages, func(s app.Stage) bool { return s.QueryID == app.Some(d.query().ID) && !s.JobID.Valid })
	}},
	{"Ties", fields(`metrics\.\*`), func(d difference) bool {
		theirs, ours, _ := d.both()
		theirValues, theirPlace, _ := strings.Cut(theirs, " (stage ")
		ourValues, ourPlace, _ := strings.Cut(ours, " (stage ")
		return theirValues == ourValues && strings.Split(theirPlace, ":")[0] != strings.Split(ourPlace, ":")[0]
	}},
}
