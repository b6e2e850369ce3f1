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
	// gramBits makes room for the few thousand distinct grams of a block's texts.
	gramBits = 14
)

// A gram is a run of bytes of one of these lengths. The short ones are for short words. The long one
// tells apart names that are made of the same words, and ids, among which most runs of four digits occur.
var gramLengths = [...]int{1, 2, 3, 4, 8}

// block lets a search pass over most runs without looking at them.
type block struct {
	grams     [1 << gramBits / 64]uint64 // a bit for the hash of each gram in its runs' texts, in lower case
	byOutcome [len(Outcomes)]uint64      // a bit for each of its runs
}

// hashOf hashes the gram of a length that ends a text, given the text's last eight bytes.
func hashOf(last uint64, length int) uint32 {
	return uint32(last << (64 - 8*length) >> (64 - 8*length) * 0x9e3779b97f4a7c15 >> (64 - gramBits))
}

// add notes the run that is the i-th of the block.
func (b *block) add(i int, e *Entry) {
	traits := e.Traits()
	if outcome := slices.Index(Outcomes[:], traits.Outcome); outcome >= 0 {
		b.byOutcome[outcome] |= 1 << i
	}
	for _, text := range e.texts(&traits) {
		var last uint64
		for _, c := range []byte(strings.ToLower(text)) {
			last = last<<8 | uint64(c)
			for _, length := range gramLengths {
				hash := hashOf(last, length)
				b.grams[hash/64] |= 1 << (hash % 64)
			}
		}
	}
}

// gramsOf returns the hashes that a block must have if one of its texts is to hold a word.
func gramsOf(word string) (hashes []uint32) {
	var last uint64
	for i, c := range []byte(strings.ToLower(word)) {
		last = last<<8 | uint64(c)
		for _, length := range gramLengths {
			if length <= i+1 {
				hashes = append(hashes, hashOf(last, length))
			}
		}
	}
	slices.Reverse(hashes) // the longest tell most, so they go first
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
