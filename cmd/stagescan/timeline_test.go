package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/stagescan/stagescan/internal/store"
	"github.com/stagescan/stagescan/testkit/fixture"
	"github.com/stagescan/stagescan/testkit/storetest"
	"github.com/stagescan/stagescan/testkit/testserver"
)

func TestAnalyzeShowsItsOwnCommits(t *testing.T) {
	run, other := fixture.Hudi(t, "1.2.0-writer-a"), fixture.Hudi(t, "1.2.0-writer-b")
	args := []string{"analyze", run.Log, "--hudi-table", run.Tables[0].Dir, "-o"}
	step := run.Steps[slices.IndexFunc(run.Steps, func(s fixture.HudiStep) bool { return len(s.Instants) > 0 })]
	foreign := other.Steps[slices.IndexFunc(other.Steps, func(s fixture.HudiStep) bool { return len(s.Instants) > 0 })].Instants[0].Instant
	for _, format := range []string{"table", "html"} {
		_, section, _ := strings.Cut(printed(t, append(args, format)...), "Commits to "+run.Tables[0].Name)
		if !strings.Contains(section, step.Instants[0].Instant) || strings.Contains(section, foreign) {
			t.Errorf("%s should have %s but not %s:\n%.2000s", format, step.Instants[0].Instant, foreign, section)
		}
	}

	text := printed(t, append(args, "json")...)
	var doc struct {
		Timelines []struct {
			Commits []struct {
				Stages []struct{ Written struct{ Bytes int64 } }
			}
		}
	}
	var tree any
	for _, into := range []any{&doc, &tree} {
		if err := json.Unmarshal([]byte(text), into); err != nil {
			t.Fatal(err)
		}
	}
	var want int64
	for name, size := range step.Files {
		if !strings.HasPrefix(name, ".hoodie/") && strings.Contains(name, step.Instants[0].Instant) {
			want += size
		}
	}
	if got := doc.Timelines[0].Commits[0].Stages[0].Written.Bytes; got != want {
		t.Errorf("its first commit's stage wrote %d bytes, want %d", got, want)
	}
	schema, err := jsonschema.NewCompiler().Compile(fixture.Path(t, "docs", "analyze.schema.json"))
	if err == nil {
		err = schema.Validate(tree)
	}
	if err != nil {
		t.Error(err)
	}

	if got := stagescan(t, "analyze", run.Log, "--hudi-table", t.TempDir()); got.code != exitBadInput || !strings.Contains(got.stderr, "hoodie.properties is missing") {
		t.Errorf("with a folder that is no table: %+v", got)
	}
}

func TestScanOfHudiTablesAlone(t *testing.T) {
	table, out := fixture.Hudi(t, "1.2.0-writer-a").Tables[0].Dir, filepath.Join(t.TempDir(), "out")
	missing := filepath.Join(t.TempDir(), "missing")
	got := stagescan(t, "scan", "--out", out, "--hudi-table", table, "--hudi-table", missing)
	if got.code != exitLogsFailed || !strings.Contains(got.stdout, "Found 2 Hudi tables") || !strings.Contains(got.stdout, missing) {
		t.Errorf("with one table missing: %+v", got)
	}
	if got := stagescan(t, "scan", "--out", out, "--hudi-table", table); got.code != 0 || !strings.Contains(got.stdout, "0 new or changed") {
		t.Errorf("with the other alone: %+v", got)
	}
	for flags, want := range map[string]string{
		"--hudi-discover":               "--hudi-prefix",
		"--hudi-prefix=/lake":           "--hudi-discover",
		"--hudi-table=ftp://host/table": "ftp",
		"--hudi-tables=" + missing:      missing,
		"--hudi-tables=" + os.DevNull:   "lists no table",
	} {
		if got := stagescan(t, "scan", "--out", out, flags); got.code != exitBadInput || !strings.Contains(got.stderr, want) {
			t.Errorf("%s: %+v", flags, got)
		}
	}
}

func TestHudiTablesOnS3(t *testing.T) {
	testserver.FakeS3(t)
	for _, name := range []string{"ledger_0150", "ledger_120"} { // both kinds of archive
		dir, remote := fixture.Path(t, "testdata", "hudi", "tables", name), "s3a://test/lake/"+name
		from, to := storetest.Open(t, dir), storetest.Open(t, remote)
		err := from.List(t.Context(), "", store.ListOptions{}, func(object store.Object) error {
			content, _, err := store.ReadAll(t.Context(), from, object.Key)
			return errors.Join(err, store.WriteAll(t.Context(), to, object.Key, content, store.WriteOptions{}))
		})
		if err != nil {
			t.Fatal(err)
		}
		found := func(table string) string {
			got := stagescan(t, "scan", "--out", t.TempDir(), "--hudi-table", table)
			return fmt.Sprint(got.code, regexp.MustCompile(`1 Hudi table with \d+ instants|damaged`).FindAllString(got.stdout, -1))
		}
		if got, want := found(remote), found(dir); got != want || !strings.HasPrefix(want, "0 [1 Hudi table") {
			t.Errorf("%s: %s on S3, %s on disk", name, got, want)
		}
	}
}

func TestFileOfHudiTables(t *testing.T) {
	const plain = "s3://lake/a\n/lake/b c\n"
	for name, content := range map[string]string{
		"plain":       plain,
		"Windows":     "\ufeffs3://lake/a\r\n\"/lake/b c\"",
		"UTF-16":      "\xff\xfe" + strings.Join(strings.Split(plain, ""), "\x00") + "\x00",
		"annotated":   "# nightly\n\n  s3a://lake/a/\t\n/lake/b c/.hoodie\n",
		"with repeat": plain + plain,
	} {
		tables, err := (&hudiTableFlags{file: scratchFile(t, "tables.txt", content)}).tables()
		if err != nil || len(tables) != 2 || tables[0].String() != "s3://lake/a" || tables[1].String() != "file:///lake/b c" {
			t.Errorf("%s: %v, %v", name, tables, err)
		}
	}
	if _, err := (&hudiTableFlags{file: scratchFile(t, "tables.txt", plain+"ftp://host/t")}).tables(); err == nil || !strings.Contains(err.Error(), "tables.txt, line 3") {
		t.Errorf("with a bad line: %v", err)
	}
}
