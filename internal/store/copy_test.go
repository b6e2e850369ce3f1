package store_test

import (
	"os"
	"syscall"
	"testing"

	"github.com/stagescan/stagescan/internal/store"
	"github.com/stagescan/stagescan/testkit/storetest"
)

func TestALocalCopyTakesNoSpace(t *testing.T) {
	s := storetest.Local(t)
	storetest.PutInto(s)(t, "a/original", []byte("rows"))
	err := store.Copy(t.Context(), s, "a/original", "b/copy", store.WriteOptions{IfAbsent: true})
	original, _ := os.Stat(s.URL().Join("a/original").LocalPath())
	copied, _ := os.Stat(s.URL().Join("b/copy").LocalPath())
	if err != nil || !os.SameFile(original, copied) {
		t.Errorf("not one file: %v", err)
	}
}

func TestACopyThatMayNotLinkWritesTheBytes(t *testing.T) {
	s := storetest.Local(t)
	storetest.PutInto(s)(t, "a/original", []byte("rows"))
	refusing := storetest.FailCall(1, storetest.Fault{Err: syscall.EPERM}).Wrap(s)
	err := store.Copy(t.Context(), refusing, "a/original", "b/copy", store.WriteOptions{IfAbsent: true})
	if content, _, _ := store.ReadAll(t.Context(), s, "b/copy"); err != nil || string(content) != "rows" {
		t.Errorf("got %q, %v", content, err)
	}
}
