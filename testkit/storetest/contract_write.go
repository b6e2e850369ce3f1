package storetest

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"testing"

	"github.com/stagescan/stagescan/internal/store"
)

// Contract checks all that a destination promises. s starts empty.
func Contract(t *testing.T, s store.Store) {
	SourceContract(t, s, PutInto(s))
	c := contract{s, PutInto(s)}
	t.Run("probe", c.probe)
	t.Run("conditions", c.conditions)
	t.Run("unfinished writes", c.unfinishedWrites)
	t.Run("big file", c.bigFile)
	t.Run("delete", c.delete)
	t.Run("copy", c.copy)
}

func (c contract) probe(t *testing.T) {
	if err := store.Probe(t.Context(), store.Sub(c, "probed")); err != nil {
		t.Error(err)
	}
	if left := Keys(t, c, "probed", store.ListOptions{}); len(left) > 0 {
		t.Errorf("the probe left %q", left)
	}
}

func (c contract) conditions(t *testing.T) {
	const key = "conditions/file"
	try := func(content, version string, wantErr error, wantContent string) (newVersion string) {
		t.Helper()
		err := store.WriteAll(t.Context(), c, key, []byte(content), store.Replacing(version))
		got, object := c.read(t, key, store.ReadOptions{})
		if !errors.Is(err, wantErr) || got != wantContent {
			t.Fatalf("writing %q gave %v and left %q, want %v and %q", content, err, got, wantErr, wantContent)
		}
		return object.Version
	}
	first := try("one", "", nil, "one")
	try("two", "", store.ErrConflict, "one")
	second := try("two", first, nil, "two")
	try("six", first, store.ErrConflict, "two")
	try("six", second, nil, "six")
	try("ten", first, store.ErrConflict, "six")
}

func (c contract) unfinishedWrites(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	start := func(key string) store.Writer {
		w, err := c.Create(ctx, key, store.WriteOptions{})
		if err == nil {
			_, err = w.Write([]byte("half"))
		}
		if err != nil {
			t.Fatal(err)
		}
		return w
	}
	aborted, cancelled, pending := start("unfinished/aborted"), start("unfinished/cancelled"), start("unfinished/pending")
	defer pending.Abort()
	aborted.Abort()
	if aborted.Commit() == nil {
		t.Error("Commit after Abort succeeded")
	}
	cancel()
	if err := cancelled.Commit(); !errors.Is(err, context.Canceled) {
		t.Errorf("Commit after cancellation gave %v", err)
	}
	if seen := Keys(t, c, "unfinished", store.ListOptions{}); len(seen) > 0 {
		t.Errorf("unfinished files are listed: %q", seen)
	}
}

// bigFile is past the size at which uploads are split into parts.
func (c contract) bigFile(t *testing.T) {
	const key = "big/file"
	want := make([]byte, 17<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(want) // never fails
	c.put(t, key, []byte("small"))
	_, small := c.read(t, key, store.ReadOptions{})
	if err := store.WriteAll(t.Context(), c, key, want, store.Replacing(small.Version)); err != nil {
		t.Fatal(err)
	}
	for _, version := range []string{"", small.Version} {
		if err := store.WriteAll(t.Context(), c, key, want[1:], store.Replacing(version)); !errors.Is(err, store.ErrConflict) {
			t.Errorf("replacing version %q gave %v", version, err)
		}
	}

	file, err := store.OpenFile(t.Context(), c, key)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = file.Close() }()
	if err := store.WriteAll(t.Context(), c, key, []byte("replaced while open"), store.Replacing(file.Object.Version)); err != nil {
		t.Fatal(err)
	}
	if got, err := io.ReadAll(file); err != nil || !bytes.Equal(got, want) {
		t.Errorf("read back %d bytes that differ from the %d written: %v", len(got), len(want), err)
	}
}

func (c contract) delete(t *testing.T) {
	c.put(t, "delete/dir/gone", []byte("x"))
	c.put(t, "delete/kept", []byte("x"))
	for range 2 {
		if err := c.Delete(t.Context(), "delete/dir/gone"); err != nil {
			t.Error(err)
		}
	}
	if got := Keys(t, c, "delete", store.ListOptions{Shallow: true}); len(got) != 1 || got[0] != "delete/kept" {
		t.Errorf("left %q", got)
	}
}

func (c contract) copy(t *testing.T) {
	c.put(t, "copy/first", []byte("one"))
	c.put(t, "copy/second", []byte("two"))
	_, original := c.read(t, "copy/second", store.ReadOptions{})
	try := func(from, version string, wantErr error, wantContent string) (newVersion string) {
		t.Helper()
		err := store.Copy(t.Context(), c, from, "copy/to/file", store.Replacing(version))
		got, object := c.read(t, "copy/to/file", store.ReadOptions{})
		if !errors.Is(err, wantErr) || got != wantContent {
			t.Fatalf("copying %s over version %q gave %q, %v; want %q, %v", from, version, got, err, wantContent, wantErr)
		}
		return object.Version
	}
	first := try("copy/first", "", nil, "one")
	try("copy/second", "", store.ErrConflict, "one")
	try("copy/missing", first, store.ErrNotFound, "one")
	second := try("copy/second", first, nil, "two")
	try("copy/first", first, store.ErrConflict, "two")
	try("copy/second", second, nil, "two")
	if _, after := c.read(t, "copy/second", store.ReadOptions{}); after.Version != original.Version {
		t.Error("copying changed the version of the original")
	}
}
