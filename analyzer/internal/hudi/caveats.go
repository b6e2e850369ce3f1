package hudi

import (
	"fmt"
	"strings"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/internal/humanize"
)

// tally counts the stages of some kind and their time.
type tally struct{ stages, millis int64 }

// caveats says how far to trust this attribution. Each is about stages that the application has.
func (at *attribution) caveats(h *app.Hudi) []string {
	count := func(is func(*job, *stage) bool) (t tally) {
		for _, j := range at.jobs {
			for _, s := range j.stages {
				if is(j, s) {
					t.stages++
					t.millis += at.millis(s)
				}
			}
		}
		return t
	}
	in := func(phase app.Phase) func(*job, *stage) bool {
		return func(_ *job, s *stage) bool { return h.Stages[s.position].Phase == phase }
	}
	all := count(func(*job, *stage) bool { return true })

	var caveats []string
	// add fills the text's %s with the number and share of the stages that it is about.
	add := func(applies bool, is func(*job, *stage) bool, text string) {
		if !applies {
			return
		}
		if t := count(is); t.stages > 0 {
			share := (200*t.millis + all.millis) / max(2*all.millis, 1)
			caveats = append(caveats, fmt.Sprintf(text, fmt.Sprintf("%s, %d%% of stage time", humanize.Plural(t.stages, "stage"), share)))
		}
	}

	labels, full := at.labelsOnly, !at.labelsOnly
	streaming := labels && count(func(_ *job, s *stage) bool { return namesStreamingHandler(s.Stage) }).stages > 0
	add(streaming && count(in(app.PhaseUnknown)).millis*4 >= all.millis, in(app.PhaseUnknown),
		"With hoodie.metadata.streaming.write.enabled Hudi clears its label just before the job that writes the data, so that job is among the UNKNOWN (%s).")
	add(labels, func(j *job, _ *stage) bool { return j.span.Valid },
		"Labels alone bill lazy work to whichever step triggered it, and may be left over from an earlier step (%s).")
	add(true, in(source),
		"Source time covers reading, transformation and record creation, which Spark runs as one stage (%s).")
	add(labels, in(tagging),
		"Tagging time includes deduplication, and usually reading the source (%s).")
	add(full, func(_ *job, s *stage) bool { return s.phase == tagging && s.dedups },
		"Tagging time includes the reducing half of deduplication (%s).")
	add(full, func(_ *job, s *stage) bool { return s.fusesSourceAndTagging() },
		"Spark fused reading the source with the first step of tagging, and the time counts as source (%s).")
	add(full, func(_ *job, s *stage) bool { return s.fusesSourceAndWrite() },
		"Spark fused reading the source with writing the files, and the time counts as data write (%s).")
	add(true, func(_ *job, s *stage) bool { return s.sub == app.SubSmallFileProbe },
		"Data write time includes the probe for small files (%s).")
	add(full, func(j *job, s *stage) bool { return j.indexLast && s.writes },
		"With streaming metadata writes, two stages share the file writing and one also builds index records. Their durations overlap (%s).")
	add(full, func(j *job, _ *stage) bool { return j.span.Valid && j.stack.blind },
		"Where call stacks are missing or pinned, as under Structured Streaming, labels and the shape of the DAG decided (%s).")
	add(full, func(j *job, _ *stage) bool { return j.stale },
		"Labels left over from earlier work were ignored (%s).")
	add(true, in(app.PhaseUnknown),
		"UNKNOWN is work that nothing ties to a Hudi write or table service, such as queries; a description of a bare \":\" is what a closed Hudi client leaves (%s).")
	add(true, in(archival),
		"Archival runs mostly on the driver. Its stages only delete the archived instants' files (%s).")
	if r := &at.app.Reading; r.Partial() || r.Compacted || r.InProgress {
		caveats = append(caveats, "The log is incomplete, so spans may be missing or cut short.")
	}
	return caveats
}

func namesStreamingHandler(s *app.Stage) bool {
	return strings.Contains(s.Name, "StreamingMetadataWriteHandler")
}
