package eventlog

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/stagescan/stagescan/analyzer/app"
)

// propertyMemo remembers the last settings of a job or stage. The next event's
// are often the same, and else differ in a few of up to a thousand entries.
type propertyMemo struct {
	raw    []byte
	parsed *Properties
	// places locates each of parsed.List in raw. spare is the room for the next.
	places, spare []propertyPlace
	spareList     []app.Property
}

// propertyPlace is where a key's content and a whole string value start and end.
type propertyPlace struct{ key, value rawText }

// resyncWindow is how many entries in a row may be gone without losing the place in the last list.
const resyncWindow = 8

// find returns the index of key, if it is at or soon after from.
func (m *propertyMemo) find(key []byte, from int) (int, bool) {
	for i := from; i < min(len(m.places), from+resyncWindow); i++ {
		if bytes.Equal(m.places[i].key.in(m.raw), key) {
			return i, true
		}
	}
	return 0, false
}

// properties decodes a job's or stage's settings.
func (d *Decoder) properties() *Properties {
	last := &d.lastProperties
	if d.scan.Consume(last.raw) {
		return last.parsed
	}
	if d.scan.Peek() != '{' {
		return nil
	}
	object, origin := d.scan.Rest(), d.scan.Pos()
	parsed, places := &Properties{slices.Grow(last.spareList[:0], len(last.places)+4)}, last.spare[:0]
	next := 0
	for key := range d.scan.Fields {
		start := d.scan.Pos() - origin
		i, known := last.find(key, next)
		if known {
			next = i + 1
		}
		if known && !d.GeneralOnly && d.scan.Consume(last.places[i].value.in(last.raw)) {
			parsed.List = append(parsed.List, last.parsed.List[i])
		} else {
			parsed.List = append(parsed.List, d.texts.property(key, d.scan.Raw()))
		}
		keyStart := cap(object) - cap(key) // both are slices of the line
		place := propertyPlace{key: rawText{keyStart, keyStart + len(key)}}
		if d.scan.Err() == nil && object[start] == '"' {
			place.value = rawText{start, d.scan.Pos() - origin}
		}
		places = append(places, place)
	}
	if d.scan.Err() == nil {
		*last = propertyMemo{append(last.raw[:0], d.scan.Since(origin)...), parsed, places, last.places, cmp.Or(last.parsed, new(Properties)).List}
	}
	return parsed
}
