package hudijoin

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/stagescan/stagescan/analyzer"
	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/internal/budget"
	"github.com/stagescan/stagescan/sink/commit"
	"github.com/stagescan/stagescan/sink/internal/columnar"
	"github.com/stagescan/stagescan/sink/internal/parallel"
	"github.com/stagescan/stagescan/sink/manifest"
	"github.com/stagescan/stagescan/sink/table"
)

// target is how some spans refer to a table.
type target struct {
	table.SpanGroup
	path string // BasePath in canonical form
}

// targets sum up the logs' side of the join, so that a table is joined again
// only when a span that may concern it has changed.
type targets []target

func targetsOf(m *manifest.Manifest) (all targets) {
	for _, group := range m.Spans {
		if group.Count > 0 {
			all = append(all, target{group, analyzer.HudiTablePath(group.BasePath)})
		}
	}
	return all
}

// concerns reports whether the spans may be of the table with this name and path. In doubt it says yes, since
// the join itself decides.
func (g *target) concerns(name, path string) bool {
	sameName := g.Name != "" && g.Name == name
	lacksItsStore := strings.HasPrefix(g.BasePath, "/")
	return sameName || g.path == path || lacksItsStore && strings.HasSuffix(path, strings.TrimPrefix(g.path, "file://"))
}

// of returns the targets that may concern a table.
func (all targets) of(t *Table) (some targets) {
	path := t.Path()
	for i := range all {
		if all[i].concerns(t.Name, path) {
			some = append(some, all[i])
		}
	}
	return some
}

// paths returns the canonical base paths that the logs name, in order.
func (all targets) paths() (paths []string) {
	for _, g := range all {
		if g.path != "" {
			paths = append(paths, g.path)
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// digest sums up what a table's rows depend on, apart from its timeline: the spans that may concern it, and
// the run's rules, buckets and columns.
//
// known has the sorted paths of all tables. It matters because a table that is new to the dataset takes the
// spans that name its path away from another table of the same name.
func (all targets) digest(t *Table, known []string, run *commit.Run) string {
	var spans uint64
	for _, g := range all.of(t) {
		_, claimed := slices.BinarySearch(known, g.path)
		spans += table.Hash(fmt.Append(nil, g.Hashes, claimed))
	}
	settings := fmt.Append(nil, run.Rules.ID(), run.Layout.Buckets)
	for _, schema := range table.OfHudiTables() {
		settings = fmt.Append(settings, run.Layout.Tables[schema.Name])
	}
	return fmt.Sprintf("%x-%x", table.Hash(settings), spans)
}

// The estimated bytes of a span in memory, and of each of its stages.
const spanWeight, stageWeight = 1 << 10, 48

// readEvidence returns the spans that have one of the wanted targets.
func readEvidence(ctx context.Context, m *manifest.Manifest, wanted map[table.SpanTarget]bool, limitBytes int64) ([]app.SpanEvidence, error) {
	if len(wanted) == 0 {
		return nil, nil
	}
	files := m.Files(table.SpanEvidence)
	kept := make([][]app.SpanEvidence, len(files))
	var weight atomic.Int64
	err := parallel.Each(ctx, parallel.Partitions, files, func(ctx context.Context, i int, f manifest.File) error {
		if f.Empty() || weight.Load() > limitBytes {
			return nil
		}
		return m.Use(ctx, f, func(file *columnar.File) error {
			return table.EachSpan(file, func(span app.SpanEvidence) {
				isWanted := wanted[table.SpanTarget{Name: span.Table, BasePath: span.BasePath}]
				if isWanted && weight.Add(spanWeight+stageWeight*int64(len(span.Stages))) <= limitBytes {
					kept[i] = append(kept[i], span)
				}
			})
		})
	})
	if err == nil && weight.Load() > limitBytes {
		return nil, budget.Exceeded(limitBytes)
	}
	return slices.Concat(kept...), err
}
