package index

import (
	"math"
	"slices"
	"strings"

	"github.com/stagescan/stagescan/analyzer/app"
)

const (
	// blockSize is how many runs share a block: one for each bit of a word.
	blockSize = 64
	// A gram is a run of up to four bytes. Of three digits, nearly every one occurs among a block's ids.
	gramBytes = 4
	// gramBits makes room for the two or three thousand distinct grams of a block's texts.
	gramBits = 14
)

// block lets a search pass over most runs without looking at them.
type block struct {
	grams     [1 << gramBits / 64]uint64 // a bit for the hash of each gram in its runs' texts, in lower case
	byOutcome [len(Outcomes)]uint64      // a bit for each of its runs
}

func hashOf(gram uint32) uint32 { return gram * 0x9e3779b1 >> (32 - gramBits) }

// add notes the run that is the i-th of the block.
func (b *block) add(i int, e *Entry) {
	traits := e.Traits()
	if outcome := slices.Index(Outcomes[:], traits.Outcome); outcome >= 0 {
		b.byOutcome[outcome] |= 1 << i
	}
	for _, text := range e.texts(&traits) {
		var last uint32
		for _, c := range []byte(strings.ToLower(text)) {
			last = last<<8 | uint32(c)
			for _, gram := range [gramBytes]uint32{last & 0xff, last & 0xffff, last & 0xffffff, last} {
				b.grams[hashOf(gram)/64] |= 1 << (hashOf(gram) % 64)
			}
		}
	}
}

// gramsOf returns the hashes that a block must have if one of its texts is to hold a word.
func gramsOf(word string) (hashes []uint32) {
	var last uint32
	word = strings.ToLower(word)
	for i := range len(word) {
		if last = last<<8 | uint32(word[i]); i >= min(len(word), gramBytes)-1 {
			hashes = append(hashes, hashOf(last))
		}
	}
	return hashes
}

// candidates has a bit for each run that may have some grams and an outcome, which may be any.
func (b *block) candidates(hashes []uint32, outcome app.OutcomeKind) uint64 {
	for _, hash := range hashes {
		if b.grams[hash/64]&(1<<(hash%64)) == 0 {
			return 0
		}
	}
	if i := slices.Index(Outcomes[:], outcome); i >= 0 {
		return b.byOutcome[i]
	}
	return math.MaxUint64
}
