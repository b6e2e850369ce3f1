package sink

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"sync"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/sink/internal/columnar"
	"github.com/stagescan/stagescan/sink/manifest"
	"github.com/stagescan/stagescan/sink/table"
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

// filesAhead is how many files are opened before their turn, since each takes a round trip to an object store.
const filesAhead = 8

// Read sets the variables of into to each selected row's values in turn and
// calls each, until that returns an error. It decodes only those columns, and
// goes through the partitions in order.
func (v *View) Read(ctx context.Context, selection Selection, into Into, each func() error) error {
	schema := table.Named(selection.Table)
	if schema == nil {
		return fmt.Errorf("no table is named %q", selection.Table)
	}
	scan, err := newTableScan(schema, selection, into)
	if err != nil {
		return err
	}
	files := v.filesOf(schema, selection)

	ctx, cancel := context.WithCancel(ctx)
	var ahead []func() (*manifest.OpenedFile, error)
	defer func() {
		cancel()
		for _, open := range ahead {
			if file, err := open(); err == nil {
				file.Close()
			}
		}
	}()
	for i, f := range files {
		for _, next := range files[i+len(ahead) : min(len(files), i+filesAhead)] {
			open := sync.OnceValues(func() (*manifest.OpenedFile, error) { return v.state.OpenColumns(ctx, next) })
			go func() { _, _ = open() }()
			ahead = append(ahead, open)
		}
		file, err := ahead[0]()
		if ahead = ahead[1:]; err != nil {
			return err
		}
		err = errors.Join(scan.file(file.File, f.Partition, each), ctx.Err())
		if file.Close(); err != nil {
			return v.state.FileError(f, err)
		}
	}
	return nil
}

// filesOf lists the files that may hold selected rows.
func (v *View) filesOf(schema *columnar.Schema, s Selection) (files []manifest.File) {
	oneBucket := s.AppID != "" && table.Owner(schema) == table.OwnedByLog
	for _, f := range v.state.Files(schema.Name) {
		inDays := f.Day >= s.FromDay && (s.ToDay == "" || f.Day <= s.ToDay)
		inBucket := !oneBucket || f.Partition == table.PartitionOf(f.Day, s.AppID, v.state.Buckets())
		if !f.Empty() && inDays && inBucket && (s.Partitions == nil || s.Partitions(f.Partition)) {
			files = append(files, f)
		}
	}
	return files
}

// tableScan applies a selection to the rows of one file after another.
type tableScan struct {
	Selection
	into        columnar.Into
	day, appID  *string
	bucket      *int
	lastEventAt *app.Time
}

func newTableScan(schema *columnar.Schema, selection Selection, into Into) (*tableScan, error) {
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
