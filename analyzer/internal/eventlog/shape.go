package eventlog

import (
	"github.com/stagescan/stagescan/analyzer/internal/jsonscan"
	"github.com/stagescan/stagescan/analyzer/internal/pattern"
)

// shape predicts an object of metrics from the last one that was decoded: the
// same literal runs of keys, with other numbers between them. A number that has
// only ever been 0 stays part of its run, so that an object of zeros, which
// executor metrics usually are, costs a single comparison.
type shape struct {
	pattern pattern.Pattern
	fields  []field // of the pattern's numbers
	present uint64  // the fields that the object holds
	varying uint64  // by position in the object: numbers that have been other than 0
}

// maxShapeBytes is far above any object of metrics that is worth predicting.
const maxShapeBytes = 64 << 10

// learn decodes the object at the scanner, and makes it the prediction.
func (s *shape) learn(scan *jsonscan.Scanner, fields fieldTree, values *numbers) {
	s.pattern.Reset()
	s.fields = s.fields[:0]
	if scan.Peek() != '{' {
		scan.Skip()
		return
	}
	l := shapeLearner{shape: s, scan: scan, values: values, origin: scan.Pos(), literal: scan.Pos()}
	if l.object(fields); l.predictable() {
		s.pattern.End(scan.Since(l.literal))
		s.present = values.present
	}
}

type shapeLearner struct {
	*shape
	scan      *jsonscan.Scanner
	values    *numbers
	origin    int // where the object starts
	literal   int // where the text starts that is not yet in the pattern
	position  uint
	irregular bool // a field came twice
}

func (l *shapeLearner) predictable() bool {
	return l.scan.Err() == nil && !l.irregular && l.scan.Pos()-l.origin <= maxShapeBytes
}

func (l *shapeLearner) object(fields fieldTree) {
	for key := range l.scan.Fields {
		target := fields[string(key)]
		if l.scan.Peek() == '{' {
			l.object(target.nested)
			continue
		}
		literal := l.scan.Since(l.literal)
		n, ok := l.scan.OptInt()
		if !ok {
			continue
		}
		if target.field != unusedField {
			l.irregular = l.irregular || l.values.opt(target.field).Valid
			l.values.value[target.field] = n
			l.values.present |= 1 << target.field
		}
		bit := uint64(1) << min(l.position, 63)
		l.position++
		if n != 0 {
			l.varying |= bit
		}
		if l.varying&bit != 0 && l.predictable() {
			l.pattern.AddNumber(literal)
			l.fields, l.literal = append(l.fields, target.field), l.scan.Pos()
		}
	}
}

// match decodes the object that text starts with if it is as predicted, and returns its length, else 0.
func (s *shape) match(text []byte, captures *pattern.Captures, values *numbers) int {
	length := s.pattern.Match(text, captures)
	if length > 0 {
		for i, field := range s.fields {
			values.value[field] = captures[i]
		}
		values.present = s.present
	}
	return length
}
