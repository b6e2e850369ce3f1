package analyzer

import (
	"slices"

	"github.com/stagescan/stagescan/internal/logname"
)

// resumeVersion changes whenever the meaning of a replay.State does.
const resumeVersion = 1

// resumeInfo lets the replay of a growing log go on where it stopped.
type resumeInfo struct {
	Version int
	Parts   []fingerprint // as they were read
	// Closed is the state before the last part, the only one that can grow.
	Closed []byte
	// End is the state after the last part. It is the best there is once that
	// part has been compacted away, deleted or damaged.
	End []byte
	// Bookmark is for a log that is a single file, which has no Parts, Closed or End.
	Bookmark *bookmark
}

type fingerprint struct {
	Name, Version string
	Size          int64
}

func (p Part) fingerprint() fingerprint { return fingerprint{p.Name, p.Version, p.Size} }

func (f fingerprint) part() Part { return Part{Name: f.Name} }

// rolls reports whether the log is one that grows by gaining parts, whose changes can be seen.
func (l Log) rolls() bool {
	return len(l.Parts) > 0 && !slices.ContainsFunc(l.Parts, func(p Part) bool { return p.Version == "" || !logname.IsPart(p.Name) })
}

// resumePoint is where a replay starts. The zero value is the log's start.
type resumePoint struct {
	checkpoint []byte
	part       int
	within     *bookmark // of that part
	overlap    bool      // that part repeats some events that the checkpoint has seen
	lost       string    // names a part whose last events may lie between the checkpoint and that part
}

// pointsFor returns the points from which the parts as they are now may give all
// that was known and more. The cheapest and most exact come first.
func (r *resumeInfo) pointsFor(log Log) []resumePoint {
	start, parts := resumePoint{}, log.Parts
	if r.Bookmark != nil && log.growsInPlace() {
		return []resumePoint{{checkpoint: r.Bookmark.State, within: r.Bookmark}, start}
	}
	if len(r.Parts) == 0 || len(parts) == 0 {
		return []resumePoint{start}
	}
	open := r.Parts[len(r.Parts)-1]
	openNumber, numbered := open.part().number()
	if first, _ := parts[0].number(); parts[0].compacted() && first >= openNumber && parts[0].Name != open.Name {
		// Every known part has gone into the compacted one, which may also hold later events.
		return withCheckpoints(start, resumePoint{checkpoint: r.End, overlap: true})
	}

	next := r.indexAfterClosed(parts)
	if next == len(parts) {
		return []resumePoint{start}
	}
	closed, end := resumePoint{checkpoint: r.Closed, part: next}, resumePoint{checkpoint: r.End, part: next}
	// Databricks renames its open part when that rolls, so the next one may or may not be it.
	if end.overlap = !numbered; numbered {
		isOpen := logname.CompareParts(parts[next].Name, open.Name) == 0
		if !isOpen || parts[next].Size != open.Size {
			end.lost = open.Name
		}
		if isOpen {
			end.part++
		} else {
			closed.checkpoint = nil
		}
	}
	if end.part == len(parts) {
		end.checkpoint = nil
	}
	if r.hasAll(parts[:next], Part.fingerprint) {
		return withCheckpoints(closed, start, end)
	}
	return withCheckpoints(start, closed, end)
}

// withCheckpoints drops the points that have no checkpoint to resume from. The log's start needs none, and is
// kept once.
func withCheckpoints(points ...resumePoint) []resumePoint {
	started := false
	return slices.DeleteFunc(points, func(p resumePoint) bool {
		isStart := p.checkpoint == nil && p.part == 0 && !p.overlap && !started
		started = started || isStart
		return p.checkpoint == nil && !isStart
	})
}

// indexAfterClosed returns the index of the first part that the checkpoint Closed does not cover.
func (r *resumeInfo) indexAfterClosed(parts []Part) int {
	open := r.Parts[len(r.Parts)-1]
	_, numbered := open.part().number()
	for i, part := range parts {
		switch {
		case numbered && logname.CompareParts(part.Name, open.Name) >= 0,
			!numbered && (len(r.Parts) == 1 || logname.CompareParts(part.Name, r.Parts[len(r.Parts)-2].Name) > 0):
			return i
		}
	}
	return len(parts)
}

// hasAll reports whether the parts hold nothing new: each was read before, or is a compacted part or a marker.
// identify says what must be equal for two parts to count as the same.
func (r *resumeInfo) hasAll(parts []Part, identify func(Part) fingerprint) bool {
	known := make(map[fingerprint]bool, len(r.Parts))
	for _, f := range r.Parts {
		known[identify(Part{Name: f.Name, Version: f.Version, Size: f.Size})] = true
	}
	return len(r.Parts) > 0 && !slices.ContainsFunc(parts, func(p Part) bool {
		_, isMarker := logname.Parse(p.Name).RollingMarker() // all that is left of a log whose parts have expired
		return !known[identify(p)] && !p.compacted() && !isMarker
	})
}

// nameAndSize identifies a part across a copy, which changes its version.
func nameAndSize(p Part) fingerprint { return fingerprint{Name: p.Name, Size: p.Size} }
