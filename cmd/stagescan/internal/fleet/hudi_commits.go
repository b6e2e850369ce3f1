package fleet

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/sink"
)

// HudiTable is what one table's timeline shows of the window.
type HudiTable struct {
	Path string `json:"table_path"`
	Commits
	// LookupSource is "reported" if any of its commits reports its look-ups, else "derived" or empty.
	LookupSource string       `json:"rli_source"`
	StepMillis   int64        `json:"step_ms"`
	Steps        []CommitStep `json:"steps"`

	commits []timed[commitRow]
}

// CommitStep sums up the instants that were requested in one step of time.
type CommitStep struct {
	At time.Time `json:"at"`
	Commits
}

// Commits sums up some instants. Volumes are of writes alone, as table services only copy records.
type Commits struct {
	Instants    int `json:"instants"`
	Writes      int `json:"writes"`
	Rollbacks   int `json:"rollbacks"`
	Compactions int `json:"compactions"`

	Bytes      app.Opt[int64] `json:"total_write_bytes"`
	Files      app.Opt[int64] `json:"files_written"`
	SmallFiles app.Opt[int64] `json:"small_files"`
	// Amplification is records written over records changed.
	Amplification app.Opt[float64] `json:"write_amplification"`

	Hits   app.Opt[int64] `json:"rli_hits"`
	Misses app.Opt[int64] `json:"rli_misses"`
	// LookupMillis is the record index's task time for a million records.
	LookupMillis app.Opt[float64] `json:"rli_ms_per_million"`

	written, changed, lookupMillis, lookedUp int64
}

type commitRow struct {
	operation         string
	volume            app.Volume
	files, smallFiles app.Opt[int64]
	lookup            app.IndexLookup
}

func (c *Commits) add(row *commitRow) {
	c.Instants++
	switch app.HudiOperation(row.operation) {
	case app.OpRollback:
		c.Rollbacks++
	case app.OpCompaction:
		c.Compactions++
	case app.OpWrite:
		c.Writes++
		addKnown(&c.Bytes, row.volume.Bytes)
		addKnown(&c.Files, row.files)
		addKnown(&c.SmallFiles, row.smallFiles)
		if changed := row.volume.Changed(); changed.Valid && row.volume.Records.Valid {
			c.written, c.changed = c.written+row.volume.Records.V, c.changed+changed.V
			c.Amplification = app.Ratio(c.written, c.changed)
		}
	}
	l := &row.lookup
	if l.Hits.Valid && l.Misses.Valid {
		addKnown(&c.Hits, l.Hits)
		addKnown(&c.Misses, l.Misses)
	}
	if l.Millis.Valid && l.Records.Valid {
		c.lookupMillis, c.lookedUp = c.lookupMillis+l.Millis.V, c.lookedUp+l.Records.V
		c.LookupMillis = app.Ratio(1e6*c.lookupMillis, c.lookedUp)
	}
}

// TableFinding is something worth fixing in a Hudi table, as of its latest instant.
type TableFinding struct {
	Path      string `json:"table_path"`
	Kind      string `json:"kind"`
	Title     string `json:"title"`
	Evidence  string `json:"evidence"`
	Threshold string `json:"threshold"`
	Advice    string `json:"advice"`
	Setting   string `json:"setting"`
}

// commitTime places a commit. Where the writer's zone is unknown, only its date is.
func commitTime(requestedAt app.Time, date string) app.Time {
	if requestedAt.Known() {
		return requestedAt
	}
	midnight, _ := time.Parse(time.DateOnly, date) // a partition's day always parses
	return app.Time(midnight.UnixMilli())
}

func (b *builder) addHudiTables(ctx context.Context) error {
	ofJob := map[string]bool{}
	for _, r := range b.hudiRuns() {
		ofJob[r.Key] = true
	}
	tables := groups[string, HudiTable]{}
	var path, date, appKey, source string
	var requestedAt app.Time
	var row commitRow
	// A partition's day is on the writer's clock, so it may be a day off.
	selection := sink.Selection{Table: "hudi_commits", FromDay: dayOf(before(b.since, day)), ToDay: dayOf(before(b.until, -day))}
	err := b.data.Read(ctx, selection, sink.Into{
		"table_path": &path, "day": &date, "requested_at": &requestedAt, "app_key": &appKey, "operation": &row.operation,
		"total_write_bytes": &row.volume.Bytes, "files_written": &row.files, "small_files": &row.smallFiles, "num_writes": &row.volume.Records,
		"num_inserts": &row.volume.Inserts, "num_update_writes": &row.volume.Updates, "num_deletes": &row.volume.Deletes,
		"rli_records_looked_up": &row.lookup.Records, "rli_hits": &row.lookup.Hits, "rli_misses": &row.lookup.Misses,
		"rli_time_ms": &row.lookup.Millis, "rli_source": &source,
	}, func() error {
		if at := commitTime(requestedAt, date); b.covers(at) && (len(b.conditions) == 0 || ofJob[appKey]) {
			t := tables.at(path)
			t.Path, t.LookupSource = path, max(t.LookupSource, source)
			t.add(&row)
			t.commits = append(t.commits, timed[commitRow]{at, row})
		}
		return nil
	})
	if err != nil {
		return err
	}

	list := tables.sorted(func(x, y HudiTable) int {
		return cmp.Or(cmp.Compare(y.Bytes.V, x.Bytes.V), strings.Compare(x.Path, y.Path))
	})
	b.report.HudiTables = list[:min(len(list), mostChartedTables)]
	for i := range b.report.HudiTables {
		t := &b.report.HudiTables[i]
		t.StepMillis = inSteps(t.commits, func(at time.Time, rows []commitRow) {
			step := CommitStep{At: at}
			for i := range rows {
				step.add(&rows[i])
			}
			t.Steps = append(t.Steps, step)
		})
	}
	return b.addHudiFindings(ctx, tables)
}

func (b *builder) addHudiFindings(ctx context.Context, tables groups[string, HudiTable]) error {
	findings := groups[TableFinding, TableFinding]{}
	var f TableFinding
	err := b.data.Read(ctx, sink.Selection{Table: "hudi_table_findings", FromDay: dayOf(before(b.since, day))}, sink.Into{
		"table_path": &f.Path, "kind": &f.Kind, "title": &f.Title, "evidence": &f.Evidence,
		"threshold": &f.Threshold, "advice": &f.Advice, "setting": &f.Setting,
	}, func() error {
		if tables[f.Path] != nil {
			*findings.at(f) = f
		}
		return nil
	})
	b.report.HudiFindings = top(findings.sorted(func(x, y TableFinding) int {
		return cmp.Or(strings.Compare(x.Path, y.Path), strings.Compare(x.Kind, y.Kind), strings.Compare(x.Evidence, y.Evidence))
	}))
	return err
}
