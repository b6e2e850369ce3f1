package commit

import (
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"slices"

	"github.com/stagescan/stagescan/internal/store"
	"github.com/stagescan/stagescan/sink/internal/parallel"
	"github.com/stagescan/stagescan/sink/internal/record"
	"github.com/stagescan/stagescan/sink/manifest"
	"github.com/stagescan/stagescan/sink/table"
)

// Plan names the tasks that write a run's new files. A run that has one can only roll forward.
type Plan struct {
	// Abandoned says that the run changes nothing.
	Abandoned bool   `json:"abandoned,omitempty"`
	Merges    Work   `json:"merges,omitzero"`
	Totals    Totals `json:"totals,omitzero"`
}

// Plan returns the run's plan, or nil if it has none yet.
func (r *Run) Plan(ctx context.Context) (*Plan, error) {
	return record.Find[Plan](ctx, r.store, record.Key(r.Number, record.Plan))
}

// finalPlan returns the plan of a run that must have one.
func finalPlan(ctx context.Context, s store.Store, run int) (*Plan, error) {
	return record.Read[Plan](ctx, s, record.Key(run, record.Plan))
}

// Abandon gives an unplanned run an empty plan. It returns the plan that counts.
func (r *Run) Abandon(ctx context.Context) (*Plan, error) {
	return r.createPlan(ctx, Plan{Abandoned: true})
}

func (r *Run) createPlan(ctx context.Context, plan Plan) (*Plan, error) {
	if err := record.Create(ctx, r.store, record.Key(r.Number, record.Plan), plan); err != nil {
		return nil, err
	}
	return finalPlan(ctx, r.store, r.Number)
}

// edit describes a merge task: what changes in one partition.
type edit struct {
	Partition table.Partition `json:"partition"`
	Sections  []stagedRange   `json:"sections,omitempty"`
	// Drop lists the logs whose old rows go. Those of Leaving lose their rows in the logs table too.
	Drop    []string `json:"drop,omitempty"`
	Leaving []string `json:"leaving,omitempty"`
	// DropWhole lists the logs whose old rows go only from the tables that are [table.IsOfWhole]. DropWork
	// lists those whose old rows go only from the other tables.
	DropWhole []string `json:"drop_whole,omitempty"`
	DropWork  []string `json:"drop_work,omitempty"`
	// Void lists logs that are demoted or pruned in another partition. Neither their old nor their staged rows count.
	Void []string `json:"void,omitempty"`
	// PrunedSegments gives how many segments go from a log's row.
	PrunedSegments map[string]int `json:"pruned_segments,omitempty"`
	// DropTables lists the Hudi tables whose old rows go.
	DropTables []string `json:"drop_tables,omitempty"`
	// Demoted maps logs to the one that beat them. Neither their old nor their staged rows count.
	Demoted map[string]string `json:"demoted,omitempty"`
	// Pruned lists the logs that become tombstones. Their staged rows do not count either.
	Pruned []string `json:"pruned,omitempty"`
	// LatestAttempts names the applications that have an earlier attempt here, among the old rows or the staged ones.
	LatestAttempts latestAttempts `json:"latest_attempts,omitempty"`
	// Rewrite lists the tables that get a new file even if no row changes.
	Rewrite []string `json:"rewrite,omitempty"`
	// Withheld combines the [Result.Withheld] of all the run's tasks.
	Withheld fs.FileMode `json:"withheld,omitempty"`
}

func (e *edit) rewrite(tableName string) {
	if !slices.Contains(e.Rewrite, tableName) {
		e.Rewrite = append(e.Rewrite, tableName)
	}
}

// Planner turns the results of a run's tasks into its plan. It sees a few
// facts of each log, and none of their rows.
type Planner struct {
	run        *Run
	before     *manifest.Manifest
	totals     Totals
	withheld   fs.FileMode
	notes      []json.RawMessage
	partitions map[table.Partition]*plannedPartition
}

type plannedPartition struct {
	edit
	staged   []candidate
	attempts []attempt // of the staged logs that have a number
	// segmentDays has the days of each long log with rows, as the last election saw them. If the log lost, its
	// rows must go from those days too.
	segmentDays map[string][]string
}

// NewPlanner starts a plan.
func (r *Run) NewPlanner(ctx context.Context) (*Planner, error) {
	before, err := r.Before(ctx)
	return &Planner{run: r, before: before, partitions: map[table.Partition]*plannedPartition{}}, err
}

func (p *Planner) partition(at table.Partition) *plannedPartition {
	if p.partitions[at] == nil {
		p.partitions[at] = &plannedPartition{edit: edit{Partition: at}}
	}
	return p.partitions[at]
}

// Add takes in one task's result.
func (p *Planner) Add(result *Result) {
	p.totals.Add(result.Totals)
	p.withheld |= result.Withheld
	p.notes = append(p.notes, result.Notes...)
	for _, section := range result.Sections {
		target := p.partition(section.Partition)
		target.DropTables = append(target.DropTables, section.DropTables...)
		if section.Length > 0 {
			target.Sections = append(target.Sections, section.stagedRange)
		}
		for _, o := range section.Outcomes {
			target.staged = append(target.staged, o.candidate)
			if o.Attempt.Number > 0 {
				target.attempts = append(target.attempts, o.Attempt)
			}
			if o.From != nil {
				source := p.partition(*o.From)
				source.Leaving = append(source.Leaving, o.Log)
			}
			switch {
			case o.KeepsWork:
				target.DropWhole = append(target.DropWhole, o.Log)
			case o.Replaces:
				target.Drop = append(target.Drop, o.Log)
			}
			for _, at := range o.Vacates {
				vacated := p.partition(at)
				vacated.DropWork = append(vacated.DropWork, o.Log)
			}
		}
	}
}

// Notes returns what the tasks gave to [Draft.Note].
func (p *Planner) Notes() []json.RawMessage { return p.notes }

func (p *Planner) sorted() []*plannedPartition {
	return slices.SortedFunc(maps.Values(p.partitions), func(a, b *plannedPartition) int { return a.Partition.Compare(b.Partition) })
}

// Elect decides which log counts for each application that the results touch.
// It returns orders for duplicates that now count but have no rows. Add their
// results and elect again, until none is left.
func (p *Planner) Elect(ctx context.Context) ([]Order, error) {
	partitions := slices.DeleteFunc(p.sorted(), func(planned *plannedPartition) bool { return len(planned.staged)+len(planned.Leaving) == 0 })
	promotions := make([][]Order, len(partitions))
	err := parallel.Each(ctx, parallel.Partitions, partitions, func(ctx context.Context, i int, planned *plannedPartition) error {
		superseded := setOf(planned.Leaving)
		for _, c := range planned.staged {
			superseded[c.Log] = true
		}
		var held []candidate
		listedBefore := map[string]bool{}
		err := p.before.EachLogIn(ctx, planned.Partition, func(row *table.LogRow) {
			if superseded[row.Log] {
				listedBefore[row.Log] = true
			} else {
				held = append(held, candidateOf(row))
			}
		})
		if err != nil {
			return err
		}
		planned.segmentDays = map[string][]string{}
		all := slices.Concat(planned.staged, held)
		for _, c := range all {
			if c.HasRows && len(c.SegmentDays) > 0 {
				planned.segmentDays[c.Log] = c.SegmentDays
			}
		}
		newcomers := slices.DeleteFunc(slices.Clone(planned.staged), func(c candidate) bool { return listedBefore[c.Log] })
		planned.Pruned = copiesOfPruned(newcomers, held)
		pruned := setOf(planned.Pruned)
		candidates := slices.DeleteFunc(all, func(c candidate) bool { return pruned[c.Log] })

		var promoted []string
		planned.Demoted, promoted = elect(candidates)
		for _, log := range promoted {
			if superseded[log] {
				return fmt.Errorf("%s is a duplicate of a log that the dataset lacks", log)
			}
			promotions[i] = append(promotions[i], Order{Recompute: log, Held: &planned.Partition})
		}
		return nil
	})
	return slices.Concat(promotions...), err
}

// Finish publishes the plan, and returns the one that counts: a rival's, if that came first.
func (p *Planner) Finish(ctx context.Context) (_ *Plan, err error) {
	switch p.run.Kind {
	case KindPrune:
		err = p.addPruning(ctx)
	case KindRestore:
		err = p.addRestoring(ctx)
	default:
		err = p.addRetries(ctx)
	}
	if err != nil {
		return nil, err
	}
	for _, planned := range p.sorted() {
		for _, log := range slices.Concat(planned.Pruned, slices.Sorted(maps.Keys(planned.Demoted))) {
			p.voidSegments(log, planned.Partition, planned.segmentDays[log])
		}
	}
	p.addUpgrade()
	var edits []edit
	for _, planned := range p.sorted() {
		planned.Withheld = p.withheld
		edits = append(edits, planned.edit)
	}
	merges, err := DescribeTasks(ctx, p.run, TaskMerge, record.NewID(), edits)
	if err != nil {
		return nil, err
	}
	return p.run.createPlan(ctx, Plan{Merges: merges, Totals: p.totals})
}

// addUpgrade brings every file up to date, because DuckDB mishandles files of
// mixed schemas. For a new table, or a new dataset, that makes the empty file.
func (p *Planner) addUpgrade() {
	for _, name := range slices.Sorted(maps.Keys(p.run.Layout.Tables)) {
		if p.run.Kind != KindMigrate && p.before.Layout.Tables[name] == p.run.Layout.Tables[name] {
			continue
		}
		p.partition(table.Timeless).rewrite(name)
		for _, f := range p.before.Files(name) {
			p.partition(f.Partition).rewrite(name)
		}
	}
}

func setOf(lists ...[]string) map[string]bool {
	set := map[string]bool{}
	for _, list := range lists {
		for _, item := range list {
			set[item] = true
		}
	}
	return set
}
