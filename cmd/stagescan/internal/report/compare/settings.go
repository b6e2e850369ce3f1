package compare

import (
	"maps"
	"slices"
	"strings"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/internal/setting"
)

// Setting is one that differs between the runs.
type Setting struct {
	Key string `json:"key"`
	// Volatile marks hosts, ports, ids and the like, which differ in every run.
	Volatile bool `json:"volatile"`
	Pair[app.Opt[string]]
}

func compareSettings(runs Pair[*app.Analysis]) []Setting {
	all := pairOf(runs, settingsOf)
	changed := []Setting{}
	for _, key := range keysOf(all) {
		values := pairOf(all, func(settings map[string]string) app.Opt[string] {
			value, set := settings[key]
			return app.Opt[string]{V: value, Valid: set}
		})
		if values.A != values.B {
			name := strings.TrimSuffix(key, inSession)
			volatile := setting.Volatile(name, values.A.V) || setting.Volatile(name, values.B.V)
			changed = append(changed, Setting{key, volatile, values})
		}
	}
	return changed
}

const inSession = " (session)"

// settingsOf gathers versions, the application's settings and those that its queries changed.
func settingsOf(analysis *app.Analysis) map[string]string {
	a := analysis.App
	settings := map[string]string{"Spark version": a.Version(), "Java version": a.Environment.JVM.Get("Java Version")}
	if analysis.Hudi != nil {
		settings["Hudi version"] = analysis.Hudi.Version
	}
	maps.DeleteFunc(settings, func(_, version string) bool { return version == "" })
	for _, p := range a.Environment.Spark {
		settings[p.Key] = p.Value
	}
	session := map[string]map[string]bool{}
	for i := range a.Queries {
		for _, p := range a.Queries[i].ModifiedConfigs {
			if session[p.Key] == nil {
				session[p.Key] = map[string]bool{}
			}
			session[p.Key][p.Value] = true
		}
	}
	for key, values := range session {
		settings[key+inSession] = strings.Join(slices.Sorted(maps.Keys(values)), " | ")
	}
	return settings
}
