package index

const (
	// blockSize is how many runs share a gramSet. Their texts have a few thousand distinct grams.
	blockSize = 256
	// gramBytes is 4, since among a block's ids nearly every run of three digits occurs.
	gramBytes = 4
	gramBits  = 15
)

// gramSet has a bit for the hash of every run of four bytes in some texts.
// A search skips the blocks that lack a gram of one of its words.
type gramSet [1 << gramBits / 64]uint64

func gramsOf(text string, visit func(hash uint32)) {
	var gram uint32
	for i := range len(text) {
		if gram = gram<<8 | uint32(text[i]); i >= gramBytes-1 {
			visit(gram * 0x9e3779b1 >> (32 - gramBits))
		}
	}
}

func (s *gramSet) add(text string) {
	gramsOf(text, func(hash uint32) { s[hash/64] |= 1 << (hash % 64) })
}

func (s *gramSet) hasAll(hashes []uint32) bool {
	for _, hash := range hashes {
		if s[hash/64]&(1<<(hash%64)) == 0 {
			return false
		}
	}
	return true
}
