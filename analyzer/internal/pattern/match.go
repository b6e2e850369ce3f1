package pattern

import (
	"bytes"
	"encoding/binary"
	"math/bits"
)

// matchPortable defines what a match is. The tests hold the assembly to it.
func (p *Pattern) matchPortable(text []byte, into *Captures) int {
	pos, captured := 0, 0
	for _, s := range p.steps {
		if !bytes.HasPrefix(text[pos:], p.literals[s.offset:s.offset+s.length]) {
			return 0
		}
		start := pos + int(s.length)
		switch s.hole {
		case holeNone:
			return start
		case holeNumber:
			into[captured], pos = number(text, start)
		case holeDigits:
			pos = digitsEnd(text, start)
		case holeText:
			pos = textEnd(text, start)
			into[captured] = place(start, pos)
		case holeToBrace:
			pos = indexFrom(text, start, '}')
			into[captured] = place(start, pos)
		}
		if pos == start && s.hole <= holeDigits {
			return 0
		}
		if s.hole != holeDigits {
			captured++
		}
	}
	return 0
}

func place(start, end int) int64 { return int64(start)<<32 | int64(end) }

// textEnd returns the offset of the first quote or backslash at or after pos, else the length of text.
func textEnd(text []byte, pos int) int {
	for ; pos+8 <= len(text); pos += 8 {
		word := binary.LittleEndian.Uint64(text[pos:])
		if found := firstZero(word^'"'*eachByte) | firstZero(word^'\\'*eachByte); found != 0 {
			return pos + bits.TrailingZeros64(found)/8
		}
	}
	for pos < len(text) && text[pos] != '"' && text[pos] != '\\' {
		pos++
	}
	return pos
}

// firstZero sets the high bit of a word's first zero byte, and perhaps of later bytes.
func firstZero(word uint64) uint64 { return (word - eachByte) &^ word & (0x80 * eachByte) }

// digitsEnd is the end that number would give.
func digitsEnd(text []byte, pos int) int {
	if pos+maxDigits > len(text) {
		_, end := number(text, pos)
		return end
	}
	count := leadingDigits(binary.LittleEndian.Uint64(text[pos:]))
	if count == 8 {
		count += leadingDigits(binary.LittleEndian.Uint64(text[pos+8:]))
	}
	return pos + int(count)
}

// indexFrom returns the offset of the first c at or after from, else the length of text.
func indexFrom(text []byte, from int, c byte) int {
	if i := bytes.IndexByte(text[from:], c); i >= 0 {
		return from + i
	}
	return len(text)
}

// number reads up to maxDigits decimal digits at text[pos:] and returns where they end.
//
// It takes eight bytes at a time. A loop over single digits would end at a
// place that the processor cannot predict, once for every number in a log.
func number(text []byte, pos int) (n int64, end int) {
	limit := min(len(text), pos+maxDigits)
	for pos+8 <= limit {
		word := binary.LittleEndian.Uint64(text[pos:])
		count := leadingDigits(word)
		n = n*powersOfTen[count] + wordValue(word<<(64-8*count))
		if pos += int(count); count < 8 {
			return n, pos
		}
	}
	for ; pos < limit && text[pos]-'0' <= 9; pos++ {
		n = n*10 + int64(text[pos]-'0')
	}
	return n, pos
}

var powersOfTen = [...]int64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8}

const eachByte = 0x0101010101010101

// leadingDigits counts the digits that a little-endian word starts with.
func leadingDigits(word uint64) uint {
	word ^= '0' * eachByte // a digit is now below 10
	return uint(bits.TrailingZeros64((word+(0x80-10)*eachByte|word)&(0x80*eachByte))) / 8
}

// wordValue combines eight digits, of which zero bytes count as 0: in pairs, in fours, and then all.
func wordValue(word uint64) int64 {
	word = (word & (0x0f * eachByte)) * (10<<8 + 1) >> 8
	word = (word & 0x00ff00ff00ff00ff) * (100<<16 + 1) >> 16
	return int64((word & 0x0000ffff0000ffff) * (10000<<32 + 1) >> 32)
}
