package commit

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stagescan/stagescan/internal/archive"
	"github.com/stagescan/stagescan/sink/manifest"
	"github.com/stagescan/stagescan/testkit/storetest"
)

func TestBatchesPutLargeLogsFirstAndSmallOnesByAge(t *testing.T) {
	var list Worklist
	defer list.Close()
	for i, size := range []int64{1, 3, 60, 2, 500, 1, 40, 70} {
		part := archive.Part{Size: size, ModMillis: int64(100 - i)}
		list.Add(Order{Log: &archive.Log{URL: fmt.Sprint(i, ":", size), Parts: []archive.Part{part}}})
	}
	run := State{Current: manifest.None(storetest.Local(t))}.Next(KindScan, time.Now())
	if err := run.AddBatches(t.Context(), &list, BatchLimits{Logs: 3, Bytes: 100}); err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, task := range run.Work.Tasks() {
		orders, err := run.Orders(t.Context(), task)
		if err != nil {
			t.Fatal(err)
		}
		var urls []string
		for _, order := range orders {
			urls = append(urls, order.URL())
		}
		got = append(got, fmt.Sprint(urls))
	}
	if want := []string{"[4:500]", "[7:70]", "[2:60 6:40]", "[5:1 3:2 1:3]", "[0:1]"}; !slices.Equal(got, want) || run.Work.Bytes != 677 {
		t.Errorf("got %q of %d bytes, want %q", got, run.Work.Bytes, want)
	}
}
