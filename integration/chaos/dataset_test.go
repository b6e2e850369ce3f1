//go:build integration

package chaos

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/fsnotify/fsnotify"

	"github.com/stagescan/stagescan/sink/manifest"
	"github.com/stagescan/stagescan/testkit/duck"
	"github.com/stagescan/stagescan/testkit/fixture"
	"github.com/stagescan/stagescan/testkit/testserver"
)

// dataset is a copy of the dataset that the first release wrote, whose progress is watched.
type dataset struct {
	t       *testing.T
	dest    string
	written atomic.Int64
}

func newDataset(t *testing.T) *dataset {
	d := &dataset{t: t, dest: filepath.Join(t.TempDir(), "dataset")}
	// Every write to local disk begins with a file in this folder.
	temporary := filepath.Join(d.dest, "_tmp")
	watcher, err := fsnotify.NewWatcher()
	d.check(err)
	d.check(errors.Join(os.CopyFS(d.dest, os.DirFS(fixture.Path(t, "testdata/dataset/format-1"))), os.Mkdir(temporary, 0o700), watcher.Add(temporary)))
	t.Cleanup(func() { _ = watcher.Close() })
	go func() {
		for event := range watcher.Events {
			if event.Has(fsnotify.Create) {
				d.written.Add(1)
			}
		}
	}()
	return d
}

func (d *dataset) check(err error) {
	d.t.Helper()
	if err != nil {
		d.t.Fatal(err)
	}
}

// writes counts the files that any process has begun to write.
func (d *dataset) writes() int { return int(d.written.Load()) }

func (d *dataset) count(pattern string) int {
	names, err := filepath.Glob(filepath.Join(d.dest, pattern))
	d.check(err)
	return len(names)
}

// current returns the number of the last run, which must be done.
func (d *dataset) current() int { return d.count("_runs/*.done.json") }

const idle = "between runs"

// phase says how far the newest run has come.
func (d *dataset) phase() string {
	run := d.count("_runs/*.run.json")
	switch {
	case d.current() == run:
		return idle
	case d.count(manifest.Key(run)) > 0:
		return "publishing"
	case d.count("_runs/*.plan.json") == run:
		return "merging"
	}
	return "staging"
}

// digestQuery sums up where the rows of several tables lie and what they hold, in one line.
var digestQuery = func() string {
	var parts []string
	for _, table := range slices.Sorted(maps.Keys(digested)) {
		parts = append(parts, fmt.Sprintf("(SELECT '%s ' || count(*) || ' ' || coalesce(bit_xor(hash(day, bucket, %s)), 0) FROM %[1]s)", table, digested[table]))
	}
	return "SELECT concat_ws(' ', " + strings.Join(parts, ", ") + ") AS digest"
}()

var digested = map[string]string{
	"logs":         "log, status, event_count, duplicate_of",
	"apps":         "log, app_key, last_event_at",
	"stages":       "log, stage_id, stage_attempt, status",
	"operators":    "log, query_id, operator_id",
	"gluten_apps":  "log, rules",
	"hudi_commits": "table_path, instant, app_key",
}

// digest returns that of the state after a run, without the views of stagescan.
func (d *dataset) digest(run int) string {
	d.t.Helper()
	var script string
	for table := range digested {
		files := duck.Quote(filepath.Join(d.dest, table, "*/*/*.parquet")) // format 1
		if d.count(manifest.Key(run)) > 0 {
			script += fmt.Sprintf("SET VARIABLE %s = (SELECT list(%s || path) FROM %s WHERE table_name = '%[1]s');",
				table, duck.Quote(d.dest+"/"), duck.Quote(filepath.Join(d.dest, manifest.Key(run))))
			files = "getvariable('" + table + "')"
		}
		script += fmt.Sprintf("CREATE VIEW %s AS FROM read_parquet(%s, hive_types = {'day': DATE, 'bucket': INTEGER});", table, files)
	}
	digest, err := lastLine(exec.Command(testserver.Binary(d.t, "duckdb"), "-bail", "-csv", "-c", script+digestQuery))
	d.check(err)
	return digest
}

// lastLine runs a program that must succeed without a remark.
func lastLine(cmd *exec.Cmd) (string, error) {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	output, err := cmd.Output()
	if err != nil || stderr.Len() > 0 {
		return "", errors.Join(err, errors.New(stderr.String()))
	}
	output = bytes.TrimSpace(output)
	return string(output[bytes.LastIndexByte(output, '\n')+1:]), nil
}
