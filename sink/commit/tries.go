package commit

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/stagescan/stagescan/internal/store"
	"github.com/stagescan/stagescan/sink/internal/parallel"
	"github.com/stagescan/stagescan/sink/internal/record"
)

// A worker holds a lease for as long as it tries a task, so that one that dies
// leaves a trace. Leases live in the dataset because the queue may die with the worker.
// Their names are TASK.DEATHS.ID, with the deaths that the try knew of when it began.

// Deaths counts the workers that died of a task one after another. Tries that
// are still under way do not count, and those that died side by side count once.
func (r *Run) Deaths(ctx context.Context, t Task) (int, error) {
	leases, err := store.ListAll(ctx, r.store, r.stagingKey("tries"), store.ListOptions{Prefix: t.String() + "."})
	if err != nil {
		return 0, err
	}
	deaths := make([]int, len(leases)+1)
	err = parallel.Each(ctx, parallel.Requests, leases, func(ctx context.Context, i int, lease store.Object) error {
		_, rest, _ := strings.Cut(lease.Key, ".")
		digits, _, _ := strings.Cut(rest, ".")
		earlier, _ := strconv.Atoi(digits) // only BeginTry names them
		abandoned, err := store.Abandoned(ctx, r.store, lease.Key)
		if abandoned {
			deaths[i] = earlier + 1
		}
		return err
	})
	return slices.Max(deaths), err
}

// BeginTry records a try of a task, which counts as a death unless end is called.
func (r *Run) BeginTry(ctx context.Context, t Task, deaths int) (end func(), err error) {
	return store.Lease(ctx, r.store, r.stagingKey(fmt.Sprintf("tries/%s.%d.%s", t, deaths, record.NewID())))
}
