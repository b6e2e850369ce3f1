package main

import (
	"fmt"
	"strings"

	"github.com/stagescan/stagescan/coordinator"
	"github.com/stagescan/stagescan/internal/humanize"
	"github.com/stagescan/stagescan/internal/place"
	"github.com/stagescan/stagescan/internal/safetext"
	"github.com/stagescan/stagescan/internal/store"
	"github.com/stagescan/stagescan/sink/commit"
	"github.com/stagescan/stagescan/sink/manifest"
	"github.com/stagescan/stagescan/sink/table"
)

// linePrinter gathers lines in which text from logs cannot act on the terminal.
type linePrinter struct{ strings.Builder }

func (p *linePrinter) line(format string, args ...any) {
	p.WriteString(safetext.Line(fmt.Sprintf(format, args...)) + "\n")
}

// shownRemarks is how many failures or warnings a summary lists.
const shownRemarks = 10

// remarks lists the first few of total.
func (p *linePrinter) remarks(title string, remarks []commit.Remark, total int) {
	if total == 0 {
		return
	}
	p.line("")
	p.line("%s:", title)
	shown := remarks[:min(len(remarks), shownRemarks)]
	for _, remark := range shown {
		p.remark(remark)
	}
	if total > len(shown) {
		p.line("  and %s more", humanize.Count(total-len(shown)))
	}
}

func (p *linePrinter) remark(remark commit.Remark) {
	p.line("  %s", strings.TrimPrefix(remark.Log, "file://"))
	p.line("    %s", remark.Reason)
}

func (p *linePrinter) unlisted(folders []commit.Remark) {
	p.remarks("Not listed (grant access, or leave them out with --exclude)", folders, len(folders))
}

// runs says which runs were taken over from others, and sums up all of them.
func (p *linePrinter) runs(runs []coordinator.Finished) (totals commit.Totals) {
	for _, run := range runs {
		totals.Add(run.Totals)
		switch {
		case run.Abandoned:
			p.line("Abandoned run %d, a %s that another release had begun. It had changed nothing.", run.Number, run.Kind)
		case run.Kind == commit.KindMigrate:
			p.line("Migrated the dataset to format %d, in run %d.", manifest.Format, run.Number)
		case run.Resumed:
			p.line("Finished run %d, a %s that was begun earlier.", run.Number, run.Kind)
		}
	}
	return totals
}

// listStatuses writes counts as "12 ok, 2 partial".
func listStatuses(counts map[table.LogStatus]int) string {
	var parts []string
	for _, status := range []table.LogStatus{table.LogOK, table.LogPartial, table.LogDuplicate, table.LogSkipped, table.LogFailed} {
		if counts[status] > 0 {
			parts = append(parts, humanize.Count(counts[status])+" "+string(status))
		}
	}
	return strings.Join(parts, ", ")
}

// scanOutcome is the closing summary of a scan.
type scanOutcome struct {
	*coordinator.ScanSummary
	Dest          string         `json:"dest"`
	ElapsedMillis int64          `json:"elapsed_ms"`
	Requests      store.Requests `json:"requests"` // of this process
}

func (o scanOutcome) print(p *linePrinter, dest place.URL) {
	totals := p.runs(o.Runs)
	if o.Listed > 0 {
		p.line("Found %s: %s.", humanize.Plural(o.Listed, "log"), listStatuses(o.Statuses))
	} else {
		p.line("Found no logs.")
	}
	tablesChanged := p.timelines(o.Timelines)
	cost := humanize.Millis(o.ElapsedMillis)
	if !dest.IsLocal() {
		cost += " and " + humanize.Plural(o.Requests.Total(), "storage request")
	}
	switch {
	case totals.Read == 0 && tablesChanged > 0:
		p.line("Read %s in %s.", humanize.Plural(tablesChanged, "timeline"), cost)
	case totals.Read == 0:
		p.line("Nothing to read; checked in %s.", cost)
	default:
		p.line("Read %s (%s stored, %s decoded) in %s.",
			humanize.Plural(totals.Read, "log"), humanize.Bytes(totals.StoredBytes), humanize.Bytes(totals.DecodedBytes), cost)
	}
	if o.Outdated > 0 {
		p.line("The rows of %s came from older rules or other settings. To recompute them: stagescan rebuild %s",
			humanize.Plural(o.Outdated, "log"), shellWord(typedURL(dest)))
	}
	p.timelineRemarks(o.Timelines)
	p.remarks("Warnings", totals.Warnings, len(totals.Warnings))
	p.unlisted(o.Unlisted)
	p.remarks("Failed (--retry-failed reads them again; stagescan status lists all)", o.Failures, len(o.Failures))
	if o.Statuses[table.LogOK]+o.Statuses[table.LogPartial] > 0 {
		p.firstQuery(dest)
	}
}

// firstQuery suggests commands that work as they are printed.
func (p *linePrinter) firstQuery(dest place.URL) {
	dataset := shellWord(typedURL(dest))
	p.line("")
	p.line("The report and every run in a browser, the longest stages, and a DuckDB shell with a view of each table:")
	p.line("")
	p.line("  stagescan serve %s", dataset)
	p.line("  stagescan query %s 'SELECT app_name, stage_id, name, duration_ms FROM stages ORDER BY duration_ms DESC LIMIT 10'", dataset)
	p.line("  stagescan sql %s > views.sql && duckdb -init views.sql", dataset)
}

// typedURL returns a URL as a user would type it, with its options.
func typedURL(u place.URL) string {
	if u.Options != "" {
		return u.Display() + "?" + u.Options
	}
	return u.Display()
}

// shellWord quotes text for a POSIX shell, if it needs that.
func shellWord(text string) string {
	if strings.Trim(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/:@._-") == "" {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

// rehearsal is the result of a dry run.
type rehearsal struct {
	Listed   int             `json:"listed"`
	Logs     []rehearsedLog  `json:"logs"` // that would be read
	Unlisted []commit.Remark `json:"unlisted,omitempty"`
}

type rehearsedLog struct {
	Log         string `json:"log"`
	Why         string `json:"why"`
	StoredBytes int64  `json:"stored_bytes"`
}

func (r *rehearsal) add(order commit.Order) {
	why := "new"
	if order.Held != nil {
		why = "again"
	}
	r.Logs = append(r.Logs, rehearsedLog{order.URL(), why, order.Log.Size()})
}

func (r *rehearsal) print(p *linePrinter) {
	var total int64
	for _, log := range r.Logs {
		p.line("%-5s  %10s  %s", log.Why, humanize.Bytes(log.StoredBytes), log.Log)
		total += log.StoredBytes
	}
	p.line("Would read %s of %s (%s). Nothing was written.", humanize.Count(len(r.Logs)), humanize.Plural(r.Listed, "log"), humanize.Bytes(total))
	p.unlisted(r.Unlisted)
}
