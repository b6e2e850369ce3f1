// Package qualify qualifies logs for Gluten and shows the results: as the files of
// Gluten's Qualification Tool, as a summary, and plan by plan.
package qualify

import (
	"cmp"
	"maps"
	"math"
	"regexp"
	"slices"

	"github.com/stagescan/stagescan/analyzer/app"
)

// unknown fills a column of which the log says nothing.
const unknown = "UNKNOWN"

// App is what the reports keep of one analysis, so that a fleet fits in memory.
type App struct {
	Log, ID, Name, BatchUUID string
	*app.Gluten
}

// dataprocBatch finds a Dataproc Serverless batch's id in the driver's host name.
var dataprocBatch = regexp.MustCompile(`gdpic-srvls-batch-([a-z0-9\-]+)-m`)

// NewApp takes what the reports need from an analysis.
func NewApp(a *app.Analysis) App {
	result := App{Log: a.Log, ID: cmp.Or(a.App.ID, unknown), Name: a.App.Name, BatchUUID: unknown, Gluten: a.Gluten}
	if match := dataprocBatch.FindStringSubmatch(a.App.Environment.Spark.Get("spark.driver.host")); match != nil {
		result.BatchUUID = match[1]
	}
	return result
}

func (a App) recommended() bool { return a.Verdict == app.GlutenRecommended }

// ranked returns the recommended applications first, then by supported time.
func ranked(apps []App) []App {
	rank := func(a App) int {
		if a.recommended() {
			return 0
		}
		return 1
	}
	return slices.SortedStableFunc(slices.Values(apps), func(a, b App) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(b.Supported.Millis, a.Supported.Millis), cmp.Compare(a.Log, b.Log))
	})
}

// blocker is one blocker summed over applications.
type blocker struct {
	name                           string
	apps                           int
	count, blockedMillis, unlocked int64
}

// sumBlockers returns the blockers of all applications, most time blocked first.
func sumBlockers(apps []App) []blocker {
	sums := map[string]blocker{}
	for _, a := range apps {
		for _, b := range a.Blockers {
			name := b.Name
			if b.Unsure {
				name += " (unsure)"
			}
			sum := sums[name]
			sums[name] = blocker{
				name:          name,
				apps:          sum.apps + 1,
				count:         sum.count + b.Count,
				blockedMillis: min(sum.blockedMillis, math.MaxInt64-b.BlockedMillis) + b.BlockedMillis,
				unlocked:      sum.unlocked + b.UnlockedMillis.V,
			}
		}
	}
	return slices.SortedFunc(maps.Values(sums), func(a, b blocker) int {
		return cmp.Or(cmp.Compare(b.blockedMillis, a.blockedMillis), cmp.Compare(b.count, a.count), cmp.Compare(a.name, b.name))
	})
}
