// Package index keeps a short entry for every run of a dataset in memory, to
// find runs by id and to search them without reading a file.
package index

import (
	"cmp"
	"context"
	"encoding/hex"
	"maps"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"
	"unique"

	"golang.org/x/sync/errgroup"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/sink"
	"github.com/stagescan/stagescan/sink/manifest"
	"github.com/stagescan/stagescan/sink/table"
)

// Entry is one application attempt.
type Entry struct {
	ID, Attempt, Name string
	// StartedAt is that of the first event where the start is missing.
	StartedAt, EndedAt, LastEventAt app.Time
	AllocatedCoreMillis             app.Opt[int64]
	Stages                          int
	Partition                       *sink.Partition

	key    binaryKey
	traits unique.Handle[Traits]
}

// Traits are what many runs have in common, and so are held once.
type Traits struct {
	JobKey, User, Team, Queue string
	SparkVersion              string
	Outcome                   app.OutcomeKind
	Completed                 bool
	tables                    string // one to a line
}

type binaryKey [16]byte

func parseKey(text string) (key binaryKey, ok bool) {
	if len(text) != hex.EncodedLen(len(key)) {
		return key, false
	}
	_, err := hex.Decode(key[:], []byte(text))
	return key, err == nil
}

func (k binaryKey) compare(other binaryKey) int { return slices.Compare(k[:], other[:]) }

// Key is the run's app_key.
func (e *Entry) Key() string { return hex.EncodeToString(e.key[:]) }

// Traits returns the rest of what is known of the run.
func (e *Entry) Traits() Traits { return e.traits.Value() }

// WallMillis is the run's length, up to its last event if it has no end.
func (e *Entry) WallMillis() app.Opt[int64] {
	return app.Span{Start: e.StartedAt, End: cmp.Or(e.EndedAt, e.LastEventAt)}.Millis()
}

func newestFirst(a, b *Entry) int {
	return cmp.Or(cmp.Compare(b.StartedAt, a.StartedAt), a.key.compare(b.key))
}

// Index is of one state of a dataset. It never changes, and is safe for concurrent use.
type Index struct {
	days []*day // the newest first
	// Applications returns the attempts of each application, the latest first. The
	// applications are in the History Server's order: by end, and unfinished ones last.
	Applications func() [][]*Entry
}

// day holds the runs that started on one day.
type day struct {
	name        string
	files       []manifest.File // that it was read from
	entries     []Entry         // the newest first
	byID, byKey []int32         // indexes into entries
	blocks      []block         // one for every blockSize entries
	lastEventAt app.Time
}

// Load reads a dataset's runs. It takes over those days from previous, which may be nil, whose files are the same.
func Load(ctx context.Context, view *sink.View, previous *Index) (*Index, error) {
	files, known := map[string][]manifest.File{}, map[string]*day{}
	for _, f := range view.Manifest().Files(table.Apps) {
		files[f.Day] = append(files[f.Day], f)
	}
	if previous != nil {
		for _, d := range previous.days {
			known[d.name] = d
		}
	}
	names := slices.Sorted(maps.Keys(files))
	slices.Reverse(names)

	index := &Index{days: make([]*day, len(names))}
	index.Applications = sync.OnceValue(index.applications)
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(2 * runtime.GOMAXPROCS(0)) // some wait for the store while others decode
	for i, name := range names {
		if d := known[name]; d != nil && slices.Equal(d.files, files[name]) {
			index.days[i] = d
			continue
		}
		index.days[i] = &day{name: name, files: files[name]}
		group.Go(func() error { return index.days[i].load(ctx, view) })
	}
	return index, group.Wait()
}

func (d *day) load(ctx context.Context, view *sink.View) error {
	var (
		row          Entry
		traits       Traits
		partition    sink.Partition
		key, vendor  string
		tables       []string
		firstEventAt app.Time
		rows         int64
	)
	for _, f := range d.files {
		rows += f.Rows
	}
	d.entries = make([]Entry, 0, rows)
	err := view.Read(ctx, sink.Selection{Table: table.Apps, FromDay: d.name, ToDay: d.name}, sink.Into{
		"app_key": &key, "app_id": &row.ID, "app_attempt": &row.Attempt, "app_name": &row.Name,
		"started_at": &row.StartedAt, "ended_at": &row.EndedAt, "first_event_at": &firstEventAt, "last_event_at": &row.LastEventAt,
		"allocated_core_ms": &row.AllocatedCoreMillis, "stage_count": &row.Stages, "day": &partition.Day, "bucket": &partition.Bucket,
		"job_key": &traits.JobKey, "user_name": &traits.User, "team": &traits.Team, "queue": &traits.Queue, "table_names": &tables,
		"spark_version": &traits.SparkVersion, "vendor_spark_version": &vendor, "outcome": (*string)(&traits.Outcome), "completed": &traits.Completed,
	}, func() error {
		if row.Partition == nil || *row.Partition != partition {
			row.Partition = new(partition)
		}
		entry, shared := row, traits
		shared.SparkVersion, shared.Outcome = cmp.Or(traits.SparkVersion, vendor), cmp.Or(traits.Outcome, app.OutcomeUnknown)
		shared.tables = strings.Join(tables, "\n")
		entry.StartedAt, entry.traits = cmp.Or(row.StartedAt, firstEventAt), unique.Make(shared)
		entry.key, _ = parseKey(key) // a damaged key leaves a run that is listed, but does not open
		d.entries, d.lastEventAt = append(d.entries, entry), max(d.lastEventAt, entry.LastEventAt)
		return nil
	})
	if err != nil {
		return err
	}
	d.arrange()
	return nil
}

func (d *day) arrange() {
	slices.SortFunc(d.entries, func(a, b Entry) int { return newestFirst(&a, &b) })
	d.byID = make([]int32, len(d.entries))
	for i := range d.byID {
		d.byID[i] = int32(i)
	}
	d.byKey = slices.Clone(d.byID)
	slices.SortFunc(d.byID, func(a, b int32) int { return strings.Compare(d.entries[a].ID, d.entries[b].ID) })
	slices.SortFunc(d.byKey, func(a, b int32) int { return d.entries[a].key.compare(d.entries[b].key) })

	d.blocks = make([]block, (len(d.entries)+blockSize-1)/blockSize)
	for i := range d.entries {
		d.blocks[i/blockSize].add(i%blockSize, &d.entries[i])
	}
}

// Len counts the runs.
func (x *Index) Len() (n int) {
	for _, d := range x.days {
		n += len(d.entries)
	}
	return n
}

// StartedAround counts the runs that started on the days from one time to another.
func (x *Index) StartedAround(from, to app.Time) (n int) {
	first, last := from.UTC().Format(time.DateOnly), to.UTC().Format(time.DateOnly)
	for _, d := range x.days {
		if first <= d.name && d.name <= last {
			n += len(d.entries)
		}
	}
	return n
}

// Find returns the run with an app_key, or the runs with an application id, the newest first.
func (x *Index) Find(idOrKey string) (found []*Entry) {
	key, isKey := parseKey(idOrKey)
	for _, d := range x.days {
		if isKey {
			if i, ok := slices.BinarySearchFunc(d.byKey, key, func(i int32, key binaryKey) int { return d.entries[i].key.compare(key) }); ok {
				return []*Entry{&d.entries[d.byKey[i]]}
			}
		}
		i, _ := slices.BinarySearchFunc(d.byID, idOrKey, func(i int32, id string) int { return strings.Compare(d.entries[i].ID, id) })
		for ; idOrKey != "" && i < len(d.byID) && d.entries[d.byID[i]].ID == idOrKey; i++ {
			found = append(found, &d.entries[d.byID[i]])
		}
	}
	slices.SortFunc(found, newestFirst)
	return found
}

// Attempts keeps, of runs that share an id and come newest first, the attempts of the newest
// application. Ids repeat across clusters, and so an attempt that comes again is another's.
func Attempts(runs []*Entry) []*Entry {
	for i, run := range runs {
		repeated := slices.ContainsFunc(runs[:i], func(later *Entry) bool { return later.Attempt == run.Attempt })
		if i > 0 && (repeated || run.Attempt == "" || runs[0].Attempt == "") {
			return runs[:i]
		}
	}
	return runs
}

func (x *Index) applications() (all [][]*Entry) {
	runs := make([]*Entry, 0, x.Len())
	for _, d := range x.days {
		for i := range d.entries {
			if d.entries[i].ID != "" {
				runs = append(runs, &d.entries[i])
			}
		}
	}
	slices.SortFunc(runs, func(a, b *Entry) int {
		if order := strings.Compare(a.ID, b.ID); order != 0 {
			return order
		}
		return newestFirst(a, b)
	})
	for from, to := 0, 1; from < len(runs); to++ {
		if to == len(runs) || runs[to].ID != runs[from].ID {
			all, from = append(all, Attempts(runs[from:to])), to
		}
	}
	slices.SortFunc(all, func(a, b []*Entry) int {
		if order := cmp.Compare(b[0].EndedAt, a[0].EndedAt); order != 0 {
			return order
		}
		return strings.Compare(b[0].ID, a[0].ID)
	})
	return all
}
