package manifest

import (
	"errors"
	"math/rand/v2"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stagescan/stagescan/internal/store"
	_ "github.com/stagescan/stagescan/sink/cloud"
	"github.com/stagescan/stagescan/sink/internal/record"
	"github.com/stagescan/stagescan/sink/table"
	"github.com/stagescan/stagescan/testkit/storetest"
	"github.com/stagescan/stagescan/testkit/testserver"
)

func TestALogsRowCannotNameAFileOutsideTheSnapshots(t *testing.T) {
	for _, key := range []string{"", "_runs/000001.run.json", "_snapshots/../stages/a.snap", "_snapshots/1/../../a.snap", "/_snapshots/1/a.snap"} {
		spy := new(storetest.Spy)
		if _, err := None(spy.Wrap(storetest.Local(t))).ReadSnapshot(t.Context(), key); !errors.Is(err, os.ErrNotExist) || len(spy.Calls()) > 0 {
			t.Errorf("%q: %v after %v", key, err, spy.Calls())
		}
	}
}

// large returns a state of 400 days and 16 buckets. Its files do not exist.
func large(s store.Store, run int) *Manifest {
	var files []File
	for day := range 400 {
		for bucket := range 16 {
			p := table.Partition{Day: time.Date(2025, 1, 1+day, 0, 0, 0, 0, time.UTC).Format(time.DateOnly), Bucket: bucket}
			id := record.NewID()
			for _, schema := range table.All() {
				files = append(files, File{Table: schema.Name, Partition: p, Key: DataKey(schema.Name, p, day+1, id), Rows: rand.Int64N(1e5), Bytes: rand.Int64N(1e7)})
			}
		}
	}
	return None(s).With(Header{Format: Format, Run: run, Settings: Settings{Layout: Layout{Buckets: 16, Tables: table.Shapes()}}}, files)
}

// largeDataset stores that state on an S3 server, with the records of two runs a night, and counts the server's requests.
func largeDataset(tb testing.TB) (url string, want *Manifest, requests *atomic.Int64) {
	requests = new(atomic.Int64)
	url = testserver.FakeS3(tb, func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			requests.Add(1)
			next.ServeHTTP(w, r)
		})
	}).URL("out")
	const runs, kept = 800, 15
	s := storetest.Open(tb, url)
	put := storetest.PutInto(s)
	for run := 1; run <= runs; run++ {
		for _, name := range []string{record.Run, record.Plan, record.Done} {
			put(tb, record.Key(run, name), []byte("{}"))
		}
		if run > runs-kept && run < runs {
			put(tb, Key(run), nil)
		}
	}
	want = large(s, runs)
	if err := want.Create(tb.Context()); err != nil {
		tb.Fatal(err)
	}
	requests.Store(0)
	return url, want, requests
}

func TestOpeningALargeDatasetTakesThreeRequests(t *testing.T) {
	url, want, requests := largeDataset(t)
	got, err := Newest(t.Context(), storetest.Open(t, url))
	if err != nil {
		t.Fatal(err)
	}
	if requests.Load() != 3 || !slices.Equal(slices.Collect(got.AllFiles()), slices.Collect(want.AllFiles())) || len(got.Files("stages")) != 400*16 {
		t.Errorf("%d requests gave run %d with %d files of stages", requests.Load(), got.Run, len(got.Files("stages")))
	}
}

func BenchmarkOpen(b *testing.B) {
	url, want, requests := largeDataset(b)
	for b.Loop() {
		if _, err := Newest(b.Context(), storetest.Open(b, url)); err != nil {
			b.Fatal(err)
		}
	}
	b.ReportMetric(float64(requests.Load())/float64(b.N), "requests/op")
	stored, err := want.Store().Stat(b.Context(), Key(want.Run))
	if err != nil {
		b.Fatal(err)
	}
	b.ReportMetric(float64(stored.Size)/1e6, "manifest-MB")
}

func TestABadManifestIsNamedAndNotRead(t *testing.T) {
	stages := func(key string) []File { return []File{{Table: "stages", Partition: table.Timeless, Key: key}} }
	create := func(files []File) func(store.Store) error {
		return func(s store.Store) error {
			return None(s).With(Header{Format: Format, Run: 7}, files).Create(t.Context())
		}
	}
	write := func(key, content string) func(store.Store) error {
		return func(s store.Store) error {
			return store.WriteAll(t.Context(), s, key, []byte(content), store.WriteOptions{})
		}
	}
	for want, makeBad := range map[string]func(store.Store) error{
		"000000007.parquet is damaged: read Parquet footer": write(Key(7), "half a file"),
		`"/etc/passwd" is no file of stages`:                create(stages("/etc/passwd")),
		`/.." is no file of stages`:                         create(stages(DataDir + "/" + table.Timeless.String() + "/..")),
		"it has format 3": func(s store.Store) error {
			return errors.Join(create(nil)(s), write(record.Key(8, record.Run), `{"format":3}`)(s))
		},
		"has lost its _manifests folder": write(record.Key(8, record.Run), `{"format":2,"base":7}`),
		"first run has not committed":    write(record.Key(1, record.Run), `{"format":2}`),
	} {
		s := storetest.Local(t)
		if err := makeBad(s); err != nil {
			t.Fatal(err)
		}
		if _, err := Newest(t.Context(), s); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
