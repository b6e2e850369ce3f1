package coordinator

import (
	"cmp"
	"context"
	"fmt"
	"hash/maphash"
	"slices"

	"github.com/stagescan/stagescan/analyzer"
	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/internal/archive"
	"github.com/stagescan/stagescan/internal/humanize"
	"github.com/stagescan/stagescan/internal/place"
	"github.com/stagescan/stagescan/sink"
)

// Scan says what to scan, and how.
type Scan struct {
	Sources []place.URL
	Dest    place.URL
	Filter  Filter
	// Window limits the scan to logs that were last active in it.
	Window sink.Window
	// RetryFailed reads failed logs, and timelines that took workers down, although they have not changed.
	RetryFailed bool
	// Buckets must be the dataset's, unless it is new. 0 accepts any, and gives a new one 1.
	Buckets     int
	Options     analyzer.Options
	NoSnapshots bool
	Timelines   Timelines
}

// ScanSummary is what a scan found.
type ScanSummary struct {
	// Listed counts the logs that the filters kept, of which New and Changed were to be read.
	Listed  int `json:"listed"`
	New     int `json:"new"`
	Changed int `json:"changed"`
	// Statuses and Failures describe the listed logs, whichever scan read them.
	Statuses map[sink.LogStatus]int `json:"statuses"`
	Failures []sink.Remark          `json:"failures"`
	// Outdated counts the dataset's logs whose rows came from other rules or options.
	Outdated int        `json:"outdated"`
	Runs     []Finished `json:"runs"`
	// Timelines is set if the scan was given Hudi tables, or prefixes to discover them in.
	Timelines *TimelineSummary `json:"timelines,omitempty"`
}

// Scan brings the dataset up to date with the sources. If nothing has changed,
// it opens no log and writes nothing. Logs that fail are no error of the scan.
func (c *Coordinator) Scan(ctx context.Context, scan Scan) (*ScanSummary, error) {
	s, err := c.open(ctx, scan.Dest)
	if err != nil {
		return nil, err
	}
	var found *survey
	err = s.execute(ctx, func(state sink.State) (run *sink.Run, err error) {
		var jobs sink.Worklist
		defer jobs.Close()
		if found, err = s.survey(ctx, scan, state, jobs.Add); err != nil {
			return nil, err
		}
		if jobs.Len() == 0 && state.Layout().Current() {
			return nil, nil
		}
		if run, err = s.next(ctx, state, sink.KindScan); err != nil {
			return nil, err
		}
		run.Rules, run.NoSnapshots, run.Window = scan.rules(), scan.NoSnapshots, scan.Window
		run.Layout.Buckets = max(run.Layout.Buckets, scan.Buckets)
		run.AddStores(scan.Sources)
		found.index = nil // the run outdates it
		return run, run.AddBatches(ctx, &jobs, c.batchLimits())
	})
	if err != nil {
		return nil, err
	}
	if found.index == nil {
		if found.index, err = s.indexAtRest(ctx, scan.rules()); err != nil {
			return nil, err
		}
	}
	timelines, err := s.followTimelines(ctx, timelineRequest{Timelines: scan.Timelines, adjust: scan.adjust, retryFailed: scan.RetryFailed})
	if err != nil {
		return nil, err
	}
	summary := found.summary(s.runs)
	summary.Timelines = timelines
	return summary, nil
}

// DryRun calls visit with each job that a scan would do, and writes nothing.
// The logs of an unfinished run are among them.
func (c *Coordinator) DryRun(ctx context.Context, scan Scan, visit func(sink.Job)) (*ScanSummary, error) {
	s, err := c.open(ctx, scan.Dest)
	if err != nil {
		return nil, err
	}
	state, err := s.dataset.State(ctx)
	if err == nil {
		err = state.Writable()
	}
	if err != nil {
		return nil, err
	}
	found, err := s.survey(ctx, scan, state, visit)
	if err != nil {
		return nil, err
	}
	return found.summary(nil), nil
}

// check refuses a scan that contradicts the dataset, or would write into a source.
func (scan *Scan) check(state sink.State) error {
	dest := scan.Dest.Display()
	if has := state.Layout().Buckets; has > 0 && scan.Buckets > 0 && scan.Buckets != has {
		return fmt.Errorf("%s has %s, not %d; to change that, run: stagescan rebuild %[1]s --buckets %[3]d", dest, humanize.Plural(has, "bucket"), scan.Buckets)
	}
	for _, source := range scan.Sources {
		if key, inside := scan.Dest.Rel(source); inside && sink.Owns(key) {
			return fmt.Errorf("%s lies in a folder that a dataset in %s writes to; choose another --out", source.Display(), dest)
		}
	}
	return nil
}

func (scan *Scan) rules() sink.Rules {
	return sink.Rules{Version: analyzer.RulesVersion, Options: scan.Options}
}

// indexAtRest reads the logs table while no run is changing it.
func (s *session) indexAtRest(ctx context.Context, rules sink.Rules) (x *index, err error) {
	err = s.execute(ctx, func(sink.State) (*sink.Run, error) {
		x, err = loadIndex(ctx, s.dataset, rules)
		return nil, err
	})
	return x, err
}

// survey is a listing compared with the logs table.
type survey struct {
	*Scan
	index *index

	listed         []logID
	added, changed int
	emit           func(sink.Job)

	// The jobs of a zip or tar file wait until all of its logs have been counted.
	pack     string
	packLogs int
	packJobs []sink.Job
}

func (s *session) survey(ctx context.Context, scan Scan, state sink.State, emit func(sink.Job)) (*survey, error) {
	if err := scan.check(state); err != nil {
		return nil, refusal{err}
	}
	s.config.Progress(Progress{Phase: PhaseList})
	x, err := loadIndex(ctx, s.dataset, scan.rules())
	if err != nil {
		return nil, err
	}
	if state.Run == nil && len(x.logs) > 0 {
		// Runs would count from 1 again, and leave every file with a higher stamp as it is.
		if alone, err := s.dataset.Unchanged(ctx, state); alone || err != nil {
			return nil, cmp.Or[error](err, refusal{fmt.Errorf("%s has tables but no _runs folder; restore that, or scan into an empty place", scan.Dest.Display())})
		}
	}
	v := &survey{Scan: &scan, index: x, emit: emit}
	err = archive.List(ctx, s.opener, scan.Sources, archive.Options{Dest: scan.Dest, SkipPack: v.skipPack}, func(log archive.Log) error {
		if v.add(log); len(v.listed)%1024 == 0 {
			s.config.Progress(Progress{Phase: PhaseList, Done: len(v.listed)})
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	v.endPack()
	s.config.Logger.Info("sources listed", "logs", len(v.listed), "new", v.added, "changed", v.changed)
	return v, nil
}

func (v *survey) endPack() {
	for _, job := range v.packJobs {
		job.PackLogs = v.packLogs
		v.emit(job)
	}
	v.packLogs, v.packJobs = 0, nil
}

func (v *survey) add(log archive.Log) {
	if log.Pack != nil {
		if pack := log.Dir.Join(string(log.Pack.Name)).String(); pack != v.pack {
			v.endPack()
			v.pack = pack
		}
		v.packLogs++
	}
	if v.tooOld(log) || !v.Filter.keeps(log, v.Sources) {
		return
	}
	id := idOf(log.URL)
	v.listed = append(v.listed, id)
	held, known := v.index.logs[id]
	switch {
	case !known:
		v.added++
	case held.fingerprint != maphash.String(fingerprintSeed, log.Fingerprint()) || v.wantsAgain(held):
		v.changed++
	default:
		return
	}
	if job := (sink.Job{Log: new(log), Held: held.partition}); log.Pack == nil {
		v.emit(job)
	} else {
		v.packJobs = append(v.packJobs, job)
	}
}

// tooOld spares opening a log that was last written before the window. HDFS
// does not advance the time of a file that is still open.
func (v *survey) tooOld(log archive.Log) bool {
	written := app.Time(log.ModTime().UnixMilli())
	return written.Known() && written < v.Window.Since && (!log.InProgress || log.Pack != nil)
}

// wantsAgain reports whether an unchanged log is to be read.
func (v *survey) wantsAgain(held heldLog) bool {
	return (v.RetryFailed && held.status.Value() == sink.LogFailed) || (held.skippedAt.Known() && v.Window.Contains(held.skippedAt))
}

// skipPack spares opening a zip or tar file if the table has all of its logs as they are.
func (v *survey) skipPack(pack archive.Log) bool {
	if v.tooOld(pack) {
		return true
	}
	held := v.index.packs[pack.URL+pack.Fingerprint()]
	if held == nil || len(held.urls) < held.total ||
		slices.ContainsFunc(held.urls, func(url string) bool { return v.wantsAgain(v.index.logs[idOf(url)]) }) {
		return false
	}
	for _, url := range held.urls {
		if v.Filter.keeps(archive.Log{URL: url}, v.Sources) {
			v.listed = append(v.listed, idOf(url))
		}
	}
	return true
}

func (v *survey) summary(runs []Finished) *ScanSummary {
	summary := &ScanSummary{Listed: len(v.listed), New: v.added, Changed: v.changed, Outdated: v.index.outdated, Runs: runs}
	summary.Statuses, summary.Failures = v.index.tally(v.listed)
	return summary
}
