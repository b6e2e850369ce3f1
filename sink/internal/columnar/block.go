package columnar

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"unsafe"
)

// A block is a sequence of segments, each of which is
//
//	length    8 bytes, of the body
//	checksum  4 bytes, CRC-32C of the body, seeded with the schema's fingerprint
//	body      the number of rows, then each column
//
// A scalar column is a sequence of runs: count<<1|valid, then the value if it is
// valid. Most columns are constant within an application, and so take a few bytes.
// A nested column has, for each row, length<<1|valid and then the elements.
// Numbers in the body are varints, and a text is its length and its bytes.
const (
	segmentHeaderBytes = 12
	segmentRows        = 4096
	segmentBytes       = 4 << 20 // only a single row may be larger
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// ErrBadBlock reports a block that is damaged or was made for other columns.
var ErrBadBlock = errors.New("staged rows are damaged or were written for other columns")

// appendSegments encodes the rows from..to. It halves a segment that comes out
// too large, so that long texts cannot swell a row group.
func appendSegments(block []byte, s *Schema, from, to int, appendColumn func(dst []byte, column, from, to int) []byte) []byte {
	for rows := segmentRows; from < to; {
		rows = min(rows, to-from)
		start := len(block)
		block = append(block, make([]byte, segmentHeaderBytes)...)
		block = binary.AppendUvarint(block, uint64(rows))
		for column := range s.Fields {
			block = appendColumn(block, column, from, from+rows)
		}
		body := block[start+segmentHeaderBytes:]
		if len(body) > segmentBytes && rows > 1 {
			block, rows = block[:start], rows/2
			continue
		}
		binary.LittleEndian.PutUint64(block[start:], uint64(len(body)))
		binary.LittleEndian.PutUint32(block[start+8:], crc32.Update(s.fingerprint, castagnoli, body))
		from += rows
		if len(body) < segmentBytes/2 {
			rows = min(2*rows, segmentRows)
		}
	}
	return block
}

// cutSegment checks the first segment of a block and returns its body.
func cutSegment(block []byte, s *Schema) (body, rest []byte, err error) {
	if len(block) < segmentHeaderBytes {
		return nil, nil, ErrBadBlock
	}
	length, sum := binary.LittleEndian.Uint64(block), binary.LittleEndian.Uint32(block[8:])
	rest = block[segmentHeaderBytes:]
	if length > uint64(len(rest)) || crc32.Update(s.fingerprint, castagnoli, rest[:length]) != sum {
		return nil, nil, ErrBadBlock
	}
	return rest[:length], rest[length:], nil
}

// encode appends the rows from..to of v as one column of a segment.
func (v *vector) encode(dst []byte, kind Kind, from, to int) []byte {
	switch {
	case kind.nested():
		for row := from; row < to; row++ {
			dst = appendCount(dst, v.ends[row]-v.start(row), v.valid[row])
			for i := v.start(row); i < v.ends[row]; i++ {
				if kind.hasText() {
					dst = appendText(dst, v.texts[i])
				}
				if kind.hasInts() {
					dst = binary.AppendVarint(dst, v.ints[i])
				}
			}
		}
		return dst
	case kind.hasText():
		return appendRuns(dst, v.texts[from:to], v.valid[from:to], appendText)
	default:
		return appendRuns(dst, v.ints[from:to], v.valid[from:to], binary.AppendVarint)
	}
}

func appendRuns[T comparable](dst []byte, values []T, valid []bool, appendValue func([]byte, T) []byte) []byte {
	for start, end := 0, 0; start < len(values); start = end {
		for end++; end < len(values) && values[end] == values[start] && valid[end] == valid[start]; {
			end++
		}
		dst = appendCount(dst, end-start, valid[start])
		if valid[start] {
			dst = appendValue(dst, values[start])
		}
	}
	return dst
}

func appendCount(dst []byte, n int, valid bool) []byte {
	return binary.AppendUvarint(dst, uint64(n)<<1|uint64(boolBits(valid)))
}

func appendText(dst []byte, s string) []byte {
	s = validText(s)
	return append(binary.AppendUvarint(dst, uint64(len(s))), s...)
}

// openSegment returns a decoder for a segment's columns, in their order. It keeps nothing of body.
func openSegment(body []byte) (segmentDecoder, error) {
	text := string(body)
	d := segmentDecoder{data: unsafe.Slice(unsafe.StringData(text), len(text)), text: text}
	rows := d.uvarint()
	if d.rows = int(rows); d.bad || rows > segmentRows {
		return d, ErrBadBlock
	}
	return d, nil
}

// column appends the next column's rows to v.
func (d *segmentDecoder) column(v *vector, kind Kind) {
	if kind.nested() {
		d.lists(v, kind, d.rows)
	} else {
		d.runs(v, kind, d.rows)
	}
}

// isWhole reports whether the columns that were read were sound, and all of the segment.
func (d *segmentDecoder) isWhole() bool { return !d.bad && d.at == len(d.data) }

// segmentDecoder reads a segment's body. Once it is bad, its results mean nothing.
type segmentDecoder struct {
	text string // the body, which all strings share
	data []byte // the same memory, for reading numbers
	rows int
	at   int
	bad  bool
}

func (d *segmentDecoder) runs(v *vector, kind Kind, rows int) {
	for rows > 0 && !d.bad {
		n, valid := d.count(rows)
		switch {
		case n == 0:
			d.bad = true
		case !valid:
			v.addNulls(kind, n)
		case kind.hasText():
			v.valid, v.texts = appendRepeated(v.valid, true, n), appendRepeated(v.texts, d.string(), n)
		default:
			v.valid, v.ints = appendRepeated(v.valid, true, n), appendRepeated(v.ints, d.varint(), n)
		}
		rows -= n
	}
}

func (d *segmentDecoder) lists(v *vector, kind Kind, rows int) {
	for ; rows > 0 && !d.bad; rows-- {
		n, valid := d.count(len(d.data) - d.at) // an element takes at least a byte
		d.bad = d.bad || (n > 0 && !valid)
		for range n {
			if kind.hasText() {
				v.texts = append(v.texts, d.string())
			}
			if kind.hasInts() {
				v.ints = append(v.ints, d.varint())
			}
		}
		v.endList(valid)
	}
}

func (d *segmentDecoder) count(limit int) (n int, valid bool) {
	u := d.uvarint()
	if u>>1 > uint64(limit) {
		d.bad = true
		return 0, false
	}
	return int(u >> 1), u&1 == 1
}

func (d *segmentDecoder) uvarint() uint64 {
	u, size := binary.Uvarint(d.data[d.at:])
	if size <= 0 {
		d.bad = true
		return 0
	}
	d.at += size
	return u
}

func (d *segmentDecoder) varint() int64 {
	zigzag := d.uvarint()
	return int64(zigzag>>1) ^ -int64(zigzag&1)
}

func (d *segmentDecoder) string() string {
	n := d.uvarint()
	if n > uint64(len(d.data)-d.at) {
		d.bad = true
		return ""
	}
	d.at += int(n)
	return d.text[d.at-int(n) : d.at]
}
