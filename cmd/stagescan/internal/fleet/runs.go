package fleet

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/sink"
)

// generatedScheme starts the log URL of whatever tools/fleetgen makes, so that no report passes it off as real.
const generatedScheme = "generated:"

// Run is one application attempt.
type Run struct {
	Key, ID, Name          string
	StartedAt, LastEventAt app.Time
	Completed              bool
	Failed                 bool // a Spark job failed, or the driver's exit code is not 0

	WallMillis, AllocatedCoreMillis app.Opt[int64]
	BusyCoreMillis, InputBytes      int64

	jobKey, jobKeySource, user, queue, sparkVersion     string
	idleCoreMillis, memoryMiBMillis, noJobMillis, cores app.Opt[int64]
	partition                                           sink.Partition
	usesHudi, generated                                 bool
}

// comparable reports whether the run did its job's whole work. Databricks logs have no end event.
func (r *Run) comparable() bool {
	return !r.Failed && (r.Completed || r.jobKeySource == string(app.JobFromDatabricks))
}

func (b *builder) loadRuns(ctx context.Context, job string) error {
	var r Run
	var log, vendorVersion string
	var firstEventAt app.Time
	var failedJobs, exitCode int64
	from := max(before(b.since, lookBack), 1)
	err := b.data.Read(ctx, sink.Selection{Table: "apps", ToDay: dayOf(b.until - 1), ActiveSince: from}, sink.Into{
		"log": &log, "app_key": &r.Key, "app_id": &r.ID, "app_name": &r.Name, "job_key": &r.jobKey, "job_key_source": &r.jobKeySource,
		"user_name": &r.user, "queue": &r.queue, "spark_version": &r.sparkVersion, "vendor_spark_version": &vendorVersion, "uses_hudi": &r.usesHudi,
		"started_at": &r.StartedAt, "first_event_at": &firstEventAt, "last_event_at": &r.LastEventAt,
		"completed": &r.Completed, "failed_job_count": &failedJobs, "exit_code": &exitCode,
		"duration_ms": &r.WallMillis, "no_job_ms": &r.noJobMillis, "peak_cores": &r.cores, "input_bytes": &r.InputBytes,
		"allocated_core_ms": &r.AllocatedCoreMillis, "busy_core_ms": &r.BusyCoreMillis, "idle_core_ms": &r.idleCoreMillis,
		"allocated_memory_mib_ms": &r.memoryMiBMillis, "day": &r.partition.Day, "bucket": &r.partition.Bucket,
	}, func() error {
		if r.LastEventAt < b.until {
			run := r
			run.StartedAt = cmp.Or(r.StartedAt, firstEventAt)
			run.sparkVersion = cmp.Or(r.sparkVersion, vendorVersion)
			run.Failed = failedJobs > 0 || exitCode != 0
			run.generated = strings.HasPrefix(log, generatedScheme)
			b.history = append(b.history, &run)
		}
		return nil
	})
	if err != nil {
		return err
	}
	slices.SortFunc(b.history, func(x, y *Run) int {
		return cmp.Or(cmp.Compare(x.StartedAt, y.StartedAt), strings.Compare(x.Key, y.Key))
	})
	if job != "" {
		b.keepJob(job)
	}

	index := map[string]int{}
	for _, run := range b.history {
		if b.covers(run.LastEventAt) {
			b.inWindow = append(b.inWindow, run)
		}
		if run.jobKeySource == string(app.JobUngrouped) {
			continue
		}
		if _, seen := index[run.jobKey]; !seen {
			index[run.jobKey] = len(b.jobs)
			b.jobs = append(b.jobs, nil)
		}
		b.jobs[index[run.jobKey]] = append(b.jobs[index[run.jobKey]], run)
	}
	return nil
}

// keepJob narrows the history to the jobs that the user named. An exact name
// wins over a part of one, so that "load_1" does not bring "load_10".
func (b *builder) keepJob(job string) {
	matching := func(match func(*Run) bool) map[string]bool {
		keys := map[string]bool{}
		for _, r := range b.history {
			if match(r) {
				keys[r.jobKey] = true
			}
		}
		return keys
	}
	keys := matching(func(r *Run) bool { return r.jobKey == job })
	if len(keys) == 0 {
		keys = matching(func(r *Run) bool { return r.ID == job || r.Name == job })
	}
	b.jobCondition = jobInSQL(keys)
	if part := strings.ToLower(job); len(keys) == 0 {
		keys = matching(func(r *Run) bool { return strings.Contains(strings.ToLower(r.jobKey), part) })
		b.jobCondition = "contains(lower(job_key), " + quoteSQL(part) + ")"
	}
	b.history = slices.DeleteFunc(b.history, func(r *Run) bool { return !keys[r.jobKey] })
}
