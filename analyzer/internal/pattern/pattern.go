// Package pattern matches text that is literal but for a few holes.
//
// Spark writes the same keys in the same order millions of times. Comparing
// that text 32 bytes at a time is several times faster than parsing it, and on
// amd64 the whole match, numbers included, is one call into assembly.
package pattern

import (
	"math"
	"strings"
)

// Pattern is a series of literals with a hole between each two.
type Pattern struct {
	literals []byte // back to back, then padding
	steps    []step
}

// step is a literal and the hole that follows it. The assembly reads its fields.
type step struct {
	offset, length uint32
	hole           hole
}

type hole uint32

const (
	holeNone hole = iota // after the last literal
	holeNumber
	holeDigits
	holeText
	holeToBrace
)

// holeMarks are the holes in Compile's notation, in the order of their constants.
const holeMarks = "#_$*"

const (
	// maxDigits is the longest number that a hole takes: one vector register.
	maxDigits = 16
	// padding is how far a vector load may reach past the bytes that matter.
	padding = 32
)

// Compile makes a pattern of a constant text, in which these stand for holes:
//
//	#  1 to 16 digits, captured as a number
//	_  the same, not captured
//	$  anything up to a quote or a backslash, captured as a place
//	*  anything up to a closing brace, captured as a place
func Compile(notation string) *Pattern {
	p := new(Pattern)
	for {
		i := strings.IndexAny(notation, holeMarks)
		if i < 0 {
			p.End([]byte(notation))
			return p
		}
		p.add([]byte(notation[:i]), holeNumber+hole(strings.IndexByte(holeMarks, notation[i])))
		notation = notation[i+1:]
	}
}

// Reset empties the pattern, which matches nothing until End is called.
func (p *Pattern) Reset() { p.literals, p.steps = p.literals[:0], p.steps[:0] }

// AddNumber appends a literal and a captured number.
func (p *Pattern) AddNumber(literal []byte) { p.add(literal, holeNumber) }

// End appends the last literal, which must not be empty.
func (p *Pattern) End(literal []byte) {
	if len(literal) == 0 {
		panic("pattern: ends in a hole")
	}
	p.add(literal, holeNone)
	p.literals = append(p.literals, make([]byte, padding)...)
}

func (p *Pattern) add(literal []byte, h hole) {
	p.steps = append(p.steps, step{uint32(len(p.literals)), uint32(len(literal)), h})
	p.literals = append(p.literals, literal...)
}

// MaxHoles bounds the holes of a pattern that can match.
const MaxHoles = 64

// Captures holds what the capturing holes of a match took, in order.
type Captures [MaxHoles]int64

// Text returns a captured place in the text that was matched.
func (c *Captures) Text(i int, text []byte) []byte { return text[uint32(c[i]>>32):uint32(c[i])] }

// Match returns the length of the prefix of text that matches, or 0.
// It may load, but never heeds, bytes between the length and the capacity of text.
func (p *Pattern) Match(text []byte, into *Captures) int {
	last := len(p.steps) - 1
	if uint(last) > MaxHoles || p.steps[last].hole != holeNone {
		return 0
	}
	text = text[:min(len(text), math.MaxInt32)] // a place is two 32-bit offsets
	if vectorised && cap(text)-len(text) >= padding {
		return matchVector(&p.steps[0], &p.literals[0], text, into)
	}
	return p.matchPortable(text, into)
}
