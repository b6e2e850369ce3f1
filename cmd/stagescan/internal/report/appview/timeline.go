package appview

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/cmd/stagescan/internal/report/grid"
	"github.com/stagescan/stagescan/internal/humanize"
)

// OwnCommits returns those of a table's commits that the application made, or may have.
func OwnCommits(analysis *app.Analysis, table *app.TableHistory) []app.Commit {
	return slices.DeleteFunc(slices.Clone(table.Commits), func(c app.Commit) bool {
		return c.Writer == nil && c.JoinNote == "" && (c.AppID == "" || c.AppID != analysis.App.ID)
	})
}

func commitCells(c *app.Commit) []string {
	writes, lookup := c.Writes.V, c.Lookup
	var stages []string
	for _, stage := range c.Stages {
		stages = append(stages, fmt.Sprintf("%d.%d", stage.ID, stage.Attempt))
	}
	return []string{
		c.ID, cmp.Or(c.OperationType, c.Action), cmp.Or(strings.Join(stages, ", "), "-"), cmp.Or(string(c.Method), "-"),
		Show(app.Opt[int64]{V: writes.Files, Valid: c.Writes.Valid}, humanize.Count), Show(writes.Bytes, humanize.Bytes),
		Show(writes.Records, humanize.Count), Show(writes.Changed(), humanize.Count),
		Show(lookup.Records, humanize.Count), Show(lookup.HitRate(), humanize.Percent), Show(lookup.Shards, humanize.Count), Show(lookup.Millis, humanize.Millis),
	}
}

func commitColumns() []string {
	return []string{"instant", "operation", "stages", "joined by", ">files", ">written", ">records", ">changed", ">looked up", ">hits", ">shards", ">look-up"}
}

func timelineSections(out *grid.Text, analysis *app.Analysis, limit int) {
	for i := range analysis.Timelines {
		history := &analysis.Timelines[i]
		commits := OwnCommits(analysis, history)
		shown := commits[max(len(commits)-limit, 0):]
		out.Heading(fmt.Sprintf("Commits to %s, latest %d of %d", history.Name, len(shown), len(commits)))
		if len(commits) == 0 {
			out.Prose("", fmt.Sprintf("This application made none of the %s of %s.", humanize.Plural(len(history.Commits), "instant"), history.Path))
		} else {
			table := grid.NewTable(commitColumns()...)
			for j := range shown {
				table.Row(commitCells(&shown[j])...)
				if note := JoinKnown("; ", shown[j].JoinNote, shown[j].LookupNote); note != "" {
					table.Note(note)
				}
			}
			out.Table(table)
		}
		for _, f := range history.Findings {
			out.Prose("- ", fmt.Sprintf("%s (%s): %s. %s", f.Title, JoinKnown(", ", string(f.Kind), f.Setting), f.Evidence, f.Advice))
		}
		for _, problem := range history.Problems() {
			out.Prose("Damaged: ", problem)
		}
	}
}

type timeline struct {
	TablePath string         `json:"tablePath"`
	TableName string         `json:"tableName"`
	Commits   []commit       `json:"commits" doc:"Those that this application made, or may have made."`
	Findings  []tableFinding `json:"findings" doc:"About the whole table."`
	Problems  []string       `json:"problems" doc:"Files that could not be decoded."`
}

type commit struct {
	Instant                string           `json:"instant"`
	Action                 string           `json:"action"`
	OperationType          text             `json:"operationType"`
	RequestedAtEpochMillis app.Opt[int64]   `json:"requestedAtEpochMillis"`
	DurationMillis         app.Opt[int64]   `json:"durationMillis"`
	Written                *written         `json:"written" doc:"Null for an action that writes no data files."`
	WriteAmplification     app.Opt[float64] `json:"writeAmplification" doc:"Records written over records changed."`
	JoinMethod             text             `json:"joinMethod"`
	JoinNote               text             `json:"joinNote"`
	SpanID                 app.Opt[int64]   `json:"spanId" doc:"An index into hudi.spans."`
	Stages                 []stageWrite     `json:"stages" doc:"The stage attempts that wrote its files."`
	RecordIndex            *recordIndex     `json:"recordIndex" doc:"Null without a look-up."`
}

type written struct {
	Files   int64          `json:"files"`
	Bytes   app.Opt[int64] `json:"bytes"`
	Records app.Opt[int64] `json:"records" doc:"With the unchanged ones that were copied."`
	Inserts app.Opt[int64] `json:"inserts"`
	Updates app.Opt[int64] `json:"updates"`
	Deletes app.Opt[int64] `json:"deletes"`
}

type stageWrite struct {
	StageID   int     `json:"stageId"`
	AttemptID int     `json:"attemptId"`
	Written   written `json:"written"`
}

type recordIndex struct {
	Source string `json:"source" doc:"Either reported by the commit, or derived from the log."`
	lookup
	Note    text           `json:"note" doc:"How the counters or their sources disagree."`
	Callers []callerLookup `json:"callers" doc:"As the commit reports them."`
}

type lookup struct {
	RecordsLookedUp app.Opt[int64] `json:"recordsLookedUp"`
	Hits            app.Opt[int64] `json:"hits"`
	Misses          app.Opt[int64] `json:"misses"`
	ShardsRead      app.Opt[int64] `json:"shardsRead"`
	TimeMillis      app.Opt[int64] `json:"timeMillis" doc:"Summed over shards."`
}

type callerLookup struct {
	Caller text `json:"caller"`
	lookup
}

type tableFinding struct {
	Kind           string         `json:"kind"`
	Title          string         `json:"title"`
	Evidence       string         `json:"evidence"`
	Threshold      string         `json:"threshold"`
	Advice         string         `json:"advice"`
	Setting        text           `json:"setting"`
	SuggestedCount app.Opt[int64] `json:"suggestedCount" doc:"Of buckets or shards."`
}

func newTimelines(analysis *app.Analysis) []timeline {
	return each(analysis.Timelines, func(t *app.TableHistory) timeline {
		return timeline{
			TablePath: t.Path, TableName: t.Name, Commits: each(OwnCommits(analysis, t), newCommit), Problems: append([]string{}, t.Problems()...),
			Findings: each(t.Findings, func(f *app.TableFinding) tableFinding {
				return tableFinding{string(f.Kind), f.Title, f.Evidence, f.Threshold, f.Advice, textOf(f.Setting), f.SuggestedCount}
			}),
		}
	})
}

func newCommit(c *app.Commit) commit {
	doc := commit{
		Instant: c.ID, Action: c.Action, OperationType: textOf(c.OperationType),
		RequestedAtEpochMillis: epoch(c.RequestedAt), DurationMillis: c.DurationMillis, WriteAmplification: c.WriteAmplification(),
		JoinMethod: textOf(string(c.Method)), JoinNote: textOf(c.JoinNote),
		Stages: each(c.Stages, func(s *app.StageWrite) stageWrite { return stageWrite{s.ID, s.Attempt, newWritten(s.Volume)} }),
	}
	if c.Writes.Valid {
		doc.Written = new(newWritten(c.Writes.V.Volume))
	}
	if c.Writer != nil {
		doc.SpanID = app.Some(int64(c.Writer.SpanID))
	}
	if c.LookupSource != "" {
		doc.RecordIndex = &recordIndex{c.LookupSource, newLookup(c.Lookup), textOf(c.LookupNote), each(c.Lookups, func(l *app.CallerLookup) callerLookup {
			return callerLookup{textOf(l.Caller), newLookup(l.IndexLookup)}
		})}
	}
	return doc
}

func newWritten(v app.Volume) written {
	return written{v.Files, v.Bytes, v.Records, v.Inserts, v.Updates, v.Deletes}
}

func newLookup(l app.IndexLookup) lookup {
	return lookup{l.Records, l.Hits, l.Misses, l.Shards, l.Millis}
}
