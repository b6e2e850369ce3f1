package analyzer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync/atomic"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/analyzer/internal/codec"
	"github.com/stagescan/stagescan/analyzer/internal/eventlog"
	"github.com/stagescan/stagescan/analyzer/internal/replay"
)

// Replay reads a log into the application model. A cut or damaged log gives
// every whole event, with the cause in the result's Reading.Problems.
func Replay(ctx context.Context, log Log, limits Limits) (_ *app.Application, err error) {
	defer recoverAsError(log.URL, &err)
	r := newReader(log, limits, replay.State{})
	for i := range log.Parts {
		if err := r.readPart(ctx, i); err != nil {
			return nil, err
		}
	}
	return r.finish()
}

const (
	// overlapBytes is the stored size of a log, in all its parts, from which decompression gets a core of its own.
	overlapBytes = 16 << 20
	// freeExpansionBytes is how much text a file may give before Limits.Expansion applies.
	freeExpansionBytes = 1 << 30
	// maxLeadingBadLines is how far a file is searched for its first event.
	maxLeadingBadLines = 100
	// textCopies is how often a text is held: in the model, the snapshot and the rows.
	textCopies = 3
	// lineCopies adds the buffers that a long line passes through on its way there.
	lineCopies = 8
)

// reader feeds the parts of one log to a replayer.
type reader struct {
	log      Log
	limits   Limits
	decode   func(io.Writer, io.Reader) error
	decoder  *eventlog.Decoder
	replayer *replay.Replayer
	damage   *codec.DamageError // the first
}

func newReader(log Log, limits Limits, state replay.State) *reader {
	limits = limits.withDefaults()
	decoder := &eventlog.Decoder{MaxPlanNodes: int(limits.PlanNodes)}
	r := &reader{log: log, limits: limits, decode: codec.Decode, decoder: decoder, replayer: replay.New(state, decoder)}
	if log.size() >= overlapBytes {
		r.decode = codec.DecodeOverlapped
	}
	return r
}

func (r *reader) readPart(ctx context.Context, i int) error {
	part := r.log.Parts[i]
	if number, rolling := part.number(); rolling {
		state := &r.replayer.State
		expected := state.LastPart + 1
		if part.compacted() {
			state.App.Reading.Compacted = true
		} else if number > expected { // numbers start at 1, or at 0 on EMR
			r.replayer.Problem(fmt.Sprintf("%s: %d part(s) before it are missing", part.Name, number-expected))
		}
		state.LastPart = number
	}
	if err := r.decodePart(ctx, part); err != nil {
		if len(r.log.Parts) > 1 {
			return fmt.Errorf("%s: %s: %w", r.log.URL, part.Name, err)
		}
		return fmt.Errorf("%s: %w", r.log.URL, err)
	}
	return nil
}

func (r *reader) decodePart(ctx context.Context, part Part) error {
	stored, err := part.Open(ctx)
	if err != nil {
		return err
	}
	defer func() { _ = stored.Close() }() // everything needed has been read by then

	p := &partReader{reader: r, ctx: ctx, stored: countingReader{r: stored}}
	p.lines = eventlog.Lines{MaxBytes: min(r.limits.LineBytes, r.limits.MemoryBytes/lineCopies), Handle: p.handleLine}
	err = r.decode(p, &p.stored)
	damage, damaged := errors.AsType[*codec.DamageError](err)
	if err != nil && !damaged {
		return err
	}
	whole := p.badLines
	if err := p.lines.Flush(); err != nil {
		return err
	}

	var problems []string
	if whole > 0 {
		problems = append(problems, fmt.Sprintf("%d bad line(s), the first at line %d: %v", whole, p.firstBadLine, p.firstCause))
	}
	if damaged {
		r.damage = cmp.Or(r.damage, damage)
		problems = append(problems, damage.Error())
	} else if p.badLines > whole {
		problems = append(problems, fmt.Sprintf("cut short in line %d: %v", p.lines.Number, p.lastCause))
	}
	for _, problem := range problems {
		r.replayer.Problem(part.Name + ": " + problem)
	}
	return nil
}

// partReader takes the text of one part.
type partReader struct {
	*reader
	ctx     context.Context // Write cannot be given one
	stored  countingReader
	decoded int64
	lines   eventlog.Lines

	badLines, firstBadLine int64
	firstCause, lastCause  error
}

func (p *partReader) Write(text []byte) (int, error) {
	if err := p.ctx.Err(); err != nil {
		return 0, err
	}
	p.decoded += int64(len(text))
	p.replayer.App.Reading.DecodedBytes += int64(len(text))
	if p.decoded > freeExpansionBytes && p.decoded/p.limits.Expansion > p.stored.n.Load() {
		return 0, fmt.Errorf("%w: it expands beyond the limit of %d times its size", ErrUnreadable, p.limits.Expansion)
	}
	return p.lines.Write(text)
}

func (p *partReader) handleLine(line []byte, err error) error {
	if errors.Is(err, eventlog.ErrLongLine) && p.lines.MaxBytes < p.limits.LineBytes {
		// Skipping it would make the rows depend on the memory at hand.
		return fmt.Errorf("%w: line %d needs more than the memory limit of %d bytes", ErrUnreadable, p.lines.Number, p.limits.MemoryBytes)
	}
	var event eventlog.Event
	if err == nil {
		event, err = p.decoder.Decode(line)
	}
	state := &p.replayer.State
	if err != nil {
		if p.badLines == 0 {
			p.firstBadLine, p.firstCause = p.lines.Number, err
		}
		p.badLines, p.lastCause = p.badLines+1, err
		if state.App.Reading.BadLines++; state.Recognised == 0 && p.badLines >= maxLeadingBadLines {
			return fmt.Errorf("%w: line %d: %w", ErrNotEventLog, p.firstBadLine, p.firstCause)
		}
		return nil
	}
	p.replayer.Apply(event)
	if int64(len(state.App.Stages)) > p.limits.Stages {
		return fmt.Errorf("%w: more than the limit of %d stages", ErrUnreadable, p.limits.Stages)
	}
	if state.Weight+textCopies*(p.decoder.TextBytes()+p.replayer.RawPlanBytes) > p.limits.MemoryBytes {
		return fmt.Errorf("%w: it needs more than the memory limit of %d bytes", ErrUnreadable, p.limits.MemoryBytes)
	}
	return nil
}

func (r *reader) finish() (*app.Application, error) {
	a := &r.replayer.App
	if r.replayer.Recognised == 0 {
		switch {
		case r.damage != nil && (!r.damage.Cut() || !r.log.InProgress):
			return nil, fmt.Errorf("%s: %w: %w", r.log.URL, ErrUnreadable, r.damage)
		case a.Reading.DecodedBytes == 0:
			return nil, fmt.Errorf("%s: %w: it is empty", r.log.URL, ErrNotEventLog)
		case a.Reading.Events > 0 || !a.Reading.Partial():
			return nil, fmt.Errorf("%s: %w: it holds no event of Spark's", r.log.URL, ErrNotEventLog)
		}
		return nil, fmt.Errorf("%s: %w: %s", r.log.URL, ErrNotEventLog, strings.Join(a.Reading.Problems, "; "))
	}

	a.Reading.InProgress = r.log.InProgress
	if a.Reading.Compacted {
		r.replayer.Problem("the History Server has compacted the log, which removes finished jobs")
	}
	if a.Reading.StartMissing = a.ID == "" && !a.StartedAt.Known(); a.Reading.StartMissing {
		a.ID, a.Attempt = r.log.identity()
		r.replayer.Problem("the application's start is missing")
	}
	switch {
	case a.Completed || r.replayer.Databricks: // Databricks never logs an end
	case r.log.InProgress:
		r.replayer.Problem("the application is still running, or its driver was killed")
	default:
		r.replayer.Problem("the application's end is missing")
	}
	return r.replayer.Finish(), nil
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
