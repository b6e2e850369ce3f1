// Package columnar declares tables and moves their rows in and out of Parquet.
//
// A [Table] names its columns once, each with its type, its meaning and the
// function that gives its value. Rows then travel like this:
//
//	Go values ──Table.Append──> block ──Writer.Append──> Parquet ──File.Scan──> Go values
//	                              ^─────File.Split───────┘  └─Writer.Copy──> Parquet
//
// A block is a cheap encoding for rows that wait to be merged, so that Parquet
// encodes each row only once. Nothing here holds more than a row group at a time.
package columnar

import (
	"fmt"
	"hash/crc32"
	"slices"
	"sync"
)

// Kind is a column's type.
type Kind uint8

// The kinds are those that DuckDB and Trino read alike. Every column may hold NULL.
const (
	KindInt      Kind = iota // signed, 64 bits
	KindFloat                // 64 bits
	KindBool                 // true or false
	KindTime                 // UTC, to the millisecond
	KindText                 // UTF-8
	KindIntList              // list of KindInt
	KindTextList             // list of KindText
	KindCounts               // map from KindText to KindInt
)

func (k Kind) nested() bool  { return k >= KindIntList }
func (k Kind) hasText() bool { return k == KindText || k == KindTextList || k == KindCounts }
func (k Kind) hasInts() bool { return k != KindText && k != KindTextList }

// Field describes a column.
type Field struct {
	Name, Doc string
	Kind      Kind
}

// ID returns the field id by which Iceberg knows the column. It is a hash of the
// name, so that it stays the same wherever a later release inserts columns.
func (f Field) ID() int { return fieldID(f.Name) }

// PartID returns the field id of a nested column's "element", "key" or "value".
func (f Field) PartID(part string) int { return fieldID(f.Name + "." + part) }

// fieldID stays far below the ids that Iceberg reserves at the top of the range.
func fieldID(path string) int { return 1 + int(crc32.ChecksumIEEE([]byte(path))%(1<<28)) }

// Schema describes a table, whatever Go type its rows have.
type Schema struct {
	Name, Doc string
	Fields    []Field
	// fingerprint seeds each block's checksum, so that no other schema accepts the block.
	fingerprint uint32
	rowGroups   sync.Pool // of *[]vector, as a run writes many files of a table
}

// Fingerprint changes with the table's name and its columns' names, types and order.
func (s *Schema) Fingerprint() uint32 { return s.fingerprint }

// Index returns the position of the column with this name, or -1.
func (s *Schema) Index(name string) int {
	return slices.IndexFunc(s.Fields, func(f Field) bool { return f.Name == name })
}

// Table is a schema whose values come from rows of type R.
type Table[R any] struct {
	*Schema
	columns []Column[R]
}

// NewTable declares a table. It panics if two columns share a name.
func NewTable[R any](name, doc string, columns ...Column[R]) *Table[R] {
	s := &Schema{Name: name, Doc: doc, Fields: make([]Field, 0, len(columns))}
	identity := []byte(name)
	for _, c := range columns {
		if s.Index(c.Name) >= 0 {
			panic(fmt.Sprintf("table %s declares column %s twice", name, c.Name))
		}
		s.Fields = append(s.Fields, c.Field)
		identity = append(append(identity, 0, byte(c.Kind)), c.Name...)
	}
	s.fingerprint = crc32.ChecksumIEEE(identity)
	s.rowGroups.New = func() any { return new(make([]vector, len(s.Fields))) }
	return &Table[R]{s, columns}
}

// Append adds rows to a block, which may be empty, and returns it. Blocks of
// one table may be concatenated. They are not compressed.
func (t *Table[R]) Append(block []byte, rows []R) []byte {
	v := scratchVectors.Get().(*vector)
	defer scratchVectors.Put(v)
	return appendSegments(block, t.Schema, 0, len(rows), func(dst []byte, column, from, to int) []byte {
		defer v.reset()
		c := &t.columns[column]
		c.fill(v, rows[from:to])
		return v.encode(dst, c.Kind, 0, to-from)
	})
}
