package table

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/sink/internal/columnar"
)

// OfHudiTables lists the tables whose rows belong to a Hudi table rather than to a log.
func OfHudiTables() []*columnar.Schema {
	all := []*columnar.Schema{hudiTablesTable.Schema}
	for _, t := range commitTables {
		all = append(all, t.Schema)
	}
	return append(all, hudiTableFindingsTable.Schema)
}

type hudiTableRow struct {
	*app.TableHistory
	failure string // why its latest reading failed
}

func (r hudiTableRow) outcome() (status, reason string) {
	if r.failure != "" {
		return "failed", r.failure
	}
	if damage := DamageOf(r.Timeline); damage != "" {
		return "partial", damage
	}
	return "ok", ""
}

// count counts the commits that match, and is unknown for a table that was never read.
func (r hudiTableRow) count(match func(*app.Commit) bool) app.Opt[int] {
	var n int
	for i := range r.Commits {
		if match(&r.Commits[i]) {
			n++
		}
	}
	return known(n, r.Name != "")
}

var hudiTablesTable = columnar.NewTable(HudiTables, "One row per Hudi table whose timeline a scan was asked to read, in the day of its latest instant.",
	columnar.Text("table_path", "The table's canonical base URL.", func(r hudiTableRow) string { return r.Path }),
	columnar.Text("status", "`ok`, `partial` if some files are damaged, or `failed`. A failed table keeps its earlier rows.", func(r hudiTableRow) string {
		status, _ := r.outcome()
		return status
	}),
	columnar.Text("reason", "Why it is not `ok`.", func(r hudiTableRow) string {
		_, reason := r.outcome()
		return reason
	}),
	columnar.Text("table_name", "Its name, which other tables may share.", func(r hudiTableRow) string { return r.Name }),
	columnar.Text("database_name", "Its database.", func(r hudiTableRow) string { return r.Database }),
	columnar.Text("table_type", "`COPY_ON_WRITE` or `MERGE_ON_READ`.", func(r hudiTableRow) string { return r.Type }),
	columnar.OptInt("table_version", "Hudi's version of its format.", func(r hudiTableRow) app.Opt[int64] { return r.Version }),
	columnar.OptBool("has_record_index", "Its metadata table has a record index.", func(r hudiTableRow) app.Opt[bool] { return known(r.RecordIndex, r.Name != "") }),
	columnar.OptInt("instant_count", "Its rows in `hudi_commits`.", func(r hudiTableRow) app.Opt[int] { return r.count(func(*app.Commit) bool { return true }) }),
	columnar.OptInt("joined_count", "Those that a log shows being made.", func(r hudiTableRow) app.Opt[int] {
		return r.count(func(c *app.Commit) bool { return c.Writer != nil })
	}),
	columnar.Text("last_instant", "The latest of them.", func(r hudiTableRow) string { return r.last().ID }),
	columnar.Time("last_event_at", "When that completed, else when it was requested.", func(r hudiTableRow) app.Time { return cmp.Or(r.last().CompletedAt, r.last().RequestedAt) }),
	columnar.TextList("pending_instants", "Actions that were requested and have not completed, as `instant.action`.", func(r hudiTableRow) (names []string) {
		for _, instant := range r.Pending {
			names = append(names, instant.ID+"."+instant.Action)
		}
		return names
	}),
)

func (r hudiTableRow) last() app.Commit { return at(r.Commits, max(len(r.Commits)-1, 0)) }

type tableFindingRow struct {
	table *app.Timeline
	*app.TableFinding
}

var hudiTableFindingsTable = columnar.NewTable("hudi_table_findings", "One row per thing worth fixing in a Hudi table, as of its latest instant.",
	columnar.Text("table_path", "The table's canonical base URL.", func(r tableFindingRow) string { return r.table.Path }),
	columnar.Text("table_name", "Its name.", func(r tableFindingRow) string { return r.table.Name }),
	columnar.Text("kind", "The check, such as `compaction_debt`.", func(r tableFindingRow) app.FindingKind { return r.Kind }),
	columnar.Text("title", "The kind, in words.", func(r tableFindingRow) string { return r.Title }),
	columnar.Text("evidence", "What was measured.", func(r tableFindingRow) string { return r.Evidence }),
	columnar.Text("threshold", "The rule that it crossed.", func(r tableFindingRow) string { return r.Threshold }),
	columnar.Text("advice", "What to do.", func(r tableFindingRow) string { return r.Advice }),
	columnar.Text("setting", "The setting to move.", func(r tableFindingRow) string { return r.Setting }),
	columnar.OptFloat("measured", "The figure that crossed the threshold.", func(r tableFindingRow) app.Opt[float64] { return r.Value }),
	columnar.OptInt("suggested_count", "Of buckets or shards.", func(r tableFindingRow) app.Opt[int64] { return r.SuggestedCount }),
	columnar.Text("first_instant", "The first instant that was judged.", func(r tableFindingRow) string { return r.FirstInstant }),
	columnar.Text("last_instant", "The last.", func(r tableFindingRow) string { return r.LastInstant }),
)

// EncodeCommits calls add with a block for each table in which some commits of a Hudi table have rows.
func EncodeCommits(timeline *app.Timeline, commits []app.Commit, add func(table string, block []byte)) {
	for _, t := range commitTables {
		if block := t.appendRows(nil, timeline, commits); len(block) > 0 {
			add(t.Name, block)
		}
	}
}

// EncodeHudiTable does the same for the rows about the table as a whole. failure says why its latest reading failed.
func EncodeHudiTable(history *app.TableHistory, failure string, add func(table string, block []byte)) {
	add(hudiTablesTable.Name, hudiTablesTable.Append(nil, []hudiTableRow{{history, failure}}))
	findings := make([]tableFindingRow, len(history.Findings))
	for i := range findings {
		findings[i] = tableFindingRow{history.Timeline, &history.Findings[i]}
	}
	if len(findings) > 0 {
		add(hudiTableFindingsTable.Name, hudiTableFindingsTable.Append(nil, findings))
	}
}

// maxNamedProblems bounds a table's reason. Damaged instants have rows of their own.
const maxNamedProblems = 10

// DamageOf says what could not be decoded of a timeline, if anything.
func DamageOf(t *app.Timeline) string {
	problems := t.Problems()
	if more := len(problems) - maxNamedProblems; more > 0 {
		problems = append(problems[:maxNamedProblems], fmt.Sprintf("and %d more", more))
	}
	return strings.Join(problems, "; ")
}
