package fleetview

import (
	"fmt"
	"strings"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/cmd/stagescan/internal/fleet"
	"github.com/stagescan/stagescan/cmd/stagescan/internal/flow"
	"github.com/stagescan/stagescan/internal/humanize"
)

func streamsLead(r *fleet.Report) string {
	lead := either(r.Streams, "Each streaming query across its restarts, as it stood when it was last seen. Those in trouble come first.", "")
	if charted := count(r.Streams, func(s *fleet.Stream) bool { return len(s.Steps) > 0 }); charted < len(r.Streams) {
		lead += fmt.Sprintf(" %s of %s have charts.", humanize.Count(charted), humanize.Count(len(r.Streams)))
	}
	return lead
}

func streamItem(s *fleet.Stream) string {
	item := bold(s.Label) + " of " + text(s.JobKey)
	if s.Status == app.StreamDied {
		item += fmt.Sprintf(": died %s UTC. %s", s.SeenAt.Format(minuteLayout), text(s.Error))
	} else {
		item += fmt.Sprintf(" (%s): %s. %s", s.Status, strings.ReplaceAll(string(s.Pace), "_", " "), text(s.Evidence))
	}
	if s.StateEvidence != "" {
		item += "\n  - " + text(s.StateEvidence)
	}
	if s.Past.Change != flow.Usual && s.Past.Change != flow.Unknown {
		item += "\n  - " + text(s.Past.Text)
	}
	return item
}
