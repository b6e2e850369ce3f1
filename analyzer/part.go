package analyzer

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"sync/atomic"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/analyzer/internal/codec"
	"github.com/stagescan/stagescan/analyzer/internal/eventlog"
	"github.com/stagescan/stagescan/internal/budget"
)

const (
	// freeExpansionBytes is how much text a file may give before Limits.Expansion applies.
	freeExpansionBytes = 1 << 30
	// maxLeadingBadLines is how far a file is searched for a log's first event.
	maxLeadingBadLines = 100
	// textCopies is how often a text is held: in the model, the snapshot and the rows.
	textCopies = 3
	// lineCopies adds the buffers that a long line passes through on its way there.
	lineCopies = 8
)

// errProbed ends a probe at the first event.
var errProbed = errors.New("found an event")

// partReader takes the text of one part.
type partReader struct {
	*reader
	ctx  context.Context // Write cannot be given one
	part Part
	last bool

	storedBefore int64 // in the earlier parts
	decoded      int64
	lines        eventlog.Lines
	events       int64
	numbered     bool // it had Databricks' header

	badLines, firstBadLine int64
	firstCause, lastCause  error
}

// read replays the part, and records what is wrong with its text as problems of the log.
func (p *partReader) read() error {
	p.lines = eventlog.Lines{MaxBytes: min(p.limits.LineBytes, p.limits.MemoryBytes/lineCopies), Handle: p.handleLine}
	stored, from, err := p.open()
	if err != nil {
		return err
	}
	defer func() { _ = stored.Close() }() // everything needed has been read by then
	p.stored.r, p.storedBefore = stored, p.stored.n.Load()

	mark, err := p.decode(p, &p.stored, from)
	damage, damaged := errors.AsType[*codec.DamageError](err)
	if err != nil && !damaged {
		return err
	}
	if err := p.leaveBookmark(mark); err != nil {
		return err
	}
	whole := p.badLines
	if err := p.lines.Flush(); err != nil {
		return err
	}

	// A log merely ends early with its last part. Before that, anything may have been in what is lost.
	var lost app.EventKinds
	if !p.last {
		lost = app.AllEvents
	}
	if whole > 0 {
		p.missing(app.TaskEvents, fmt.Sprintf("%d bad line(s), the first at line %d: %v", whole, p.firstBadLine, p.firstCause))
	}
	switch {
	case damaged:
		p.damage = cmp.Or(p.damage, damage)
		p.missing(lost, damage.Error())
	case p.badLines > whole:
		p.missing(lost, fmt.Sprintf("cut short in line %d: %v", p.lines.Number, p.lastCause))
	case p.events == 0 && !p.last:
		p.missing(lost, "it holds no event")
	}
	return nil
}

func (p *partReader) missing(kinds app.EventKinds, why string) {
	p.replayer.Missing(kinds, p.part.Name+": "+why)
}

// isToBlame reports whether an error is this part's own fault, and would recur on another try.
func (p *partReader) isToBlame(err error) bool {
	return !p.pastLimit && (errors.Is(err, ErrUnreadable) || errors.Is(err, ErrNotEventLog))
}

func (p *partReader) exceeds(limit error) error {
	p.pastLimit = true
	return fmt.Errorf("%w: %w", ErrUnreadable, limit)
}

func (p *partReader) Write(text []byte) (int, error) {
	if err := p.ctx.Err(); err != nil {
		return 0, err
	}
	p.decoded += int64(len(text))
	p.replayer.App.Reading.DecodedBytes += int64(len(text))
	if p.decoded > freeExpansionBytes && p.decoded/p.limits.Expansion > p.stored.n.Load()-p.storedBefore {
		return 0, p.exceeds(fmt.Errorf("it expands beyond the limit of %d times its size", p.limits.Expansion))
	}
	return p.lines.Write(text)
}

var errNotText = errors.New("not text in UTF-8, or in UTF-16 with a byte-order mark")

func (p *partReader) handleLine(line []byte, err error) error {
	if errors.Is(err, eventlog.ErrLongLine) && p.lines.MaxBytes < p.limits.LineBytes {
		// Skipping it would make the rows depend on the memory at hand.
		return p.exceeds(fmt.Errorf("line %d: %w", p.lines.Number, budget.Exceeded(p.limits.MemoryBytes)))
	}
	var event eventlog.Event
	if err == nil {
		event, err = p.decoder.Decode(line)
	}
	if err != nil && p.replayer.Recognised == 0 && bytes.IndexByte(line, 0) >= 0 {
		err = errNotText
	}
	if err != nil {
		return p.handleBadLine(err)
	}
	if header, ok := event.(*eventlog.LogStart); ok && header.Rollover.Valid {
		p.followRollover(header.Rollover.V)
	}
	p.events++
	p.replayer.Apply(event)
	if p.observe != nil {
		p.observe(event)
	}

	if p.sealer != nil {
		if err := p.sealIfDue(event); err != nil {
			return err
		}
	}
	switch state := &p.replayer.State; {
	case p.probing && state.Recognised > 0:
		return errProbed
	case int64(len(state.App.Stages)) > p.limits.Stages:
		return p.exceeds(fmt.Errorf("more than the limit of %d stages", p.limits.Stages))
	case state.Weight+textCopies*(p.decoder.TextBytes()+p.replayer.RawPlanBytes) > p.limits.MemoryBytes:
		return p.exceeds(budget.Exceeded(p.limits.MemoryBytes))
	}
	return nil
}

func (p *partReader) handleBadLine(cause error) error {
	if p.badLines == 0 {
		p.firstBadLine, p.firstCause = p.lines.Number, cause
	}
	p.badLines, p.lastCause = p.badLines+1, cause
	p.replayer.App.Reading.BadLines++
	if p.replayer.Recognised == 0 && p.badLines >= maxLeadingBadLines {
		return fmt.Errorf("%w: line %d: %w", ErrNotEventLog, p.firstBadLine, p.firstCause)
	}
	return nil
}

// followRollover checks the number in the header of a Databricks part, whose name has none.
func (p *partReader) followRollover(number int64) {
	state := &p.replayer.State
	switch {
	case state.Rollover == app.Some(number):
		p.replayer.Overlap = true // a copy of the open file can outlast its rolling
	case state.Rollover.Valid:
		p.restarted = p.restarted || (p.resumed && number < state.Rollover.V)
		p.noteGap(p.part, number-state.Rollover.V-1)
	case !state.Databricks: // the first header; a checkpoint of an earlier release has seen some but kept no number
		p.noteGap(p.part, number-int64(len(p.passedOver)))
	}
	state.Rollover, p.numbered = app.Some(number), true
}

// countingReader may be read by the decompressing goroutine while another asks for its count.
type countingReader struct {
	r io.Reader
	n atomic.Int64
}

func (c *countingReader) Read(p []byte) (int, error) {
	n, err := c.r.Read(p)
	c.n.Add(int64(n))
	return n, err
}
