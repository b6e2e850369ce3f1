package columnar

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/metadata"
	"github.com/apache/arrow-go/v18/parquet/schema"
	"golang.org/x/sync/errgroup"

	"github.com/stagescan/stagescan/analyzer/app"
)

// File is a Parquet file of one table, open for reading. It needs no closing.
type File struct {
	// Concurrency is how many columns are fetched and decoded at once. It hides
	// the latency of an object store. Below 2, all work is on the caller's goroutine.
	Concurrency int

	source  io.ReaderAt
	parquet *file.Reader
	fields  []Field
	hasIDs  bool           // false for a file of dataset format 1
	leaves  map[string]int // each column's first leaf

	firstGroup, endGroup int // the row groups that are read
}

// Open reads a file's footer. Later calls make one read for each column that
// they need in each row group.
func Open(r io.ReaderAt, size int64) (*File, error) {
	f := &File{source: r, leaves: map[string]int{}}
	err := guard(func() (err error) {
		if f.parquet, err = file.NewParquetReader(io.NewSectionReader(r, 0, size)); err != nil {
			return err
		}
		f.endGroup = f.parquet.NumRowGroups()
		s := f.parquet.MetaData().Schema
		for leaf := 0; leaf < s.NumColumns(); {
			root := s.ColumnRoot(leaf)
			f.leaves[root.Name()] = leaf
			var leaves []*schema.Column
			for ; leaf < s.NumColumns() && s.ColumnRoot(leaf) == root; leaf++ {
				leaves = append(leaves, s.Column(leaf))
			}
			kind, ok := kindOf(leaves)
			if !ok {
				return fmt.Errorf("column %s has a type that this release does not write", root.Name())
			}
			f.fields, f.hasIDs = append(f.fields, Field{Name: root.Name(), Kind: kind}), root.FieldID() > 0
		}
		return checkRowGroups(f.parquet.MetaData(), size)
	})
	if err != nil {
		return nil, fmt.Errorf("read Parquet footer: %w", err)
	}
	return f, nil
}

// rowGroups returns the file as if it had only some of its row groups, for reading rows.
func (f *File) rowGroups(first, end int) *File {
	part := *f
	part.firstGroup, part.endGroup = first, end
	return &part
}

// maxGroupRows is more than any release writes. It must not shrink with the writer's bounds.
const maxGroupRows = 4 << 20

var errColumnOutside = errors.New("a column lies outside the file")

// checkRowGroups refuses a damaged footer before its sizes are allocated, and
// before a wrong row count could lose rows in a rewrite.
func checkRowGroups(footer *metadata.FileMetaData, size int64) error {
	var rows int64
	for _, group := range footer.RowGroups {
		rows += group.NumRows
		if group.NumRows < 0 || group.NumRows > maxGroupRows || len(group.Columns) != footer.Schema.NumColumns() {
			return errors.New("a row group is not as this release writes them")
		}
		for _, chunk := range group.Columns {
			if chunk.MetaData == nil || chunk.MetaData.TotalCompressedSize > size {
				return errColumnOutside
			}
		}
	}
	if rows != footer.NumRows {
		return fmt.Errorf("row groups hold %d of %d rows", rows, footer.NumRows)
	}
	return nil
}

// Meta returns what [Writer.Close] stored under key, or "".
func (f *File) Meta(key string) string {
	if value := f.parquet.MetaData().KeyValueMetadata().FindValue(key); value != nil {
		return *value
	}
	return ""
}

// Current reports whether the file has exactly the schema's columns, stored as this release stores them.
func (f *File) Current(s *Schema) bool {
	return f.hasIDs && slices.EqualFunc(f.fields, s.Fields, func(a, b Field) bool { return a.Name == b.Name && a.Kind == b.Kind })
}

// Latest returns the greatest value of a time column, from the footer alone.
// It is unknown if no row has one; ok is false if the footer does not tell.
func (f *File) Latest(column string) (latest app.Time, ok bool) {
	leaf, present := f.leaves[column]
	if !present {
		return 0, true
	}
	for _, group := range f.parquet.MetaData().RowGroups {
		switch stats := group.Columns[leaf].MetaData.Statistics; {
		case stats != nil && len(stats.MaxValue) == 8:
			latest = max(latest, app.Time(int64(binary.LittleEndian.Uint64(stats.MaxValue))/f.ticksPerMilli(leaf)))
		case stats == nil || stats.GetNullCount() != group.NumRows:
			return 0, false
		}
	}
	return latest, true
}

// Scan sets the variables of into to each row's values in turn and calls each,
// until that returns an error. It reads only those columns. One that the file
// lacks reads as NULL.
func (f *File) Scan(into Into, each func() error) error {
	fields, err := into.fields()
	if err != nil {
		return err
	}
	columns := make([]vector, len(fields))
	row, err := into.bind(fields, columns)
	if err != nil {
		return err
	}
	return f.eachRowGroup(fields, columns, func(rows int) error {
		for i := range rows {
			row.load(i)
			if err := each(); err != nil {
				return err
			}
		}
		return nil
	})
}

// Split turns the file's rows back into blocks, each of neighbouring rows with
// one value in a text column. A value may come in several calls, and NULL comes
// as "". The block is valid only during the call.
func (f *File) Split(s *Schema, column string, each func(value string, block []byte) error) error {
	key := s.Index(column)
	if key < 0 || s.Fields[key].Kind != KindText {
		return fmt.Errorf("table %s has no text column %s", s.Name, column)
	}
	if err := f.fits(s); err != nil {
		return err
	}
	var block []byte
	columns := make([]vector, len(s.Fields))
	return f.eachRowGroup(s.Fields, columns, func(rows int) error {
		values := columns[key].texts
		for from, to := 0, 0; from < rows; from = to {
			for to < rows && values[to] == values[from] {
				to++
			}
			block = appendSegments(block[:0], s, from, to, func(dst []byte, i, from, to int) []byte {
				return columns[i].encode(dst, s.Fields[i].Kind, from, to)
			})
			if err := each(values[from], block); err != nil {
				return err
			}
		}
		return nil
	})
}

// fits checks that the schema can hold all that the file does.
func (f *File) fits(s *Schema) error {
	for _, field := range f.fields {
		if s.Index(field.Name) < 0 {
			return fmt.Errorf("column %s is unknown to this release and would be lost; a newer one may have written it", field.Name)
		}
	}
	return nil
}

// eachRowGroup fills columns with the fields of one row group after another.
func (f *File) eachRowGroup(fields []Field, columns []vector, each func(rows int) error) error {
	for _, have := range f.fields {
		if slices.ContainsFunc(fields, func(want Field) bool { return want.Name == have.Name && want.Kind != have.Kind }) {
			return fmt.Errorf("column %s has another type than expected", have.Name)
		}
	}
	for i := f.firstGroup; i < f.endGroup; i++ {
		rows, err := f.readRowGroup(i, fields, columns)
		if err != nil {
			return fmt.Errorf("read row group %d: %w", i, err)
		}
		if err := each(rows); err != nil {
			return err
		}
	}
	return nil
}

func (f *File) readRowGroup(index int, fields []Field, columns []vector) (int, error) {
	rows := f.parquet.MetaData().RowGroups[index].NumRows
	var readers errgroup.Group
	readers.SetLimit(max(f.Concurrency, 1))
	for i, field := range fields {
		leaf, present := f.leaves[field.Name]
		switch {
		case !present:
			columns[i].reset()
			columns[i].addNulls(field.Kind, int(rows))
		case f.Concurrency > 1:
			readers.Go(func() error { return f.readColumn(index, leaf, field, &columns[i]) })
		default:
			if err := f.readColumn(index, leaf, field, &columns[i]); err != nil {
				return 0, err
			}
		}
	}
	return int(rows), readers.Wait()
}

func (f *File) readColumn(rowGroup, leaf int, field Field, v *vector) error {
	c := chunks.Get().(*chunk)
	defer chunks.Put(c)
	if err := guard(func() error { return c.read(f.parquet.RowGroup(rowGroup), leaf, field.Kind, v) }); err != nil {
		return fmt.Errorf("column %s: %w", field.Name, err)
	}
	if field.Kind == KindTime {
		ticks := f.ticksPerMilli(leaf)
		for i := range v.ints {
			v.ints[i] /= ticks
		}
	}
	return nil
}

func (f *File) ticksPerMilli(leaf int) int64 {
	return ticksPerMilli(f.parquet.MetaData().Schema.Column(leaf))
}
