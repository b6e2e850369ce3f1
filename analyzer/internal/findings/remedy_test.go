package findings

import (
	"strings"
	"testing"

	"github.com/stagescan/stagescan/analyzer/app"
)

func TestAdviceNamesOnlyWhatCanWorkThere(t *testing.T) {
	idle := func(r *run) { r.stage(10, 10*minute) }
	slowTask := func(r *run) { r.stage(40, 10*second); r.stretch(10 * minute) }
	onTwoHosts := func(r *run) { slowTask(r); r.addHost("second", app.Standing{}) }
	slowCopy := func(r *run) {
		onTwoHosts(r)
		s := &r.App.Stages[0]
		s.Tasks.Speculative, s.Metrics.SpeculativeTimeMillis = 1, 9*minute
	}
	for name, test := range map[string]struct {
		kind              *kind
		build             func(*run)
		version, settings string
		wanted, barred    string
	}{
		"static on YARN":        {&idleCores, idle, "3.5.1", "spark.master=yarn", "spark.dynamicAllocation.enabled", "It needs"},
		"before tracking is on": {&idleCores, idle, "3.3.0", "spark.master=yarn", "shuffleTracking.enabled or a shuffle service", "maxExecutors"},
		"before tracking":       {&idleCores, idle, "2.4.8", "spark.master=yarn", "needs a shuffle service", "shuffleTracking"},
		"old Kubernetes":        {&idleCores, idle, "2.4.8", "spark.master=k8s://c", "spark.executor.instances", "dynamicAllocation"},
		"local":                 {&idleCores, idle, "3.5.1", "spark.master=local[40]", "spark.master", "dynamicAllocation"},
		"standalone":            {&idleCores, idle, "3.5.1", "spark.master=spark://m", "spark.cores.max", "instances"},
		"Databricks":            {&idleCores, idle, "3.5.1", "spark.databricks.clusterUsageTags.clusterId=1", "fewer cores", "spark."},
		"dynamic already": {
			&idleCores, idle, "3.5.1", "spark.master=yarn spark.dynamicAllocation.enabled=true spark.dynamicAllocation.minExecutors=9",
			"keeps 9 executors", "dynamicAllocation.enabled",
		},
		"one host":               {&straggler, slowTask, "3.5.1", "", "records", "speculation"},
		"two hosts":              {&straggler, onTwoHosts, "3.5.1", "", "spark.speculation", "not at fault"},
		"speculating already":    {&straggler, onTwoHosts, "3.5.1", "spark.speculation=true", "records", "speculation"},
		"the copy was slow, too": {&straggler, slowCopy, "3.5.1", "", "not at fault", "speculation"},
	} {
		r := newRun()
		r.App.SparkVersion = test.version
		r.set(strings.Fields(test.settings)...)
		test.build(r)
		f, _ := findKind(r, test.kind)
		if advice := f.Advice + " " + f.Setting; !strings.Contains(advice, test.wanted) || strings.Contains(advice, test.barred) {
			t.Errorf("%s: want %q and not %q in %q", name, test.wanted, test.barred, advice)
		}
	}
}

func TestWaitingByDesignIsNoFinding(t *testing.T) {
	for name, test := range map[string]struct {
		change func(*run)
		want   string
	}{
		"batch":    {func(*run) {}, "driver_gaps idle_cores"},
		"GPU":      {func(r *run) { r.set("spark.task.resource.gpu.amount=0.25") }, "driver_gaps"},
		"notebook": {func(r *run) { r.Identity.Interactive = true }, "idle_cores"},
		"stream":   {func(r *run) { r.App.Batches = make([]app.StreamBatch, 1) }, ""},
		"DStream": {func(r *run) {
			r.App.Jobs = make([]app.Job, 1)
			r.App.Jobs[0].Properties = app.Properties{{Key: "spark.streaming.internal.batchTime", Value: "1"}}
		}, ""},
	} {
		r := newRun()
		r.stage(10, 10*minute)
		r.gap(20 * minute)
		test.change(r)
		found, _ := r.find()
		var kinds []string
		for _, f := range found {
			kinds = append(kinds, string(f.Kind))
		}
		if got := strings.Join(kinds, " "); got != test.want {
			t.Errorf("%s: found %q, want %q", name, got, test.want)
		}
	}
}

func TestOverlappingFindingsCountOnce(t *testing.T) {
	r := newRun()
	m := &r.stage(40, 100*second).Metrics
	m.GCMillis, m.DiskSpilledBytes = 1200*second, 25*gib // 1,000 s above half of the threshold, and 512 s to write and read
	r.stage(40, 100*second).Metrics.GCMillis = 700 * second
	if found, _ := r.find(); len(found) != 3 || r.result.RecoverableCoreMillis.V != (1000+500)*second {
		t.Errorf("%v of %+v", r.result.RecoverableCoreMillis, found)
	}
}

func TestStagesSideBySideKeepTheSameCoresWaiting(t *testing.T) {
	r := newRun()
	for range 3 {
		r.now = testStart
		r.stage(1, 100*second)
	}
	r.stage(40, 10*minute)
	// Each has 37 cores that the others leave free, and its own.
	if found, _ := r.find(); len(found) != 3 || r.result.RecoverableCoreMillis.V/second != 3700 {
		t.Errorf("%v of %+v", r.result.RecoverableCoreMillis, found)
	}
}
