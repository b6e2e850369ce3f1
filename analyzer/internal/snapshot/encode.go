package snapshot

import (
	"cmp"
	"encoding/binary"
	"reflect"
	"slices"
	"unsafe"
)

// encoder reads values through their addresses, by a layout that it makes once
// for each type. Reflecting on every field took a tenth of a whole scan.
type encoder struct {
	packed  envelope
	body    []byte // what is not packed yet
	strings map[string]uint64
	layouts map[reflect.Type]*layout

	emptyNumber uint64 // of the string that ends a struct
}

// layout says how a type lies in memory.
type layout struct {
	typ     reflect.Type
	kind    reflect.Kind
	size    uintptr
	element *layout // of a pointer, slice or map
	key     *layout
	fields  []fieldLayout
}

type fieldLayout struct {
	*layout
	name   string
	offset uintptr
	number uint64 // of the name in the string table, once it has one
	// A string field often repeats its last value, which spares the look-up.
	last       string
	lastNumber uint64
}

func (e *encoder) layoutOf(t reflect.Type) *layout {
	if known := e.layouts[t]; known != nil {
		return known
	}
	l := &layout{typ: t, kind: t.Kind(), size: t.Size()}
	e.layouts[t] = l
	switch l.kind {
	case reflect.Map:
		l.key, l.element = e.layoutOf(t.Key()), e.layoutOf(t.Elem())
	case reflect.Pointer, reflect.Slice:
		l.element = e.layoutOf(t.Elem())
	case reflect.Struct:
		for _, field := range fieldsOf(t) {
			l.fields = append(l.fields, fieldLayout{layout: e.layoutOf(field.typ), name: field.name, offset: field.offset})
		}
	}
	return l
}

// reset forgets every string, and keeps the layouts and the room.
func (e *encoder) reset() {
	e.body, e.emptyNumber = e.body[:0], 0
	clear(e.strings)
	for _, l := range e.layouts {
		for i := range l.fields {
			field := &l.fields[i]
			field.number, field.last, field.lastNumber = 0, "", 0
		}
	}
}

func (e *encoder) uvarint(n uint64) { e.body = binary.AppendUvarint(e.body, n) }

func (e *encoder) bool(b bool) {
	if b {
		e.uvarint(1)
	} else {
		e.uvarint(0)
	}
}

// string returns the text's number.
func (e *encoder) string(text string) uint64 {
	n := e.strings[text]
	e.uvarint(n)
	if n == 0 {
		e.uvarint(uint64(len(text)))
		e.body = append(e.body, text...)
		n = uint64(len(e.strings) + 1)
		e.strings[text] = n
	}
	return n
}

// repeat writes text, and keeps its number for the next time.
func (e *encoder) repeat(text string, number *uint64) {
	if *number == 0 {
		*number = e.string(text)
	} else {
		e.uvarint(*number)
	}
}

// anySlice has the header of every slice. Only its length and address may be used.
type anySlice = []struct{}

func (e *encoder) value(l *layout, at unsafe.Pointer) {
	switch l.kind {
	case reflect.Bool:
		e.bool(*(*bool)(at))
	case reflect.Int:
		e.body = binary.AppendVarint(e.body, int64(*(*int)(at)))
	case reflect.Int64:
		e.body = binary.AppendVarint(e.body, *(*int64)(at))
	case reflect.Uint64, reflect.Float64:
		e.uvarint(*(*uint64)(at))
	case reflect.String:
		e.string(*(*string)(at))
	case reflect.Pointer:
		target := *(*unsafe.Pointer)(at)
		if e.bool(target != nil); target != nil {
			e.value(l.element, target)
		}
	case reflect.Slice:
		e.slice(l.element, at)
	case reflect.Map:
		e.mapping(l, reflect.NewAt(l.typ, at).Elem())
	case reflect.Struct:
		e.structure(l, at)
	default:
		panic("snapshot: cannot store a " + l.typ.String())
	}
}

func (e *encoder) slice(element *layout, at unsafe.Pointer) {
	list := *(*anySlice)(at)
	e.uvarint(uint64(len(list)))
	if element.kind == reflect.Uint8 {
		e.body = append(e.body, *(*[]byte)(at)...)
		return
	}
	for i := range uintptr(len(list)) {
		e.value(element, unsafe.Add(unsafe.Pointer(unsafe.SliceData(list)), i*element.size))
		if len(e.body) >= frameSize {
			e.pack()
		}
	}
}

func (e *encoder) pack() {
	e.packed.add(e.body)
	e.body = e.body[:0]
}

func (e *encoder) mapping(l *layout, v reflect.Value) {
	keys := v.MapKeys()
	slices.SortFunc(keys, func(a, b reflect.Value) int {
		if a.CanInt() {
			return cmp.Compare(a.Int(), b.Int())
		}
		return cmp.Compare(a.String(), b.String())
	})
	e.uvarint(uint64(len(keys)))
	// A map's entries have no address, so each is copied.
	keyCopy, valueCopy := reflect.New(l.key.typ), reflect.New(l.element.typ)
	for _, key := range keys {
		keyCopy.Elem().Set(key)
		valueCopy.Elem().Set(v.MapIndex(key))
		e.value(l.key, keyCopy.UnsafePointer())
		e.value(l.element, valueCopy.UnsafePointer())
	}
}

func (e *encoder) structure(l *layout, base unsafe.Pointer) {
	for i := range l.fields {
		field := &l.fields[i]
		at := unsafe.Add(base, field.offset)
		if field.isEmpty(at) {
			continue
		}
		e.repeat(field.name, &field.number)
		if field.kind != reflect.String {
			e.value(field.layout, at)
			continue
		}
		if text := *(*string)(at); text != field.last {
			field.last, field.lastNumber = text, 0
		}
		e.repeat(field.last, &field.lastNumber)
	}
	e.repeat("", &e.emptyNumber)
}

// isEmpty makes no difference between a nil list and an empty one.
func (l *layout) isEmpty(at unsafe.Pointer) bool {
	switch l.kind {
	case reflect.Bool:
		return !*(*bool)(at)
	case reflect.Int:
		return *(*int)(at) == 0
	case reflect.Int64, reflect.Uint64:
		return *(*int64)(at) == 0
	case reflect.String:
		return *(*string)(at) == ""
	case reflect.Pointer:
		return *(*unsafe.Pointer)(at) == nil
	case reflect.Slice:
		return len(*(*anySlice)(at)) == 0
	case reflect.Map:
		return reflect.NewAt(l.typ, at).Elem().Len() == 0
	case reflect.Struct:
		for i := range l.fields {
			if field := &l.fields[i]; !field.isEmpty(unsafe.Add(at, field.offset)) {
				return false
			}
		}
		return true
	}
	return false
}
