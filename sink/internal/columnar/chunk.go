package columnar

import (
	"errors"
	"math"
	"slices"
	"sync"
	"unsafe"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
)

// chunk converts between a vector and the column chunks of a row group, which
// hold levels for every row or element, and values only where there is one.
type chunk struct {
	definitions, repetitions []int16

	ints     []int64
	floats   []float64
	flags    []bool
	bytes    []parquet.ByteArray
	texts    []string
	interned map[string]string
}

var chunks = sync.Pool{New: func() any { return &chunk{interned: map[string]string{}} }}

var errChunkShape = errors.New("values do not match the row count")

// write adds v to the row group: two chunks for a map, else one. It uses v up.
func (c *chunk) write(group file.SerialRowGroupWriter, kind Kind, v *vector) error {
	if kind == KindTime {
		v.toMicros()
	}
	ints, texts, repetitions := v.ints, v.texts, []int16(nil)
	if kind.nested() {
		c.setNestedLevels(v)
		repetitions = c.repetitions
	} else {
		c.definitions = resize(c.definitions, len(v.valid))
		for i, valid := range v.valid {
			c.definitions[i] = int16(boolBits(valid))
		}
		ints, texts = dropNulls(ints, v.valid), dropNulls(texts, v.valid)
	}

	leaves := 1
	if kind == KindCounts {
		leaves = 2
	}
	for range leaves {
		leaf, err := group.NextColumn()
		if err != nil {
			return err
		}
		switch leaf := leaf.(type) {
		case *file.Int64ColumnChunkWriter:
			_, err = leaf.WriteBatch(ints, c.definitions, repetitions)
		case *file.Float64ColumnChunkWriter:
			c.floats = convert(c.floats, ints, func(n int64) float64 { return math.Float64frombits(uint64(n)) })
			_, err = leaf.WriteBatch(c.floats, c.definitions, repetitions)
		case *file.BooleanColumnChunkWriter:
			c.flags = convert(c.flags, ints, func(n int64) bool { return n != 0 })
			_, err = leaf.WriteBatch(c.flags, c.definitions, repetitions)
		case *file.ByteArrayColumnChunkWriter:
			// The encoder only reads the bytes, so they need no copy.
			c.bytes = convert(c.bytes, texts, func(s string) parquet.ByteArray { return unsafe.Slice(unsafe.StringData(s), len(s)) })
			_, err = leaf.WriteBatch(c.bytes, c.definitions, repetitions)
			clear(c.bytes)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *chunk) setNestedLevels(v *vector) {
	c.definitions, c.repetitions = c.definitions[:0], c.repetitions[:0]
	for row, valid := range v.valid {
		c.repetitions = append(c.repetitions, 0)
		if n := v.ends[row] - v.start(row); n == 0 {
			c.definitions = append(c.definitions, int16(boolBits(valid)))
		} else {
			c.definitions = appendRepeated(c.definitions, levelElement, n)
			c.repetitions = appendRepeated(c.repetitions, 1, n-1)
		}
	}
}

// read replaces v with a column of the row group, given its first leaf.
func (c *chunk) read(group *file.RowGroupReader, leaf int, kind Kind, v *vector) error {
	v.reset()
	c.ints, c.texts = c.ints[:0], c.texts[:0]
	defer func() { clear(c.texts); clear(c.bytes); clear(c.interned) }()
	if err := c.readLeaf(group, leaf); err != nil {
		return err
	}
	if kind == KindCounts {
		if err := c.readLeaf(group, leaf+1); err != nil {
			return err
		}
	}

	values := 0
	if kind.nested() {
		for i, level := range c.definitions {
			if level == levelElement {
				values++
			}
			if last := i+1 == len(c.definitions) || c.repetitions[i+1] == 0; last {
				v.valid, v.ends = append(v.valid, level != levelNull), append(v.ends, values)
			}
		}
	} else {
		v.valid = resize(v.valid, len(c.definitions))
		for i, level := range c.definitions {
			v.valid[i] = level != levelNull
			values += int(level)
		}
	}
	if int64(len(v.valid)) != group.NumRows() || (kind.hasInts() && len(c.ints) != values) || (kind.hasText() && len(c.texts) != values) {
		return errChunkShape
	}
	switch {
	case kind.nested():
		v.ints, v.texts = append(v.ints, c.ints...), append(v.texts, c.texts...)
	case kind.hasText():
		v.texts = restoreNulls(v.texts, c.texts, v.valid)
	default:
		v.ints = restoreNulls(v.ints, c.ints, v.valid)
	}
	return nil
}

// readLeaf sets the levels and appends the values to c.ints or c.texts. It reads
// in batches, so that memory follows the data and not what the footer claims.
func (c *chunk) readLeaf(group *file.RowGroupReader, index int) error {
	leaf, err := group.Column(index)
	if err != nil {
		return err
	}
	batch := int(min(max(group.NumRows(), 64), segmentRows))
	c.definitions, c.repetitions = c.definitions[:0], c.repetitions[:0]
	for err == nil && leaf.HasNext() {
		at := len(c.definitions)
		c.definitions, c.repetitions = extend(c.definitions, batch), extend(c.repetitions, batch)
		var levels int64
		if levels, err = c.readBatch(leaf, c.definitions[at:], c.repetitions[at:]); levels == 0 && err == nil {
			err = errChunkShape
		}
		c.definitions, c.repetitions = c.definitions[:at+int(levels)], c.repetitions[:at+int(levels)]
	}
	return errors.Join(err, leaf.Err(), leaf.Close())
}

func (c *chunk) readBatch(leaf file.ColumnChunkReader, definitions, repetitions []int16) (levels int64, err error) {
	size, n := len(definitions), 0
	switch leaf := leaf.(type) {
	case *file.Int64ColumnChunkReader:
		at := len(c.ints)
		c.ints = extend(c.ints, size)
		levels, n, err = leaf.ReadBatchInPage(int64(size), c.ints[at:], definitions, repetitions)
		c.ints = c.ints[:at+n]
	case *file.Float64ColumnChunkReader:
		c.floats = resize(c.floats, size)
		levels, n, err = leaf.ReadBatchInPage(int64(size), c.floats, definitions, repetitions)
		for _, f := range c.floats[:n] {
			c.ints = append(c.ints, int64(math.Float64bits(f)))
		}
	case *file.BooleanColumnChunkReader:
		c.flags = resize(c.flags, size)
		levels, n, err = leaf.ReadBatchInPage(int64(size), c.flags, definitions, repetitions)
		for _, flag := range c.flags[:n] {
			c.ints = append(c.ints, boolBits(flag))
		}
	case *file.ByteArrayColumnChunkReader:
		c.bytes = resize(c.bytes, size)
		levels, n, err = leaf.ReadBatchInPage(int64(size), c.bytes, definitions, repetitions)
		c.intern(c.bytes[:n])
	}
	return levels, err
}

// intern appends values to c.texts, with one copy of each distinct one.
func (c *chunk) intern(values []parquet.ByteArray) {
	s := ""
	for _, b := range values {
		if s != string(b) {
			var known bool
			if s, known = c.interned[string(b)]; !known {
				s = string(b)
				c.interned[s] = s
			}
		}
		c.texts = append(c.texts, s)
	}
}

// dropNulls compacts values in place. It passes an empty slice through.
func dropNulls[T any](values []T, valid []bool) []T {
	n := slices.Index(valid, false)
	if n < 0 || len(values) == 0 {
		return values
	}
	for i := n; i < len(values); i++ {
		if valid[i] {
			values[n] = values[i]
			n++
		}
	}
	return values[:n]
}

func restoreNulls[T any](dst, values []T, valid []bool) []T {
	if len(values) == len(valid) {
		return append(dst[:0], values...)
	}
	dst = resize(dst, len(valid))
	clear(dst)
	for i, valid := range valid {
		if valid {
			dst[i], values = values[0], values[1:]
		}
	}
	return dst
}

func convert[From, To any](dst []To, src []From, f func(From) To) []To {
	dst = resize(dst, len(src))
	for i, value := range src {
		dst[i] = f(value)
	}
	return dst
}
