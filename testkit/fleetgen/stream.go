package fleetgen

import (
	"slices"

	"github.com/stagescan/stagescan/analyzer/app"
)

// stretchStreams moves a run's streams in time. It gives each job checkpoints of its
// own, as the report would otherwise take the jobs of one template for one stream.
func stretchStreams(a *app.Application, c *clock, job string) {
	a.Streams, a.Batches = slices.Clone(a.Streams), slices.Clone(a.Batches)
	for i := range a.Streams {
		s := &a.Streams[i]
		s.ID += "-" + job
		c.move(&s.StartedAt, &s.EndedAt)
	}
	for i := range a.Batches {
		b := &a.Batches[i]
		b.StreamID, b.DurationsMillis = b.StreamID+"-"+job, slices.Clone(b.DurationsMillis)
		c.move(&b.StartedAt, &b.Watermark, &b.NewestEventAt)
		scale(c.pace, &b.SincePreviousMillis.V)
		for j := range b.DurationsMillis {
			scale(c.pace, &b.DurationsMillis[j].N)
		}
	}
}
