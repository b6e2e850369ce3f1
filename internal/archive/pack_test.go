package archive

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/stagescan/stagescan/internal/place"
	"github.com/stagescan/stagescan/internal/store"
	"github.com/stagescan/stagescan/testkit/storetest"
)

// packers build packs with the standard library's writers. Each member holds contentOf its name.
var packers = map[string]func(testing.TB, ...string) []byte{
	"logs.zip":     func(tb testing.TB, names ...string) []byte { return zipOf(tb, zip.Deflate, names) },
	"stored.ZIP":   func(tb testing.TB, names ...string) []byte { return zipOf(tb, zip.Store, names) },
	"logs.tar":     tarOf,
	"logs.tar.gz":  func(tb testing.TB, names ...string) []byte { return gzipOf(tb, tarOf(tb, names...)) },
	"misnamed.tgz": func(tb testing.TB, names ...string) []byte { return zipOf(tb, zip.Deflate, names) },
}

func check(tb testing.TB, errs ...error) {
	tb.Helper()
	if err := errors.Join(errs...); err != nil {
		tb.Fatal(err)
	}
}

func zipOf(tb testing.TB, method uint16, names []string) []byte {
	var pack bytes.Buffer
	w := zip.NewWriter(&pack)
	for _, name := range names {
		member, err := w.CreateHeader(&zip.FileHeader{Name: name, Method: method})
		check(tb, err)
		_, err = member.Write(contentOf(name))
		check(tb, err)
	}
	check(tb, w.Close())
	return pack.Bytes()
}

func tarOf(tb testing.TB, names ...string) []byte {
	var pack bytes.Buffer
	w := tar.NewWriter(&pack)
	check(tb, w.WriteHeader(&tar.Header{Name: "link", Linkname: "/elsewhere", Typeflag: tar.TypeSymlink}))
	for _, name := range names {
		check(tb, w.WriteHeader(&tar.Header{Name: name, Size: int64(len(contentOf(name)))}))
		_, err := w.Write(contentOf(name))
		check(tb, err)
	}
	check(tb, w.Close())
	return pack.Bytes()
}

func gzipOf(tb testing.TB, content []byte) []byte {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, err := w.Write(content)
	check(tb, err, w.Close())
	return packed.Bytes()
}

func tryParts(t *testing.T, r *Reader, log Log) (string, error) {
	var contents []string
	for _, part := range log.Parts {
		body, err := r.Open(t.Context(), log, part)
		if err != nil {
			return "", err
		}
		content, err := io.ReadAll(body)
		if err := errors.Join(err, body.Close()); err != nil {
			return "", err
		}
		contents = append(contents, string(content))
	}
	return strings.Join(contents, " "), nil
}

func readParts(t *testing.T, r *Reader, log Log) string {
	t.Helper()
	content, err := tryParts(t, r, log)
	check(t, err)
	return content
}

// stored puts a pack into a store of its own, and returns it unopened.
func stored(t *testing.T, name string, content []byte) (store.Store, Log) {
	s := storetest.Local(t)
	storetest.PutInto(s)(t, name, content)
	var pack Log
	listAll(t, new(store.Opener), Options{SkipPack: func(log Log) bool { pack = log; return true }}, s.URL())
	return s, pack
}

func TestPacksGroupLikeDirectories(t *testing.T) {
	var names []string
	for i, layout := range layouts {
		for _, file := range layout.files {
			names = append(names, string(rune('a'+i))+"/"+file)
		}
	}
	dir, opener := archiveOf(t, names...).URL(), new(store.Opener)
	want := listAll(t, opener, Options{}, dir)
	slices.Reverse(names) // the History Server writes them in no order
	for name, packer := range packers {
		s, pack := stored(t, name, packer(t, names...))
		got := listAll(t, opener, Options{}, s.URL())
		if diff := cmp.Diff(describe(dir.String()+"/", want), describe(pack.URL+"!", got)); diff != "" {
			t.Fatalf("%s: %s", name, diff)
		}
		r := NewReader(opener)
		for i, log := range got {
			if got, want := readParts(t, r, log), readParts(t, r, want[i]); got != want {
				t.Errorf("%s holds %q, want %q", log.URL, got, want)
			}
			if packURL, _ := PackOf(log.URL); packURL != pack.URL || log.Fingerprint() != pack.Fingerprint() {
				t.Errorf("%s is not known by its pack", log.URL)
			}
		}
		if found, err := Find(t.Context(), opener, storetest.URL(t, got[1].URL)); err != nil || !cmp.Equal(found, got[1]) {
			t.Errorf("%s is not found again: %v", got[1].URL, err)
		}
		check(t, r.Close())
	}
}

func TestMemberNamesAreOnlyLabels(t *testing.T) {
	s, pack := stored(t, "p.zip", zipOf(t, zip.Store, []string{"../../a", "/b", `win\c`, "./d", "d"}))
	logs := listAll(t, new(store.Opener), Options{}, s.URL())
	if diff := cmp.Diff([]string{"a: a", "b: b", "d: d", "win/c: c"}, describe(pack.URL+"!", logs)); diff != "" {
		t.Fatal(diff)
	}
	if got := readParts(t, NewReader(new(store.Opener)), logs[2]); got != "d" {
		t.Errorf("of two members named d, read %q", got)
	}
}

func TestPacksAreOpenedAsLittleAsPossible(t *testing.T) {
	s, _ := stored(t, "p.tgz", packers["logs.tar.gz"](t, "a", "b", "c"))
	spy := new(storetest.Spy)
	opener := &store.Opener{Wrap: spy.Wrap}
	if logs := listAll(t, opener, Options{SkipPack: func(Log) bool { return true }}, s.URL()); len(logs)+len(spy.Calls(store.OpRead)) > 0 {
		t.Errorf("a skipped pack gave %d logs and the calls %+v", len(logs), spy.Calls())
	}
	logs := listAll(t, opener, Options{}, s.URL())
	spy.Reset()
	r := NewReader(opener)
	for _, log := range slices.Backward(logs) {
		readParts(t, r, log)
	}
	if check(t, r.Close()); len(spy.Calls()) != 1 {
		t.Errorf("reading %d logs made the calls %+v", len(logs), spy.Calls())
	}
}

func TestBadPacks(t *testing.T) {
	long := strings.Repeat("x", 90)
	zipped, tarred := zipOf(t, zip.Store, []string{"a", long}), tarOf(t, "a", long)
	gzipped := gzipOf(t, tarred)
	flip := func(content []byte, at int) []byte {
		content = bytes.Clone(content)
		content[at] ^= 1
		return content
	}
	for name, test := range map[string]struct {
		content  []byte
		limits   packLimits
		wantLogs int
		want     string
	}{
		"cut.zip":      {zipped[:len(zipped)/2], defaultLimits, 0, "was the download cut"},
		"cut.tar":      {tarred[:4*512+40], defaultLimits, 2, "ends too early"},
		"cut.tgz":      {gzipped[:len(gzipped)-6], defaultLimits, 2, "ends too early"},
		"checksum.tgz": {flip(gzipped, len(gzipped)-6), defaultLimits, 0, "checksum"},
		"many.zip":     {zipped, packLimits{members: 1, freeBytes: 1 << 20}, 0, "more than 1 files"},
		"big.zip":      {zipped, packLimits{members: 9, freeBytes: 50}, 0, "more than 50 bytes"},
		"big.tgz":      {gzipped, packLimits{members: 9, freeBytes: 2000}, 0, "more than 2000 bytes"},
	} {
		_, pack := stored(t, name, test.content)
		logs, err := unpack(t.Context(), new(store.Opener), pack, test.limits)
		if !errors.Is(err, ErrBadPack) || !strings.Contains(err.Error(), test.want) || !strings.Contains(err.Error(), name) || len(logs) != test.wantLogs {
			t.Errorf("%s: %d logs and %v, want %d and %q", name, len(logs), err, test.wantLogs, test.want)
		}
	}

	t.Run("a cut pack keeps its logs and is listed itself", func(t *testing.T) {
		s, pack := stored(t, "cut.tar", tarred[:4*512+40])
		logs, r := listAll(t, new(store.Opener), Options{}, s.URL()), NewReader(new(store.Opener))
		if len(logs) != 3 || readParts(t, r, logs[0]) != "a" || readParts(t, r, logs[1]) != long[:40] || logs[2].URL != pack.URL {
			t.Errorf("listed %q", describe("", logs))
		}
	})
	t.Run("a damaged member fails alone", func(t *testing.T) {
		s, _ := stored(t, "p.zip", flip(zipped, bytes.Index(zipped, []byte(long+long))+100))
		logs, r := listAll(t, new(store.Opener), Options{}, s.URL()), NewReader(new(store.Opener))
		if _, err := tryParts(t, r, logs[1]); !errors.Is(err, ErrBadPack) || readParts(t, r, logs[0]) != "a" {
			t.Errorf("got %v", err)
		}
		logs[0].Parts[0].Size = 0
		if _, err := tryParts(t, r, logs[0]); !errors.Is(err, ErrBadPack) {
			t.Errorf("a member longer than declared gave %v", err)
		}
	})
}

// A store's failure must never be blamed on the pack, which would fail its logs for good.
func TestBrokenDownloadIsNotABadPack(t *testing.T) {
	for name, packer := range packers {
		s, _ := stored(t, name, packer(t, strings.Repeat("a", 50), "b"))
		for n := 1; ; n++ {
			spy := storetest.FailCall(n, storetest.Fault{Err: storetest.ErrInjected, Late: true})
			opener := &store.Opener{Wrap: spy.Wrap}
			r := NewReader(opener)
			err := List(t.Context(), opener, []place.URL{s.URL()}, Options{}, func(log Log) error {
				_, err := tryParts(t, r, log)
				return err
			})
			if check(t, r.Close()); len(spy.Calls()) < n {
				check(t, err)
				break
			}
			if !errors.Is(err, storetest.ErrInjected) || errors.Is(err, ErrBadPack) {
				t.Errorf("%s, failing call %d: %v", name, n, err)
			}
		}
	}
}

func FuzzPack(f *testing.F) {
	for _, packer := range packers {
		f.Add(packer(f, "a.zstd", "eventlog_v2_x/events_1_x"))
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		s, _ := stored(t, "p.zip", content)
		r := NewReader(new(store.Opener))
		for _, log := range listAll(t, new(store.Opener), Options{}, s.URL()) {
			if _, err := tryParts(t, r, log); err != nil && !errors.Is(err, ErrBadPack) && !errors.Is(err, ErrPacked) {
				t.Errorf("%s: %v", log.URL, err)
			}
		}
		check(t, r.Close())
	})
}
