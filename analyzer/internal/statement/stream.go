package statement

import (
	"slices"
	"strconv"
	"strings"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/analyzer/internal/plantext"
)

type batchKey struct {
	runID string
	id    int64
}

// batchOf reads the description that a stream gives to all work of a micro-batch.
func batchOf(q *app.Query) (batchKey, bool) {
	_, number, _ := strings.Cut(q.Description, "\nbatch = ")
	id, err := strconv.ParseInt(number, 10, 64)
	return batchKey{plantext.Between(q.Description, "\nrunId = ", "\n"), id}, err == nil
}

func isMicroBatch(q *app.Query) bool {
	_, is := batchOf(q)
	return is
}

// linkStreams finds the statement that runs each micro-batch. A source may plan with
// statements of its own, under the same description, and those come first.
func linkStreams(a *app.Application, statements []*Statement) {
	if len(a.Batches) == 0 {
		return
	}
	ofRun, ofBatch := map[string]*app.StreamBatch{}, map[batchKey]*app.StreamBatch{}
	for i := range a.Batches {
		b := &a.Batches[i]
		ofRun[b.RunID] = b
		if slices.ContainsFunc(b.DurationsMillis, func(step app.Count) bool { return step.Name == "addBatch" }) {
			ofBatch[batchKey{b.RunID, b.BatchID}] = b
		}
	}
	last := map[batchKey]*Statement{}
	for _, s := range statements {
		key, isBatch := batchOf(s.Head)
		if earlier := last[key]; isBatch && (earlier == nil || !earlier.contains(s)) {
			last[key] = s
		}
	}
	for key, s := range last {
		if s.Stream, s.OwnProgress = ofBatch[key]; !s.OwnProgress && (s.Failed || !s.Head.EndedAt.Known()) {
			s.Stream = ofRun[key.runID]
		}
	}
}

// contains reports whether other ran within s, as the statements of a foreachBatch do.
func (s *Statement) contains(other *Statement) bool {
	if root := other.Head.RootID; root.Valid {
		return root.V != other.Head.ID
	}
	return !s.Head.EndedAt.Known() || other.Head.StartedAt < s.Head.EndedAt
}
