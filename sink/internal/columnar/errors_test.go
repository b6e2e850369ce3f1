package columnar

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
)

func TestMisuseIsRefused(t *testing.T) {
	f := open(t, encode(t, samples, randomSamples(4, 3)))
	retyped := NewTable("samples", "", slices.Concat(sampleColumns[1:], []Column[sample]{Int("key", "", func(sample) int { return 0 })})...)
	block := samples.Append(nil, randomSamples(4, 3))
	flipped := bytes.Clone(block)
	flipped[len(flipped)/2] ^= 1
	writer := func(s *Schema) *Writer { return NewWriter(new(bytes.Buffer), s) }
	_, notParquet := Open(strings.NewReader("not a Parquet file"), 18)

	for _, c := range []struct {
		err  error
		want string
	}{
		{writer(oldSamples.Schema).Copy(f, nil, nil), "column share is unknown to this release"},
		{f.Split(oldSamples.Schema, "key", nil), "column share is unknown to this release"},
		{f.Split(samples.Schema, "n", nil), "no text column n"},
		{writer(retyped.Schema).Copy(f, nil, nil), "column key has another type"},
		{f.Scan(Into{"key": new(int64)}, nil), "column key has another type"},
		{f.Scan(Into{"key": "by value"}, nil), "column key cannot be read into string"},
		{Into{"typo": new(string)}.Check(samples.Schema), "no column is named typo"},
		{writer(oldSamples.Schema).Append(block), ErrBadBlock.Error()},
		{writer(samples.Schema).Append(flipped), ErrBadBlock.Error()},
		{writer(samples.Schema).Append(block[:len(block)-1]), ErrBadBlock.Error()},
		{notParquet, "read Parquet footer"},
	} {
		if c.err == nil || !strings.Contains(c.err.Error(), c.want) {
			t.Errorf("error %v, want %q", c.err, c.want)
		}
	}
}

var errBroken = errors.New("broken device")

// flaky fails one read or write, and fails the test if it is closed.
type flaky struct {
	t      *testing.T
	data   []byte
	failIn int
}

func (f *flaky) Write(p []byte) (int, error) {
	if f.failIn--; f.failIn == 0 {
		return 0, errBroken
	}
	return len(p), nil
}

func (f *flaky) ReadAt(p []byte, offset int64) (int, error) {
	if f.failIn--; f.failIn == 0 {
		return 0, errBroken
	}
	return bytes.NewReader(f.data).ReadAt(p, offset)
}

func (f *flaky) Close() error {
	f.t.Error("the output was closed")
	return nil
}

func TestEveryFailedReadAndWriteIsReported(t *testing.T) {
	data := encode(t, samples, randomSamples(5, 20))
	for n := 1; ; n++ {
		device := &flaky{t, data, n}
		f, err := Open(device, int64(len(data)))
		if err == nil {
			w := NewWriter(device, samples.Schema)
			_ = w.Copy(f, nil, nil) // Close must repeat the error
			err = w.Close(nil)
		}
		if device.failIn > 0 {
			must(t, err)
			return
		}
		if !errors.Is(err, errBroken) {
			t.Fatalf("call %d failed, and the result is %v", n, err)
		}
	}
}

// Parquet's footer has no checksum, so some damage passes. None may crash or lose a row.
func TestDamagedFilesNeverCrash(t *testing.T) {
	data := encode(t, samples, randomSamples(6, 8))
	for i := range data {
		damaged := bytes.Clone(data)
		damaged[i] ^= 1 << (i % 8)
		f, err := Open(bytes.NewReader(damaged), int64(len(damaged)))
		if err != nil {
			continue
		}
		f.Latest("seen_at")
		if w := NewWriter(io.Discard, samples.Schema); w.Copy(f, nil, nil) == nil && w.Rows() != 8 {
			t.Errorf("with byte %d damaged, %d of 8 rows were copied without an error", i, w.Rows())
		}
	}
}

func FuzzSegment(f *testing.F) {
	for n := range 4 {
		f.Add(samples.Append(nil, randomSamples(uint64(n), 1+n*5))[segmentHeaderBytes:])
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		columns := make([]vector, len(samples.Fields))
		rows, err := decodeSegment(body, samples.Schema, columns)
		if err != nil {
			return
		}
		again := appendSegments(nil, samples.Schema, 0, rows, func(dst []byte, i, from, to int) []byte {
			return columns[i].encode(dst, samples.Fields[i].Kind, from, to)
		})
		if w := NewWriter(new(bytes.Buffer), samples.Schema); w.Append(again) != nil || w.Rows() != int64(rows) {
			t.Errorf("%d accepted rows became %d when encoded again: %v", rows, w.Rows(), w.err)
		}
	})
}

// decodeSegment appends a segment's rows to columns, as a writer does, and returns their number.
func decodeSegment(body []byte, s *Schema, columns []vector) (int, error) {
	segment, err := openSegment(body)
	if err != nil {
		return 0, err
	}
	w := Writer{schema: s, columns: columns, segments: []segmentDecoder{segment}, buffered: len(columns[0].valid) + segment.rows}
	return segment.rows, w.decodeSegments()
}
