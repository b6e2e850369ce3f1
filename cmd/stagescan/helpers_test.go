package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stagescan/stagescan/internal/store"
	"github.com/stagescan/stagescan/testkit/fixture"
	"github.com/stagescan/stagescan/testkit/storetest"
)

const asCommand = "TEST_AS_STAGESCAN"

// TestMain lets the test binary stand in for the command, where a test needs a process of its own.
func TestMain(m *testing.M) {
	if os.Getenv(asCommand) != "" {
		main()
	}
	m.Run()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// outcome is what a user sees of one command line.
type outcome struct {
	code           int
	stdout, stderr string
}

func stagescan(t *testing.T, args ...string) outcome {
	t.Helper()
	var stdout, stderr strings.Builder
	code := run(t.Context(), args, &stdout, &stderr)
	return outcome{code, stdout.String(), stderr.String()}
}

// smallArchive returns a folder with two real logs.
func smallArchive(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	for _, name := range []string{"old_spark24", "speculation"} {
		if err := os.CopyFS(filepath.Join(dir, name), os.DirFS(fixture.Path(t, "testdata/logs", name))); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

// exitsSaying runs a command line, and checks its exit code and that either stream holds each text.
func exitsSaying(t *testing.T, code int, args []string, texts ...string) outcome {
	t.Helper()
	got := stagescan(t, args...)
	if got.code != code {
		t.Fatalf("%q: exit code %d, want %d\n%s%s", args, got.code, code, got.stdout, got.stderr)
	}
	for _, text := range texts {
		if !strings.Contains(got.stdout+got.stderr, text) {
			t.Errorf("%q: no %q in\n%s%s", args, text, got.stdout, got.stderr)
		}
	}
	return got
}

// printed returns what a command prints, which must succeed without a remark.
func printed(t *testing.T, args ...string) string {
	t.Helper()
	got := stagescan(t, args...)
	if got.code != 0 || got.stderr != "" {
		t.Fatalf("%q: exit %d: %s", args, got.code, got.stderr)
	}
	return got.stdout
}

func scratchFile(t *testing.T, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func scratchCopy(t *testing.T, dir string) string {
	t.Helper()
	path := t.TempDir()
	if err := os.CopyFS(path, os.DirFS(fixture.Path(t, dir))); err != nil {
		t.Fatal(err)
	}
	return path
}

func folderOf(t *testing.T, files map[string]string) string {
	t.Helper()
	s := storetest.Local(t)
	for key, content := range files {
		if err := store.WriteAll(t.Context(), s, key, []byte(content), store.WriteOptions{NoSync: true}); err != nil {
			t.Fatal(err)
		}
	}
	return s.URL().LocalPath()
}
