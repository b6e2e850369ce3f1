package hudijoin

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/sink/commit"
	"github.com/stagescan/stagescan/sink/table"
)

const instantLayout = "20060102150405"

// lastActive is when an instant completed, else when it was requested, to the
// second. Logs may know the writer's zone better, but retention must not depend on them.
func lastActive(t *app.Timeline, instant *app.Instant) app.Time {
	id := cmp.Or(instant.CompletionID, instant.ID)
	at, err := time.Parse(instantLayout, id[:min(len(id), len(instantLayout))])
	if err != nil {
		return 1 // such as a bootstrap's, which is older than any other
	}
	if !t.UTC {
		at = at.Add(-time.Duration(t.OffsetSeconds.V) * time.Second)
	}
	return max(app.Time(at.UnixMilli()), 1)
}

// retain drops the instants that a prune has removed from the table.
func (t *Table) retain(timeline *app.Timeline) {
	timeline.Instants = slices.DeleteFunc(timeline.Instants, func(instant app.Instant) bool {
		return lastActive(timeline, &instant) < t.PrunedBefore
	})
}

// instantDay takes the date digits of an instant, as the writer's zone may be unknown.
func instantDay(id string) string {
	date, err := time.Parse("20060102", id[:min(len(id), 8)])
	if err != nil || date.Unix() < 0 {
		return table.Timeless.Day
	}
	return date.Format(time.DateOnly)
}

func (t *Table) describe(timeline *app.Timeline) {
	t.Name, t.Fingerprint, t.Damage = timeline.Name, timeline.Fingerprint, table.DamageOf(timeline)
	t.Instants, t.Oldest = len(timeline.Instants), 0
	for i := range timeline.Instants {
		at := lastActive(timeline, &timeline.Instants[i])
		t.Oldest = min(cmp.Or(t.Oldest, at), at)
	}
}

// block is some rows of one table.
type block struct {
	table string
	rows  []byte
}

// encodeRows returns all rows of a Hudi table, by partition. Those about the table as a whole lie with its latest instant.
func encodeRows(history *app.TableHistory, failure string, buckets int) map[table.Partition][]block {
	latest := table.Timeless
	days := map[table.Partition][]app.Commit{}
	for _, c := range history.Commits {
		latest = table.PartitionOf(instantDay(c.ID), history.Path, buckets)
		days[latest] = append(days[latest], c)
	}
	blocks := map[table.Partition][]block{}
	addTo := func(p table.Partition) func(string, []byte) {
		return func(name string, rows []byte) { blocks[p] = append(blocks[p], block{name, rows}) }
	}
	for p, commits := range days {
		table.EncodeCommits(history.Timeline, commits, addTo(p))
	}
	table.EncodeHudiTable(history, failure, addTo(latest))
	return blocks
}

// draftRows stages a table's rows for the partitions in which they differ from
// those that it had, and returns where all of them now lie.
func (t *pendingTable) draftRows(draft *commit.Draft, blocks map[table.Partition][]block) (placed []placedRows, err error) {
	outdated := map[table.Partition]uint64{}
	for _, old := range t.previous.Placed {
		outdated[old.Partition] = old.Digest
	}
	for _, p := range slices.SortedFunc(maps.Keys(blocks), table.Partition.Compare) {
		var digest uint64
		for _, b := range blocks[p] {
			digest += table.Hash(b.rows)
		}
		placed = append(placed, placedRows{p, digest})
		if old, present := outdated[p]; present && old == digest && !t.Rewrite {
			delete(outdated, p)
			continue
		}
		for _, b := range blocks[p] {
			if err := draft.AddBlock(p, b.table, t.Path(), b.rows); err != nil {
				return nil, err
			}
		}
	}
	for p := range outdated {
		draft.DropHudiTable(p, t.Path())
	}
	return placed, nil
}
