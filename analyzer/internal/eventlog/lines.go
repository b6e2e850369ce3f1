package eventlog

import (
	"bytes"
	"errors"
	"fmt"
)

// ErrLongLine is the refusal of a line beyond [Lines.MaxBytes].
var ErrLongLine = errors.New("line is longer than the limit")

// Lines is a writer that splits text into lines. Only a line that straddles
// two writes is copied.
type Lines struct {
	MaxBytes int64 // the longest line
	// Handle gets each line that is not blank, trimmed, and must not keep it.
	// For a line that was refused it gets the cause instead.
	Handle func(line []byte, refusal error) error

	Number  int64 // of the line being handled, from 1
	carried []byte
	refusal error // why the rest of the current line is being dropped
}

// junkBytes is how much of a line that is no JSON object is held before giving up on it.
const junkBytes = 1 << 20

func (l *Lines) Write(text []byte) (int, error) {
	for rest := text; ; {
		end := bytes.IndexByte(rest, '\n')
		if end < 0 {
			l.carry(rest)
			return len(text), nil
		}
		line := rest[:end]
		if len(l.carried) > 0 || int64(end) > l.MaxBytes {
			l.carry(line)
			line = l.carried
		}
		if err := l.emit(line); err != nil {
			return len(text) - len(rest), err
		}
		rest = rest[end+1:]
	}
}

// Flush handles a last line that has no line end.
func (l *Lines) Flush() error { return l.emit(l.carried) }

func (l *Lines) carry(text []byte) {
	size := len(l.carried) + len(text)
	switch {
	case l.refusal != nil:
	case int64(size) > l.MaxBytes:
		l.carried, l.refusal = nil, fmt.Errorf("%w of %d bytes", ErrLongLine, l.MaxBytes)
	case len(l.carried) > junkBytes && bytes.IndexByte(l.carried[:64], '{') < 0:
		l.carried, l.refusal = nil, errNoEvent
	default:
		if size > cap(l.carried) { // append would grow a long line by only a quarter at a time
			l.carried = append(make([]byte, 0, min(2*int64(size), l.MaxBytes)), l.carried...)
		}
		l.carried = append(l.carried, text...)
	}
}

func (l *Lines) emit(line []byte) error {
	refusal := l.refusal
	l.Number++
	l.carried, l.refusal = l.carried[:0], nil
	if refusal != nil {
		return l.Handle(nil, refusal)
	}
	// Joining files can leave a byte-order mark before any line.
	if line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\xef\xbb\xbf"))); len(line) == 0 {
		return nil
	}
	return l.Handle(line, nil)
}
