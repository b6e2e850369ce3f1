package columnar

import (
	"math"
	"strings"
	"sync"
	"unicode/utf8"
)

// vector holds some rows of one column. A scalar column has one value per row,
// the zero value under NULL. A nested one has its rows' elements back to back.
type vector struct {
	valid []bool
	ints  []int64 // also times, flags and the bits of floats
	texts []string
	ends  []int // of a nested column: where each row's elements end
}

var scratchVectors = sync.Pool{New: func() any { return new(vector) }}

func (v *vector) reset() {
	clear(v.texts) // lets go of the memory that they point into
	v.valid, v.ints, v.texts, v.ends = v.valid[:0], v.ints[:0], v.texts[:0], v.ends[:0]
}

func (v *vector) addInt(n int64, valid bool) {
	if !valid {
		n = 0
	}
	v.valid, v.ints = append(v.valid, valid), append(v.ints, n)
}

func (v *vector) addText(s string, valid bool) {
	if !valid {
		s = ""
	}
	v.valid, v.texts = append(v.valid, valid), append(v.texts, s)
}

// endList makes a row of the elements that were appended since the last one.
func (v *vector) endList(valid bool) {
	v.valid, v.ends = append(v.valid, valid), append(v.ends, max(len(v.ints), len(v.texts)))
}

// start returns where a nested row's elements begin. The row may be one past the last.
func (v *vector) start(row int) int {
	if row == 0 {
		return 0
	}
	return v.ends[row-1]
}

// reserve makes room for more rows, and for one element each if they are nested.
func (v *vector) reserve(kind Kind, rows int) {
	v.valid = reserve(v.valid, rows)
	if kind.nested() {
		v.ends = reserve(v.ends, rows)
	}
	if kind.hasInts() {
		v.ints = reserve(v.ints, rows)
	}
	if kind.hasText() {
		v.texts = reserve(v.texts, rows)
	}
}

func (v *vector) addNulls(kind Kind, n int) {
	v.valid = appendRepeated(v.valid, false, n)
	switch {
	case kind.nested():
		v.ends = appendRepeated(v.ends, max(len(v.ints), len(v.texts)), n)
	case kind.hasText():
		v.texts = appendRepeated(v.texts, "", n)
	default:
		v.ints = appendRepeated(v.ints, 0, n)
	}
}

// addRows appends rows of src and returns the bytes of text that they keep alive.
func (v *vector) addRows(kind Kind, src *vector, from, to int) (textBytes int) {
	v.reserve(kind, to-from)
	v.valid = append(v.valid, src.valid[from:to]...)
	if kind.nested() {
		shift := max(len(v.ints), len(v.texts)) - src.start(from)
		for _, end := range src.ends[from:to] {
			v.ends = append(v.ends, end+shift)
		}
		from, to = src.start(from), src.start(to)
	}
	if kind.hasInts() {
		v.ints = append(v.ints, src.ints[from:to]...)
	}
	if kind.hasText() {
		v.texts = append(v.texts, src.texts[from:to]...)
		previous := ""
		for _, s := range src.texts[from:to] {
			if s != previous {
				textBytes, previous = textBytes+len(s), s
			}
		}
	}
	return textBytes
}

// toMicros converts times from milliseconds. One that microseconds cannot
// hold, 290,000 years away, comes from a broken clock and becomes NULL.
func (v *vector) toMicros() {
	const most = math.MaxInt64 / microsPerMilli
	for i, millis := range v.ints {
		v.ints[i], v.valid[i] = millis*microsPerMilli, v.valid[i] && -most <= millis && millis <= most
	}
}

func appendRepeated[T any](s []T, value T, n int) []T {
	if n == 1 {
		return append(s, value)
	}
	s = extend(s, n)
	for i := len(s) - n; i < len(s); i++ {
		s[i] = value
	}
	return s
}

// extend lengthens s by n elements, which may hold anything.
func extend[T any](s []T, n int) []T { return reserve(s, n)[:len(s)+n] }

// reserve makes room for n more elements. It doubles, where append would grow a
// large slice by a quarter and so copy it several times as often.
func reserve[T any](s []T, n int) []T {
	if len(s)+n <= cap(s) {
		return s
	}
	return append(make([]T, 0, max(len(s)+n, 2*len(s))), s...)
}

// resize reuses s for n elements, which may hold anything.
func resize[T any](s []T, n int) []T { return extend(s[:0], n) }

func boolBits(b bool) int64 {
	if b {
		return 1
	}
	return 0
}

func validText(s string) string {
	if utf8.ValidString(s) {
		return s
	}
	return strings.ToValidUTF8(s, "\uFFFD")
}
