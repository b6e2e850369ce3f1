package store_test

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stagescan/stagescan/internal/store"
	"github.com/stagescan/stagescan/testkit/storetest"
)

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func TestLocalContract(t *testing.T) {
	storetest.Contract(t, storetest.Open(t, filepath.Join(t.TempDir(), "not", "there", "yet")))
}

func TestSpyWithoutFaultsKeepsTheContract(t *testing.T) {
	s := new(storetest.Spy).Wrap(store.Sub(storetest.Local(t), "sub"))
	storetest.SourceContract(t, s, storetest.PutInto(s))
}

// Each process adds one to a shared counter many times, by compare-and-swap,
// and tries to claim a set of keys. No increment may be lost, and no key won twice.
func TestLocalConditionsHoldAcrossProcesses(t *testing.T) {
	const processes, rounds = 3, 150
	if dir := os.Getenv("STORE_TEST_RIVAL_DIR"); dir != "" {
		compete(t, storetest.Open(t, dir), rounds)
		return
	}
	s := storetest.Local(t)
	outputs, errs := make([][]byte, processes), make([]error, processes)
	var rivals sync.WaitGroup
	for i := range processes {
		cmd := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
		cmd.Env = append(cmd.Environ(), "STORE_TEST_RIVAL_DIR="+s.URL().LocalPath())
		rivals.Go(func() { outputs[i], errs[i] = cmd.CombinedOutput() })
	}
	rivals.Wait()
	output := fmt.Sprintf("%s", outputs)
	if err := errors.Join(errs...); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	counter, _, err := store.ReadAll(t.Context(), s, "table/counter")
	if wins := strings.Count(output, "claimed\n"); err != nil || wins != rounds || string(counter) != fmt.Sprintf("%06d", processes*rounds) {
		t.Errorf("%d claims of %d keys won, and the counter is %s after %d increments: %v", wins, rounds, counter, processes*rounds, err)
	}
}

func compete(t *testing.T, s store.Store, rounds int) {
	won := func(key, content, version string) bool {
		opts := store.Replacing(version)
		opts.NoSync = true
		err := store.WriteAll(t.Context(), s, key, []byte(content), opts)
		if err != nil && !errors.Is(err, store.ErrConflict) {
			t.Fatal(err)
		}
		return err == nil
	}
	for round := range rounds {
		if won("claims/"+strconv.Itoa(round), "", "") {
			fmt.Println("claimed")
		}
		for done := false; !done; {
			text, object, err := store.ReadAll(t.Context(), s, "table/counter")
			if err != nil && !errors.Is(err, store.ErrNotFound) {
				t.Fatal(err)
			}
			count, _ := strconv.Atoi(string(text)) // 0 while it is missing
			done = won("table/counter", fmt.Sprintf("%06d", count+1), object.Version)
		}
	}
}

func TestLocalVersionAdvancesPastAFutureClock(t *testing.T) {
	s := storetest.Local(t)
	storetest.PutInto(s)(t, "file", []byte("one"))
	future := time.Now().Add(24 * time.Hour)
	must(t, os.Chtimes(s.URL().Join("file").LocalPath(), future, future))
	before, err := s.Stat(t.Context(), "file")
	must(t, err, store.WriteAll(t.Context(), s, "file", []byte("two"), store.Replacing(before.Version)))
	if after, err := s.Stat(t.Context(), "file"); err != nil || !after.ModTime.After(before.ModTime) {
		t.Errorf("the time went from %v to %v: %v", before.ModTime, after.ModTime, err)
	}
}

func TestLocalListingFollowsLinksOnce(t *testing.T) {
	all := storetest.Local(t)
	for _, key := range []string{"logs/2026/a", "elsewhere/inner/b", "elsewhere/c", "sibling/never"} {
		storetest.PutInto(all)(t, key, []byte(key))
	}
	path := func(key string) string { return all.URL().Join(key).LocalPath() }
	for link, target := range map[string]string{
		"root": "logs", "logs/0-latest": "2026", "logs/2026/loop": ".", "logs/up": "..", "logs/file": "../elsewhere/c",
		"logs/link1": "../elsewhere/inner", "logs/link2": "../elsewhere", "elsewhere/back": "../logs",
		"logs/dangling": "nowhere", "logs/self": "self",
	} {
		must(t, os.Symlink(target, path(link)))
	}
	must(t, syscall.Mkfifo(path("logs/pipe"), 0o600))

	s := storetest.Open(t, path("root"))
	got := strings.Join(storetest.Keys(t, s, "", store.ListOptions{}), " ")
	if want := "2026/a dangling file link1/b link2/c self"; got != want {
		t.Errorf("listed %s, want %s", got, want)
	}
	for _, key := range []string{"dangling", "self", "pipe", "2026", "../sibling/never"} {
		if _, _, err := store.ReadAll(t.Context(), s, key); !store.IsPermanent(err) {
			t.Errorf("reading %s gave %v", key, err)
		}
	}
}

func TestLocalWritesStayOutOfTableDirectories(t *testing.T) {
	s := storetest.Local(t)
	abandoned := s.URL().Join("_tmp/.stagescan-old").LocalPath()
	must(t, os.Mkdir(filepath.Dir(abandoned), 0o755), os.WriteFile(abandoned, nil, 0o600), os.Chtimes(abandoned, time.Time{}, time.Unix(1, 0)))

	w, err := s.Create(t.Context(), "stages/file", store.WriteOptions{Mode: 0o600})
	must(t, err)
	if _, err := s.Stat(t.Context(), "stages"); !errors.Is(err, store.ErrNotFound) {
		t.Errorf("before the commit, the table's directory gives %v", err)
	}
	must(t, w.Commit())
	if object, err := s.Stat(t.Context(), "stages/file"); err != nil || object.Mode != 0o600 {
		t.Errorf("mode %v: %v", object.Mode, err)
	}
	if left, err := os.ReadDir(filepath.Dir(abandoned)); err != nil || len(left) > 0 {
		t.Errorf("temporary files are left: %v, %v", left, err)
	}
}

func TestLocalFileThatChangesWhileOpen(t *testing.T) {
	s := storetest.Local(t)
	for size, wantErr := range map[int64]error{20: nil, 5: store.ErrChanged} {
		storetest.PutInto(s)(t, "log", []byte("0123456789"))
		r, err := s.Open(t.Context(), "log", store.ReadOptions{})
		must(t, err, os.Truncate(s.URL().Join("log").LocalPath(), size))
		if got, err := io.ReadAll(r); !errors.Is(err, wantErr) || int64(len(got)) != min(size, 10) {
			t.Errorf("resized to %d: read %q, %v", size, got, err)
		}
		must(t, r.Close())
	}
}

func TestSpyFaults(t *testing.T) {
	for _, late := range []bool{false, true} {
		s := storetest.Local(t)
		spy := &storetest.Spy{Inject: func(storetest.Call) storetest.Fault { return storetest.Fault{Err: syscall.ENOSPC, Late: late} }}
		writeErr := store.WriteAll(t.Context(), spy.Wrap(s), "file", []byte("content"), store.WriteOptions{})
		_, _, readErr := store.ReadAll(t.Context(), spy.Wrap(s), "file")
		_, statErr := s.Stat(t.Context(), "file")
		if !errors.Is(writeErr, syscall.ENOSPC) || !errors.Is(readErr, syscall.ENOSPC) || store.IsPermanent(writeErr) || (statErr == nil) != late {
			t.Errorf("late=%t: write %v, read %v, stat %v", late, writeErr, readErr, statErr)
		}
		if calls := spy.Calls(store.OpRead); len(calls) != 1 || calls[0].N != 2 {
			t.Errorf("recorded %+v", calls)
		}
	}
}
