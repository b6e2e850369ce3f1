package timeline

import (
	"bytes"
	"compress/flate"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"reflect"
	"strings"

	"github.com/hamba/avro/v2"

	"github.com/stagescan/stagescan/internal/safetext"
)

// The Avro library parses schemas for us, but not data: its decoders trust the
// counts that they read, so one damaged byte can make them spin or exhaust memory.
// The walker below checks every count against the bytes that are left, and bounds
// its own steps and the values that it stores. docs/design.md compares the two.

const (
	avroMagic    = "Obj\x01"
	maxAvroDepth = 64
)

// schemas caches parsed schemas by their text. A table uses a handful.
type schemas map[string]avro.Schema

func (s schemas) parse(text []byte) (avro.Schema, error) {
	if schema, ok := s[string(text)]; ok {
		return schema, nil
	}
	var tree any
	if err := json.Unmarshal(text, &tree); err != nil {
		return nil, fmt.Errorf("its Avro schema: %w", err)
	}
	dropDefaults(tree)
	plain, err := json.Marshal(tree)
	if err != nil {
		return nil, fmt.Errorf("its Avro schema: %w", err)
	}
	// A cache of its own, since releases give one name to different records.
	schema, err := avro.ParseBytesWithCache(plain, "", &avro.SchemaCache{})
	if err != nil {
		return nil, errors.New("its Avro schema: " + safetext.Cut(err.Error(), 200)) // the library may quote the whole schema
	}
	s[string(text)] = schema
	return schema, nil
}

// dropDefaults removes what only a reader's schema needs. Hudi 0.8 wrote invalid defaults.
func dropDefaults(node any) {
	switch node := node.(type) {
	case map[string]any:
		delete(node, "default")
		for _, child := range node {
			dropDefaults(child)
		}
	case []any:
		for _, child := range node {
			dropDefaults(child)
		}
	}
}

// firstBlock returns the header and the first block of an Avro object container file.
func firstBlock(data []byte) (header map[string][]byte, block []byte, err error) {
	w := newWalker()
	w.start(bytes.TrimPrefix(data, []byte(avroMagic)))
	header = map[string][]byte{}
	w.blocks(func() {
		key := string(w.bytes())
		header[key] = w.bytes()
	})
	marker := w.take(16)
	records := w.long()
	block = w.bytes()
	if !bytes.Equal(w.take(16), marker) || records < 1 {
		w.fail(errors.New("damaged Avro block"))
	}
	return header, block, w.err
}

// decodeContainer decodes the first record of an Avro object container file.
func (s schemas) decodeContainer(data []byte, into any) error {
	header, block, err := firstBlock(data)
	if err != nil {
		return err
	}
	schema, err := s.parse(header["avro.schema"])
	if err != nil {
		return err
	}
	switch codec := string(header["avro.codec"]); codec {
	case "", "null":
	case "deflate":
		if block, err = io.ReadAll(io.LimitReader(flate.NewReader(bytes.NewReader(block)), maxInstantBytes)); err != nil {
			return fmt.Errorf("inflate Avro block: %w", err)
		}
	default:
		return fmt.Errorf("unsupported Avro codec %.20q", codec)
	}
	return newWalker().decodeDatum(schema, block, into)
}

// decodeDatum decodes one bare Avro value into a pointer to a struct. Record
// fields go to the struct's fields of the same name, whatever its case, as with
// encoding/json. Unions are transparent, and what has no place is skipped.
func (w *walker) decodeDatum(schema avro.Schema, data []byte, into any) error {
	w.start(data)
	w.value(schema, reflect.ValueOf(into).Elem(), 0)
	return w.err
}

// walker reads Avro's binary encoding. After an error it yields zero values.
type walker struct {
	data   []byte
	err    error
	steps  int // values left to visit: some take no bytes, so bytes alone are no bound
	items  int // array and map items left to store
	fields map[placement][]int
}

func newWalker() *walker { return &walker{fields: map[placement][]int{}} }

// start turns to new data, keeping what has been learnt about schemas.
func (w *walker) start(data []byte) {
	*w = walker{data: data, steps: 8*len(data) + 1024, items: maxValues, fields: w.fields}
}

func (w *walker) fail(err error) {
	if w.err == nil {
		w.err, w.data = err, nil
	}
}

func (w *walker) take(n int64) []byte {
	if n < 0 || n > int64(len(w.data)) {
		w.fail(errAvroCut)
		return nil
	}
	taken := w.data[:n]
	w.data = w.data[n:]
	return taken
}

var errAvroCut = errors.New("cut or damaged Avro data")

func (w *walker) long() int64 {
	value, n := binary.Varint(w.data) // Go's varints are Avro's: zigzag, base 128
	if n <= 0 {
		w.fail(errAvroCut)
		return 0
	}
	w.data = w.data[n:]
	return value
}

func (w *walker) bytes() []byte { return w.take(w.long()) }

// blocks calls item for each item of an array or map.
func (w *walker) blocks(item func()) {
	for count := w.long(); count != 0; count = w.long() {
		if count < 0 { // the block's size follows
			count = -count
			w.long()
		}
		for ; count > 0 && w.err == nil; count-- {
			item()
		}
	}
}

// value reads one value into dst, or skips it if dst is invalid.
func (w *walker) value(schema avro.Schema, dst reflect.Value, depth int) {
	if w.steps--; w.steps < 0 || depth > maxAvroDepth {
		w.fail(errAvroCut)
	}
	if w.err != nil {
		return
	}
	switch schema := schema.(type) {
	case *avro.RefSchema:
		w.value(schema.Schema(), dst, depth+1)
	case *avro.UnionSchema:
		if i := w.long(); i >= 0 && i < int64(len(schema.Types())) {
			w.value(schema.Types()[i], dst, depth+1)
		} else {
			w.fail(errAvroCut)
		}
	case *avro.RecordSchema:
		w.record(schema, w.target(dst, reflect.Struct), depth+1)
	case *avro.ArraySchema:
		w.array(schema, w.target(dst, reflect.Slice), depth+1)
	case *avro.MapSchema:
		w.dictionary(schema, w.target(dst, reflect.Map), depth+1)
	case *avro.FixedSchema:
		w.take(int64(schema.Size()))
	default:
		w.primitive(schema.Type(), dst)
	}
}

// target follows pointers, filling them in, to a value of the wanted kind.
func (w *walker) target(dst reflect.Value, kind reflect.Kind) reflect.Value {
	if dst.Kind() == reflect.Pointer {
		dst.Set(reflect.New(dst.Type().Elem()))
		dst = dst.Elem()
	}
	if dst.IsValid() && dst.Kind() != kind {
		w.fail(fmt.Errorf("its Avro schema has a %s in place of a %s", kind, dst.Kind()))
		return reflect.Value{}
	}
	return dst
}

func (w *walker) primitive(kind avro.Type, dst reflect.Value) {
	switch kind {
	case avro.Int, avro.Long:
		if n, dst := w.long(), w.target(dst, reflect.Int64); dst.IsValid() {
			dst.SetInt(n)
		}
	case avro.String, avro.Bytes:
		if text, dst := w.bytes(), w.target(dst, reflect.String); dst.IsValid() {
			dst.SetString(strings.ToValidUTF8(string(text), "\ufffd"))
		}
	case avro.Enum:
		w.long()
	case avro.Boolean:
		w.take(1)
	case avro.Float:
		w.take(4)
	case avro.Double:
		w.take(8)
	}
}

func (w *walker) record(schema *avro.RecordSchema, dst reflect.Value, depth int) {
	var places []int
	if dst.IsValid() {
		places = w.places(schema, dst.Type())
	}
	for i, field := range schema.Fields() {
		var into reflect.Value
		if places != nil && places[i] >= 0 {
			into = dst.Field(places[i])
		}
		if w.value(field.Type(), into, depth); w.err != nil {
			return
		}
	}
}

// places returns the index in typ of each of a record's fields, or -1.
func (w *walker) places(schema *avro.RecordSchema, typ reflect.Type) []int {
	key := placement{schema, typ}
	places, ok := w.fields[key]
	if !ok {
		for _, field := range schema.Fields() {
			place := -1
			if found, ok := typ.FieldByNameFunc(func(name string) bool { return strings.EqualFold(name, field.Name()) }); ok {
				place = found.Index[0]
			}
			places = append(places, place)
		}
		w.fields[key] = places
	}
	return places
}

type placement struct {
	schema *avro.RecordSchema
	typ    reflect.Type
}

func (w *walker) array(schema *avro.ArraySchema, dst reflect.Value, depth int) {
	w.blocks(func() {
		item := w.item(schema.Items(), dst, depth)
		if item.IsValid() {
			dst.Set(reflect.Append(dst, item))
		}
	})
}

func (w *walker) dictionary(schema *avro.MapSchema, dst reflect.Value, depth int) {
	if dst.IsValid() {
		dst.Set(reflect.MakeMap(dst.Type()))
	}
	w.blocks(func() {
		key := w.bytes()
		if item := w.item(schema.Values(), dst, depth); item.IsValid() {
			dst.SetMapIndex(reflect.ValueOf(strings.ToValidUTF8(string(key), "\ufffd")), item)
		}
	})
}

// item reads one item for the slice or map dst.
func (w *walker) item(schema avro.Schema, dst reflect.Value, depth int) reflect.Value {
	var item reflect.Value
	if dst.IsValid() {
		if w.items--; w.items < 0 {
			w.fail(errTooManyValues)
		}
		item = reflect.New(dst.Type().Elem()).Elem()
	}
	w.value(schema, item, depth)
	return item
}

var errTooManyValues = fmt.Errorf("%w: over %d values", errTooLarge, maxValues)
