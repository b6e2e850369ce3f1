package findings

import (
	"fmt"
	"maps"
	"slices"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/analyzer/internal/conf"
	"github.com/stagescan/stagescan/internal/humanize"
)

// standings adds up the executors of each host that ran a task, on first use.
func (c *checker) standings() map[string]app.Standing {
	if c.byHost != nil {
		return c.byHost
	}
	c.byHost = map[string]app.Standing{}
	for i := range c.App.Executors {
		if e := &c.App.Executors[i]; e.Tasks > 0 && e.Host != "" {
			standing := c.byHost[e.Host]
			standing.Add(e.Standing)
			c.byHost[e.Host] = standing
		}
	}
	return c.byHost
}

func (c *checker) checkHosts() {
	byHost := c.standings()
	if len(byHost) < 2 {
		return
	}
	for _, host := range slices.Sorted(maps.Keys(byHost)) {
		s := byHost[host]
		if !s.Slow() {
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
