package timeline

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/internal/budget"
)

// fetchers is how many active files are fetched at once. They are small, so latency dominates.
const fetchers = 8

// Read returns the timeline of the table at url. Given the table's previous
// timeline, it opens only what has changed since, and keeps the archived
// instants whose files have since been deleted. Past an estimated size of
// limitBytes it returns [budget.ErrExceeded].
func Read(ctx context.Context, url string, src Source, previous *app.Timeline, limitBytes int64) (*app.Timeline, error) {
	t, err := openTable(ctx, src)
	if err != nil {
		return nil, err
	}
	if previous == nil {
		previous = &app.Timeline{}
	}
	r := newReading(t, previous, limitBytes)
	timeline, err := r.read(ctx, url)
	if err != nil || !r.undone || len(previous.Buckets) == 0 {
		return timeline, err
	}
	// The files that the undone commits superseded are live again, and only their
	// own commits can name them.
	again := *previous
	again.Buckets, again.Archives = nil, nil
	again.Instants = slices.Clone(previous.Instants)
	for i := range again.Instants {
		again.Instants[i].FileVersion = ""
	}
	return newReading(t, &again, limitBytes).read(ctx, url)
}

// reading is one pass over a table.
type reading struct {
	*table
	schemas schemas
	// weight estimates the bytes that instants and buckets will take, which limit bounds.
	weight, limit int64

	knownActive   map[instantKey]app.Instant
	knownArchives map[string]app.ArchiveFile

	instants map[instantKey]app.Instant
	archives []app.ArchiveFile
	buckets  bucketFiles
	undone   bool // an instant that was known has been rolled back
	// stillActive is set when the archive file being read repeats an active instant.
	stillActive bool
}

func newReading(t *table, previous *app.Timeline, limit int64) *reading {
	r := &reading{
		table: t, limit: limit, schemas: schemas{}, buckets: bucketFiles{}, instants: map[instantKey]app.Instant{},
		knownActive: map[instantKey]app.Instant{}, knownArchives: map[string]app.ArchiveFile{},
	}
	for _, instant := range previous.Instants {
		if key := (instantKey{instant.ID, instant.Action}); instant.Archived {
			r.keep(instant)
		} else {
			r.knownActive[key] = instant
		}
	}
	for _, file := range previous.Archives {
		r.knownArchives[file.Name] = file
	}
	r.weight += r.buckets.add(previous.Buckets)
	return r
}

func (r *reading) keep(instant app.Instant) {
	key := instantKey{instant.ID, instant.Action}
	if known, ok := r.instants[key]; ok {
		r.weight -= weightOfInstant(&known)
	}
	r.instants[key] = instant
	r.weight += weightOfInstant(&instant)
}

// read takes the active timeline first, so that an instant that is archived
// meanwhile is seen twice rather than never.
func (r *reading) read(ctx context.Context, url string) (*app.Timeline, error) {
	active, err := r.list(ctx, r.activeDir)
	if err != nil {
		return nil, err
	}
	completed, pending := groupActive(active)
	if err := r.readActive(ctx, completed); err != nil {
		return nil, err
	}
	archive, err := r.list(ctx, r.archiveDir)
	if err != nil {
		return nil, err
	}
	if err := r.readArchive(ctx, archive); err != nil {
		return nil, err
	}
	r.settleVanished(completed)
	if r.room() < 0 {
		return nil, budget.Exceeded(r.limit)
	}

	timeline := &app.Timeline{
		Path: url, Name: r.get("table.name"), Database: r.get("database.name"), Type: r.get("table.type"), Version: r.version(),
		RecordIndex: slices.Contains(strings.Split(r.get("table.metadata.partitions"), ","), "record_index"),
		UTC:         strings.EqualFold(r.get("table.timeline.timezone"), "UTC"), OffsetSeconds: r.offsetSeconds(),
		Buckets: r.buckets.live(), Archives: r.archives, Fingerprint: r.fingerprint(active, archive),
	}
	for _, key := range slices.SortedFunc(maps.Keys(r.instants), instantKey.compare) {
		timeline.Instants = append(timeline.Instants, r.instants[key])
	}
	for _, instant := range pending { // archiving can leave an instant's pending files behind
		if _, done := r.instants[instantKey{instant.ID, completedAction(instant.Action)}]; !done {
			timeline.Pending = append(timeline.Pending, instant)
		}
	}
	return timeline, nil
}

func (r *reading) readActive(ctx context.Context, completed []activeInstant) error {
	var changed []activeInstant
	for _, entry := range completed {
		known, ok := r.knownActive[entry.instantKey]
		if ok && known.FileVersion != "" && known.FileVersion == entry.file.Version && known.CompletionID == entry.completionID {
			known.FirstFileAt, known.LastFileAt = entry.firstFileAt, entry.file.ModifiedAt
			r.keep(known)
		} else {
			changed = append(changed, entry)
		}
	}
	for len(changed) > 0 {
		batch := changed[:r.fetchable(changed)]
		changed = changed[len(batch):]
		contents, errs := make([][]byte, len(batch)), make([]error, len(batch))
		var group sync.WaitGroup
		for i, entry := range batch {
			group.Go(func() {
				contents[i], errs[i] = r.fetch(ctx, path.Join(r.activeDir, entry.file.Name), maxInstantBytes, r.room()/decodingFactor)
			})
		}
		group.Wait()
		for i, entry := range batch {
			if err := r.addActive(entry, contents[i], errs[i]); err != nil {
				return err
			}
		}
	}
	return ctx.Err()
}

func (r *reading) addActive(entry activeInstant, content []byte, err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil // archived or rolled back since the listing
	}
	instant := app.Instant{
		ID: entry.id, Action: entry.action, CompletionID: entry.completionID,
		FileVersion: entry.file.Version, FirstFileAt: entry.firstFileAt, LastFileAt: entry.file.ModifiedAt,
	}
	if err == nil {
		if m, decodeErr := r.schemas.decodeMetadata(content); decodeErr != nil {
			err = damageError{decodeErr}
		} else {
			r.weight += r.buckets.add(m.describe(&instant, r.version().V))
		}
	}
	if instant.Problem, err = asProblem(path.Join(r.activeDir, entry.file.Name), err); err != nil {
		return err
	}
	r.keep(instant)
	return nil
}

// settleVanished decides about instants that were active and are now nowhere.
// They were rolled back, unless a damaged archive file may be hiding them.
func (r *reading) settleVanished(completed []activeInstant) {
	damaged := slices.ContainsFunc(r.archives, func(f app.ArchiveFile) bool { return f.Problem != "" })
	oldest := slices.IndexFunc(completed, func(i activeInstant) bool { return isCommit(i.action) })
	for key, known := range r.knownActive {
		if _, ok := r.instants[key]; ok {
			continue
		}
		if damaged && oldest >= 0 && key.id < completed[oldest].id {
			known.Archived, known.FileVersion = true, ""
			r.keep(known)
		} else {
			r.undone = r.undone || isCommit(key.action)
		}
	}
}
