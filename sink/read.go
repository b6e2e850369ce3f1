package sink

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"sync"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/internal/store"
	"github.com/stagescan/stagescan/sink/internal/columnar"
)

// Into maps column names to the variables that receive a row's values. Each is
// a pointer to one of these types, which must suit the column:
//
//	int64, int, float64, bool, string, or an app.Opt of one of those
//	app.Time, []int, []string, []app.Count
//
// The partition's columns are "day", a string, and "bucket", an int. NULL gives
// the zero value. Strings and slices may be kept.
type Into map[string]any

// Selection chooses rows of one table. Each field that is set narrows it, and
// spares the files that cannot match.
type Selection struct {
	Table string
	// FromDay and ToDay bound the partition's day, inclusive, as YYYY-MM-DD.
	FromDay, ToDay string
	// Partitions keeps the partitions for which it is true.
	Partitions func(Partition) bool
	// AppID keeps the rows of one application id, which all lie in one bucket.
	AppID string
	// ActiveSince keeps the rows whose last_event_at is no earlier.
	ActiveSince app.Time
}

// ErrOverlap reports that a run changed the tables while they were being read.
var ErrOverlap = errors.New("a run changed the tables meanwhile, so the result may be wrong")

// Consistently calls read, and makes sure that no merge overlapped it. It fails
// with [ErrMerging] if one is under way, and with [ErrOverlap] if one has begun since.
func (d *Dataset) Consistently(ctx context.Context, read func() error) error {
	before, err := d.Generation(ctx)
	if err != nil {
		return err
	}
	// An overlap explains a failed read, so it is checked for even then.
	readErr := read()
	after, err := d.Generation(ctx)
	if errors.Is(err, ErrMerging) || (err == nil && after != before) {
		return ErrOverlap
	}
	if readErr != nil {
		return readErr
	}
	return err
}

// Read sets the variables of into to each selected row's values in turn and
// calls each, until that returns an error. It decodes only those columns, and
// goes through the partitions in order. See also [Dataset.Consistently].
func (d *Dataset) Read(ctx context.Context, selection Selection, into Into, each func() error) error {
	scan, err := newTableScan(selection, into)
	if err != nil {
		return err
	}
	files, err := d.files(ctx, selection.Table)
	if err != nil {
		return err
	}
	files = slices.DeleteFunc(files, func(f tableFile) bool { return !d.mayHold(f.Partition, selection) })

	// Files are opened ahead, since each takes a round trip to an object store.
	ctx, cancel := context.WithCancel(ctx)
	var opening sync.WaitGroup
	defer opening.Wait()
	defer cancel()
	opened := make([]func() (*columnar.File, error), len(files))
	for i, next := 0, 0; i < len(files); i++ {
		for ; next < min(len(files), i+filesAhead); next++ {
			key, size := files[next].file(selection.Table), files[next].Size
			open := sync.OnceValues(func() (*columnar.File, error) { return d.openForReading(ctx, key, size) })
			opening.Go(func() { _, _ = open() })
			opened[next] = open
		}
		f, err := opened[i]()
		opened[i] = nil
		if err == nil {
			err = errors.Join(scan.file(f, files[i].Partition, each), ctx.Err())
		}
		if err != nil {
			return d.fileError(selection.Table, files[i].Partition, err)
		}
	}
	return nil
}

func (d *Dataset) mayHold(p Partition, s Selection) bool {
	if s.AppID != "" && bucketedByApp(s.Table) && !d.Rebucketing() && p != partitionOf(p.Day, s.AppID, d.Buckets()) {
		return false
	}
	return p.Day >= s.FromDay && (s.ToDay == "" || p.Day <= s.ToDay) && (s.Partitions == nil || s.Partitions(p))
}

const (
	filesAhead      = 8
	columnsAtOnce   = 8
	wholeFileBytes  = 1 << 20 // below this, one request beats several smaller ones
	footerHintBytes = 128 << 10
)

// openForReading fetches a small file whole. Of a larger one it fetches the end,
// which holds the footer, and later only the columns asked for, of that same version.
func (d *Dataset) openForReading(ctx context.Context, key string, listedSize int64) (*columnar.File, error) {
	var offset int64
	if listedSize > wholeFileBytes {
		offset = listedSize - footerHintBytes
	}
	r, err := d.store.Open(ctx, key, store.ReadOptions{Offset: offset})
	if err != nil {
		return nil, err
	}
	defer func() { _ = r.Close() }()
	tail := bytes.NewBuffer(make([]byte, 0, listedSize-offset+bytes.MinRead))
	if _, err := tail.ReadFrom(r); err != nil {
		return nil, err
	}
	f, err := columnar.Open(&tailCache{store.ReaderAt(ctx, d.store, r.Object), bytes.NewReader(tail.Bytes()), offset}, r.Size)
	if err == nil && offset > 0 {
		f.Concurrency = columnsAtOnce
	}
	return f, err
}

// tailCache answers reads at or after an offset from memory.
type tailCache struct {
	file, tail io.ReaderAt
	offset     int64
}

func (c *tailCache) ReadAt(p []byte, offset int64) (int, error) {
	if offset >= c.offset {
		return c.tail.ReadAt(p, offset-c.offset)
	}
	return c.file.ReadAt(p, offset)
}

// tableScan applies a selection to the rows of one file after another.
type tableScan struct {
	Selection
	into        columnar.Into
	day, appID  *string
	bucket      *int
	lastEventAt *app.Time
}

func newTableScan(selection Selection, into Into) (*tableScan, error) {
	schema := schemaNamed(selection.Table)
	if schema == nil {
		return nil, fmt.Errorf("no table is named %q", selection.Table)
	}
	s := &tableScan{Selection: selection, into: columnar.Into{}}
	maps.Copy(s.into, into)
	errs := []error{share(s.into, "day", &s.day), share(s.into, "bucket", &s.bucket)}
	delete(s.into, "day")
	delete(s.into, "bucket")
	if s.AppID != "" {
		errs = append(errs, share(s.into, "app_id", &s.appID))
	}
	if s.ActiveSince.Known() {
		errs = append(errs, share(s.into, "last_event_at", &s.lastEventAt))
	}
	if err := errors.Join(append(errs, s.into.Check(schema))...); err != nil {
		return nil, fmt.Errorf("read table %s: %w", selection.Table, err)
	}
	return s, nil
}

// share points p at the variable that receives a column, adding one if there is none.
func share[T any](into columnar.Into, column string, p **T) error {
	if into[column] == nil {
		into[column] = new(T)
	}
	var ok bool
	if *p, ok = into[column].(*T); !ok {
		return fmt.Errorf("column %s must be read into %T", column, *p)
	}
	return nil
}

func (s *tableScan) file(f *columnar.File, p Partition, each func() error) error {
	if s.lastEventAt != nil {
		if latest, ok := f.Latest("last_event_at"); ok && latest < s.ActiveSince {
			return nil
		}
	}
	return f.Scan(s.into, func() error {
		if (s.appID != nil && *s.appID != s.AppID) || (s.lastEventAt != nil && *s.lastEventAt < s.ActiveSince) {
			return nil
		}
		*s.day, *s.bucket = p.Day, p.Bucket
		return each()
	})
}

func schemaNamed(table string) *columnar.Schema {
	for _, s := range schemas() {
		if s.Name == table {
			return s
		}
	}
	return nil
}

// bucketedByApp reports whether a table's bucket is the hash of its app_id.
// Tables that come from timelines hash the Hudi table's path instead.
func bucketedByApp(table string) bool {
	return table == logsTable.Name || slices.ContainsFunc(appTables, func(t appTable) bool { return t.Name == table })
}
