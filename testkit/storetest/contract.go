package storetest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/stagescan/stagescan/internal/store"
)

// Put makes a file appear in the store under test, whole and with its final version.
type Put func(tb testing.TB, key string, content []byte)

// PutInto returns the Put of a store that takes writes.
func PutInto(s store.Store) Put {
	return func(tb testing.TB, key string, content []byte) {
		tb.Helper()
		if err := store.WriteAll(tb.Context(), s, key, content, store.WriteOptions{NoSync: true}); err != nil {
			tb.Fatal(err)
		}
	}
}

// SourceContract checks what every store promises to readers. s starts empty.
func SourceContract(t *testing.T, s store.Store, put Put) {
	c := contract{s, put}
	t.Run("listing", c.listing)
	t.Run("paging", c.paging)
	t.Run("names", c.names)
	t.Run("ranges", c.ranges)
	t.Run("versions", c.versions)
	t.Run("missing", c.missing)
}

type contract struct {
	store.Store
	put Put
}

// Keys returns a sorted listing, with a slash after each directory.
func Keys(tb testing.TB, s store.Store, dir string, opts store.ListOptions) []string {
	tb.Helper()
	objects, err := store.ListAll(tb.Context(), s, dir, opts)
	if err != nil {
		tb.Fatal(err)
	}
	keys := make([]string, len(objects))
	for i, object := range objects {
		if keys[i] = object.Key; object.Dir {
			keys[i] += "/"
		}
	}
	return keys
}

func (c contract) read(t *testing.T, key string, opts store.ReadOptions) (string, store.Object) {
	t.Helper()
	r, err := c.Open(t.Context(), key, opts)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = r.Close() }()
	content, err := io.ReadAll(r)
	if err != nil {
		t.Fatal(err)
	}
	return string(content), r.Object
}

func (c contract) listing(t *testing.T) {
	for _, key := range []string{"ls/prod/a", "ls/prod/deep/b", "ls/prod-eu/c", "ls/top", "lsx/other"} {
		c.put(t, key, []byte(key))
	}
	skipProd := func(key string) bool { return key == "ls/prod" }
	for _, test := range []struct {
		dir  string
		opts store.ListOptions
		want string
	}{
		{"ls", store.ListOptions{}, "ls/prod-eu/c ls/prod/a ls/prod/deep/b ls/top"},
		{"ls/prod", store.ListOptions{}, "ls/prod/a ls/prod/deep/b"},
		{"ls", store.ListOptions{Shallow: true}, "ls/prod/ ls/prod-eu/ ls/top"},
		{"ls", store.ListOptions{SkipDir: skipProd}, "ls/prod-eu/c ls/top"},
		{"ls", store.ListOptions{Shallow: true, SkipDir: skipProd}, "ls/prod-eu/ ls/top"},
		{"ls", store.ListOptions{Prefix: "prod-"}, "ls/prod-eu/c"},
		{"ls", store.ListOptions{Shallow: true, Prefix: "t"}, "ls/top"},
		{"ls/top", store.ListOptions{}, ""},
		{"ls/nothing", store.ListOptions{}, ""},
	} {
		if got := strings.Join(Keys(t, c, test.dir, test.opts), " "); got != test.want {
			t.Errorf("List(%q, %+v) = %q, want %q", test.dir, test.opts, got, test.want)
		}
	}

	visits := 0
	err := c.List(t.Context(), "ls", store.ListOptions{}, func(store.Object) error { visits++; return ErrInjected })
	if !errors.Is(err, ErrInjected) || visits != 1 {
		t.Errorf("a visit that fails gave %v after %d visits", err, visits)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := store.ListAll(ctx, c, "ls", store.ListOptions{}); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled listing gave %v", err)
	}
}

// paging uses names that sort differently as keys and as directories. The
// drivers' tests shrink their pages to fewer than these files.
func (c contract) paging(t *testing.T) {
	var want []string
	for _, dir := range []string{"pages", "pages/prod", "pages/prod-eu", "pages/prod/deep"} {
		for i := range 12 {
			want = append(want, fmt.Sprintf("%s/%c%d", dir, "az"[i%2], i))
			c.put(t, want[len(want)-1], nil)
		}
	}
	slices.Sort(want)
	if got := Keys(t, c, "pages", store.ListOptions{}); !slices.Equal(got, want) {
		t.Errorf("listed %q\nwant %q", got, want)
	}
}

func (c contract) names(t *testing.T) {
	for _, name := range []string{"a b", "100%", "a%20b", "c+d=e&f", "why?", "#1", "wow!", "日志 журнал 🔥"} {
		key := "names/" + name + "/" + name
		c.put(t, key, []byte(name))
		if got := Keys(t, c, "names/"+name, store.ListOptions{}); !slices.Equal(got, []string{key}) {
			t.Errorf("listed %q, want %q", got, key)
		}
		if got, _ := c.read(t, key, store.ReadOptions{}); got != name {
			t.Errorf("%s holds %q", key, got)
		}
	}
}

func (c contract) ranges(t *testing.T) {
	c.put(t, "ranges/digits", []byte("0123456789"))
	for _, test := range []struct {
		offset, length int64
		want           string
	}{
		{0, 0, "0123456789"}, {3, 0, "3456789"}, {0, 4, "0123"}, {8, 1, "8"}, {8, 50, "89"}, {10, 0, ""}, {11, 5, ""},
	} {
		got, object := c.read(t, "ranges/digits", store.ReadOptions{Offset: test.offset, Length: test.length})
		if got != test.want || object.Size != 10 {
			t.Errorf("%d bytes from %d: %q of %d, want %q of 10", test.length, test.offset, got, object.Size, test.want)
		}
	}
	c.put(t, "ranges/empty", nil)
	if got, object := c.read(t, "ranges/empty", store.ReadOptions{}); got != "" || object.Size != 0 {
		t.Errorf("an empty file gave %q of %d", got, object.Size)
	}
}

func (c contract) versions(t *testing.T) {
	const key = "versions/file"
	c.put(t, key, []byte("one"))
	listed, err := store.ListAll(t.Context(), c, "versions", store.ListOptions{})
	if err != nil || len(listed) != 1 || listed[0].Version == "" || listed[0].Size != 3 || listed[0].ModTime.IsZero() {
		t.Fatalf("listed %+v, %v", listed, err)
	}
	first := listed[0].Version
	if described, err := c.Stat(t.Context(), key); err != nil || described.Version != first || described.Size != 3 {
		t.Errorf("Stat gave %+v, %v; the listing had version %s", described, err, first)
	}
	if _, read := c.read(t, key, store.ReadOptions{Version: first}); read.Version != first || read.Key != key {
		t.Errorf("read %+v; the listing had version %s", read, first)
	}

	c.put(t, key, []byte("two"))
	if content, read := c.read(t, key, store.ReadOptions{}); content != "two" || read.Version == first {
		t.Errorf("after a change of the same size: %q, version %s", content, read.Version)
	}
	if _, err := c.Open(t.Context(), key, store.ReadOptions{Offset: 1, Version: first}); !errors.Is(err, store.ErrChanged) {
		t.Errorf("reading a replaced version gave %v", err)
	}
}

func (c contract) missing(t *testing.T) {
	_, statErr := c.Stat(t.Context(), "no/such")
	_, openErr := c.Open(t.Context(), "no/such", store.ReadOptions{})
	for _, err := range []error{statErr, openErr} {
		if !errors.Is(err, store.ErrNotFound) || !store.IsPermanent(err) || !strings.Contains(err.Error(), "no/such") {
			t.Errorf("a missing file gave %v", err)
		}
	}
}
