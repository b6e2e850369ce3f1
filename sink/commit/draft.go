package commit

import (
	"context"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"maps"
	"slices"
	"sync"

	"github.com/stagescan/stagescan/analyzer"
	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/internal/store"
	"github.com/stagescan/stagescan/sink/internal/record"
	"github.com/stagescan/stagescan/sink/manifest"
	"github.com/stagescan/stagescan/sink/table"
)

// Draft gathers the rows of one try of a task. They become a single file,
// whatever the number of logs, tables and partitions, in which each partition's
// rows are one section. It is safe for concurrent use.
type Draft struct {
	run   *Run
	rules string

	mu         sync.Mutex
	spool      store.Spool
	partitions map[table.Partition]*stagedPartition
	notes      []json.RawMessage
	totals     Totals
	withheld   fs.FileMode
}

type stagedPartition struct {
	extents    []extent // of the spool
	outcomes   []outcome
	dropTables []string
}

type extent struct{ offset, length int64 }

// section is the frames that a task staged for one partition.
type section struct {
	Partition table.Partition `json:"partition"`
	stagedRange
	Outcomes   []outcome `json:"outcomes,omitempty"`
	DropTables []string  `json:"drop_tables,omitempty"`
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
	Attempt attempt `json:"attempt,omitzero"`
	// From is the partition that the log leaves, if it moves.
	From *table.Partition `json:"from,omitempty"`
	// Replaces says that the log has rows in its partition, which must go.
	Replaces bool `json:"replaces,omitempty"`
	// KeepsWork narrows Replaces to the tables that are [table.IsOfWhole]. The partition's other rows are
	// those of a sealed segment, and stay.
	KeepsWork bool `json:"keeps_work,omitempty"`
	// Vacates lists the other partitions that have rows of the log's segments, which must go.
	Vacates []table.Partition `json:"vacates,omitempty"`
}

// NewDraft starts an empty draft, which must be closed.
func (r *Run) NewDraft() *Draft {
	return &Draft{run: r, rules: r.Rules.ID(), partitions: map[table.Partition]*stagedPartition{}}
}

// Close frees the draft's memory and temporary file.
func (d *Draft) Close() { _ = d.spool.Close() }

// Count adds to the totals of the task's result.
func (d *Draft) Count(totals Totals) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.totals.Add(totals)
}

// Restrict keeps the rows from those who may not read a log of this mode.
func (d *Draft) Restrict(mode fs.FileMode) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.withheld |= manifest.WithheldBy(mode)
}

// Change is a log's new row in the logs table.
type Change struct {
	Row table.LogRow
	// Previous is the row that it replaces, if any.
	Previous *table.LogRow

	// Sealed and KeptDays are for a long application. Sealed has the new rows of sealed segments. KeptDays
	// lists, in order, the days of the sealed segments whose rows stay as they are.
	Sealed   []SealedRows
	KeptDays []string
}

// Replace stages an application's rows in place of those that its log had.
// Nothing is staged if it fails with [analyzer.ErrPanic].
func (d *Draft) Replace(change Change, analysis *app.Analysis) error {
	work, whole, err := encodeAnalysis(analysis)
	if err != nil {
		return err
	}
	row := &change.Row
	d.Describe(row, analysis)
	row.HasRows, row.Rules = true, d.rules
	if err := d.add(row.In(table.DayOf(analysis.App.Lifetime().Start)), work); err != nil {
		return err
	}
	d.mu.Lock()
	for _, rows := range change.Sealed {
		staged := d.partition(row.In(rows.day))
		staged.extents = append(staged.extents, rows.extent)
	}
	d.mu.Unlock()
	return d.addLog(change, whole, true)
}

// encodeAnalysis returns an analysis's rows as frames: in whole those of the tables that are
// [table.IsOfWhole], and in work the rest.
func encodeAnalysis(analysis *app.Analysis) (work, whole []byte, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%s: make rows: %w: %v", analysis.Log, analyzer.ErrPanic, cause)
		}
	}()
	table.EncodeApp(analysis, func(name string, block []byte) {
		if table.IsOfWhole(name) {
			whole = appendFrame(whole, name, analysis.Log, block)
		} else {
			work = appendFrame(work, name, analysis.Log, block)
		}
	})
	return work, whole, nil
}

// Describe fills in what a log's row says of its application, and its partition.
func (d *Draft) Describe(row *table.LogRow, analysis *app.Analysis) {
	a := analysis.App
	row.AppID, row.AppAttempt, row.AppKey = a.ID, a.Attempt, analysis.Key
	row.Completed, row.LastEventAt = app.Some(a.Completed), a.LastEventAt
	row.BadLines, row.Events = app.Some(a.Reading.BadLines), app.Some(a.Reading.Events)
	row.DecodedBytes = app.Some(a.Reading.DecodedBytes)
	row.Partition = table.PartitionOf(table.DayOf(a.WholeLife().Start), a.ID, d.run.Layout.Buckets)
}

// Clear stages a log's row, and the removal of its rows in all other tables.
func (d *Draft) Clear(change Change) error { return d.addLog(change, nil, true) }

// Keep stages a log's row, and leaves its rows in all other tables as they are.
// The row must keep the partition of the one that it replaces.
func (d *Draft) Keep(change Change) error { return d.addLog(change, nil, false) }

func (d *Draft) addLog(change Change, frames []byte, replace bool) error {
	row := &change.Row
	if row.Partition == (table.Partition{}) {
		row.Partition = table.Timeless
	}
	if row.AppKey == "" {
		row.AppKey = analyzer.KeyOf(row.Log, nil)
	}
	result := outcome{candidate: candidateOf(row), Attempt: attemptOf(row)}
	if previous := change.Previous; previous != nil {
		switch {
		case previous.Partition != row.Partition:
			result.From, result.Vacates = new(previous.Partition), change.vacated()
		case replace:
			result.Replaces, result.KeepsWork, result.Vacates = previous.HasRows, change.keeps(row.Partition.Day), change.vacated()
		}
	}
	// The row stays a Go value until it is merged, as the plan may yet demote it.
	encoded, err := json.Marshal(row)
	if err != nil {
		return fmt.Errorf("encode the row of %s: %w", row.Log, err)
	}
	return d.add(row.Partition, appendFrame(frames, table.Logs.Name, row.Log, encoded), result)
}

// add stages frames for a partition.
func (d *Draft) add(p table.Partition, frames []byte, outcomes ...outcome) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	spooled, err := d.write(frames)
	if err != nil {
		return err
	}
	staged := d.partition(p)
	staged.extents = append(staged.extents, spooled)
	staged.outcomes = append(staged.outcomes, outcomes...)
	return nil
}

// write appends frames to the spool. The caller must hold d.mu.
func (d *Draft) write(frames []byte) (extent, error) {
	spooled := extent{d.spool.Reader().Size(), int64(len(frames))}
	if _, err := d.spool.Write(frames); err != nil {
		return extent{}, fmt.Errorf("stage rows: %w", err)
	}
	return spooled, nil
}

func (d *Draft) partition(p table.Partition) *stagedPartition {
	if d.partitions[p] == nil {
		d.partitions[p] = new(stagedPartition)
	}
	return d.partitions[p]
}

// AddBlock stages rows that belong to an owner: a log, or a Hudi table.
func (d *Draft) AddBlock(p table.Partition, tableName, owner string, block []byte) error {
	return d.add(p, appendFrame(nil, tableName, owner, block))
}

// DropHudiTable stages the removal of the rows that a Hudi table has in a partition.
func (d *Draft) DropHudiTable(p table.Partition, path string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	staged := d.partition(p)
	staged.dropTables = append(staged.dropTables, path)
}

// Note passes a value, as JSON, to whoever plans the run. See [Planner.Notes].
func (d *Draft) Note(value any) error {
	note, err := json.Marshal(value)
	d.mu.Lock()
	defer d.mu.Unlock()
	d.notes = append(d.notes, note)
	return err
}

// Submit writes the rows under a name of their own, and then the task's result.
// If another try recorded its result first, these rows are never read.
func (d *Draft) Submit(ctx context.Context, t Task) error {
	result := Result{Totals: d.totals, Notes: d.notes, Withheld: d.withheld}
	if len(d.partitions) > 0 {
		name := t.String() + "-" + record.NewID()
		err := store.Write(ctx, d.run.store, d.run.rowsKey(name), store.WriteOptions{Mode: d.run.Access.Mode(d.withheld)}, func(w io.Writer) (err error) {
			result.Sections, err = d.writeSections(w, name)
			return err
		})
		if err != nil {
			return err
		}
	}
	return d.run.Record(ctx, t, result)
}

func (d *Draft) writeSections(w io.Writer, name string) ([]section, error) {
	var sections []section
	var offset int64
	spooled, buffer := d.spool.Reader(), make([]byte, 32<<10)
	for _, p := range slices.SortedFunc(maps.Keys(d.partitions), table.Partition.Compare) {
		start, checksum := offset, crc32.NewIEEE()
		for _, e := range d.partitions[p].extents {
			if _, err := io.CopyBuffer(io.MultiWriter(w, checksum), io.NewSectionReader(spooled, e.offset, e.length), buffer); err != nil {
				return nil, err
			}
			offset += e.length
		}
		sections = append(sections, section{p, stagedRange{name, start, offset - start, checksum.Sum32()}, d.partitions[p].outcomes, d.partitions[p].dropTables})
	}
	return sections, nil
}

func (r *Run) rowsKey(name string) string { return r.stagingKey("rows/" + name) }
