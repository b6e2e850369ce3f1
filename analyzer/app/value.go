package app

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Opt is a value that may be unknown. The zero Opt is unknown.
type Opt[T any] struct {
	V     T
	Valid bool
}

// Some returns a known value.
func Some[T any](v T) Opt[T] { return Opt[T]{V: v, Valid: true} }

// Or returns the value, or fallback when it is unknown.
func (o Opt[T]) Or(fallback T) T {
	if o.Valid {
		return o.V
	}
	return fallback
}

// MarshalJSON writes an unknown value as null.
func (o Opt[T]) MarshalJSON() ([]byte, error) {
	if !o.Valid {
		return []byte("null"), nil
	}
	return json.Marshal(o.V)
}

// UnmarshalJSON reads null as an unknown value.
func (o *Opt[T]) UnmarshalJSON(data []byte) error {
	*o = Opt[T]{Valid: string(data) != "null"}
	return json.Unmarshal(data, &o.V)
}

// Sum adds values up. It is unknown if any is, or if there are none.
func Sum(values ...Opt[int64]) (total Opt[int64]) {
	for _, value := range values {
		if !value.Valid {
			return Opt[int64]{}
		}
		total = Some(total.V + value.V)
	}
	return total
}

// Max returns the greater of two values, or the one that is known.
func Max(a, b Opt[int64]) Opt[int64] {
	if !a.Valid || (b.Valid && b.V > a.V) {
		return b
	}
	return a
}

// Ratio returns part/whole, which is unknown unless whole is positive.
func Ratio(part, whole int64) Opt[float64] {
	if whole <= 0 {
		return Opt[float64]{}
	}
	return Some(float64(part) / float64(whole))
}

// Time is a moment in milliseconds since the Unix epoch. Zero is unknown.
type Time int64

// Known reports whether the log gave this time.
func (t Time) Known() bool { return t > 0 }

// UTC converts t to a time.Time.
func (t Time) UTC() time.Time { return time.UnixMilli(int64(t)).UTC() }

// Span is a stretch of time, from Start up to End.
type Span struct{ Start, End Time }

// Millis is the span's length: unknown if an end is missing or they are out of order.
func (s Span) Millis() Opt[int64] {
	if !s.Start.Known() || s.End < s.Start {
		return Opt[int64]{}
	}
	return Some(int64(s.End - s.Start))
}

// Merge returns the time that spans cover, as disjoint spans in order.
// Spans of unknown length are left out.
func Merge(spans []Span) []Span {
	sorted := slices.DeleteFunc(slices.Clone(spans), func(s Span) bool { return !s.Millis().Valid })
	slices.SortFunc(sorted, func(a, b Span) int { return cmp.Compare(a.Start, b.Start) })
	merged := sorted[:0]
	for _, s := range sorted {
		if last := len(merged) - 1; last >= 0 && s.Start <= merged[last].End {
			merged[last].End = max(merged[last].End, s.End)
		} else {
			merged = append(merged, s)
		}
	}
	return merged
}

// CoveredMillis is the time during which at least one of spans runs.
func CoveredMillis(spans []Span) int64 {
	var total int64
	for _, s := range Merge(spans) {
		total += s.Millis().V
	}
	return total
}

// Property is one setting.
type Property struct{ Key, Value string }

// Properties are settings, sorted by key.
type Properties []Property

// Lookup returns the value of key and whether it is set.
func (p Properties) Lookup(key string) (string, bool) {
	i, found := slices.BinarySearchFunc(p, key, func(p Property, key string) int { return strings.Compare(p.Key, key) })
	if !found {
		return "", false
	}
	return p[i].Value, true
}

// Get returns the value of key, or "".
func (p Properties) Get(key string) string {
	value, _ := p.Lookup(key)
	return value
}

// Bytes reads a setting as Spark reads a size. A bare number counts in unit, such as "m" or "b".
func (p Properties) Bytes(key, unit string) Opt[int64] {
	text := strings.ToLower(strings.TrimSpace(p.Get(key)))
	digits := strings.TrimRight(text, "kmgtb")
	shift, known := sizeShifts[cmp.Or(text[len(digits):], unit)]
	n, err := strconv.ParseInt(digits, 10, 63-shift)
	if !known || err != nil || n <= 0 {
		return Opt[int64]{}
	}
	return Some(n << shift)
}

var sizeShifts = map[string]int{"b": 0, "k": 10, "kb": 10, "m": 20, "mb": 20, "g": 30, "gb": 30, "t": 40, "tb": 40}

// Count says how often something named occurred. Lists of them are sorted by name.
type Count struct {
	Name string
	N    int64
}
