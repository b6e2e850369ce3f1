package coordinator

import (
	"cmp"
	"context"
	"crypto/sha256"
	"hash/maphash"
	"slices"
	"unique"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/internal/archive"
	"github.com/stagescan/stagescan/internal/logname"
	"github.com/stagescan/stagescan/sink/commit"
	"github.com/stagescan/stagescan/sink/manifest"
	"github.com/stagescan/stagescan/sink/table"
)

// logID stands for a log's URL, in a tenth of the memory.
type logID [16]byte

func idOf(url string) logID {
	sum := sha256.Sum256([]byte(url))
	return logID(sum[:16])
}

var fingerprintSeed = maphash.MakeSeed()

// heldLog is what a scan needs to know of a row of the logs table.
type heldLog struct {
	fingerprint uint64
	partition   *table.Partition
	status      unique.Handle[table.LogStatus]
	hasRows     bool
	// skippedAt is the last activity of a log that was skipped for an earlier scan's window.
	skippedAt app.Time
}

// heldPack is the logs that the table holds of one version of a zip or tar file.
type heldPack struct {
	urls  []string
	total int // that it has, of which a filter may have left some out
}

// index is the logs table, small enough for millions of logs.
type index struct {
	logs     map[logID]heldLog
	packs    map[string]*heldPack // by URL and fingerprint
	failures map[logID]commit.Remark
	// places has the logs with rows, sorted and without repeats. A map would take four times the memory.
	places []namedPlace
	// partlyPruned has the name hashes of the long applications whose first days were pruned.
	partlyPruned map[uint64]bool
	outdated     int // logs whose rows came from other rules
}

func loadIndex(ctx context.Context, m *manifest.Manifest) (*index, error) {
	x := &index{logs: map[logID]heldLog{}, packs: map[string]*heldPack{}, failures: map[logID]commit.Remark{}, partlyPruned: map[uint64]bool{}}
	partitions, current := partitionSet{}, m.Rules.OfThisRelease().ID()
	err := m.EachLog(ctx, func(row *table.LogRow) {
		id := idOf(row.Log)
		held := heldLog{
			fingerprint: maphash.String(fingerprintSeed, row.Fingerprint),
			partition:   partitions.intern(row.Partition),
			status:      unique.Make(row.Status),
			hasRows:     row.HasRows,
		}
		if row.OutsideWindow {
			held.skippedAt = row.LastEventAt
		}
		x.logs[id] = held
		if row.Status == table.LogFailed {
			x.failures[id] = commit.Remark{Log: row.Log, Reason: row.Reason}
		}
		if row.HasRows && row.Rules != current {
			x.outdated++
		}
		if row.HasRows {
			x.places = append(x.places, namedPlace{nameHash(row.Log), held.partition})
		}
		if row.PrunedBeforeDay != "" {
			x.partlyPruned[nameHash(row.Log)] = true
		}
		if packURL, ok := archive.PackOf(row.Log); ok {
			pack := x.packs[packURL+row.Fingerprint]
			if pack == nil {
				pack = new(heldPack)
				x.packs[packURL+row.Fingerprint] = pack
			}
			pack.urls, pack.total = append(pack.urls, row.Log), max(pack.total, row.PackLogs.V)
		}
	}, "log", "fingerprint", "status", "reason", "outside_window", "last_event_at", "has_rows", "rules", "archive_log_count", "pruned_before_day")
	slices.SortFunc(x.places, namedPlace.compare)
	x.places = slices.Compact(x.places)
	return x, err
}

// maxPlaces bounds the partitions in which a log's namesakes are sought. A name that occurs in more is too
// common to say which application a log is of.
const maxPlaces = 8

func nameHash(url string) uint64 { return maphash.String(fingerprintSeed, logname.OfLog(url)) }

// namedPlace says that a partition has a log whose own name has this hash.
type namedPlace struct {
	name      uint64
	partition *table.Partition
}

func (p namedPlace) compare(other namedPlace) int {
	if p.name != other.name {
		return cmp.Compare(p.name, other.name)
	}
	return p.partition.Compare(*other.partition)
}

// namesakes returns the partitions in which a log may have been scanned under another URL.
func (x *index) namesakes(log archive.Log) (partitions []*table.Partition) {
	// A single file cannot lose its first events as a rolling log can. A copy of one needs no relative's
	// history, and the election alone deals with it, unless the relative knows that some days were pruned.
	name := nameHash(log.URL)
	if !logname.IsPart(string(log.Parts[0].Name)) && !x.partlyPruned[name] {
		return nil
	}
	i, _ := slices.BinarySearchFunc(x.places, name, func(p namedPlace, name uint64) int { return cmp.Compare(p.name, name) })
	for ; i < len(x.places) && x.places[i].name == name; i++ {
		if len(partitions) == maxPlaces {
			return nil
		}
		partitions = append(partitions, x.places[i].partition)
	}
	return partitions
}

// partitionSet lets a million logs share a few partitions.
type partitionSet map[table.Partition]*table.Partition

func (s partitionSet) intern(p table.Partition) *table.Partition {
	if s[p] == nil {
		s[p] = new(p)
	}
	return s[p]
}

// tally counts the statuses of some logs, and lists the failed ones by URL.
func (x *index) tally(ids []logID) (map[table.LogStatus]int, []commit.Remark) {
	statuses := map[table.LogStatus]int{}
	failures := []commit.Remark{} // so that JSON has a list, and not null
	for _, id := range ids {
		if held, ok := x.logs[id]; ok {
			statuses[held.status.Value()]++
		}
		if failure, ok := x.failures[id]; ok {
			failures = append(failures, failure)
		}
	}
	slices.SortFunc(failures, func(a, b commit.Remark) int { return cmp.Compare(a.Log, b.Log) })
	return statuses, failures
}
