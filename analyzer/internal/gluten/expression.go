package gluten

import "strings"

// call is a function call in an operator's description.
type call struct {
	name string
	text string // from the name to the closing parenthesis
}

// expressionScanner finds the calls in Spark's simpleString, which quotes
// neither column names nor string literals. Both can look like calls:
//
//	Project [SIN(x#1) AS SIN(x)#2, concat(s#3, cos(y)) AS c#4]
//
// The optimizer has folded every call on constants, so a real one has a column
// (x#1) among its arguments, which names and literals lack. The exceptions are
// calls like rand(7), which are real unless an id makes them part of a name.
type expressionScanner struct {
	calls []call // of the last scan, innermost first
	depth int    // the deepest nesting around a column
	// listsColumn is whether the list of an IN seems to hold a column.
	listsColumn bool
	open        []parenthesis
}

type parenthesis struct {
	nameAt, at int
	calls      int // how many had been found when it opened
}

// maxCallDepth bounds the calls that are kept. Rules search each call's text,
// which would take quadratic time on calls nested without limit.
const maxCallDepth = 64

func (s *expressionScanner) scan(text string) {
	s.calls, s.open, s.depth, s.listsColumn = s.calls[:0], s.open[:0], 0, false
	lastColumn := none
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '(':
			s.open = append(s.open, parenthesis{nameStart(text, i), i, len(s.calls)})
		case ')':
			if len(s.open) > 0 {
				s.close(text, i+1, lastColumn)
			}
		case '#':
			if startsID(text, i) {
				lastColumn = i
				s.depth = max(s.depth, len(s.open))
			}
		}
	}
	// A parenthesis in a literal leaves real calls open.
	for len(s.open) > 0 {
		s.close(text, len(text), lastColumn)
	}
}

func (s *expressionScanner) close(text string, end, lastColumn int) {
	p := s.open[len(s.open)-1]
	s.open = s.open[:len(s.open)-1]
	switch {
	case lastColumn < p.at && startsID(text, end):
		s.calls = s.calls[:p.calls]
	case len(s.open) >= maxCallDepth:
	case p.nameAt == p.at:
		s.listsColumn = s.listsColumn || strings.HasSuffix(text[:p.at], " IN ") && hasColumn(text[p.at:end])
	case lastColumn > p.at || takesNoColumn(text[p.nameAt:p.at], text[p.at:end]):
		s.calls = append(s.calls, call{text[p.nameAt:p.at], text[p.nameAt:end]})
	}
}

// takesNoColumn reports a call that the optimizer cannot fold although it reads no column.
func takesNoColumn(name, arguments string) bool {
	return arguments == "()" || name == "randn" || name == "UDF"
}

func startsID(text string, i int) bool {
	return i+1 < len(text) && text[i] == '#' && isDigit(text[i+1])
}

// hasColumn reports a name followed by an id, such as x#1.
func hasColumn(text string) bool {
	for i := 1; i < len(text); i++ {
		if before := text[i-1]; startsID(text, i) && (isLetter(before) || isDigit(before) || before == '_') {
			return true
		}
	}
	return false
}

// nameStart returns where the name before text[end] starts, or end if there is none.
// Names include those of classes: HiveSimpleUDF#com.example.Upper.
func nameStart(text string, end int) int {
	start := end
	for start > 0 {
		if c := text[start-1]; !isLetter(c) && !isDigit(c) && c != '_' && c != '$' && c != '.' && c != '#' {
			break
		}
		start--
	}
	if start < end && !isLetter(text[start]) && text[start] != '_' {
		return end
	}
	return start
}

// function returns the name under which rules list the call.
func (c call) function() string {
	// Spark 3 prints staticinvoke(class a.b.UrlCodec$, StringType, encode, ...)
	// where Spark 4 prints static_invoke(UrlCodec.encode(...)).
	if rest, found := strings.CutPrefix(c.text, "staticinvoke(class "); found {
		class, rest, _ := strings.Cut(rest, ", ")
		method, _ := textAfter(rest, ", ", ",")
		return strings.TrimSuffix(class[strings.LastIndexByte(class, '.')+1:], "$") + "." + method
	}
	for _, mode := range [...]string{"partial_", "merge_", "finalmerge_"} {
		if name, found := strings.CutPrefix(c.name, mode); found {
			return name
		}
	}
	return c.name
}

// castType returns the type that the call casts to, if it is a cast.
func (c call) castType() (string, bool) {
	if c.name != "cast" && c.name != "ansi_cast" && c.name != "try_cast" {
		return "", false
	}
	at := strings.LastIndex(c.text, " as ")
	if at < 0 {
		return "", false
	}
	return strings.TrimSuffix(c.text[at+len(" as "):], ")"), true
}

// hasRefusedRangeFrame reports a window whose RANGE frame has a literal bound
// on a key that descends or is neither an integer nor a date.
func (c call) hasRefusedRangeFrame() bool {
	if c.name != "windowspecdefinition" {
		return false
	}
	keys, frame, found := strings.Cut(c.text, "specifiedwindowframe(RangeFrame, ")
	if !found {
		return false
	}
	descends := strings.Contains(keys, " DESC ")
	for bound := range strings.SplitSeq(frame, ", ") {
		if !strings.Contains(bound, "$()") && (descends || strings.ContainsAny(bound, ".'")) {
			return true
		}
	}
	return false
}
