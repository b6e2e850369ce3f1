package codec

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf16"

	"github.com/pierrec/lz4/v4"

	"github.com/stagescan/stagescan/testkit/fixture"
)

// sparkFiles were compressed by Spark itself.
var sparkFiles = map[string]string{
	"zstd":   "executor_lost/eventlog_v2_app-20261225024208-0000/events_1_app-20261225024208-0000.zstd",
	"lz4":    "old_spark24/local-1798166904473.lz4",
	"snappy": "speculation/app-20261225024025-0000.snappy",
	"lzf":    "spill_sort/local-1798166693564.lzf",
}

func sparkFile(tb testing.TB, codec string) []byte {
	tb.Helper()
	data, err := os.ReadFile(fixture.Path(tb, "testdata/logs", sparkFiles[codec]))
	if err != nil {
		tb.Fatal(err)
	}
	return data
}

func decode(stored []byte) (string, error) {
	var text strings.Builder
	err := Decode(&text, bytes.NewReader(stored))
	return text.String(), err
}

func decodeOverlapped(w io.Writer, r io.Reader) error {
	_, err := DecodeOverlapped(w, r, nil)
	return err
}

func TestSparkCodecs(t *testing.T) {
	for codec := range sparkFiles {
		t.Run(codec, func(t *testing.T) {
			stored := sparkFile(t, codec)
			whole, err := decode(stored)
			if err != nil || !strings.Contains(whole, "SparkListenerApplicationEnd") {
				t.Fatalf("%d bytes without the end event, error %v", len(whole), err)
			}
			for line := range strings.Lines(whole) {
				if !json.Valid([]byte(line)) {
					t.Fatalf("not JSON: %.200s", line)
				}
			}

			if twice, err := decode(bytes.Repeat(stored, 2)); err != nil || twice != whole+whole {
				t.Errorf("joined files gave %d bytes, error %v", len(twice), err)
			}
			var overlapped strings.Builder
			if err := decodeOverlapped(&overlapped, bytes.NewReader(stored)); err != nil || overlapped.String() != whole {
				t.Errorf("overlapped: %d bytes, error %v", overlapped.Len(), err)
			}

			text, err := decode(stored[:len(stored)*3/4])
			damage, ok := errors.AsType[*DamageError](err)
			if !ok || !damage.Cut() || damage.Codec != codec || len(text) < len(whole)/3 || !strings.HasPrefix(whole, text) {
				t.Errorf("cut: %d of %d bytes, error %v", len(text), len(whole), err)
			}
		})
	}
}

func TestAGrowingFileGoesOnFromItsLastMark(t *testing.T) {
	files := map[string][]byte{}
	for codec := range sparkFiles {
		files[codec] = sparkFile(t, codec)
	}
	plain, _ := decode(files["lz4"])
	files["plain"] = []byte(plain)
	for codec, stored := range files {
		whole, _ := decode(stored)
		var lines string
		var mark Mark
		for step := 1; step <= 23; step++ {
			var more strings.Builder
			sofar := stored[mark.Stored : len(stored)*step/23]
			next, err := DecodeFrom(&more, bytes.NewReader(sofar), &mark)
			if damage, damaged := errors.AsType[*DamageError](err); err != nil && (!damaged || !damage.Cut()) {
				t.Fatalf("%s, step %d: %v", codec, step, err)
			}
			lines, mark = lines+more.String()[:next.Text-mark.Text], next
		}
		if lines != whole || mark.Stored < int64(len(stored))*3/4 {
			t.Errorf("%s: %d of %d bytes of text, and the last mark at %d of %d", codec, len(lines), len(whole), mark.Stored, len(stored))
		}
	}
}

func TestBrokenDownloadIsNotDamage(t *testing.T) {
	broken := fmt.Errorf("connection lost: %w", io.ErrUnexpectedEOF)
	for codec := range sparkFiles {
		for _, decode := range []func(io.Writer, io.Reader) error{Decode, decodeOverlapped} {
			err := decode(io.Discard, io.MultiReader(bytes.NewReader(sparkFile(t, codec)[:9000]), iotest.ErrReader(broken)))
			if _, damaged := errors.AsType[*DamageError](err); damaged || !errors.Is(err, broken) {
				t.Errorf("%s: %v", codec, err)
			}
		}
	}
}

type failingWriter struct{ err error }

func (w failingWriter) Write([]byte) (int, error) { return 0, w.err }

func TestWriterErrorComesBack(t *testing.T) {
	stop := errors.New("stop")
	for _, decode := range []func(io.Writer, io.Reader) error{Decode, decodeOverlapped} {
		if err := decode(failingWriter{stop}, bytes.NewReader(sparkFile(t, "lzf"))); !errors.Is(err, stop) {
			t.Errorf("got %v", err)
		}
	}
}

func TestLZ4ChecksumCatchesAFlippedByte(t *testing.T) {
	stored := sparkFile(t, "lz4")
	stored[bytes.Index(stored, []byte("Event"))] ^= 1
	if _, err := decode(stored); err == nil || !strings.Contains(err.Error(), "checksum") {
		t.Errorf("got %v", err)
	}
}

func TestOtherToolsOutput(t *testing.T) {
	const text = `{"name":"売上 🚀"}` + "\n"
	compressed := func(newWriter func(io.Writer) io.WriteCloser, data []byte) []byte {
		var out bytes.Buffer
		w := newWriter(&out)
		if _, err := w.Write(data); err != nil || w.Close() != nil {
			t.Fatal(err)
		}
		return out.Bytes()
	}
	newGzip := func(w io.Writer) io.WriteCloser { return gzip.NewWriter(w) }
	var little, big []byte
	for _, unit := range utf16.Encode([]rune("\ufeff" + text)) {
		little, big = append(little, byte(unit), byte(unit>>8)), append(big, byte(unit>>8), byte(unit))
	}
	for name, stored := range map[string][]byte{
		"plain":               []byte(text),
		"byte-order mark":     []byte("\ufeff" + text),
		"UTF-16LE":            little,
		"UTF-16BE":            big,
		"UTF-16LE under gzip": compressed(newGzip, little),
		"lz4 frame":           compressed(func(w io.Writer) io.WriteCloser { return lz4.NewWriter(w) }, []byte(text)),
	} {
		var got strings.Builder
		if err := Decode(&got, iotest.OneByteReader(bytes.NewReader(stored))); err != nil || got.String() != text {
			t.Errorf("%s: %q, error %v", name, got.String(), err)
		}
	}
}

func FuzzDecode(f *testing.F) {
	for codec := range sparkFiles {
		f.Add(sparkFile(f, codec)[:600])
	}
	f.Add([]byte("ZV\x01\x00\x05\x00\x0b\x00a\xe0\x01\x00"))
	f.Fuzz(func(t *testing.T, stored []byte) {
		if err := Decode(io.Discard, bytes.NewReader(stored)); err != nil {
			if _, damaged := errors.AsType[*DamageError](err); !damaged {
				t.Errorf("not reported as damage: %v", err)
			}
		}
	})
}

func FuzzMarks(f *testing.F) {
	for codec := range sparkFiles {
		f.Add(sparkFile(f, codec)[:600], uint16(300))
	}
	f.Add([]byte("{}\n{1}\n{2"), uint16(5))
	f.Add([]byte("ZV\x00\x00\x04{}\n{ZV\x00\x00\x031}\nZV\x00\x00\x02{\n"), uint16(19))
	f.Add([]byte(strings.Repeat("\x28\xb5\x2f\xfd\x20\x04\x21\x00\x00{}\n{", 3)), uint16(28))
	f.Fuzz(func(t *testing.T, stored []byte, known uint16) {
		var first, rest strings.Builder
		mark, _ := DecodeFrom(&first, bytes.NewReader(stored[:min(int(known), len(stored))]), new(Mark))
		whole, err := decode(stored)
		// A file that is shorter than a format's magic reads as plain text.
		if err != nil || mark.Stored == 0 || known < 8 {
			return
		}
		if _, err := DecodeFrom(&rest, bytes.NewReader(stored[mark.Stored:]), &mark); err != nil || first.String()[:mark.Text]+rest.String() != whole {
			t.Errorf("from %+v: %q and %q, error %v; want %q", mark, first.String(), rest.String(), err, whole)
		}
	})
}
