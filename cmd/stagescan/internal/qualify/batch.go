package qualify

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/stagescan/stagescan/analyzer"
	"github.com/stagescan/stagescan/internal/archive"
	"github.com/stagescan/stagescan/internal/humanize"
	"github.com/stagescan/stagescan/internal/safetext"
	"github.com/stagescan/stagescan/internal/store"
	"github.com/stagescan/stagescan/worker/source"
)

// Batch qualifies logs straight from an archive. Like Gluten's tool, it makes no dataset.
type Batch struct {
	Reader  *source.Reader
	Options analyzer.GlutenOptions
	Threads int
	// Explain asks for the plans of the queries in QueryIDs, or of all if that is empty.
	Explain  bool
	QueryIDs []int64
	// Notes is told of logs that were left out or read in part and, unless Quiet, of progress.
	Notes io.Writer
	Quiet bool
}

// FindLogs returns the logs that were written since a time, and how many inputs could not be listed.
func (b *Batch) FindLogs(ctx context.Context, inputs []string, since time.Time) (logs []archive.Log, unlisted int, err error) {
	var failures []error
	seen := map[string]bool{}
	for _, location := range inputs {
		if location = strings.TrimSpace(location); location == "" {
			continue
		}
		found, err := b.Reader.Resolve(ctx, location)
		if err != nil {
			failures = append(failures, err)
		}
		for _, log := range found {
			if key := log.URL + log.Fingerprint(); !seen[key] {
				seen[key] = true
				logs = append(logs, log)
			}
		}
	}
	switch {
	case ctx.Err() != nil:
		return nil, 0, ctx.Err()
	case len(logs) == 0 && len(failures) > 0:
		return nil, 0, errors.Join(failures...)
	case len(logs) == 0:
		return nil, 0, errors.New("--input holds no files")
	}
	for _, err := range failures {
		_, _ = fmt.Fprintf(b.Notes, "failed: %s\n", safetext.Line(err.Error()))
	}

	found := len(logs)
	logs = slices.DeleteFunc(logs, func(log archive.Log) bool { return log.ModTime().Before(since) })
	_, _ = fmt.Fprintf(b.Notes, "The date filter (-d) left out %s of %s, last written before %s.\n",
		humanize.Count(found-len(logs)), humanize.Plural(found, "log"), since.UTC().Format("2006-01-02 15:04 MST"))
	return logs, len(failures), nil
}

// Outcome is what came of one log.
type Outcome struct {
	App   App
	Plans string
	Err   error
	// DuplicateOf is the log that counts instead of this one, because it holds as much of the same run or more.
	DuplicateOf string

	run run
}

// Skipped reports whether the log was left out through nobody's fault.
func (o *Outcome) Skipped() bool {
	return errors.Is(o.Err, analyzer.ErrNotEventLog) || errors.Is(o.Err, source.ErrGone) || errors.Is(o.Err, store.ErrArchived)
}

// Qualify returns an outcome for each log, in their order.
func (b *Batch) Qualify(ctx context.Context, logs []archive.Log) []Outcome {
	results := make([]Outcome, len(logs))
	var (
		group errgroup.Group
		mu    sync.Mutex // guards done and b.Notes
		done  int
	)
	group.SetLimit(b.Threads)
	for i := 0; i < len(logs) && ctx.Err() == nil; i++ {
		group.Go(func() error {
			var problems []string
			result := &results[i]
			result.Err = b.Reader.Read(ctx, logs[i], func(log analyzer.Log) error {
				analysis, err := analyzer.Analyze(ctx, log, analyzer.Options{Gluten: b.Options})
				if err != nil {
					return err
				}
				result.App, problems = NewApp(analysis), analysis.App.Reading.Problems
				result.run = runOf(analysis)
				if b.Explain {
					result.Plans, err = Explain(analysis, b.Options, b.QueryIDs)
				}
				return err
			})

			mu.Lock()
			defer mu.Unlock()
			done++
			if note := result.note(logs[i].URL, problems); note != "" && ctx.Err() == nil {
				_, _ = fmt.Fprintln(b.Notes, safetext.Line(note))
			}
			if newTenth := done*10/len(logs) > (done-1)*10/len(logs); newTenth && !b.Quiet && len(logs) > 1 {
				_, _ = fmt.Fprintf(b.Notes, "Read %s of %s.\n", humanize.Count(done), humanize.Plural(len(logs), "log"))
			}
			return nil
		})
	}
	_ = group.Wait() // a log's error is part of its result
	if ctx.Err() != nil {
		return results
	}

	markDuplicates(results)
	for i := range results {
		if winner := results[i].DuplicateOf; winner != "" {
			_, _ = fmt.Fprintln(b.Notes, safetext.Line("duplicate: "+logs[i].URL+": the run is counted from "+winner))
		}
	}
	return results
}

func (o *Outcome) note(logURL string, problems []string) string {
	switch {
	case o.Skipped():
		return "skipped: " + o.Err.Error()
	case o.Err != nil:
		return "failed: " + o.Err.Error()
	case len(problems) > 0:
		return "partial: " + logURL + ": " + strings.Join(problems, "; ")
	}
	return ""
}
