package manifest

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/stagescan/stagescan/internal/place"
	"github.com/stagescan/stagescan/internal/store"
	"github.com/stagescan/stagescan/sink/internal/columnar"
	"github.com/stagescan/stagescan/sink/internal/record"
)

// A manifest is stored as Parquet, which DuckDB reads without an extension. The header is JSON in the footer.
const headerKey = "stagescan.header"

// storedFile is one row. It repeats the two facts of the header that DuckDB's script needs.
type storedFile struct {
	File
	header *Header
}

var filesTable = columnar.NewTable("manifest", "",
	columnar.Text("table_name", "", func(r storedFile) string { return r.Table }),
	columnar.Text("day", "", func(r storedFile) string { return r.Day }),
	columnar.Int("bucket", "", func(r storedFile) int { return r.Bucket }),
	columnar.Text("path", "", func(r storedFile) string { return r.Key }),
	columnar.Int("row_count", "", func(r storedFile) int64 { return r.Rows }),
	columnar.Int("byte_count", "", func(r storedFile) int64 { return r.Bytes }),
	columnar.Int("run", "", func(r storedFile) int { return r.header.Run }),
	columnar.Int("buckets", "", func(r storedFile) int { return r.header.Layout.Buckets }),
)

// Key returns the key of a run's manifest. The newest has the greatest.
func Key(run int) string { return fmt.Sprintf("%s/%09d.parquet", Dir, run) }

// Create stores the manifest, unless its run has one. All tables change at that moment.
func (m *Manifest) Create(ctx context.Context) error {
	header, err := json.Marshal(m.Header)
	if err != nil {
		return fmt.Errorf("encode the manifest of run %d: %w", m.Run, err)
	}
	var rows []storedFile
	for f := range m.AllFiles() {
		rows = append(rows, storedFile{f, &m.Header})
	}
	var encoded bytes.Buffer
	w := columnar.NewWriter(&encoded, filesTable.Schema)
	if err := cmp.Or(w.Append(filesTable.Append(nil, rows)), w.Close(map[string]string{headerKey: string(header)})); err != nil {
		return fmt.Errorf("encode the manifest of run %d: %w", m.Run, err)
	}
	return store.WriteOnce(ctx, m.store, Key(m.Run), encoded.Bytes(), store.WriteOptions{})
}

// Load reads the manifest of one run, with one request.
func Load(ctx context.Context, s store.Store, run int) (*Manifest, error) {
	data, _, err := store.ReadAll(ctx, s, Key(run))
	if err != nil {
		return nil, err
	}
	m := &Manifest{store: s, files: map[string][]File{}}
	switch err := m.decode(data); {
	case m.Format > Format:
		return nil, NewerFormat(s.URL(), m.Format)
	case err != nil:
		return nil, fmt.Errorf("%s is damaged: %w", s.URL().Join(Key(run)).Display(), err)
	case m.Run != run:
		return nil, fmt.Errorf("%s is damaged: it is that of run %d", s.URL().Join(Key(run)).Display(), m.Run)
	}
	return m, nil
}

func (m *Manifest) decode(data []byte) error {
	stored, err := columnar.Open(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return err
	}
	// A later format may change other fields' types, which does not hide its number.
	if err := json.Unmarshal([]byte(stored.Meta(headerKey)), &m.Header); err != nil {
		return fmt.Errorf("read its header: %w", err)
	}
	var f File
	into := columnar.Into{"table_name": &f.Table, "day": &f.Day, "bucket": &f.Bucket, "path": &f.Key, "row_count": &f.Rows, "byte_count": &f.Bytes}
	return stored.Scan(into, func() error {
		files := m.files[f.Table]
		if dir, _ := place.SplitKey(f.Key); dir != dataFolder(f.Partition) || strings.Contains(f.Key, "..") {
			return fmt.Errorf("%q is no file of %s in %s", f.Key, f.Table, f.Partition)
		}
		if len(files) > 0 && files[len(files)-1].Compare(f.Partition) >= 0 {
			return fmt.Errorf("%q is out of order", f.Key)
		}
		m.files[f.Table] = append(files, f)
		return nil
	})
}

// NewerFormat returns the error for a dataset in a format that this release does not know.
func NewerFormat(dataset place.URL, format int) error {
	return fmt.Errorf("%s: %w: it has format %d, and this release knows %d", dataset.Display(), ErrNewerFormat, format, Format)
}

// Runs lists the runs whose manifests are stored, in order.
func Runs(ctx context.Context, s store.Store) (runs []int, err error) {
	err = s.List(ctx, Dir, store.ListOptions{}, func(object store.Object) error {
		_, name := place.SplitKey(object.Key)
		if run, err := strconv.Atoi(strings.TrimSuffix(name, ".parquet")); err == nil && Key(run) == object.Key {
			runs = append(runs, run)
		}
		return nil
	})
	slices.Sort(runs)
	return runs, err
}

// Newest returns the dataset's current state, whatever a run is doing to it.
func Newest(ctx context.Context, s store.Store) (*Manifest, error) {
	runs, err := Runs(ctx, s)
	if err != nil {
		return nil, err
	}
	if len(runs) == 0 {
		listed, listErr := listFormat1(ctx, s)
		// A migration replaces no file before it has committed. So without a manifest even now, the listing is whole.
		if runs, err = Runs(ctx, s); err != nil {
			return nil, err
		}
		if len(runs) == 0 {
			return listed, listErr
		}
	}
	m, err := Load(ctx, s, runs[len(runs)-1])
	if err != nil {
		return nil, err
	}
	// A later format may keep its state elsewhere, which would leave this one current for ever.
	next, err := record.Find[struct{ Format int }](ctx, s, record.Key(m.Run+1, record.Run))
	if next != nil && next.Format > Format {
		return nil, NewerFormat(s.URL(), next.Format)
	}
	return m, err
}
