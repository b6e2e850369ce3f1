package gluten

import (
	"errors"
	"regexp/syntax"
	"strings"
)

// maxPatternBytes bounds the patterns that are parsed. Longer ones pass.
const maxPatternBytes = 1000

// pattern returns the regular expression of a call that takes one as its second
// argument. These are the kRegexFunctions of SubstraitToVeloxPlanValidator.
func (c call) pattern() (string, bool) {
	switch c.name {
	case "RLIKE", "regexp_extract", "regexp_extract_all", "regexp_replace", "split":
		_, rest := cutArgument(c.text[len(c.name)+len("("):])
		pattern, _ := cutArgument(rest)
		return pattern, pattern != ""
	}
	return "", false
}

// cutArgument returns the first argument in text and those after it, or nothing
// if the argument has no end. Literals are not quoted, so it passes over what a
// regular expression escapes or lists in brackets. It still cuts a literal short
// at a comma and space outside them.
func cutArgument(text string) (argument, rest string) {
	depth, inBrackets := 0, false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\':
			i++
		case c == '[' || c == ']':
			inBrackets = c == '['
		case inBrackets:
		case c == '(':
			depth++
		case c == ')' && depth > 0:
			depth--
		case c == ')':
			return text[:i], ""
		case depth == 0 && strings.HasPrefix(text[i:], ", "):
			return text[:i], text[i+len(", "):]
		}
	}
	return "", ""
}

// refusedByRE2 reports a pattern that Gluten's validatePattern refuses. Go reads
// the same syntax as RE2. Errors that a pattern cut short could cause do not count,
// and neither does lookaround, which has a rule among the functions.
func refusedByRE2(pattern string) bool {
	if len(pattern) > maxPatternBytes {
		return false
	}
	_, err := syntax.Parse(pattern, syntax.Perl)
	if failure, failed := errors.AsType[*syntax.Error](err); failed {
		switch failure.Code {
		case syntax.ErrInvalidEscape, syntax.ErrInvalidRepeatOp, syntax.ErrInvalidRepeatSize, syntax.ErrInvalidCharRange:
			return true
		case syntax.ErrInvalidPerlOp:
			return failure.Expr != "(?=" && failure.Expr != "(?!"
		}
	}
	return nestsClasses(pattern)
}

// nestsClasses reports a class within a class, as in [a-z&&[^n]]. RE2 would
// accept it with another meaning than Java's.
func nestsClasses(pattern string) bool {
	inClass := false
	for i := 0; i < len(pattern); i++ {
		switch pattern[i] {
		case '\\':
			i++
		case '[':
			if inClass {
				return true
			}
			inClass = true
		case ']':
			inClass = false
		}
	}
	return false
}
