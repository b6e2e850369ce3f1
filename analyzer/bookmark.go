package analyzer

import (
	"context"
	"crypto/sha256"
	"errors"
	"io"

	"github.com/stagescan/stagescan/analyzer/internal/codec"
)

// bookmark lets the replay of a single growing file go on after the last whole line that was read.
type bookmark struct {
	State []byte // the checkpoint at that line
	Mark  codec.Mark
	// Before is a digest of the last checkedBytes stored bytes before the mark. Spark only appends to a file,
	// so if these are unchanged, all that precedes them is taken to be unchanged too.
	Before []byte

	// The counts of the partReader at that line, which the next one takes over.
	Lines, Events          int64
	BadLines, FirstBadLine int64
	FirstCause             string
}

// checkedBytes is enough for several events, with their times and ids.
const checkedBytes = 16 << 10

var errRewritten = errors.New("the file no longer has what was read of it")

// growsInPlace reports whether the log is one file that can be read from the middle.
func (l Log) growsInPlace() bool { return len(l.Parts) == 1 && !l.rolls() && l.Parts[0].OpenAt != nil }

// openAt opens a part at an offset, and returns the digest of what lies just before.
func (p Part) openAt(ctx context.Context, offset int64) (io.ReadCloser, []byte, error) {
	checked := min(offset, checkedBytes)
	stored, err := p.OpenAt(ctx, offset-checked)
	if err != nil {
		return nil, nil, err
	}
	digest := sha256.New()
	// A file that has become too short needs no check of its own: it gives another digest.
	if _, err := io.Copy(digest, io.LimitReader(stored, checked)); err != nil {
		return nil, nil, errors.Join(err, stored.Close())
	}
	return stored, digest.Sum(nil), nil
}

// open opens the part at its start, or at the bookmark of an earlier replay, whose counts it then takes over.
// The mark tells the codec where in the text to begin. It is nil if the replay will leave no bookmark.
func (p *partReader) open() (io.ReadCloser, *codec.Mark, error) {
	from := p.from
	if from == nil {
		stored, err := p.part.Open(p.ctx)
		if p.sealer == nil || !p.log.InProgress || !p.log.growsInPlace() {
			return stored, nil, err
		}
		return stored, new(codec.Mark), err
	}
	if p.part.Size <= from.Mark.Stored {
		return nil, nil, errRewritten
	}
	stored, before, err := p.part.openAt(p.ctx, from.Mark.Stored)
	if err != nil {
		return nil, nil, err
	}
	if string(before) != string(from.Before) {
		return nil, nil, errors.Join(errRewritten, stored.Close())
	}
	p.lines.Number, p.events = from.Lines, from.Events
	p.badLines, p.firstBadLine, p.firstCause = from.BadLines, from.FirstBadLine, errors.New(from.FirstCause)
	return stored, &from.Mark, nil
}

// leaveBookmark notes how far the part has been read. Call it before the unfinished last line is parsed, since
// the next replay must read that line whole. Only an application that has been cut gets a bookmark: any other
// is cheap to read again.
func (p *partReader) leaveBookmark(mark codec.Mark) error {
	state := &p.replayer.State
	if mark.Stored == 0 || !p.log.InProgress || !state.App.Segment.IsCut() {
		return nil
	}
	stored, before, err := p.part.openAt(p.ctx, mark.Stored)
	if err != nil {
		return err
	}
	p.bookmark = &bookmark{Mark: mark, Before: before, Lines: p.lines.Number, Events: p.events, BadLines: p.badLines, FirstBadLine: p.firstBadLine}
	if p.badLines > 0 {
		p.bookmark.FirstCause = p.firstCause.Error()
	}
	// The checkpoint counts only the text up to the mark, as the next replay counts the rest again.
	decoded := &state.App.Reading.DecodedBytes
	all := *decoded
	*decoded = mark.Text
	p.bookmark.State, *decoded = p.checkpoint(), all
	return stored.Close()
}
