package snapshot

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
)

type leaf struct {
	Name string
	N    int64
}

type sample struct {
	Flag   bool
	Leaves []leaf
	ByID   map[int]*leaf
	ByName map[string]uint64
	Blob   []byte
}

func newSample() *sample {
	return &sample{
		Flag: true, Leaves: []leaf{{"a", -1 << 63}, {}, {"a", 1<<63 - 1}},
		ByID: map[int]*leaf{3: {"Name", 1}, 1: nil, 2: {}}, ByName: map[string]uint64{"y": 1 << 63, "": 0}, Blob: []byte{0, 1},
	}
}

func TestRoundTrip(t *testing.T) {
	data := Encode(newSample())
	var got sample
	if err := Decode(data, &got); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(newSample(), &got); diff != "" {
		t.Error(diff)
	}
	if !bytes.Equal(Encode(&got), data) {
		t.Error("equal values gave other bytes")
	}
}

func seal(body []byte) []byte {
	var v envelope
	v.add(body)
	return v.seal()
}

func TestABodyOfSeveralFramesComesBackWhole(t *testing.T) {
	want := make([]uint64, frameSize/3) // of nine or ten bytes each
	for i := range want {
		want[i] = uint64(i) * 0x9e3779b97f4a7c15
	}
	data := Encode(&want)
	if size := binary.LittleEndian.Uint64(data[8:]); size < 2*frameSize {
		t.Fatalf("the body has only %d bytes", size)
	}
	var got []uint64
	if err := Decode(data, &got); err != nil || !slices.Equal(got, want) {
		t.Errorf("%d of %d values, equal: %t, error: %v", len(got), len(want), slices.Equal(got, want), err)
	}
}

func TestFieldsAreFoundByName(t *testing.T) {
	type later struct {
		Added string
		N     int64
		Name  string
	}
	var grown later
	if err := Decode(Encode(&leaf{"a", 2}), &grown); err != nil || grown != (later{N: 2, Name: "a"}) {
		t.Errorf("an older snapshot gave %+v, error %v", grown, err)
	}
	if err := Decode(Encode(&later{Added: "x"}), new(leaf)); !errors.Is(err, ErrNewer) {
		t.Errorf("a newer snapshot gave %v", err)
	}
}

func TestEveryFlipAndCutIsCorruption(t *testing.T) {
	data := Encode(newSample())
	for i := range data {
		flipped := bytes.Clone(data)
		flipped[i] ^= 0x10
		for _, damaged := range [][]byte{flipped, data[:i]} {
			if err := Decode(damaged, new(sample)); !errors.Is(err, ErrCorrupt) {
				t.Fatalf("damage at byte %d: %v", i, err)
			}
		}
	}
}

func TestHeaderIsCheckedBeforeAllocating(t *testing.T) {
	for want, edit := range map[error]func([]byte){
		ErrNewer:   func(data []byte) { data[4] = formatVersion + 1 },
		ErrCorrupt: func(data []byte) { binary.LittleEndian.PutUint64(data[8:], 1<<60) },
	} {
		data := Encode(newSample())
		data = data[:len(data)-checksumSize]
		edit(data)
		data = binary.LittleEndian.AppendUint32(data, crc32.Checksum(data, castagnoli))
		if err := Decode(data, new(sample)); !errors.Is(err, want) {
			t.Errorf("got %v, want %v", err, want)
		}
	}
	if err := Decode(seal(binary.AppendUvarint(nil, 1<<40)), new([]leaf)); !errors.Is(err, ErrCorrupt) {
		t.Errorf("a huge length gave %v", err)
	}
}

// FuzzBody gets past the checksum by sealing each body.
func FuzzBody(f *testing.F) {
	data := Encode(newSample())
	body, err := decompressor().DecodeAll(data[headerSize:len(data)-checksumSize], make([]byte, 0, 1024))
	if err != nil {
		f.Fatal(err)
	}
	f.Add(body)
	f.Fuzz(func(t *testing.T, body []byte) {
		var first, second sample
		if err := Decode(seal(body), &first); err != nil {
			if !errors.Is(err, ErrCorrupt) && !errors.Is(err, ErrNewer) {
				t.Errorf("an error of neither kind: %v", err)
			}
			return
		}
		if err := Decode(Encode(&first), &second); err != nil || !bytes.Equal(Encode(&first), Encode(&second)) {
			t.Errorf("%+v came back as %+v, error %v", first, second, err)
		}
	})
}
