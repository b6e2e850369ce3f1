package commits

import (
	"fmt"
	"slices"
	"time"

	"github.com/stagescan/stagescan/analyzer/app"
)

// horizon is the longest that an instant is taken to have run if its completion time is lost.
const horizon = oneDay

// Join returns a timeline's commits with their writers. The evidence may be
// about any tables, in any order. tables has the paths of all known tables, so
// that a span that names one of them is not taken for its namesake's.
func Join(t *app.Timeline, evidence []app.SpanEvidence, tables []string) []app.Commit {
	j := &joiner{zones: zones{t, map[string]*time.Location{}}, commits: make([]app.Commit, len(t.Instants))}
	j.spans = newCandidates(t, evidence, tables, j.zones)
	for i, instant := range t.Instants {
		j.commits[i] = app.Commit{Instant: instant, Operation: operation(t, &instant)}
	}

	for i := range j.commits {
		j.joinByNames(&j.commits[i])
	}
	j.dropRivals()
	proven := j.proven()
	for i := range j.commits {
		if c := &j.commits[i]; c.Writer == nil && c.JoinNote == "" {
			j.joinByTime(i, proven)
		}
	}
	j.dropRivals()

	usualZone := j.usualZone()
	for i := range j.commits {
		c := &j.commits[i]
		zoneName := usualZone
		if c.Writer != nil && c.Writer.TimeZone != "" {
			zoneName = c.Writer.TimeZone
		}
		zone, source := j.zones.of(zoneName)
		setTimes(c, zone, source)
		if c.AppID != "" {
			c.Method = app.JoinAppID
		}
		setLookup(c)
	}
	return j.commits
}

var operationsByAction = map[string]app.HudiOperation{
	"clean": app.OpCleaning, "rollback": app.OpRollback, "restore": app.OpRestore, "savepoint": app.OpSavepoint, "indexing": app.OpIndexing,
}

var operationsByType = map[string]app.HudiOperation{
	"COMPACT": app.OpCompaction, "LOG_COMPACT": app.OpLogCompaction, "CLUSTER": app.OpClustering,
	"BOOTSTRAP": app.OpBootstrap, "INDEX": app.OpIndexing,
}

func operation(t *app.Timeline, instant *app.Instant) app.HudiOperation {
	if op, ok := operationsByAction[instant.Action]; ok {
		return op
	}
	if op, ok := operationsByType[instant.OperationType]; ok {
		return op
	}
	typed := instant.OperationType != "" && instant.OperationType != "UNKNOWN"
	switch {
	case typed, instant.Action == "deltacommit":
		return app.OpWrite
	case instant.Action == "commit" && t.Type == "MERGE_ON_READ":
		return app.OpCompaction
	case instant.Action == "commit":
		return app.OpWrite
	}
	return app.OpUnknown
}

type joiner struct {
	zones   zones
	spans   *candidates
	commits []app.Commit
}

// joinByNames looks for a span whose log names the commit's instant. Failing that, it looks for one that ran
// the tasks whose ids are in the names of the commit's files.
func (j *joiner) joinByNames(c *app.Commit) {
	fits := func(s *candidate) bool { return fitTokens(s.SpanEvidence, c) == tokensFit }
	named := keep(j.spans.byInstant[c.ID], func(s *candidate) bool {
		if !stampAllows(c, s) {
			return false
		}
		// One application may plan a table service and another run it.
		fit := fitTokens(s.SpanEvidence, c)
		return fit == tokensFit || s.Operation == c.Operation && (fit == tokensSilent || c.Operation == app.OpWrite)
	})
	if settle(c, prefer(named, fits), app.JoinInstant) || len(c.Writes.V.Tokens) == 0 {
		return
	}
	settle(c, keep(j.during(c, parseInstant(c.ID)+horizon), fits), app.JoinToken)
}

// joinByTime takes the one span of the same operation that ran during the commit. Time is weak evidence, so
// the span must be this table's beyond doubt, and not yet joined to another commit.
func (j *joiner) joinByTime(i int, proven proof) {
	c := &j.commits[i]
	if c.Operation == app.OpSavepoint {
		return // its id is that of an earlier commit
	}
	end := parseInstant(c.ID) + horizon
	if i+1 < len(j.commits) {
		end = min(end, parseInstant(j.commits[i+1].ID))
	}
	settle(c, keep(j.during(c, end), func(s *candidate) bool {
		if s.Operation != c.Operation || proven.taken[s.SpanEvidence] {
			return false
		}
		isOfThisTable := s.here || proven.apps[s.AppKey] || proven.paths[s.BasePath]
		return isOfThisTable && fitTokens(s.SpanEvidence, c) == tokensSilent
	}), app.JoinTime)
}

// during returns the spans that could have made c, going by the clock. latest
// stands in for a completion time that is lost.
func (j *joiner) during(c *app.Commit, latest wallTime) []*candidate {
	requested := parseInstant(c.ID)
	if requested == 0 {
		return nil
	}
	if completed := parseInstant(c.CompletionID); completed != 0 {
		latest = completed
	}
	planned := slices.Contains([]app.HudiOperation{app.OpCompaction, app.OpLogCompaction, app.OpClustering, app.OpIndexing}, c.Operation)
	return keep(j.spans.overlapping(requested, latest), func(s *candidate) bool {
		// Only a planned service may be older than the application that runs it.
		// The extra second is for an instant of 14 digits, which has no milliseconds.
		startedInTime := planned || s.appStart < requested+1000
		namesNoOtherInstant := s.Instant == "" || s.Instant == c.ID || slices.Contains(c.RolledBack, s.Instant)
		return stampAllows(c, s) && startedInTime && namesNoOtherInstant
	})
}

// stampAllows reports whether the span is of the application that the commit names, if it names one.
func stampAllows(c *app.Commit, s *candidate) bool { return c.AppID == "" || c.AppID == s.AppID }

// settle joins c to the only one of spans, or notes that there are several. It
// reports whether there was any.
func settle(c *app.Commit, spans []*candidate, method app.JoinMethod) bool {
	switch spans = prefer(spans, func(s *candidate) bool { return s.here }); len(spans) {
	case 0:
		return false
	case 1:
		c.Writer, c.Method = spans[0].SpanEvidence, method
		setStages(c)
	default:
		apps := map[string]bool{}
		for _, span := range spans {
			apps[span.AppKey] = true
		}
		c.JoinNote = fmt.Sprintf("ambiguous: %d spans of %d application(s) fit by %s", len(spans), len(apps), method)
	}
	return true
}

// dropRivals undoes the joins by token or time of commits that claim the same
// work. Tokens repeat between applications, and the true writer's log may be missing.
func (j *joiner) dropRivals() {
	claims := map[*app.SpanEvidence][]*app.Commit{}
	for i := range j.commits {
		if c := &j.commits[i]; c.Writer != nil {
			claims[c.Writer] = append(claims[c.Writer], c)
		}
	}
	for _, claimants := range claims {
		var losers []*app.Commit
		for _, c := range claimants {
			if c.Method != app.JoinInstant && slices.ContainsFunc(claimants, func(other *app.Commit) bool { return other != c && rivals(c, other) }) {
				losers = append(losers, c)
			}
		}
		for _, c := range losers {
			c.JoinNote = fmt.Sprintf("ambiguous: the span that fits by %s fits another commit too", c.Method)
			c.Writer, c.Method, c.Stages = nil, "", nil
		}
	}
}

// rivals reports whether two commits cannot both come from the span that they
// claim. A span can hold two commits if different stages wrote them.
func rivals(a, b *app.Commit) bool {
	return a.Method == app.JoinTime || slices.ContainsFunc(a.Stages, func(s app.StageWrite) bool {
		return slices.ContainsFunc(b.Stages, func(other app.StageWrite) bool { return s.ID == other.ID })
	})
}

// proof is what the joins by name have established.
type proof struct {
	taken       map[*app.SpanEvidence]bool
	apps, paths map[string]bool // that wrote this table
}

func (j *joiner) proven() proof {
	p := proof{map[*app.SpanEvidence]bool{}, map[string]bool{}, map[string]bool{}}
	for i := range j.commits {
		if writer := j.commits[i].Writer; writer != nil {
			p.taken[writer], p.apps[writer.AppKey], p.paths[writer.BasePath] = true, true, writer.BasePath != ""
		}
	}
	return p
}

// usualZone is the zone of the table's known writers, or "" unless they agree.
func (j *joiner) usualZone() string {
	var zone string
	for i := range j.commits {
		if writer := j.commits[i].Writer; writer != nil && writer.TimeZone != "" {
			if zone != "" && zone != writer.TimeZone {
				return ""
			}
			zone = writer.TimeZone
		}
	}
	return zone
}
