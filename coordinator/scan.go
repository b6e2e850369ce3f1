package coordinator

import (
	"context"
	"fmt"

	"github.com/stagescan/stagescan/internal/humanize"
	"github.com/stagescan/stagescan/internal/place"
	"github.com/stagescan/stagescan/sink/commit"
	"github.com/stagescan/stagescan/sink/hudijoin"
	"github.com/stagescan/stagescan/sink/manifest"
	"github.com/stagescan/stagescan/sink/table"
)

// Scan says what to scan, and how.
type Scan struct {
	Sources []place.URL
	Dest    place.URL
	Filter  Filter
	// Window limits the scan to logs that were last active in it.
	Window commit.Window
	// RetryFailed reads failed logs, and timelines that took workers down, although they have not changed.
	RetryFailed bool
	// Buckets must be the dataset's, unless it is new. 0 accepts any, and gives a new one 1.
	Buckets     int
	Adjust      Adjust
	NoSnapshots bool
	// Timelines are the Hudi tables to read.
	Timelines hudijoin.Selection
}

// ScanSummary is what a scan found.
type ScanSummary struct {
	// Listed counts the logs that the filters kept, of which New and Changed were to be read.
	Listed  int `json:"listed"`
	New     int `json:"new"`
	Changed int `json:"changed"`
	// Statuses and Failures describe the listed logs, whichever scan read them.
	Statuses map[table.LogStatus]int `json:"statuses"`
	Failures []commit.Remark         `json:"failures"`
	// Unlisted are the folders that could not be listed. Their logs keep any rows that they have.
	Unlisted []commit.Remark `json:"unlisted,omitempty"`
	// Outdated counts the dataset's logs whose rows came from other rules or options.
	Outdated int        `json:"outdated"`
	Runs     []Finished `json:"runs"`
	// Timelines is set if the scan was given Hudi tables, or prefixes to discover them in.
	Timelines *hudijoin.Summary `json:"timelines,omitempty"`
}

// Scan brings the dataset up to date with the sources. If nothing has changed,
// it opens no log and writes nothing. Logs that fail are no error of the scan.
func (c *Coordinator) Scan(ctx context.Context, scan Scan) (*ScanSummary, error) {
	s, err := c.open(ctx, scan.Dest)
	if err != nil {
		return nil, err
	}
	var found *survey
	var surveyed *manifest.Manifest
	err = s.execute(ctx, commit.KindScan, func(run *commit.Run) (_ bool, err error) {
		var orders commit.Worklist
		defer orders.Close()
		if found, err = s.survey(ctx, scan, orders.Add); err != nil {
			return false, err
		}
		scan.Adjust.apply(run)
		run.NoSnapshots, run.Window = scan.NoSnapshots, scan.Window
		run.Layout.Buckets = max(run.Layout.Buckets, scan.Buckets)
		run.AddSources(scan.Sources)
		if surveyed = s.current; orders.Len() > 0 {
			found.index = nil // the run outdates it, and needs the memory
		}
		return orders.Len() > 0, s.addBatches(ctx, run, &orders)
	})
	if err != nil {
		return nil, err
	}
	if found.index == nil || s.current != surveyed {
		if found.index, err = loadIndex(ctx, s.current); err != nil {
			return nil, err
		}
	}
	timelines, err := s.followTimelines(ctx, hudijoin.Request{Selection: scan.Timelines, RetryFailed: scan.RetryFailed})
	if err != nil {
		return nil, err
	}
	summary := found.summary(s.runs)
	summary.Timelines = timelines
	return summary, nil
}

// addBatches gives a run its work, once the store has proved fit for it.
func (s *session) addBatches(ctx context.Context, run *commit.Run, orders *commit.Worklist) error {
	if orders.Len() == 0 {
		return nil
	}
	if err := s.probe(ctx); err != nil {
		return err
	}
	return run.AddBatches(ctx, orders, s.batchLimits())
}

// DryRun calls visit with each order that a scan would give, and writes nothing.
// The logs of an unfinished run are among them.
func (c *Coordinator) DryRun(ctx context.Context, scan Scan, visit func(commit.Order)) (*ScanSummary, error) {
	s, err := c.open(ctx, scan.Dest)
	if err != nil {
		return nil, err
	}
	if _, err := s.state(ctx); err != nil {
		return nil, err
	}
	found, err := s.survey(ctx, scan, visit)
	if err != nil {
		return nil, err
	}
	return found.summary(nil), nil
}

// check refuses a scan that contradicts the dataset, or would write into a source.
func (scan *Scan) check(m *manifest.Manifest) error {
	dest := scan.Dest.Display()
	if has := m.Layout.Buckets; has > 0 && scan.Buckets > 0 && scan.Buckets != has {
		return fmt.Errorf("%s has %s, not %d; to change that, run: stagescan rebuild %[1]s --buckets %[3]d", dest, humanize.Plural(has, "bucket"), scan.Buckets)
	}
	for _, source := range scan.Sources {
		if key, inside := scan.Dest.Rel(source); inside && commit.Owns(key) {
			return fmt.Errorf("%s lies in a folder that a dataset in %s writes to; choose another --out", source.Display(), dest)
		}
	}
	return nil
}
