package coordinator_test

import (
	"testing"

	"github.com/stagescan/stagescan/analyzer"
	"github.com/stagescan/stagescan/coordinator"
	"github.com/stagescan/stagescan/internal/config"
)

func naming(key string, coreHour float64) coordinator.Adjust {
	return func(options *analyzer.Options, report *config.Report) {
		options.Config = analyzer.Config{Jobs: []analyzer.JobRule{{Match: "synth", Key: key}}}
		*report = config.Report{Prices: config.Prices{CoreHour: coreHour}}
	}
}

func TestADatasetRemembersItsSettingsUntilOthersAreGiven(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	expect := func(when string, price float64, keys ...string) {
		t.Helper()
		same(t, when, w.query("SELECT job_key FROM {apps} ORDER BY app_id"), keys)
		if got := w.state().Report.Prices.CoreHour; got != price {
			t.Fatalf("%s: a core hour costs %v, want %v", when, got, price)
		}
	}
	w.put("a", synthetic{id: "a", day: 1, jobs: 1})
	w.scan(coordinator.Scan{Adjust: naming("nightly", 1)})
	w.put("b", synthetic{id: "b", day: 2, jobs: 1})
	w.scan()
	expect("after a scan without them", 1, "nightly", "nightly")
	for _, op := range []operation{rebuilding(2), rebuilding(0), pruning(march(0))} {
		w.do(op)
		expect("after another command", 1, "nightly", "nightly")
	}

	if got := w.scan(coordinator.Scan{Adjust: naming("nightly", 1)}); len(got.Runs) != 0 {
		t.Errorf("the same settings made runs: %+v", got.Runs)
	}
	if got := w.scan(coordinator.Scan{Adjust: naming("nightly", 2)}); got.Outdated != 0 {
		t.Error("a price, which is in no row, outdated the rows")
	}
	expect("after a scan with a new price and no new log", 2, "nightly", "nightly")
	if got := w.scan(coordinator.Scan{Adjust: naming("daily", 3)}); got.Outdated != 2 || len(got.opened) > 0 {
		t.Errorf("%d outdated, opened %q", got.Outdated, got.opened)
	}
	w.do(rebuilding(0))
	expect("after a rebuild", 3, "daily", "daily")
	if got := w.scan(); got.Outdated != 0 {
		t.Errorf("%d outdated after a rebuild", got.Outdated)
	}

	w.do(restoring(1))
	expect("after a restore", 1, "nightly")
}
