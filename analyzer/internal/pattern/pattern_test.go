package pattern

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// byRegexp is the oracle: the match's length and captures, by Go's regexp.
func byRegexp(notation, text string) (int, []string) {
	// A hole never gives back what it took, so each is matched on its own.
	holes := map[byte]*regexp.Regexp{'#': digits, '_': digits, '$': plainText, '*': toBrace}
	var captures []string
	pos := 0
	for i := range len(notation) {
		mark := notation[i]
		if holes[mark] == nil {
			if pos == len(text) || text[pos] != mark {
				return 0, nil
			}
			pos++
			continue
		}
		at := holes[mark].FindStringIndex(text[pos:])
		if at == nil {
			return 0, nil
		}
		taken := text[pos : pos+at[1]]
		pos += len(taken)
		switch mark {
		case '#':
			n, _ := strconv.ParseInt(taken, 10, 64)
			captures = append(captures, fmt.Sprint(n))
		case '$', '*':
			captures = append(captures, taken)
		}
	}
	return pos, captures
}

var digits, plainText, toBrace = regexp.MustCompile(`^[0-9]{1,16}`), regexp.MustCompile(`^[^"\\]*`), regexp.MustCompile(`^[^}]*`)

// check matches text with no spare capacity, which is the portable code, and
// with beyond in its spare capacity, which is the vector code where there is any.
func check(t *testing.T, notation, text, beyond string) bool {
	t.Helper()
	p := Compile(notation)
	wantLength, want := byRegexp(notation, text)
	padded := []byte(text + beyond + strings.Repeat("1", padding))
	for _, input := range [][]byte{slices.Clip(padded[:len(text)]), padded[:len(text)]} {
		var captures Captures
		var got []string
		length := p.Match(input, &captures)
		for i := 0; i < len(notation) && length > 0; i++ {
			switch notation[i] {
			case '#':
				got = append(got, fmt.Sprint(captures[len(got)]))
			case '$', '*':
				got = append(got, string(captures.Text(len(got), input)))
			}
		}
		if length != wantLength || !slices.Equal(got, want) {
			t.Fatalf("%q on %q with capacity %d: %d %q, want %d %q", notation, text, cap(input), length, got, wantLength, want)
		}
	}
	return wantLength > 0
}

func TestRandomPatternsAgreeWithRegexp(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	some := func(alphabet string, least, most int) string {
		text := make([]byte, least+random.IntN(most-least+1))
		for i := range text {
			text[i] = alphabet[random.IntN(len(alphabet))]
		}
		return string(text)
	}
	matched := 0
	const rounds = 3000
	for range rounds {
		notation := some("ab:,", 0, 70)
		text := notation
		for range random.IntN(5) {
			mark, literal := some(holeMarks, 1, 1), some("ab:,/\xb0", 0, 70)
			switch mark {
			case "$":
				literal = some(`"\`, 1, 1) + literal
				text += some("xy}1\xa2", 0, 70)
			case "*":
				literal = "}" + literal
				text += some(`x"\1`, 0, 70)
			default:
				literal = some("/:,\xb0", 1, 1) + literal
				text += some("0123456789", 0, 17)
			}
			notation, text = notation+mark+literal, text+literal
		}
		notation, text = notation+"]", text+"]"
		if check(t, notation, text, "") {
			matched++
		}
		at := random.IntN(len(text))
		check(t, notation, text[:at], text[at:])
		check(t, notation, text[:at]+some(`a"\}0`, 1, 1)+text[at+1:], "")
	}
	if matched < rounds/2 {
		t.Errorf("only %d of %d texts matched", matched, rounds)
	}
}

func TestUnfinishedOrOverlongPatternMatchesNothing(t *testing.T) {
	var unfinished Pattern
	unfinished.AddNumber([]byte("a"))
	text := append(make([]byte, 0, 1024), strings.Repeat("a1", 2*MaxHoles)...)
	for want, patterns := range map[int][]*Pattern{
		0:              {{}, &unfinished, Compile(strings.Repeat("a#", MaxHoles+1) + "a")},
		2*MaxHoles + 1: {Compile(strings.Repeat("a#", MaxHoles) + "a")},
	} {
		for _, p := range patterns {
			if got := p.Match(text, new(Captures)); got != want {
				t.Errorf("%d steps matched %d bytes, want %d", len(p.steps), got, want)
			}
		}
	}
}

func FuzzMatch(f *testing.F) {
	f.Add(`{"ID":#,"Name":"$","Value":_,*`, `{"ID":1234567890123456,"Name":"rows","Value":7,"Internal":true}`, "}")
	f.Add(`#`, `12`, "}")
	f.Fuzz(func(t *testing.T, notation, text, beyond string) {
		if len(notation) <= 2*MaxHoles && strings.Count(notation, "#")+strings.Count(notation, "_")+strings.Count(notation, "$")+strings.Count(notation, "*") <= MaxHoles {
			check(t, notation+"}", text, beyond)
		}
	})
}
