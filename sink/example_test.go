package sink_test

import (
	"context"
	"fmt"
	"log"

	"github.com/stagescan/stagescan/sink"
)

// A view shows one whole run, whatever scans do meanwhile.
func ExampleView_Read() {
	ctx := context.Background()
	view, err := sink.Open(ctx, "../testdata/dataset/format-1")
	if err != nil {
		log.Fatal(err)
	}
	var name string
	var jobs int
	selection := sink.Selection{Table: "apps", AppID: "local-1798166576088"}
	err = view.Read(ctx, selection, sink.Into{"app_name": &name, "job_count": &jobs}, func() error {
		_, err := fmt.Printf("as of run %d, %s ran %d jobs\n", view.Run(), name, jobs)
		return err
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output: as of run 2, orders-daily ran 8 jobs
}
