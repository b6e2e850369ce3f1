package coordinator

import (
	"context"
	"hash/maphash"
	"slices"
	"strings"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/internal/archive"
	"github.com/stagescan/stagescan/internal/place"
	"github.com/stagescan/stagescan/sink/commit"
	"github.com/stagescan/stagescan/sink/table"
)

// survey is a listing compared with the logs table.
type survey struct {
	*Scan
	index *index

	listed         []logID
	unlisted       []commit.Remark // folders
	added, changed int
	emit           func(commit.Order)

	// The orders of a zip or tar file wait until all of its logs have been counted.
	pack       string
	packLogs   int
	packOrders []commit.Order
}

func (s *session) survey(ctx context.Context, scan Scan, emit func(commit.Order)) (*survey, error) {
	if err := scan.check(s.current); err != nil {
		return nil, refusal{err}
	}
	s.config.Progress(Progress{Phase: PhaseList})
	x, err := loadIndex(ctx, s.current)
	if err != nil {
		return nil, err
	}
	v := &survey{Scan: &scan, index: x, emit: emit}
	opts := archive.Options{
		Dest: scan.Dest, SkipPack: v.skipPack, Denied: v.addUnlisted,
		SkipDir: func(dir place.URL) bool { return scan.Filter.excludesAll(dir, scan.Sources) },
	}
	err = archive.List(ctx, s.opener, scan.Sources, opts, func(log archive.Log) error {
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

func (v *survey) addUnlisted(dir place.URL, err error) {
	v.unlisted = append(v.unlisted, commit.Remark{Log: dir.String(), Reason: err.Error()})
}

func (v *survey) endPack() {
	for _, order := range v.packOrders {
		order.PackLogs = v.packLogs
		v.emit(order)
	}
	v.packLogs, v.packOrders = 0, nil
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
	order := commit.Order{Log: new(log), Held: held.partition}
	if !held.hasRows {
		order.Namesakes = v.index.namesakes(log)
	}
	if log.Pack == nil {
		v.emit(order)
	} else {
		v.packOrders = append(v.packOrders, order)
	}
}

// tooOld reports whether a log was last written before the window, and so need not be opened. A log in
// progress never is, unless it lies in a zip or tar file, because HDFS does not advance the time of a file
// that is still open.
func (v *survey) tooOld(log archive.Log) bool {
	written := app.Time(log.ModTime().UnixMilli())
	return written.Known() && written < v.Window.Since && (!log.InProgress || log.Pack != nil)
}

// wantsAgain reports whether an unchanged log is to be read.
func (v *survey) wantsAgain(held heldLog) bool {
	return (v.RetryFailed && held.status.Value() == table.LogFailed) || (held.skippedAt.Known() && v.Window.Contains(held.skippedAt))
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
	slices.SortFunc(v.unlisted, func(a, b commit.Remark) int { return strings.Compare(a.Log, b.Log) })
	summary.Unlisted = slices.Compact(v.unlisted) // sources may overlap
	return summary
}
