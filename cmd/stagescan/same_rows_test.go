package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	_ "time/tzdata" // the zones below, on a machine without any

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/stagescan/stagescan/testkit/duck"
	"github.com/stagescan/stagescan/testkit/fixture"
)

// tableRows returns the sorted rows of each table, without the columns that are named.
func tableRows(t *testing.T, db *duck.DB, dest string, without ...string) map[string][]string {
	t.Helper()
	folders, err := filepath.Glob(filepath.Join(dest, "[a-z]*"))
	must(t, err)
	tables := map[string][]string{}
	for _, folder := range folders {
		table := filepath.Base(folder)
		tables[table] = db.Lines(fmt.Sprintf("SELECT t::VARCHAR FROM (SELECT COLUMNS(lambda c: c NOT IN ('%s')) FROM %s) t ORDER BY 1",
			strings.Join(without, "', '"), duck.Table(dest, table)))
	}
	return tables
}

func assertSameRows(t *testing.T, want, got map[string][]string) {
	t.Helper()
	for table, rows := range want {
		if !slices.Equal(rows, got[table]) {
			t.Errorf("%s (-want +got):\n%.2000s", table, cmp.Diff(rows, got[table]))
		}
	}
}

func TestLogsAsPeoplePassThemOnGiveTheSameRows(t *testing.T) {
	original, err := os.ReadFile(fixture.Path(t, "testdata/logs/sql_aqe_skew", skewAppID))
	must(t, err)
	// A real log, renamed so that it has text beyond ASCII.
	const name = "Zürich 日次 🚀"
	log := strings.ReplaceAll(string(original), "orders-daily", name)
	crlf, firstHalf := strings.ReplaceAll(log, "\n", "\r\n"), log[:len(log)/2]
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
	must(t, err)
	var tarred, zipped strings.Builder
	members, tarWriter, zipWriter := fstest.MapFS{"logs/app": {Data: []byte(log)}}, tar.NewWriter(&tarred), zip.NewWriter(&zipped)
	must(t, errors.Join(tarWriter.AddFS(members), tarWriter.Close(), zipWriter.AddFS(members), zipWriter.Close()))
	cut := strings.LastIndexByte(firstHalf, '\n') + 1

	linked := func(target string) string {
		dir := t.TempDir()
		must(t, os.Symlink(target, filepath.Join(dir, "link")))
		return dir
	}
	oneFile := func(name, content string) string { return folderOf(t, map[string]string{name: content}) }
	plain := oneFile("app", log)
	forms := map[string]string{
		"CRLF":                   oneFile("app", crlf),
		"byte-order mark":        oneFile("app", "\ufeff"+log),
		"UTF-16 from PowerShell": oneFile("app", utf16),
		"blank lines":            oneFile("app", "\n"+strings.ReplaceAll(log, "\n", "\n \n")),
		"no last line end":       oneFile("app", strings.TrimSuffix(log, "\n")),
		"another JSON writer":    oneFile("app", rewritten(t, log)),
		"numbers in quotes":      oneFile("app", regexp.MustCompile(`([^\\]"):(\d+)([,}])`).ReplaceAllString(log, `$1:"$2"$3`)),
		"upper-case extension":   oneFile("APP.GZ", gzipped(t, log)),
		"wrong extension":        oneFile("app.zstd", gzipped(t, log)),
		"text named as a zip":    oneFile("app.zip", log),
		"tar.gz":                 oneFile("logs.TAR.GZ", gzipped(t, tarred.String())),
		"zip":                    oneFile("logs.zip", zipped.String()),
		"awkward path":           filepath.Join(oneFile("50% of 日志/a%20b/журнал #1?", log), "50% of 日志"),
		"link to the file":       linked(filepath.Join(plain, "app")),
		"link to the folder":     linked(plain),
		"finished and not":       folderOf(t, map[string]string{"app": log, "app.inprogress": firstHalf}),
		"upper-case rolling log": folderOf(t, map[string]string{
			"EVENTLOG_V2_A/EVENTS_1_A": log[:cut], "EVENTLOG_V2_A/EVENTS_2_A": log[cut:], "EVENTLOG_V2_A/APPSTATUS_A": "",
		}),
	}

	db := duck.Open(t)
	ofTheFile := []string{"log", "snapshot", "fingerprint", "modified_at", "stored_bytes", "decoded_bytes", "file_count", "archive_log_count"}
	dest := scanned(t, plain)
	want := tableRows(t, db, dest, ofTheFile...)
	if got := db.One("SELECT app_name, job_count FROM " + duck.Table(dest, "apps")); got != name+"|8" || len(want["operators"]) == 0 {
		t.Fatalf("the plain log gave %s, and %d operators", got, len(want["operators"]))
	}
	for form, source := range forms {
		t.Run(form, func(t *testing.T) { assertSameRows(t, want, tableRows(t, db.For(t), scanned(t, source), ofTheFile...)) })
	}
}

// rewritten sorts each event's keys, spaces them and changes its escapes.
func rewritten(t *testing.T, log string) string {
	var out strings.Builder
	decoder := json.NewDecoder(strings.NewReader(log))
	decoder.UseNumber()
	for decoder.More() {
		var event any
		must(t, decoder.Decode(&event))
		spaced, err := json.MarshalIndent(event, "", " ")
		must(t, err)
		out.WriteString(strings.NewReplacer("\n", "", "/", `\/`, "🚀", `\ud83d\ude80`).Replace(string(spaced)) + "\n")
	}
	return out.String()
}

func gzipped(t *testing.T, text string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, err := io.WriteString(w, text)
	must(t, errors.Join(err, w.Close()))
	return out.String()
}

func TestRowsAreTheSameInAnyZoneAndLocale(t *testing.T) {
	hudi, db := fixture.Hudi(t, "1.2.0-writer-a"), duck.Open(t)
	rowsUnder := func(offset string, env ...string) map[string][]string {
		dest := filepath.Join(t.TempDir(), "out")
		scan := exec.CommandContext(t.Context(), os.Args[0], "scan", fixture.Path(t, "testdata/logs"), hudi.Log,
			"--hudi-table", hudi.Tables[0].Dir, "--since", "2020-01-01", "--out", dest, "--log-level", "info")
		scan.Env = append(env, asCommand+"=1")
		// Its own log shows that the zone took effect.
		if output, err := scan.CombinedOutput(); err != nil || !bytes.Contains(output, []byte(offset+" level=INFO")) {
			t.Fatalf("%s: %v\n%s", env, err, output)
		}
		return tableRows(t, db, dest)
	}
	want := rowsUnder("Z", "TZ=UTC", "LC_ALL=C")
	if len(want["apps"]) != 15 || len(want["hudi_commits"]) == 0 {
		t.Fatalf("%d applications and %d commits", len(want["apps"]), len(want["hudi_commits"]))
	}
	// At any hour, the date in one of these is not that of UTC.
	assertSameRows(t, want, rowsUnder("+14:00", "TZ=Pacific/Kiritimati", "LC_ALL=tr_TR.UTF-8"))
	assertSameRows(t, want, rowsUnder("-11:00", "TZ=Pacific/Pago_Pago", "LC_ALL=de_DE.ISO-8859-1"))
}
