// Package snapshot stores plain Go data compactly, by field name.
//
// A snapshot is
//
//	"SSNP"   magic
//	uint32   format version
//	uint64   size of the body
//	         the body, as one or more zstd frames
//	uint32   CRC-32C of all that precedes
//
// in little-endian order. The body is one value:
//
//	bool     a byte
//	integer  a varint
//	float    its 64 bits, as an integer
//	string   a varint n: the n-th distinct string so far, or with n = 0 a new one,
//	         whose length and bytes follow
//	slice    a length, then the elements
//	map      a length, then keys and values, sorted by key
//	pointer  a bool, then the value if true
//	struct   for each exported field that is not zero, its name as a string and
//	         its value; then the empty string
//
// Fields are found by name and absent ones are zero, so every release reads what
// an earlier one wrote. An unknown name means that a later release wrote it.
// Nothing in a snapshot names a file.
package snapshot

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"reflect"
	"sync"

	"github.com/klauspost/compress/zstd"
)

// Every error of Decode matches one of these.
var (
	ErrCorrupt = errors.New("corrupt snapshot")
	ErrNewer   = errors.New("snapshot of a newer stagescan")
)

const (
	magic         = "SSNP"
	formatVersion = 1
	headerSize    = 16
	checksumSize  = 4

	// Bounds on what a snapshot may make Decode allocate.
	maxBodySize = 4 << 30
	// zstd's best case is a run of 128 KiB in 4 bytes.
	maxExpansion = 32 << 10
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// The options are constants that the library accepts, so neither constructor can fail.
var (
	compressor = sync.OnceValue(func() *zstd.Encoder {
		encoder, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderCRC(false), zstd.WithWindowSize(1<<20))
		return encoder
	})
	decompressor = sync.OnceValue(func() *zstd.Decoder {
		decoder, _ := zstd.NewReader(nil, zstd.WithDecodeAllCapLimit(true), zstd.WithDecoderMaxMemory(maxBodySize))
		return decoder
	})
)

// Encode stores the value that pointer points to. Equal values give equal bytes.
func Encode(pointer any) []byte {
	e := encoders.Get().(*encoder)
	v := reflect.ValueOf(pointer)
	e.value(e.layoutOf(v.Type().Elem()), v.UnsafePointer())
	e.pack()
	small := e.packed.size <= maxPooledBody // a huge log must not leave its buffers behind
	data := e.packed.seal()
	if small {
		e.reset()
		encoders.Put(e)
	}
	return data
}

var encoders = sync.Pool{New: func() any {
	return &encoder{strings: map[string]uint64{}, layouts: map[reflect.Type]*layout{}}
}}

// frameSize is how much of a body gathers before it is compressed. Growing a
// whole large body takes several times its size.
const frameSize = 1 << 20

const maxPooledBody = 16 << 20

// envelope is a snapshot in the making.
type envelope struct {
	data []byte // room for the header, then the frames
	size uint64 // of the body in them
}

func (v *envelope) add(body []byte) {
	if v.data == nil {
		v.data = make([]byte, headerSize, headerSize+len(body)/4)
	}
	v.data = compressor().EncodeAll(body, v.data)
	v.size += uint64(len(body))
}

// seal returns the snapshot and empties the envelope.
func (v *envelope) seal() []byte {
	data := v.data
	copy(data, magic)
	binary.LittleEndian.PutUint32(data[4:], formatVersion)
	binary.LittleEndian.PutUint64(data[8:], v.size)
	*v = envelope{}
	return binary.LittleEndian.AppendUint32(data, crc32.Checksum(data, castagnoli))
}

// Decode fills the zero value that pointer points to.
func Decode(data []byte, pointer any) error {
	if len(data) < headerSize+checksumSize || string(data[:len(magic)]) != magic {
		return fmt.Errorf("%w: no header", ErrCorrupt)
	}
	// Every format version keeps this frame, so damage is never taken for a newer version.
	data, checksum := data[:len(data)-checksumSize], binary.LittleEndian.Uint32(data[len(data)-checksumSize:])
	if crc32.Checksum(data, castagnoli) != checksum {
		return fmt.Errorf("%w: wrong checksum", ErrCorrupt)
	}
	if version := binary.LittleEndian.Uint32(data[4:]); version > formatVersion {
		return fmt.Errorf("%w: format %d, and this one reads up to %d", ErrNewer, version, formatVersion)
	}
	size := binary.LittleEndian.Uint64(data[8:])
	if size > maxBodySize || size > uint64(len(data))*maxExpansion {
		return fmt.Errorf("%w: claims a size of %d bytes", ErrCorrupt, size)
	}
	body, err := decompressor().DecodeAll(data[headerSize:], make([]byte, 0, size))
	if err != nil {
		return fmt.Errorf("%w: %w", ErrCorrupt, err)
	}

	d := decoder{rest: body, budget: baseBudget + budgetPerByte*size}
	d.value(reflect.ValueOf(pointer).Elem())
	if len(d.rest) > 0 {
		d.corrupt("bytes after the end")
	}
	return d.err
}

// structField is an exported field, or an embedded struct under its type's name.
type structField struct {
	name   string
	index  int
	offset uintptr
	typ    reflect.Type
}

var structFields sync.Map // reflect.Type to []structField

func fieldsOf(t reflect.Type) []structField {
	if known, ok := structFields.Load(t); ok {
		return known.([]structField)
	}
	var fields []structField
	for i := range t.NumField() {
		if field := t.Field(i); field.IsExported() {
			fields = append(fields, structField{field.Name, i, field.Offset, field.Type})
		}
	}
	structFields.Store(t, fields)
	return fields
}
