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
	Outcome                app.OutcomeKind

	WallMillis, AllocatedCoreMillis, BusyCoreMillis, InputBytes app.Opt[int64]

	jobKey, jobKeySource, arguments, user, queue, team string
	attempt, sparkVersion, reason, signature           string
	idleCoreMillis, heapMiBMillis, noJobMillis, cores  app.Opt[int64]
	recoverableCoreMillis                              app.Opt[int64]
	partition                                          sink.Partition
	usesHudi, generated                                bool
	// whole says that its log has an end, or is from Databricks, which writes none.
	whole bool
	// outdated marks rows that were written before outcomes and the usage table.
	outdated bool

	// The attempts of one application are one run of its job, for which the last stands.
	earlier []*Run // of the last attempt
	last    *Run   // of the others

	// series is the arguments of the runs that it is compared with.
	series string

	held []holding
	// segmentDays are those in which a long application's work lies.
	segmentDays []string
}

// Failed reports whether the attempt failed or was killed.
func (r *Run) Failed() bool { return r.Outcome.EndedBadly() }

// comparable reports whether the run did its job's whole work, as far as is known.
func (r *Run) comparable() bool { return r.whole && !r.Failed() && r.Outcome != app.OutcomeRunning }

func (r *Run) recurs() bool { return r.jobKeySource != string(app.JobUngrouped) }

// began is the start of the run's first attempt.
func (r *Run) began() app.Time {
	if len(r.earlier) > 0 {
		return r.earlier[0].StartedAt
	}
	return r.StartedAt
}

// HistoryStart returns from when a report holds every run, given its window's start and the newest event.
func HistoryStart(since, asOf app.Time) app.Time {
	return max(min(before(asOf, recentHistory), before(since, historyBeforeWindow)), 1)
}

// loadRuns reads what the window shows and what verdicts rest on. The second does not depend on the window's start.
func (b *builder) loadRuns(ctx context.Context, oneJob bool) error {
	recently := HistoryStart(b.since, b.asOf)
	var runs []*Run
	counts := map[string]int{}
	err := b.readApps(ctx, sink.Selection{ToDay: dayOf(b.until - 1), ActiveSince: recently}, func(r *Run) {
		if r.StartedAt < b.until && (!oneJob || r.jobKey == b.report.Job) {
			runs = append(runs, new(*r))
			if r.recurs() && r.LastEventAt >= before(b.asOf, recentHistory) {
				counts[r.jobKey]++
			}
		}
	})
	if err != nil {
		return err
	}
	older := sink.Selection{ToDay: dayOf(recently), ActiveSince: max(before(b.asOf, rareJobHistory), 1)}
	if counts[b.report.Job] >= rareJobRuns {
		older.Partitions = func(sink.Partition) bool { return false } // the one job that is wanted is not rare
	}
	err = b.readApps(ctx, older, func(r *Run) {
		if n := counts[r.jobKey]; r.LastEventAt < recently && n > 0 && n < rareJobRuns {
			runs = append(runs, new(*r))
		}
	})
	if err != nil {
		return err
	}
	slices.SortFunc(runs, func(x, y *Run) int {
		return cmp.Or(cmp.Compare(x.StartedAt, y.StartedAt), strings.Compare(x.Key, y.Key))
	})
	b.noteRuns(runs)
	if err := b.findSegments(ctx, runs); err != nil {
		return err
	}
	for _, r := range b.filter(runs) {
		if r.LastEventAt >= b.since {
			b.active = append(b.active, r)
		}
		if b.covers(r.LastEventAt) {
			b.inWindow = append(b.inWindow, r)
		}
		if r.LastEventAt <= b.asOf {
			b.history = append(b.history, r)
		}
	}
	linkAttempts(b.history)
	b.jobs = recurringJobs(b.history)
	return nil
}

// noteRuns keeps what must be known of all runs, whatever the filter.
func (b *builder) noteRuns(runs []*Run) {
	b.idCounts, b.activePartitions = make(map[string]int, len(runs)), map[sink.Partition]bool{}
	for _, r := range runs {
		b.idCounts[r.ID]++
		if r.LastEventAt >= b.since {
			b.activePartitions[r.partition] = true
		}
	}
}

// readApps calls each with a Run that it reuses.
func (b *builder) readApps(ctx context.Context, selection sink.Selection, each func(*Run)) error {
	var row, r Run
	var log, vendorVersion string
	var firstEventAt app.Time
	var failedJobs, exitCode int64
	selection.Table = "apps"
	return b.data.Read(ctx, selection, sink.Into{
		"log": &log, "app_key": &row.Key, "app_id": &row.ID, "app_attempt": &row.attempt, "app_name": &row.Name,
		"job_key": &row.jobKey, "job_key_source": &row.jobKeySource, "arguments": &row.arguments,
		"user_name": &row.user, "queue": &row.queue, "team": &row.team,
		"spark_version": &row.sparkVersion, "vendor_spark_version": &vendorVersion, "uses_hudi": &row.usesHudi,
		"started_at": &row.StartedAt, "first_event_at": &firstEventAt, "last_event_at": &row.LastEventAt,
		"outcome": (*string)(&row.Outcome), "outcome_reason": &row.reason, "outcome_signature": &row.signature,
		"completed": &row.whole, "failed_job_count": &failedJobs, "exit_code": &exitCode,
		"duration_ms": &row.WallMillis, "no_job_ms": &row.noJobMillis, "peak_cores": &row.cores, "input_bytes": &row.InputBytes,
		"allocated_core_ms": &row.AllocatedCoreMillis, "busy_core_ms": &row.BusyCoreMillis, "idle_core_ms": &row.idleCoreMillis,
		"total_recoverable_core_ms": &row.recoverableCoreMillis, "allocated_memory_mib_ms": &row.heapMiBMillis, "day": &row.partition.Day, "bucket": &row.partition.Bucket,
	}, func() error {
		r = row
		r.StartedAt = cmp.Or(row.StartedAt, firstEventAt)
		r.sparkVersion = cmp.Or(row.sparkVersion, vendorVersion)
		r.whole = row.whole || vendorVersion != "" || row.jobKeySource == string(app.JobFromDatabricks)
		r.generated = strings.HasPrefix(log, generatedScheme)
		if r.outdated = row.Outcome == ""; r.outdated {
			r.Outcome = app.OutcomeUnknown
			if failedJobs > 0 || exitCode != 0 {
				r.Outcome, r.reason = app.OutcomeFailed, "A Spark job failed, or the exit code is not 0."
			}
		}
		each(&r)
		return nil
	})
}

// linkAttempts ties the attempts of each application together. Runs are in order of their starts.
func linkAttempts(runs []*Run) {
	lastOf := map[string]*Run{}
	for _, r := range slices.Backward(runs) {
		if r.attempt == "" {
			continue // without attempts, an id that repeats is another cluster's
		}
		if last := lastOf[r.ID]; last != nil && last.attempt != r.attempt {
			r.last, last.earlier = last, slices.Insert(last.earlier, 0, r)
		} else {
			lastOf[r.ID] = r
		}
	}
}
