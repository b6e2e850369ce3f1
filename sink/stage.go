package sink

import (
	"context"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"io"
	"maps"
	"slices"
	"sync"

	"github.com/stagescan/stagescan/analyzer"
	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/internal/store"
)

// Stage gathers the rows of one try of a task. They become a single file,
// whatever the number of logs, tables and partitions, in which each partition's
// rows are one section. It is safe for concurrent use.
type Stage struct {
	run   *Run
	rules string

	mu         sync.Mutex
	spool      store.Spool
	partitions map[Partition]*stagedPartition
	tables     []tableOutcome
	totals     Totals
}

type stagedPartition struct {
	extents  []extent // of the spool
	outcomes []outcome
}

type extent struct{ offset, length int64 }

// section is the frames that a task staged for one partition.
type section struct {
	Partition Partition `json:"partition"`
	stagedRange
	Outcomes []outcome `json:"outcomes,omitempty"`
}

// stagedRange locates a section.
type stagedRange struct {
	File     string `json:"file"` // its name among the run's staged rows
	Offset   int64  `json:"offset"`
	Length   int64  `json:"length"`
	Checksum uint32 `json:"checksum"`
}

// outcome is what the plan needs to know of a log whose row was staged.
type outcome struct {
	candidate
	// From is the partition that the log leaves, if it moves.
	From *Partition `json:"from,omitempty"`
	// Replaces says that the log has rows in its partition, which must go.
	Replaces bool `json:"replaces,omitempty"`
	// Obsolete is a snapshot that the new row no longer refers to.
	Obsolete string `json:"obsolete,omitempty"`
}

// NewStage starts an empty stage, which must be closed.
func (r *Run) NewStage() *Stage {
	return &Stage{run: r, rules: r.Rules.ID(), partitions: map[Partition]*stagedPartition{}}
}

// Close frees the stage's memory and temporary file.
func (s *Stage) Close() { _ = s.spool.Close() }

// Count adds to the totals of the task's result.
func (s *Stage) Count(totals Totals) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.totals.Add(totals)
}

// Change is a log's new row in the logs table.
type Change struct {
	Row LogRow
	// Previous is the row that it replaces, if any.
	Previous *LogRow
	// KeepSnapshot spares the snapshot of Previous, although Row does not refer to it.
	KeepSnapshot bool
}

var blocks = sync.Pool{New: func() any { return new([]byte) }}

// Replace stages an application's rows in place of those that its log had.
// Nothing is staged if it fails with [analyzer.ErrPanic].
func (s *Stage) Replace(change Change, analysis *app.Analysis) error {
	frames, err := encodeAnalysis(analysis)
	if err != nil {
		return err
	}
	s.Describe(&change.Row, analysis)
	change.Row.HasRows, change.Row.Rules = true, s.rules
	return s.addLog(change, frames, true)
}

func encodeAnalysis(analysis *app.Analysis) (frames []byte, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%s: make rows: %w: %v", analysis.Log, analyzer.ErrPanic, cause)
		}
	}()
	block := blocks.Get().(*[]byte)
	defer blocks.Put(block)
	for _, table := range appTables {
		if *block = table.appendRows((*block)[:0], analysis); len(*block) > 0 {
			frames = appendFrame(frames, table.Name, analysis.Log, *block)
		}
	}
	return frames, nil
}

// Describe fills in what a log's row says of its application, and its partition.
func (s *Stage) Describe(row *LogRow, analysis *app.Analysis) {
	a := analysis.App
	row.AppID, row.AppAttempt, row.AppKey = a.ID, a.Attempt, analysis.Key
	row.Completed, row.LastEventAt = app.Some(a.Completed), a.LastEventAt
	row.BadLines, row.Events = app.Some(a.Reading.BadLines), app.Some(a.Reading.Events)
	row.DecodedBytes = app.Some(a.Reading.DecodedBytes)
	row.Partition = partitionOf(dayOf(a), a.ID, s.run.Layout.Buckets)
}

// Clear stages a log's row, and the removal of its rows in all other tables.
func (s *Stage) Clear(change Change) error { return s.addLog(change, nil, true) }

// Keep stages a log's row, and leaves its rows in all other tables as they are.
// The row must keep the partition of the one that it replaces.
func (s *Stage) Keep(change Change) error { return s.addLog(change, nil, false) }

func (s *Stage) addLog(change Change, frames []byte, replace bool) error {
	row := &change.Row
	if row.Partition == (Partition{}) {
		row.Partition = timeless
	}
	if row.AppKey == "" {
		row.AppKey = app.KeyOf(row.Log, nil)
	}
	result := outcome{candidate: candidateOf(row)}
	if previous := change.Previous; previous != nil {
		if previous.Partition != row.Partition {
			result.From = new(previous.Partition)
		} else {
			result.Replaces = replace && previous.HasRows
		}
		if previous.Snapshot != row.Snapshot && !change.KeepSnapshot {
			result.Obsolete = previous.Snapshot
		}
	}
	// The row stays a Go value until it is merged, as the plan may yet demote it.
	encoded, err := json.Marshal(row)
	if err != nil {
		return fmt.Errorf("encode the row of %s: %w", row.Log, err)
	}
	return s.add(row.Partition, appendFrame(frames, logsTable.Name, row.Log, encoded), result)
}

// add stages frames for a partition.
func (s *Stage) add(p Partition, frames []byte, outcomes ...outcome) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	offset := s.spool.Reader().Size()
	if _, err := s.spool.Write(frames); err != nil {
		return fmt.Errorf("stage rows: %w", err)
	}
	staged := s.partitions[p]
	if staged == nil {
		staged = new(stagedPartition)
		s.partitions[p] = staged
	}
	staged.extents = append(staged.extents, extent{offset, int64(len(frames))})
	staged.outcomes = append(staged.outcomes, outcomes...)
	return nil
}

// Commit writes the rows under a name of their own, and then the task's result.
// If another try recorded its result first, these rows are never read.
func (s *Stage) Commit(ctx context.Context, t Task) error {
	result := Result{Totals: s.totals, Tables: s.tables}
	if len(s.partitions) > 0 {
		name := t.String() + "-" + newID()
		err := store.Write(ctx, s.run.dataset.store, s.run.rowsKey(name), store.WriteOptions{}, func(w io.Writer) (err error) {
			result.Sections, err = s.writeSections(w, name)
			return err
		})
		if err != nil {
			return err
		}
	}
	return s.run.Record(ctx, t, result)
}

func (s *Stage) writeSections(w io.Writer, name string) ([]section, error) {
	var sections []section
	var offset int64
	spooled, buffer := s.spool.Reader(), make([]byte, 32<<10)
	for _, p := range slices.SortedFunc(maps.Keys(s.partitions), Partition.compare) {
		start, checksum := offset, crc32.NewIEEE()
		for _, e := range s.partitions[p].extents {
			if _, err := io.CopyBuffer(io.MultiWriter(w, checksum), io.NewSectionReader(spooled, e.offset, e.length), buffer); err != nil {
				return nil, err
			}
			offset += e.length
		}
		sections = append(sections, section{p, stagedRange{name, start, offset - start, checksum.Sum32()}, s.partitions[p].outcomes})
	}
	return sections, nil
}

func (r *Run) rowsKey(name string) string { return r.stagingKey("rows/" + name) }
