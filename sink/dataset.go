package sink

import (
	"cmp"
	"context"
	"crypto/md5"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/stagescan/stagescan/analyzer"
	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/internal/place"
	"github.com/stagescan/stagescan/internal/store"
)

// Errors that callers can tell apart with errors.Is.
var (
	// ErrNoDataset marks a place that no scan has written to.
	ErrNoDataset = errors.New("no stagescan dataset")
	// ErrNewerFormat marks a dataset that this release would misread or damage.
	ErrNewerFormat = errors.New("written by a newer stagescan")
	// ErrMerging marks a dataset whose table files are being replaced.
	ErrMerging = errors.New("a run is merging, or was interrupted while it merged")
)

// Dataset is a folder of tables, with the records of the runs that wrote them.
// It is safe for concurrent use.
type Dataset struct {
	store  store.Store
	opened State
}

// At returns the dataset in s without looking at it. It need not exist yet.
func At(s store.Store) *Dataset { return &Dataset{store: s} }

// Open returns the dataset in s, for reading.
func Open(ctx context.Context, s store.Store) (*Dataset, error) {
	d := At(s)
	var err error
	if d.opened, err = d.State(ctx); err != nil {
		return nil, err
	}
	if d.opened.Run == nil {
		return nil, fmt.Errorf("%s: %w; stagescan scan makes one", d.URL().Display(), ErrNoDataset)
	}
	return d, nil
}

// URL returns the dataset's place.
func (d *Dataset) URL() place.URL { return d.store.URL() }

// Buckets returns over how many files each day was spread when the dataset was opened.
func (d *Dataset) Buckets() int { return max(d.opened.Layout().Buckets, 1) }

// Options returns the rules that the latest run applied. The dataset must come from [Open].
func (d *Dataset) Options() analyzer.Options { return d.opened.Run.Rules.Options }

// Rebucketing reports whether rows were moving between buckets when the dataset
// was opened. Readers must then look in every bucket.
func (d *Dataset) Rebucketing() bool {
	return d.opened.Merging() && d.opened.Run.Kind == KindRebucket
}

// Generation returns a number that changes whenever a table file does, or
// [ErrMerging]. A read is consistent if it is the same before and after.
func (d *Dataset) Generation(ctx context.Context) (int, error) {
	newest, err := d.newestRun(ctx)
	switch {
	case err != nil:
		return 0, err
	case newest.done || newest.number == 0:
		return newest.number, nil
	case newest.planned:
		return 0, fmt.Errorf("%s: %w", d.URL().Display(), ErrMerging)
	}
	return newest.number - 1, nil
}

// Owns reports whether a path within a dataset lies in a folder that runs write to.
func Owns(path string) bool {
	folder, _, _ := strings.Cut(path, "/")
	_, isTable := currentTables()[folder]
	return isTable || strings.HasPrefix(folder, "_")
}

// Partition is the folder of a table that holds one day's rows of one bucket.
type Partition struct {
	Day    string `json:"day"` // as 2006-01-02
	Bucket int    `json:"bucket"`
}

// BucketOf returns the bucket of an application id: the first four bytes of its
// MD5 hash modulo the number of buckets, which SQL engines can compute too.
func BucketOf(appID string, buckets int) int {
	sum := md5.Sum([]byte(appID))
	return int(binary.BigEndian.Uint32(sum[:4]) % uint32(buckets))
}

// dayOf returns the day, in UTC, on which an application started.
func dayOf(a *app.Application) string {
	// A year beyond 9999 would not be read as a date.
	if start := a.Lifetime().Start; start.Known() && start.UTC().Year() <= 9999 {
		return start.UTC().Format(time.DateOnly)
	}
	return timeless.Day
}

// timeless holds logs without any time, and an empty file of every table, so
// that a glob always finds the table's columns.
var timeless = Partition{Day: "1970-01-01"}

// partitionOf places an application's rows.
func partitionOf(day, appID string, buckets int) Partition {
	if day == timeless.Day {
		return timeless
	}
	return Partition{day, BucketOf(appID, buckets)}
}

const tableFileName = "data.parquet"

// String returns the partition's path within a table.
func (p Partition) String() string { return "day=" + p.Day + "/bucket=" + strconv.Itoa(p.Bucket) }

// file returns the key of the one file that a table has in the partition.
func (p Partition) file(table string) string { return table + "/" + p.String() + "/" + tableFileName }

func (p Partition) compare(other Partition) int {
	return cmp.Or(strings.Compare(p.Day, other.Day), cmp.Compare(p.Bucket, other.Bucket))
}

// tableFile is a listed file of a table.
type tableFile struct {
	Partition
	Size int64
}

// files lists a table's files by day and bucket. Strays in its folder are left out.
func (d *Dataset) files(ctx context.Context, table string) ([]tableFile, error) {
	var files []tableFile
	err := d.store.List(ctx, table, store.ListOptions{}, func(object store.Object) error {
		day, rest, _ := strings.Cut(strings.TrimPrefix(object.Key, table+"/day="), "/bucket=")
		bucket, err := strconv.Atoi(strings.TrimSuffix(rest, "/"+tableFileName))
		if p := (Partition{day, bucket}); err == nil && p.file(table) == object.Key {
			files = append(files, tableFile{p, object.Size})
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	slices.SortFunc(files, func(a, b tableFile) int { return a.compare(b.Partition) })
	return files, nil
}
