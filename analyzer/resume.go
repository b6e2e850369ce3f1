package analyzer

import (
	"slices"

	"github.com/stagescan/stagescan/analyzer/internal/replay"
)

// resumeVersion changes whenever the meaning of a replay.State does.
const resumeVersion = 1

// resumeInfo lets the replay of a rolling log go on where it stopped.
type resumeInfo struct {
	Version int
	Parts   []fingerprint // as they were read
	// Closed is the state before the last part, the only one that can grow.
	Closed []byte
	// End is the state after the last part. It is the best there is once the
	// History Server has compacted that part away.
	End []byte
}

type fingerprint struct {
	Name, Version string
	Size          int64
}

func fingerprints(parts []Part) []fingerprint {
	list := make([]fingerprint, len(parts))
	for i, part := range parts {
		list[i] = fingerprint{part.Name, part.Version, part.Size}
	}
	return list
}

// rolls reports whether the log is one that grows by gaining parts, whose changes can be seen.
func (l Log) rolls() bool {
	if len(l.Parts) == 0 || slices.ContainsFunc(l.Parts, func(p Part) bool { return p.Version == "" }) {
		return false
	}
	_, numbered := l.Parts[0].number()
	return numbered || len(l.Parts) > 1
}

// resumePoint is where a replay starts. The zero value is the log's start.
type resumePoint struct {
	state   replay.State
	part    int
	overlap bool // that part repeats some events that state has seen
}

// pointFor returns the latest point from which the parts as they are now can be replayed.
func (r *resumeInfo) pointFor(parts []Part) resumePoint {
	if len(r.Parts) == 0 || len(parts) == 0 {
		return resumePoint{}
	}
	survivors, newlyCompacted := r.survivors(parts[0])
	switch {
	case !newlyCompacted:
		return r.beforeLast(r.Parts, parts, 0)
	case len(survivors) > 0:
		return r.beforeLast(survivors, parts, 1)
	}
	// Every known part has gone into the compacted one, which may also hold later events.
	state, ok := restore(r.End)
	return resumePoint{state: state, overlap: ok}
}

// beforeLast resumes at the last known part, if those before it stand unchanged in parts from index first on.
func (r *resumeInfo) beforeLast(known []fingerprint, parts []Part, first int) resumePoint {
	closed := known[:len(known)-1]
	last := first + len(closed)
	if last >= len(parts) || !slices.Equal(closed, fingerprints(parts[first:last])) {
		return resumePoint{}
	}
	if state, ok := restore(r.Closed); ok {
		return resumePoint{state: state, part: last}
	}
	return resumePoint{}
}

// survivors returns the known parts that follow first, if that is a compacted part not seen before.
func (r *resumeInfo) survivors(first Part) (parts []fingerprint, newlyCompacted bool) {
	upTo, _ := first.number()
	if len(r.Parts) == 0 || !first.compacted() || r.Parts[0].Name == first.Name {
		return nil, false
	}
	for _, known := range r.Parts {
		if n, _ := (Part{Name: known.Name}).number(); n > upTo {
			parts = append(parts, known)
		}
	}
	return parts, true
}

// onlyCompacted reports whether the log has lost parts to compaction, now or earlier, and not otherwise changed.
func (r *resumeInfo) onlyCompacted(parts []Part) bool {
	if len(parts) == 0 || !parts[0].compacted() {
		return false
	}
	known, newly := r.survivors(parts[0])
	if !newly {
		return slices.Equal(r.Parts, fingerprints(parts))
	}
	return slices.Equal(known, fingerprints(parts[1:]))
}
