package table

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/sink/internal/columnar"
)

// EachSpan calls visit with each row of a file of [SpanEvidence].
func EachSpan(file *columnar.File, visit func(app.SpanEvidence)) error {
	var scanner evidenceScanner
	return file.Scan(scanner.into(), func() error {
		span, err := scanner.evidence()
		if err == nil {
			visit(span)
		}
		return err
	})
}

// SpanTarget is how a log refers to a Hudi table.
type SpanTarget struct {
	Name     string `json:"name,omitempty"`
	BasePath string `json:"base_path,omitempty"`
}

// SpanGroup sums up the spans that have one target.
type SpanGroup struct {
	SpanTarget
	Count int `json:"count"`
	// Hashes is the sum of the spans' hashes, and so blind to their order and their files.
	Hashes uint64 `json:"hashes"`
}

// SpanTally sums up rows of [SpanEvidence] by target, in order. Tallies add up,
// so a run keeps that of the whole table current from the files that it rewrites.
type SpanTally []SpanGroup

// TallySpans returns the tally of one file.
func TallySpans(file *columnar.File) (SpanTally, error) {
	var spans SpanTally
	var text []byte
	err := EachSpan(file, func(span app.SpanEvidence) {
		text = appendSpan(text[:0], &span)
		spans = append(spans, SpanGroup{SpanTarget{span.Table, span.BasePath}, 1, Hash(text)})
	})
	return SumTallies(spans), err
}

// Negated returns the tally that takes t's spans away.
func (t SpanTally) Negated() (negated SpanTally) {
	for _, group := range t {
		negated = append(negated, SpanGroup{group.SpanTarget, -group.Count, -group.Hashes})
	}
	return negated
}

// SumTallies adds tallies up, and leaves out the targets of which nothing remains.
func SumTallies(tallies ...SpanTally) SpanTally {
	sums := map[SpanTarget]SpanGroup{}
	for _, group := range slices.Concat(tallies...) {
		sum := sums[group.SpanTarget]
		sums[group.SpanTarget] = SpanGroup{group.SpanTarget, sum.Count + group.Count, sum.Hashes + group.Hashes}
	}
	maps.DeleteFunc(sums, func(_ SpanTarget, sum SpanGroup) bool { return sum.Count == 0 && sum.Hashes == 0 })
	return slices.SortedFunc(maps.Values(sums), func(a, b SpanGroup) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.BasePath, b.BasePath))
	})
}

// appendSpan spells out all that the join reads of a span.
func appendSpan(text []byte, span *app.SpanEvidence) []byte {
	head := *span
	head.Stages = nil // most of it, and too slow by reflection
	text = fmt.Append(text, head)
	for _, stage := range span.Stages {
		for _, n := range [...]int64{int64(stage.ID), int64(stage.Attempt), stage.FirstTask, stage.LastTask} {
			text = binary.AppendVarint(text, n)
		}
		text = strconv.AppendBool(text, stage.WritesFiles)
	}
	return text
}

// Hash returns a digest that is the same in every process and release.
func Hash(text []byte) uint64 {
	sum := sha256.Sum256(text)
	return binary.BigEndian.Uint64(sum[:])
}
