package findings

import (
	"fmt"
	"maps"
	"slices"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/analyzer/internal/conf"
	"github.com/stagescan/stagescan/internal/humanize"
)

// standings adds up the executors of each host that ran a task.
func (c *checker) standings() map[string]app.Standing {
	byHost := map[string]app.Standing{}
	for i := range c.App.Executors {
		if e := &c.App.Executors[i]; e.Tasks > 0 && e.Host != "" {
			standing := byHost[e.Host]
			standing.Add(e.Standing)
			byHost[e.Host] = standing
		}
	}
	return byHost
}

func (c *checker) hostCount() int { return len(c.standings()) }

func (c *checker) checkHosts() {
	if len(c.App.Executors) < 2 {
		return
	}
	byHost := c.standings()
	for _, host := range slices.Sorted(maps.Keys(byHost)) {
		s := byHost[host]
		if !s.Slow() || len(byHost) == 1 {
			continue
		}
		t := c.hit(&slowHost, host, c.coreMillis(s.TaskMillis-s.PeerMillis))
		t.Occurrences = s.SlowStages
		t.Evidence = fmt.Sprintf("Tasks on %s took %s as long as those of the median executor, for as much data. It was slow in %s of %s.",
			host, humanize.Times(app.Ratio(s.TaskMillis, s.PeerMillis).V), humanize.Count(s.SlowStages), humanize.Plural(s.Stages, "comparison"))
		t.Threshold = fmt.Sprintf("over %s as long in sum and in most stages, at least two", humanize.Times(app.SlowRatio))
		t.advise(c.settings, remedy{conf.Speculation, "true", "Meanwhile " + conf.Speculation + " runs slow tasks again elsewhere, if they are safe to repeat.", c.Hudi != nil})
	}
}
