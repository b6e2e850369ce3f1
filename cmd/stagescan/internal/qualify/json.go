package qualify

import "github.com/stagescan/stagescan/analyzer/app"

// Document is what qualify prints as JSON.
type Document struct {
	Applications []applicationJSON `json:"applications"` // the best candidates first
	Blockers     []blockerJSON     `json:"blockers"`     // most time blocked first
	Plans        []string          `json:"plans"`        // the text of --explain, for each application
	Reports      []string          `json:"reports"`      // the files that were written
}

// applicationJSON has the columns of AppVerdicts.tsv.
type applicationJSON struct {
	Log                 string            `json:"log"`
	ID                  string            `json:"app_id"`
	Name                string            `json:"app_name"`
	Verdict             app.GlutenVerdict `json:"verdict"`
	NativeEngine        string            `json:"native_engine"`
	TaskTimeMillis      int64             `json:"task_time_ms"`
	SupportedMillis     app.Opt[int64]    `json:"supported_ms"`
	UnsupportedMillis   app.Opt[int64]    `json:"unsupported_ms"`
	UnsureMillis        app.Opt[int64]    `json:"unsure_ms"`
	NativeMillis        app.Opt[int64]    `json:"native_ms"`
	RDDMillis           app.Opt[int64]    `json:"rdd_ms"`
	AssumedGain         float64           `json:"assumed_gain"`
	AssumedSavingMillis app.Opt[int64]    `json:"assumed_saving_ms"`
	TopBlocker          string            `json:"top_blocker"`
	Rules               string            `json:"rules"`
	GlutenVersion       string            `json:"gluten_version"`
	Caveats             []string          `json:"caveats"`
}

type blockerJSON struct {
	Name          string `json:"name"`
	Applications  int    `json:"applications"`
	Count         int64  `json:"count"`
	BlockedMillis int64  `json:"blocked_ms"`
}

// NewDocument gathers the results of one call. Its lists are never null.
func NewDocument(apps []App, plans, reports []string) Document {
	d := Document{[]applicationJSON{}, []blockerJSON{}, append([]string{}, plans...), append([]string{}, reports...)}
	for _, a := range ranked(apps) {
		d.Applications = append(d.Applications, applicationJSON{
			Log: a.Log, ID: a.ID, Name: a.Name, Verdict: a.Verdict, NativeEngine: a.NativeEngine, TaskTimeMillis: a.TaskTimeMillis,
			SupportedMillis: a.millis(a.Supported), UnsupportedMillis: a.millis(a.Unsupported), UnsureMillis: a.millis(a.Unsure),
			NativeMillis: a.millis(a.Native), RDDMillis: a.millis(a.RDD),
			AssumedGain: a.AssumedGain, AssumedSavingMillis: a.AssumedSavingMillis, TopBlocker: a.topBlocker(),
			Rules: a.Rules, GlutenVersion: a.GlutenVersion, Caveats: append([]string{}, a.Caveats...),
		})
	}
	for _, b := range sumBlockers(apps) {
		d.Blockers = append(d.Blockers, blockerJSON{b.name, b.apps, b.count, b.blockedMillis})
	}
	return d
}
