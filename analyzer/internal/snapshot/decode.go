package snapshot

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"reflect"
)

// A body may allocate this much, so that one made of empty structs cannot take all memory.
const (
	baseBudget    = 1 << 20
	budgetPerByte = 128
)

// decoder reads a body. Its first error sticks, and makes every later read give zero.
type decoder struct {
	rest    []byte
	strings []string
	budget  uint64
	err     error
}

func (d *decoder) fail(err error) {
	if d.err == nil {
		d.err = err
	}
	d.rest = nil
}

func (d *decoder) corrupt(why string) {
	if d.err == nil {
		d.fail(fmt.Errorf("%w: %s", ErrCorrupt, why))
	}
}

func (d *decoder) uvarint() uint64 {
	n, size := binary.Uvarint(d.rest)
	if size <= 0 {
		d.corrupt("it ends early")
		return 0
	}
	d.rest = d.rest[size:]
	return n
}

// length reads how many items of a size follow, and checks it before anything is allocated.
func (d *decoder) length(itemSize uintptr) int {
	n := d.uvarint()
	if n > uint64(len(d.rest)) || n*uint64(itemSize) > d.budget {
		d.corrupt("a length exceeds the data")
		return 0
	}
	d.budget -= n * uint64(itemSize)
	return int(n)
}

func (d *decoder) bytes() []byte {
	n := d.length(1)
	data := d.rest[:n]
	d.rest = d.rest[n:]
	return data
}

func (d *decoder) string() string {
	n := d.uvarint()
	switch {
	case d.err != nil:
		return ""
	case n == 0:
		d.strings = append(d.strings, string(d.bytes()))
		return d.strings[len(d.strings)-1]
	case n > uint64(len(d.strings)):
		d.corrupt("unknown string")
		return ""
	}
	return d.strings[n-1]
}

func (d *decoder) value(v reflect.Value) {
	switch v.Kind() {
	case reflect.Bool:
		v.SetBool(d.uvarint() != 0)
	case reflect.Int, reflect.Int64:
		zigzag := d.uvarint()
		v.SetInt(int64(zigzag>>1) ^ -int64(zigzag&1))
	case reflect.Uint64:
		v.SetUint(d.uvarint())
	case reflect.Float64:
		v.SetFloat(math.Float64frombits(d.uvarint()))
	case reflect.String:
		v.SetString(d.string())
	case reflect.Pointer:
		if d.uvarint() != 0 {
			v.Set(reflect.New(v.Type().Elem()))
			d.value(v.Elem())
		}
	case reflect.Slice:
		d.slice(v)
	case reflect.Map:
		d.mapping(v)
	case reflect.Struct:
		d.structure(v)
	default:
		panic("snapshot: cannot load a " + v.Type().String())
	}
}

func (d *decoder) slice(v reflect.Value) {
	element := v.Type().Elem()
	if element.Kind() == reflect.Uint8 {
		v.SetBytes(bytes.Clone(d.bytes()))
		return
	}
	n := d.length(element.Size())
	v.Grow(n)
	v.SetLen(n)
	for i := 0; i < n && d.err == nil; i++ {
		d.value(v.Index(i))
	}
}

func (d *decoder) mapping(v reflect.Value) {
	t := v.Type()
	n := d.length(t.Key().Size() + t.Elem().Size())
	v.Set(reflect.MakeMapWithSize(t, n))
	for i := 0; i < n && d.err == nil; i++ {
		key, value := reflect.New(t.Key()).Elem(), reflect.New(t.Elem()).Elem()
		d.value(key)
		d.value(value)
		v.SetMapIndex(key, value)
	}
}

func (d *decoder) structure(v reflect.Value) {
	fields, next := fieldsOf(v.Type()), 0
	for name := d.string(); name != ""; name = d.string() {
		// Fields come in order of declaration, unless a release has moved one.
		tried := 0
		for ; tried < len(fields) && fields[next].name != name; tried++ {
			next = (next + 1) % len(fields)
		}
		if tried == len(fields) {
			d.fail(fmt.Errorf("%w: it has a field %q in %s", ErrNewer, name, v.Type()))
			return
		}
		d.value(v.Field(fields[next].index))
	}
}
