package archive

import (
	"encoding/json"
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/stagescan/stagescan/internal/place"
	"github.com/stagescan/stagescan/internal/store"
	"github.com/stagescan/stagescan/testkit/storetest"
)

// archiveOf returns a store in which each file holds its own name, but for
// rolling logs' markers and names with "empty" in them.
func archiveOf(t *testing.T, keys ...string) store.Store {
	t.Helper()
	s := storetest.Local(t)
	for _, key := range keys {
		storetest.PutInto(s)(t, key, contentOf(key))
	}
	return s
}

func contentOf(key string) []byte {
	if strings.Contains(key, "appstatus_") || strings.HasSuffix(key, "empty") {
		return nil
	}
	return []byte(key)
}

// listAll passes each log through JSON, as a work list does.
func listAll(t *testing.T, opener *store.Opener, opts Options, sources ...place.URL) []Log {
	t.Helper()
	var logs []Log
	err := List(t.Context(), opener, sources, opts, func(log Log) error {
		var back Log
		text, err := json.Marshal(log)
		if err := errors.Join(err, json.Unmarshal(text, &back)); err != nil || !cmp.Equal(log, back) {
			t.Errorf("JSON changed a log: %v\n%s", err, cmp.Diff(log, back))
		}
		logs = append(logs, back)
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return logs
}

// describe gives "name: part part" for each log, with the prefix taken off its URL.
func describe(prefix string, logs []Log) []string {
	var lines []string
	for _, log := range logs {
		line := strings.TrimPrefix(log.URL, prefix) + ":"
		for _, part := range log.Parts {
			line += " " + string(part.Name)
		}
		if log.InProgress {
			line += " (in progress)"
		}
		lines = append(lines, line)
	}
	return lines
}

var layouts = []struct {
	name        string
	files, want []string
}{
	{
		"single files",
		[]string{"a.lz4", "b_1.zstd.inprogress", "c.INPROGRESS.GZ", "d.json", "deep/er/e.snappy", "f 100% é!.lzf", "README"},
		[]string{
			"README: README", "a: a.lz4", "b_1: b_1.zstd.inprogress (in progress)", "c: c.INPROGRESS.GZ (in progress)",
			"d.json: d.json", "f 100% é!: f 100% é!.lzf", "deep/er/e: e.snappy",
		},
	},
	{
		"clutter",
		[]string{"a", ".a.crc", ".git/config", "__MACOSX/a", "dir_$folder$"},
		[]string{"a: a"},
	},
	{
		"finished and in progress",
		[]string{"a.zstd", "a.zstd.inprogress", "a-2", "empty", "empty.inprogress"},
		[]string{"a: a.zstd", "a-2: a-2", "empty: empty.inprogress (in progress)"},
	},
	{
		"names that differ only in suffix",
		[]string{"a.lz4", "a.zstd", "b.gz", "b/eventlog"},
		[]string{"a: a.lz4", "a.zstd: a.zstd", "b.gz: b.gz", "b: eventlog"},
	},
	{
		"rolling, by number",
		[]string{"eventlog_v2_x_1/events_10_x_1.zstd", "eventlog_v2_x_1/events_9_x_1", "eventlog_v2_x_1/events_9_x_1.zstd", "eventlog_v2_x_1/events_0_x_1", "eventlog_v2_x_1/appstatus_x_1.inprogress", "eventlog_v2_x_1/notes"},
		[]string{"eventlog_v2_x_1: events_0_x_1 events_9_x_1 events_10_x_1.zstd (in progress)", "eventlog_v2_x_1/notes: notes"},
	},
	{
		"compacted",
		[]string{"r/events_1_x.lz4.compact", "r/events_2_x.lz4", "r/events_3_x.lz4", "r/events_3_x.lz4.compact", "r/events_3_x.zstd", "r/events_4_x.lz4", "r/events_4_x.lz4.compact.inprogress", "r/appstatus_x", "r/appstatus_x.inprogress"},
		[]string{"r: events_3_x.lz4.compact events_4_x.lz4"},
	},
	{
		"rolling, without parts",
		[]string{"eventlog_v2_x/appstatus_x.inprogress", "eventlog_v2_y/appstatus_y"},
		[]string{"eventlog_v2_x: appstatus_x.inprogress (in progress)", "eventlog_v2_y: appstatus_y"},
	},
	{
		"parts of two applications in one directory",
		[]string{"d/events_1_x", "d/events_2_x", "d/events_1_y"},
		[]string{"d/events_*_x: events_1_x events_2_x", "d/events_*_y: events_1_y"},
	},
	{
		"Databricks, the undated file last",
		[]string{"c/eventlog", "c/eventlog-2021-06-15--16-00.gz", "c/eventlog-2021-06-15--15-00", "c/eventlog-2021-06-15--15-00.gz", "d/eventlog", "d/eventlog-gpu.zstd"},
		[]string{"c: eventlog-2021-06-15--15-00 eventlog-2021-06-15--16-00.gz eventlog", "d/eventlog: eventlog", "d/eventlog-gpu: eventlog-gpu.zstd"},
	},
}

func TestLayouts(t *testing.T) {
	for _, layout := range layouts {
		t.Run(layout.name, func(t *testing.T) {
			root, spy := archiveOf(t, layout.files...).URL(), new(storetest.Spy)
			opener := &store.Opener{Wrap: spy.Wrap}
			logs := listAll(t, opener, Options{}, root)
			if diff := cmp.Diff(layout.want, describe(root.String()+"/", logs)); diff != "" {
				t.Error(diff)
			}
			for _, log := range logs {
				found, findErr := Find(t.Context(), opener, storetest.URL(t, log.URL))
				fresh, refreshErr := Refresh(t.Context(), opener, log)
				if err := errors.Join(findErr, refreshErr); err != nil || !cmp.Equal(found, log) || !cmp.Equal(fresh, log) {
					t.Errorf("%s is not found again: %v\n%s%s", log.URL, err, cmp.Diff(log, found), cmp.Diff(log, fresh))
				}
			}
			if calls := spy.Calls(store.OpRead, store.OpWrite, store.OpDelete); len(calls) > 0 {
				t.Errorf("listing touched files: %+v", calls)
			}
		})
	}
}

// FuzzGrouping holds that no two logs share a name, and no file is in two logs.
func FuzzGrouping(f *testing.F) {
	for _, layout := range layouts {
		f.Add(strings.Join(layout.files, "\n"))
	}
	f.Add("a.gz\na.gz.gz\na.gz#\na.gz/eventlog\na/x\na.zip\na.zip.gz")
	f.Fuzz(func(t *testing.T, listing string) {
		files := tree{}
		for key := range strings.SplitSeq(listing, "\n") {
			if !strings.Contains("/"+key+"/", "//") {
				files.add(key, Part{Size: int64(len(contentOf(key)))}, true)
			}
		}
		paths, used := map[string]bool{}, map[string]bool{}
		_ = files.drain(func(g group) error {
			if paths[g.path] || len(g.parts) == 0 {
				t.Errorf("%q is named twice or has no parts", g.path)
			}
			paths[g.path] = true
			for _, part := range g.parts {
				key := place.JoinKey(g.dir, string(part.Name))
				if used[key] {
					t.Errorf("%q is in two logs", key)
				}
				used[key] = true
			}
			return nil
		})
	})
}

func TestSources(t *testing.T) {
	root := archiveOf(t, "a/x.lz4", "a/x.zstd", "a/eventlog_v2_r/events_1_r", "a/eventlog_v2_r/events_2_r", "b/.y").URL()
	for sources, want := range map[string][]string{
		"a/eventlog_v2_r":            {"a/eventlog_v2_r: events_1_r events_2_r"},
		"a/eventlog_v2_r/events_2_r": {"a/eventlog_v2_r/events_2_r: events_2_r"},
		"a/x.zstd a/x.lz4 a/x.zstd":  {"a/x: x.lz4", "a/x.zstd: x.zstd"},
		"a/eventlog_v2_r a a/x.lz4":  {"a/x: x.lz4", "a/x.zstd: x.zstd", "a/eventlog_v2_r: events_1_r events_2_r"},
		"b":                          nil,
		"b/.y":                       {"b/.y: .y"},
	} {
		var urls []place.URL
		for key := range strings.FieldsSeq(sources) {
			urls = append(urls, root.Join(key))
		}
		if diff := cmp.Diff(want, describe(root.String()+"/", listAll(t, new(store.Opener), Options{}, urls...))); diff != "" {
			t.Errorf("%s: %s", sources, diff)
		}
	}
}

func TestNameThatIsNotUTF8(t *testing.T) {
	root := storetest.Local(t).URL()
	if err := os.WriteFile(root.Join("caf\xe9.lz4").LocalPath(), []byte("log"), 0o600); err != nil {
		t.Skip("the file system refuses the name:", err)
	}
	log := listAll(t, new(store.Opener), Options{}, root)[0]
	if got := readParts(t, NewReader(new(store.Opener)), log); got != "log" || !strings.HasSuffix(log.URL, "/caf%E9") {
		t.Errorf("%s holds %q", log.URL, got)
	}
}

func TestFailedListingVisitsNothing(t *testing.T) {
	root := archiveOf(t, "a", "b").URL()
	spy := &storetest.Spy{Inject: func(call storetest.Call) storetest.Fault {
		if call.Op == store.OpList {
			return storetest.Fault{Err: storetest.ErrInjected, Late: true}
		}
		return storetest.Fault{}
	}}
	visit := func(log Log) error { t.Errorf("visited %s", log.URL); return nil }
	if err := List(t.Context(), &store.Opener{Wrap: spy.Wrap}, []place.URL{root}, Options{}, visit); !errors.Is(err, storetest.ErrInjected) || errors.Is(err, ErrBadSource) {
		t.Errorf("a broken listing gave %v", err)
	}
	err := List(t.Context(), new(store.Opener), []place.URL{root, root.Join("typo")}, Options{}, visit)
	if !errors.Is(err, ErrBadSource) || !strings.Contains(err.Error(), "typo") {
		t.Errorf("a missing source gave %v", err)
	}
	if err := List(t.Context(), new(store.Opener), []place.URL{root}, Options{Dest: root}, visit); !errors.Is(err, ErrBadSource) {
		t.Errorf("the destination as a source gave %v", err)
	}
}

func TestDestinationInsideASourceIsLeftOut(t *testing.T) {
	root := archiveOf(t, "logs/a", "logs/out/stages/x.parquet", "logs/outer/b").URL()
	if err := os.Symlink("logs/out", root.Join("alias").LocalPath()); err != nil {
		t.Fatal(err)
	}
	for _, dest := range []string{"logs/out", "alias"} {
		logs := listAll(t, new(store.Opener), Options{Dest: root.Join(dest)}, root.Join("logs"))
		if diff := cmp.Diff([]string{"a: a", "outer/b: b"}, describe(root.String()+"/logs/", logs)); diff != "" {
			t.Errorf("%s: %s", dest, diff)
		}
	}
}

func TestFingerprintFollowsEveryChange(t *testing.T) {
	s := archiveOf(t, "r/events_1_x", "r/appstatus_x.inprogress")
	fingerprint := func() string { return listAll(t, new(store.Opener), Options{}, s.URL())[0].Fingerprint() }
	seen := map[string]bool{fingerprint(): true}
	if !seen[fingerprint()] {
		t.Error("it changed by itself")
	}
	for _, key := range []string{"r/events_1_x", "r/events_2_x", "r/appstatus_x", "r/events_1_x.compact"} {
		storetest.PutInto(s)(t, key, contentOf(key))
		if seen[fingerprint()] {
			t.Errorf("writing %s did not change it", key)
		}
		seen[fingerprint()] = true
	}
}

func TestModeAndAllowListCoverEveryPart(t *testing.T) {
	log := Log{Dir: storetest.URL(t, "/logs"), Parts: []Part{{Name: "a", Mode: 0o664}, {Name: "../b", Mode: 0o750}}}
	if got := log.Mode(); got != 0o640 {
		t.Errorf("mode %o", got)
	}
	if err := log.Within(store.AllowList{log.Dir}); !errors.Is(err, store.ErrNotAllowed) {
		t.Errorf("a part outside the list gave %v", err)
	}
}
