package commit

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stagescan/stagescan/sink/manifest"
	"github.com/stagescan/stagescan/sink/table"
	"github.com/stagescan/stagescan/testkit/storetest"
)

func TestSplittingABatchKeepsEachLogOnce(t *testing.T) {
	for _, logs := range []int{2, 16, 17, 256, 10_000} {
		var covered []int
		var descend func(task Task, depth int)
		descend = func(task Task, depth int) {
			if task.Logs() == 1 {
				covered = append(covered, task.From)
				return
			}
			if depth == 4 {
				t.Fatalf("%d logs are not apart after %d splits", logs, depth)
			}
			for _, part := range task.Split() {
				descend(part, depth+1)
			}
		}
		descend(Task{Kind: TaskRead, To: logs}, 0)
		if len(covered) != logs || !slices.IsSorted(covered) || len(slices.Compact(covered)) != logs {
			t.Errorf("%d logs came out as %d", logs, len(covered))
		}
	}
}

func FuzzTask(f *testing.F) {
	for _, seed := range []string{"read-abc-1-0-16", "merge-x-0-0-0", "read-a-0-9-1", "read-../x-0-0-0", "read-a-01-0-1", "--0-0-0", ""} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, name string) {
		task, err := ParseTask(name)
		if err == nil && (task.String() != name || task.From < 0 || task.Logs() < 0 || filepath.Base(name) != name) {
			t.Errorf("%q gave %+v", name, task)
		}
	})
}

func FuzzFrames(f *testing.F) {
	whole := appendFrame(appendFrame(nil, "stages", "b", []byte("rows of b")), "stages", "a", []byte("rows of a"))
	f.Add(whole)
	f.Add(whole[:len(whole)-1])
	f.Add([]byte{0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0x7f})
	f.Fuzz(func(t *testing.T, data []byte) {
		tables, err := indexFrames(io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data))))
		if bytes.Equal(data, whole) && (err != nil || len(tables["stages"]) != 2 || tables["stages"][0].owner != "a") {
			t.Fatalf("got %v, %v", tables, err)
		}
		for _, frames := range tables {
			for _, frame := range frames {
				if frame.offset < 0 || frame.length < 0 || frame.offset+frame.length > int64(len(data)) {
					t.Fatalf("%+v lies outside %d bytes", frame, len(data))
				}
			}
		}
	})
}

func TestDamagedStagedRowsAreNotMerged(t *testing.T) {
	ctx, s := t.Context(), storetest.Local(t)
	run := State{Current: manifest.None(s)}.Next(KindScan, time.Now())
	draft, task := run.NewDraft(), Task{Kind: TaskRead, List: run.ID}
	defer draft.Close()
	if err := errors.Join(draft.Clear(Change{Row: table.LogRow{Log: "file:///a", Status: table.LogSkipped}}), draft.Submit(ctx, task)); err != nil {
		t.Fatal(err)
	}
	result, err := run.Result(ctx, task)
	if err != nil {
		t.Fatal(err)
	}
	section := result.Sections[0].stagedRange
	path := s.URL().Join(run.rowsKey(section.File)).LocalPath()
	content, err := os.ReadFile(path)
	if err == nil {
		err = os.WriteFile(path, bytes.Replace(content, []byte("///a"), []byte("///b"), 1), 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
	if _, err := run.fetch(ctx, []stagedRange{section}); !errors.Is(err, errBadFrame) {
		t.Errorf("got %v", err)
	}
}
