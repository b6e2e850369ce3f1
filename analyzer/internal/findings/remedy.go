package findings

import (
	"slices"
	"strings"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/analyzer/internal/conf"
	"github.com/stagescan/stagescan/analyzer/internal/division"
)

// remedy is a sentence of advice. One that moves a setting is given only
// if the run's release has the setting, and it is not yet at that value.
type remedy struct {
	setting, value string
	text           string
	unless         bool // it cannot help here
}

// advise gives a finding its kind's advice and the remedies that can work. The first to name a setting gives the finding's.
func (t *tally) advise(scope conf.Scope, remedies ...remedy) {
	t.Advice, t.Setting = t.kind.advice, ""
	if i := slices.IndexFunc(t.kind.settings(), scope.Has); i >= 0 {
		t.Setting = t.kind.settings()[i]
	}
	for _, r := range slices.Concat(t.kind.remedies, remedies) {
		alreadySet := r.value != "" && strings.EqualFold(scope.Value(r.setting), r.value)
		if r.unless || r.setting != "" && (!scope.Has(r.setting) || alreadySet) {
			continue
		}
		t.Advice = strings.TrimSpace(t.Advice + " " + r.text)
		if t.Setting == "" {
			t.Setting = r.setting
		}
	}
}

func (c *checker) keys() app.SettingKeys { return c.settings.Keys(c.Platform) }

// sizedByMachine reports whether executors get their size from their machines, and not from Spark's settings.
func (c *checker) sizedByMachine() bool { return c.Platform.Manager == app.ManagerDatabricks }

func (c *checker) moreHeap() remedy {
	if c.sizedByMachine() {
		return remedy{text: "Workers with more memory for each core help too."}
	}
	key := c.keys().Heap
	return remedy{setting: key, text: "A larger " + key + " gives each core more memory."}
}

// smallerTasks says how to divide a stage further.
func (c *checker) smallerTasks(s *app.Stage, scope conf.Scope) remedy {
	switch division.Of(c.App, s).Cause {
	case division.Partitions:
		return c.partitionsRemedy(scope, "Raise")
	case division.Adaptive:
		return remedy{setting: conf.AdvisoryBytes, text: "Adaptive execution merged its partitions: lower " + conf.AdvisoryBytes + "."}
	case division.Splits:
		return remedy{setting: conf.SplitBytes, text: "Lower " + conf.SplitBytes + "."}
	case division.Repartition, division.Coalesce:
		return remedy{text: "Give its repartition or coalesce a larger number."}
	default:
		return remedy{text: "Divide the stage into more tasks."}
	}
}

// largerTasks says how to divide a stage less.
func (c *checker) largerTasks(s *app.Stage, scope conf.Scope) []remedy {
	switch division.Of(c.App, s).Cause {
	case division.Partitions:
		const merge = " so that Spark merges small partitions."
		noMerging := !scope.Has(conf.Coalescing) || c.Platform.Mode == app.ModeStream
		return []remedy{
			c.partitionsRemedy(scope, "Lower"),
			{conf.Adaptive, "true", "Or turn on " + conf.Adaptive + merge, noMerging},
			{conf.Coalescing, "true", "Or turn on " + conf.Coalescing + merge, noMerging},
		}
	case division.Splits:
		return []remedy{{setting: conf.SplitBytes, text: "Raise " + conf.SplitBytes + ", or compact the files."}}
	case division.Repartition:
		return []remedy{{text: "Give its repartition a smaller number."}}
	default:
		return []remedy{{text: "Divide the stage into fewer tasks."}}
	}
}

func (c *checker) partitionsRemedy(scope conf.Scope, verb string) remedy {
	key := scope.PartitionsKey()
	text := verb + " " + key + ", which is " + scope.Value(key)
	switch {
	case c.Platform.Mode == app.ModeStream:
		text += "; a stream with state keeps the number in its checkpoint"
	case scope.InProgram(key):
		text += ", where the program sets it"
	}
	return remedy{setting: key, text: text + "."}
}

// releasingExecutors says how idle executors could leave.
func (c *checker) releasingExecutors() []remedy {
	scope := c.settings
	switch {
	case c.keys().Cores == "" || c.Platform.Manager == app.ManagerLocal:
		return nil
	case !c.Platform.Dynamic:
		// Without one of these, Spark refuses to start with dynamic allocation.
		ready := scope.On(conf.ShuffleService) || scope.On(conf.ShuffleTracking)
		text := "With " + conf.Dynamic + " idle executors leave."
		switch {
		case ready:
		case scope.Has(conf.ShuffleTracking):
			text += " It needs " + conf.ShuffleTracking + " or a shuffle service."
		default:
			text += " It needs a shuffle service."
		}
		impossible := c.Platform.Manager == app.ManagerKubernetes && !scope.Has(conf.ShuffleTracking)
		return []remedy{{conf.Dynamic, "true", text, impossible}}
	}
	tracksShuffles := scope.On(conf.ShuffleTracking) && !scope.On(conf.ShuffleService) && c.App.Usage.Metrics.ShuffleWriteBytes > 0
	return []remedy{
		{conf.MinExecutors, "0", "Lower " + conf.MinExecutors + ", which keeps " + scope.Value(conf.MinExecutors) + " executors however idle.", false},
		{conf.CachedIdleTimeout, "", "Executors with cached data never leave: unpersist it, or set " + conf.CachedIdleTimeout + ".",
			!c.App.Caches() || scope.Logged(conf.CachedIdleTimeout) != ""},
		{conf.TrackingTimeout, "", "Executors with shuffle files never leave: use a shuffle service, or set " + conf.TrackingTimeout + ".",
			!tracksShuffles || scope.Logged(conf.TrackingTimeout) != ""},
		{conf.IdleTimeout, "", "Lower " + conf.IdleTimeout + ", which is " + scope.Value(conf.IdleTimeout) + ".", scope.Timeout(conf.IdleTimeout) <= conf.DefaultIdleTimeout},
	}
}
