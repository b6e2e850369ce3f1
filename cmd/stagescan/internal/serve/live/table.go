package live

import (
	"context"

	"github.com/stagescan/stagescan/cmd/stagescan/internal/fleet"
)

// Table returns who used the tables that have a name or a path. Callers must not change it.
func (s *State) Table(ctx context.Context, nameOrPath string) ([]fleet.TableJobs, error) {
	d := s.dataset
	return cached(ctx, d.cache, s.key("table", nameOrPath), func(ctx context.Context) ([]fleet.TableJobs, int64, error) {
		leave, err := d.reports.enter(ctx) // it reads as much as a report does
		if err != nil {
			return nil, 0, err
		}
		defer leave()
		tables, err := fleet.JobsOfTable(ctx, s.View, nameOrPath)
		records := int64(1)
		for _, t := range tables {
			records += int64(len(t.Jobs))
		}
		return tables, records*recordBytes + int64(len(nameOrPath)), err
	})
}
