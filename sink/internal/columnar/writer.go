package columnar

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"

	"github.com/apache/arrow-go/v18/parquet/file"
)

// A row group ends when it reaches either bound, which is what limits the
// memory of writers and readers alike.
const (
	rowGroupCells     = 2 << 20
	rowGroupTextBytes = 32 << 20
)

// RewriteBytes is about the most memory that reading one file into another takes: a row group of each.
const RewriteBytes = 2 * (16*rowGroupCells + rowGroupTextBytes)

// Writer writes one Parquet file as a stream. After an error, every call returns it.
type Writer struct {
	schema  *Schema
	out     trackedWriter
	parquet *file.Writer
	err     error
	// editTexts, if set, is applied to each row group before it is written.
	editTexts TextEdit

	// The row group that is being gathered: columns, and then segments. Those are decoded
	// a column at a time as it is written, which is a small part of the memory that all would take.
	columns   []vector
	segments  []segmentDecoder
	buffered  int // its rows
	textBytes int
	written   int64 // rows in earlier row groups
}

// trackedWriter hides Close from arrow-go, which would call it and so publish
// a broken file. It also keeps the first error, which arrow-go may drop.
type trackedWriter struct {
	to  io.Writer
	err error
}

func (t *trackedWriter) Write(p []byte) (n int, err error) {
	if t.err == nil {
		n, t.err = t.to.Write(p)
	}
	return n, t.err
}

// NewWriter starts a file. It makes many small writes to out, and never closes it.
func NewWriter(out io.Writer, s *Schema) *Writer {
	w := &Writer{schema: s, out: trackedWriter{to: out}, columns: *s.rowGroups.Get().(*[]vector)}
	_ = w.do(func() (err error) {
		w.parquet, err = file.NewParquetWriterWithError(&w.out, parquetSchema(s), file.WithWriterProps(writerProperties(s)))
		return err
	})
	return w
}

// Rows counts the rows added so far.
func (w *Writer) Rows() int64 { return w.written + int64(w.buffered) }

// Append adds the rows of a block, which it does not keep.
func (w *Writer) Append(block []byte) error {
	return w.do(func() error {
		for len(block) > 0 {
			body, rest, err := cutSegment(block, w.schema)
			if err != nil {
				return err
			}
			segment, err := openSegment(body)
			if err != nil {
				return err
			}
			w.segments = append(w.segments, segment)
			if err := w.added(segment.rows, len(body)); err != nil {
				return err
			}
			block = rest
		}
		return nil
	})
}

// Copy adds the rows of f for which keep is true, or all if it is nil. It sets
// the variables of into before each call. Columns that f lacks become NULL; a
// file with a column that the schema lacks is refused, as that would be lost.
func (w *Writer) Copy(f *File, into Into, keep func() bool) error {
	return w.do(func() error {
		if err := f.fits(w.schema); err != nil {
			return err
		}
		if err := w.decodeSegments(); err != nil {
			return err
		}
		src := make([]vector, len(w.schema.Fields))
		row, err := into.bind(w.schema.Fields, src)
		if err != nil {
			return err
		}
		return f.eachRowGroup(w.schema.Fields, src, func(rows int) error {
			from := 0
			for i := 0; i < rows && keep != nil; i++ {
				if row.load(i); !keep() {
					if err := w.addRows(src, from, i); err != nil {
						return err
					}
					from = i + 1
				}
			}
			return w.addRows(src, from, rows)
		})
	})
}

// Close writes the last rows and the footer, with meta in it.
func (w *Writer) Close(meta map[string]string) error {
	return w.do(func() error {
		if err := w.flush(); err != nil {
			return err
		}
		w.schema.rowGroups.Put(new(w.columns))
		w.columns = nil
		for _, key := range slices.Sorted(maps.Keys(meta)) {
			if err := w.parquet.AppendKeyValueMetadata(key, meta[key]); err != nil {
				return err
			}
		}
		return w.parquet.Close()
	})
}

func (w *Writer) do(step func() error) error {
	if w.err != nil {
		return w.err
	}
	if w.columns == nil {
		return os.ErrClosed
	}
	err := guard(step)
	if w.out.err != nil && !errors.Is(err, w.out.err) {
		err = w.out.err
	}
	if err != nil {
		w.err = fmt.Errorf("write table %s: %w", w.schema.Name, err)
	}
	return w.err
}

// guard turns a panic into an error: arrow-go panics on some failed writes and damaged files.
func guard(step func() error) (err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case error:
			err = fmt.Errorf("parquet: %w", cause)
		default:
			err = fmt.Errorf("parquet: %v", cause)
		}
	}()
	return step()
}

func (w *Writer) addRows(src []vector, from, to int) error {
	const step = 512 // rows between checks of the row group's size
	for ; from < to; from += step {
		end, textBytes := min(to, from+step), 0
		for i, f := range w.schema.Fields {
			textBytes += w.columns[i].addRows(f.Kind, &src[i], from, end)
		}
		if err := w.added(end-from, textBytes); err != nil {
			return err
		}
	}
	return nil
}

func (w *Writer) added(rows, textBytes int) error {
	w.buffered += rows
	w.textBytes += textBytes
	if w.buffered*len(w.columns) < rowGroupCells && w.textBytes < rowGroupTextBytes {
		return nil
	}
	return w.flush()
}

// decodeColumn appends the segments' next column to v, which then has all the row group's rows.
func (w *Writer) decodeColumn(v *vector, kind Kind) error {
	v.reserve(kind, w.buffered-len(v.valid))
	for i := range w.segments {
		if w.segments[i].column(v, kind); w.segments[i].bad {
			return ErrBadBlock
		}
	}
	return nil
}

// dropSegments lets go of the segments, once all their columns are decoded.
func (w *Writer) dropSegments() error {
	damaged := slices.ContainsFunc(w.segments, func(d segmentDecoder) bool { return !d.isWhole() })
	clear(w.segments)
	if w.segments = w.segments[:0]; damaged {
		return ErrBadBlock
	}
	return nil
}

// decodeSegments moves all their rows to the columns.
func (w *Writer) decodeSegments() error {
	for i, f := range w.schema.Fields {
		if err := w.decodeColumn(&w.columns[i], f.Kind); err != nil {
			return err
		}
	}
	return w.dropSegments()
}

func (w *Writer) flush() error {
	if w.editTexts != nil || w.buffered == 0 {
		if err := w.decodeSegments(); err != nil || w.buffered == 0 {
			return err
		}
		w.editTexts.apply(w.schema.Fields, w.columns)
	}
	group, err := w.parquet.AppendRowGroupChecked()
	if err != nil {
		return err
	}
	c, scratch := chunks.Get().(*chunk), scratchVectors.Get().(*vector)
	defer chunks.Put(c)
	defer scratchVectors.Put(scratch)
	for i, f := range w.schema.Fields {
		column := &w.columns[i]
		if len(column.valid) == 0 {
			column = scratch
		}
		err := w.decodeColumn(column, f.Kind)
		if err == nil {
			err = c.write(group, f.Kind, column)
		}
		if column.reset(); err != nil {
			return fmt.Errorf("column %s: %w", f.Name, err)
		}
	}
	w.written, w.buffered, w.textBytes = w.Rows(), 0, 0
	return errors.Join(w.dropSegments(), group.Close())
}
