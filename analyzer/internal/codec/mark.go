package codec

import (
	"bufio"
	"bytes"
	"io"
)

// Mark is the end of a line, from which a file can be decoded without reading
// what lies before. The zero value is the file's start.
type Mark struct {
	Codec string
	// Stored is the offset in the file of a frame or block, and Skip how much of the text from there precedes the mark.
	Stored, Skip int64
	// Text is how much of the whole file's text does.
	Text int64
}

// marker passes text on, and keeps the mark of the last line's end.
type marker struct {
	w      io.Writer
	format format
	stored *bufio.Reader
	source *watchedReader

	skip int64 // text still to be left out
	text int64 // the offset of the next byte in the file's text
	// Where the frame or block that is being decoded began, in the file and in its text.
	unitStored, unitText int64
	last                 Mark
}

func (m *marker) Write(p []byte) (int, error) {
	if end := bytes.LastIndexByte(p, '\n'); end >= 0 && int64(end) >= m.skip {
		at := m.text + int64(end) + 1
		if m.last = (Mark{m.format.name, m.unitStored, at - m.unitText, at}); m.format.restarts == anywhere {
			m.last.Stored, m.last.Skip = at, 0
		}
	}
	m.text += int64(len(p))
	if m.atNewUnit() {
		m.unitStored, m.unitText = m.source.offset-int64(m.stored.Buffered()), m.text
	}
	skipped := min(m.skip, int64(len(p)))
	m.skip -= skipped
	if _, err := m.w.Write(p[skipped:]); err != nil {
		return 0, err
	}
	return len(p), nil
}

// restarts says where a format can be decoded from.
type restarts int

const (
	atStartOnly restarts = iota
	anywhere
	atEachBlock
	// atEachFrame is for zstd, whose frame Spark ends at each flush. Its decoder
	// reads no further than the block that it writes, and no block's header looks like a frame's.
	atEachFrame
)

func (m *marker) atNewUnit() bool {
	if m.format.restarts != atEachFrame {
		return m.format.restarts == atEachBlock
	}
	next, _ := m.stored.Peek(len(m.format.magic)) // the source remembers any error
	return string(next) == m.format.magic
}
