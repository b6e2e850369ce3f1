// Package codec turns a stored file into UTF-8 text, recognising its
// compression and encoding by content: extensions are often wrong.
package codec

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
)

// DamageError says that the stored bytes, though read without fault, stop
// making sense. Everything before the damage has been written.
type DamageError struct {
	Codec string
	Err   error
}

func (e *DamageError) Error() string {
	if e.Cut() {
		return e.Codec + " data is cut short"
	}
	return fmt.Sprintf("%s data is damaged: %v", e.Codec, e.Err)
}

// Cut reports whether the data merely ends early, as that of a running or killed driver does.
func (e *DamageError) Cut() bool { return errors.Is(e.Err, io.ErrUnexpectedEOF) }

type format struct {
	name, magic string
	decode      func(w io.Writer, r *bufio.Reader) error
	restarts    restarts
}

var formats = []format{
	{"zstd", "\x28\xb5\x2f\xfd", decodeZstd, atEachFrame},
	{"lz4", lz4Magic, decodeLZ4Blocks, atEachBlock},
	{"snappy", snappyMagic, decodeSnappy, atEachBlock},
	{"lzf", "ZV\x00", decodeLZF, atEachBlock},
	{"lzf", "ZV\x01", decodeLZF, atEachBlock},
	{"gzip", "\x1f\x8b", decodeGzip, atStartOnly},
	{"lz4", "\x04\x22\x4d\x18", decodeLZ4Frames, atStartOnly},
	{"plain", "", decodePlain, anywhere},
}

// bufferSize is small enough for the text to be parsed while it is still in cache.
const bufferSize = 128 << 10

var readers = sync.Pool{New: func() any { return bufio.NewReaderSize(nil, bufferSize) }}

// Decode writes the text that r holds to w, which must not keep the bytes it
// is given. Errors of r and w are returned as they are, so that a broken
// download is never taken for damage; any other is a [*DamageError].
func Decode(w io.Writer, r io.Reader) error {
	_, err := DecodeFrom(w, r, nil)
	return err
}

// DecodeFrom is [Decode] for the text after a mark, given the file from the mark's offset on. It returns
// the mark of the last line's end, also beside damage. That has no offset if the file can only be read from its start.
// Without a mark it begins at the start, and spares itself the search for the next.
func DecodeFrom(w io.Writer, r io.Reader, mark *Mark) (Mark, error) {
	from := *cmp.Or(mark, new(Mark))
	source := &watchedReader{r: r, offset: from.Stored}
	buffered := readers.Get().(*bufio.Reader)
	buffered.Reset(source)
	defer func() {
		buffered.Reset(nil)
		readers.Put(buffered)
	}()

	head, _ := buffered.Peek(8) // source remembers any error
	var found format
	for _, found = range formats {
		if found.name == from.Codec || (from.Codec == "" && bytes.HasPrefix(head, []byte(found.magic))) {
			break
		}
	}
	text := &textWriter{w: w, started: from.Text > 0}
	marks := &marker{
		w: text, format: found, stored: buffered, source: source,
		skip: from.Skip, text: from.Text - from.Skip, unitStored: from.Stored, unitText: from.Text - from.Skip, last: from,
	}
	var out io.Writer = marks
	if mark == nil {
		out = text
	}
	err := found.decode(out, buffered)
	if source.err != nil {
		return Mark{}, source.err
	}
	if writeErr := text.Close(); writeErr != nil {
		return Mark{}, writeErr
	}
	if text.converter != nil { // its offsets are not those of the file's own text
		marks.last = Mark{}
	}
	if err != nil {
		return marks.last, &DamageError{found.name, err}
	}
	return marks.last, nil
}

// watchedReader remembers a failure that a decompressor might rename or swallow.
type watchedReader struct {
	r      io.Reader
	offset int64 // in the file
	err    error
}

func (w *watchedReader) Read(p []byte) (int, error) {
	if w.err != nil {
		return 0, w.err
	}
	n, err := w.r.Read(p)
	w.offset += int64(n)
	if err != io.EOF { // a wrapped EOF is a failure, not the end
		w.err = err
	}
	return n, err
}

func decodePlain(w io.Writer, r *bufio.Reader) error {
	_, err := r.WriteTo(w)
	return err
}

// maxZstdWindow is the zstd command's own default limit. Spark uses far less.
const maxZstdWindow = 128 << 20

var zstdDecoders sync.Pool

func decodeZstd(w io.Writer, r *bufio.Reader) error {
	decoder, ok := zstdDecoders.Get().(*zstd.Decoder)
	if !ok {
		var err error
		decoder, err = zstd.NewReader(nil,
			zstd.WithDecoderConcurrency(1), zstd.WithDecoderLowmem(false), zstd.WithDecoderMaxWindow(maxZstdWindow))
		if err != nil {
			return err
		}
	}
	defer zstdDecoders.Put(decoder)
	if err := decoder.Reset(r); err != nil {
		return err
	}
	_, err := decoder.WriteTo(w)
	return err
}

func decodeGzip(w io.Writer, r *bufio.Reader) error {
	decoder, err := gzip.NewReader(r)
	if err != nil {
		return err
	}
	_, err = decoder.WriteTo(w)
	return err
}

// decodeLZ4Frames reads what the lz4 command writes, which Spark never does.
func decodeLZ4Frames(w io.Writer, r *bufio.Reader) error {
	_, err := lz4.NewReader(r).WriteTo(w)
	return err
}
