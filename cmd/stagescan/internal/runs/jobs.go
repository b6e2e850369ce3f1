package runs

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/sink"
	"github.com/stagescan/stagescan/sink/table"
)

// shownJobs is how many jobs an error names.
const shownJobs = 5

// latestOfJob returns the log of the latest run of the job that a user named, if there is one. A
// key wins over an application's name, and that over a part of a key, as in a report's filter.
func (o *Opener) latestOfJob(ctx context.Context, name string) ([]sink.LogRow, error) {
	type run struct {
		key, id string
		start   app.Time
	}
	var row run
	var jobKey, appName string
	var firstEventAt app.Time
	// There are three kinds of match, the best first: the job's key is the name, the application's name is, or
	// the key contains it. Each map has the latest matching run of each job.
	matches := [3]map[string]run{{}, {}, {}}
	name = strings.TrimSpace(name)
	part := strings.ToLower(name)
	err := o.dataset.Read(ctx, sink.Selection{Table: table.Apps}, sink.Into{
		"app_key": &row.key, "app_id": &row.id, "started_at": &row.start, "first_event_at": &firstEventAt, "job_key": &jobKey, "app_name": &appName,
	}, func() error {
		found := run{row.key, row.id, cmp.Or(row.start, firstEventAt)}
		for i, matched := range []bool{jobKey == name, appName == name, strings.Contains(strings.ToLower(jobKey), part)} {
			if latest, seen := matches[i][jobKey]; matched && name != "" && (!seen || found.start > latest.start) {
				matches[i][jobKey] = found
			}
		}
		return nil
	})
	best := slices.IndexFunc(matches[:], func(jobs map[string]run) bool { return len(jobs) > 0 })
	if err != nil || best < 0 {
		return nil, err
	}
	keys := slices.Sorted(maps.Keys(matches[best]))
	if len(keys) > 1 {
		return nil, fmt.Errorf("%q fits %d jobs; name one, such as %q", name, len(keys), keys[:min(len(keys), shownJobs)])
	}
	latest := matches[best][keys[0]]
	o.note("The latest run of %s is %s, of the job %s.", name, cmp.Or(latest.id, latest.key), keys[0])
	return o.dataset.FindApp(ctx, latest.key)
}
