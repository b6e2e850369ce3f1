package findings

import (
	"slices"
	"strings"

	"github.com/stagescan/stagescan/analyzer/app"
)

const markerType = "hoodie.write.markers.type"

// hudiRemedies gives the advice that depends on how a table is written.
func (c *checker) hudiRemedies(k *kind, table *hudiTable) []remedy {
	some := func(is func(*app.HudiSpan) bool) bool { return slices.ContainsFunc(table.spans, is) }
	byStreamer := some(operation(app.OpStreamerSync))
	switch k {
	case &hudiSimpleIndex:
		key := "hoodie.simple.index.parallelism"
		if some(indexed("GLOBAL_SIMPLE")) {
			key = "hoodie.global.simple.index.parallelism"
		}
		return []remedy{{setting: key, text: "Until then tune " + key + " (default 0, derived)."}}
	case &hudiSource:
		const key = "hoodie.streamer.source.kafka.minPartitions"
		return []remedy{{setting: key, text: "For Kafka, raise " + key + " (default 0).", unless: !byStreamer}}
	case &hudiDriver:
		const key = "hoodie.streamer.kafka.source.maxEvents"
		return []remedy{{setting: key, text: "For Kafka, " + key + " bounds a batch.", unless: !byStreamer}}
	case &hudiMarkers:
		// WriteMarkersFactory falls back to direct markers on HDFS.
		onHDFS := some(func(s *app.HudiSpan) bool { return strings.HasPrefix(s.BasePath, "hdfs:") })
		return []remedy{
			{markerType, "TIMELINE_SERVER_BASED", "Use TIMELINE_SERVER_BASED (Spark's default with the embedded server), which works anywhere but on HDFS.", onHDFS},
			{setting: "hoodie.markers.delete.parallelism", text: "A higher hoodie.markers.delete.parallelism (default 100) deletes them sooner."},
		}
	case &hudiClustering:
		// HoodieSparkSqlWriter starts asynchronous clustering only for a stream, so a batch job that asks for it stops clustering.
		streams := c.Platform.Mode == app.ModeStream
		return []remedy{
			{"hoodie.clustering.async.enabled", "true", "Cluster asynchronously (default false), which a stream or a continuous streamer can.", !streams},
			{"hoodie.clustering.inline.max.commits", "", "Cluster less often with hoodie.clustering.inline.max.commits (default 4), or in a job of its own.", streams},
			{setting: "hoodie.clustering.plan.strategy.max.num.groups", text: "A lower hoodie.clustering.plan.strategy.max.num.groups (default 30) does less at a time."},
		}
	}
	return nil
}
