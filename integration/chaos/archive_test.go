//go:build integration

package chaos

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/stagescan/stagescan/testkit/fixture"
)

// nights is how many scans a round has.
const nights = 3

// archive is a folder of real logs that changes from night to night.
type archive struct {
	t      *testing.T
	dir    string
	random *rand.Rand
}

func (a *archive) read(name string) []byte {
	data, err := os.ReadFile(fixture.Path(a.t, "testdata/logs", name))
	if err != nil {
		a.t.Fatal(err)
	}
	return data
}

func (a *archive) write(name string, data []byte) {
	path := filepath.Join(a.dir, name)
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, data, 0o644)); err != nil {
		a.t.Fatal(err)
	}
}

func (a *archive) remove(name string) {
	if err := os.Remove(filepath.Join(a.dir, name)); err != nil {
		a.t.Fatal(err)
	}
}

// advance brings the archive to its state on a night, counted from 0.
func (a *archive) advance(night int) {
	// New applications, on days of their own: the times' leading digits are shifted.
	notebook := a.read("cancelled_plain/local-1798166872572")
	for i := range 3 {
		shifted := bytes.ReplaceAll(notebook, []byte("1798166"), fmt.Append(nil, 1798166-100*night-i))
		a.write(fmt.Sprintf("new/%d-%d", night, i), shifted)
	}
	a.write(fmt.Sprintf("notes-%d.txt", night), []byte("no event log\n"))

	// A single file grows, cut anywhere, and then finishes. A finished copy of it
	// turns up meanwhile, so that the elected duplicate changes twice.
	orders := a.read("sql_aqe_skew/local-1798166576088")
	switch half := len(orders) / 2; night {
	case 0:
		a.write("a/orders.inprogress", orders[:1+a.random.IntN(half)])
	case 1:
		a.write("a/orders.inprogress", orders[:half+1+a.random.IntN(half-1)])
		a.write("b/orders", orders)
	default:
		a.remove("a/orders.inprogress")
		a.write("a/orders", orders)
	}

	// A rolling log gains a part each night, and finishes on the last.
	const id = "local-1798166753807"
	part := fmt.Sprintf("eventlog_v2_%s/events_%d_%[1]s.zstd", id, night+1)
	a.write(part, a.read("rolling_many_parts/"+part))
	switch marker := fmt.Sprintf("eventlog_v2_%s/appstatus_%[1]s", id); night {
	case 0:
		a.write(marker+".inprogress", nil)
	case nights - 1:
		a.remove(marker + ".inprogress")
		a.write(marker, nil)
	}

	// A log is replaced by one of another day, and another leaves the archive.
	switch night {
	case 0:
		a.write("reused", bytes.ReplaceAll(orders, []byte("1798166"), []byte("1797000")))
		a.write("expiring.lz4", a.read("old_spark24/local-1798166904473.lz4"))
	case 1:
		a.write("reused", a.read("rdd_retries/local-1798166604197.lz4"))
		a.remove("expiring.lz4")
	}
}
