package analyzer

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/analyzer/internal/codec"
	"github.com/stagescan/stagescan/analyzer/internal/eventlog"
	"github.com/stagescan/stagescan/analyzer/internal/replay"
)

// Replay reads a log into the application model. A cut or damaged log gives
// every whole event, with the cause in the result's Reading.Problems.
func Replay(ctx context.Context, log Log, limits Limits) (_ *app.Application, err error) {
	defer recoverAsError(log.URL, &err)
	return newReader(log, limits, replay.State{}).readAll(ctx)
}

// Probe reads a log up to its first event. If it has none, the error is that of [Replay].
func Probe(ctx context.Context, log Log) (err error) {
	defer recoverAsError(log.URL, &err)
	r := newReader(log, Limits{}, replay.State{})
	r.probing = true
	for i := range log.Parts {
		if err := r.readPart(ctx, i); r.replayer.Recognised > 0 {
			return nil
		} else if err != nil {
			return err
		}
	}
	return r.whyNoEvents()
}

// overlapBytes is the stored size of a log, in all its parts, from which decompression gets a core of its own.
const overlapBytes = 16 << 20

// reader feeds the parts of one log to a replayer.
type reader struct {
	log      Log
	limits   Limits
	decode   func(io.Writer, io.Reader, *codec.Mark) (codec.Mark, error)
	decoder  *eventlog.Decoder
	replayer *replay.Replayer
	stored   countingReader       // the part that is being read, and the bytes of all so far
	observe  func(eventlog.Event) // if set, sees each event after the replayer
	probing  bool                 // the first event is all that is wanted
	sealer   *sealer              // if set, cuts the application into segments
	resumed  bool                 // it began at a checkpoint
	// from is the bookmark at which this replay of a single file begins, and bookmark the one that it leaves
	// for the next. Either may be nil.
	from, bookmark *bookmark

	// pastLimit is set once the log has exceeded one of the Limits, which no part is to blame for.
	pastLimit bool
	// restarted is set if a part cannot follow the checkpoint, as it has an earlier number.
	restarted  bool
	damage     *codec.DamageError // the first
	unreadable error              // of the first part that was passed over
	passedOver []string           // the names of all such parts
}

func newReader(log Log, limits Limits, state replay.State) *reader {
	limits = limits.withDefaults()
	decoder := &eventlog.Decoder{MaxPlanNodes: int(limits.PlanNodes)}
	r := &reader{log: log, limits: limits, decode: codec.DecodeFrom, decoder: decoder, replayer: replay.New(state, decoder), resumed: state.Recognised > 0}
	if log.size() >= overlapBytes {
		r.decode = codec.DecodeOverlapped
	}
	r.replayer.Growth = r.growth
	return r
}

// growth estimates how many times as large the model will become, by how much of the log is still to be read.
func (r *reader) growth() float64 {
	a, read := &r.replayer.App, r.stored.n.Load()
	if r.resumed || read == 0 {
		return 1
	}
	growth := float64(r.log.size()) / float64(read)
	if r.sealer != nil { // then it holds a few days at most
		growth = min(growth, float64((r.sealer.minAge+r.sealer.day).Milliseconds())/float64(max(a.Lifetime().Millis().V, 1)))
	}
	// Room that is set aside counts against the limit, which a wrong guess must not exceed.
	return min(growth, float64(r.limits.MemoryBytes/4)/float64(max(r.replayer.Weight, 1)))
}

func (r *reader) readAll(ctx context.Context) (*app.Application, error) {
	for i := range r.log.Parts {
		if err := r.readPart(ctx, i); err != nil {
			return nil, err
		}
	}
	return r.finish()
}

func (r *reader) readPart(ctx context.Context, i int) error {
	part, state := r.log.Parts[i], &r.replayer.State
	if number, rolling := part.number(); rolling {
		if part.compacted() {
			state.App.Reading.Compacted = true
		} else {
			r.noteGap(part, int64(number-state.LastPart-1)) // numbers start at 1, or at 0 on EMR
		}
		state.LastPart = number
	}
	p := &partReader{reader: r, ctx: ctx, part: part, last: i == len(r.log.Parts)-1}
	err := p.read()
	r.replayer.Overlap = false
	switch {
	case err == nil:
		return nil
	case len(r.log.Parts) == 1:
		return fmt.Errorf("%s: %w", r.log.URL, err)
	case !p.isToBlame(err):
		return fmt.Errorf("%s: %s: %w", r.log.URL, part.Name, err)
	}
	r.unreadable = cmp.Or(r.unreadable, fmt.Errorf("%s: %s: %w", r.log.URL, part.Name, err))
	r.passedOver = append(r.passedOver, part.Name)
	r.replayer.Missing(app.AllEvents, fmt.Sprintf("%s: passed over: %v", part.Name, err))
	if state.Rollover.Valid && !p.numbered { // its number was not seen, but it is accounted for
		state.Rollover.V++
	}
	return nil
}

func (r *reader) noteGap(before Part, parts int64) {
	if parts > 0 {
		r.replayer.Missing(app.AllEvents, fmt.Sprintf("%s: %d part(s) before it are missing", before.Name, parts))
	}
}

func (r *reader) finish() (*app.Application, error) {
	a := &r.replayer.App
	if r.replayer.Recognised == 0 {
		return nil, r.whyNoEvents()
	}
	a.Reading.InProgress = r.log.InProgress
	r.noteLostBeginning(r.replayer)
	switch {
	case a.Completed || r.replayer.Databricks: // Databricks never logs an end
	case r.log.InProgress:
		r.replayer.Problem("the application is still running, or its driver was killed")
	default:
		r.replayer.Problem("the application's end is missing")
	}
	return r.replayer.Finish(), nil
}

// noteLostBeginning records in a replayer's model what compaction or the expiry of parts has taken.
func (r *reader) noteLostBeginning(replayer *replay.Replayer) {
	a := &replayer.App
	if a.Reading.Compacted {
		replayer.Missing(app.JobEvents|app.TaskEvents, "the History Server has compacted the log, which removes finished jobs")
	}
	if a.Reading.StartMissing = a.ID == "" && !a.StartedAt.Known(); a.Reading.StartMissing {
		a.ID, a.Attempt = r.log.identity()
		replayer.Problem("the application's start is missing")
	}
}

func (r *reader) whyNoEvents() error {
	reading := &r.replayer.App.Reading
	switch {
	case r.unreadable != nil:
		return r.unreadable
	case r.damage != nil && (!r.damage.Cut() || !r.log.InProgress):
		return fmt.Errorf("%s: %w: %w", r.log.URL, ErrUnreadable, r.damage)
	case reading.DecodedBytes == 0:
		return fmt.Errorf("%s: %w: it is empty", r.log.URL, ErrNotEventLog)
	case reading.Events > 0 || !reading.Partial():
		return fmt.Errorf("%s: %w: it holds no event of Spark's", r.log.URL, ErrNotEventLog)
	}
	return fmt.Errorf("%s: %w: %s", r.log.URL, ErrNotEventLog, strings.Join(reading.Problems, "; "))
}
