// Package sink reads a dataset that stagescan wrote.
//
// [Open] returns a [View] of the newest run. The view keeps showing that run,
// whole, while later ones change the dataset, until its files expire: by default
// seven days after another run superseded it.
//
// Local disk is built in. For object stores, also import
// github.com/stagescan/stagescan/sink/cloud. The other packages below this one
// are the parts of stagescan that write a dataset, and promise nothing.
package sink

import (
	"cmp"
	"context"
	"regexp"
	"slices"

	"github.com/stagescan/stagescan/analyzer"
	"github.com/stagescan/stagescan/internal/store"
	"github.com/stagescan/stagescan/sink/manifest"
	"github.com/stagescan/stagescan/sink/table"
)

// Errors that callers can tell apart with errors.Is.
var (
	// ErrNoDataset marks a place where no scan has committed.
	ErrNoDataset = manifest.ErrNoDataset
	// ErrNewerFormat marks a dataset that this release would misread.
	ErrNewerFormat = manifest.ErrNewerFormat
)

type (
	// Partition is one day's rows of one bucket.
	Partition = table.Partition
	// LogRow is a row of the logs table.
	LogRow = table.LogRow
)

// View is a dataset as one run left it. It is safe for concurrent use.
type View struct{ state *manifest.Manifest }

// Open returns a view of the dataset at a path or URL.
func Open(ctx context.Context, dataset string) (*View, error) {
	s, err := store.Open(ctx, dataset)
	if err != nil {
		return nil, err
	}
	state, err := manifest.Newest(ctx, s)
	if err != nil {
		return nil, err
	}
	return ViewOf(state), nil
}

// ViewOf returns the view of a manifest that is already loaded.
func ViewOf(state *manifest.Manifest) *View { return &View{state} }

// Manifest returns what the view reads through.
func (v *View) Manifest() *manifest.Manifest { return v.state }

// Run returns the number of the run that the view shows.
func (v *View) Run() int { return v.state.Run }

// Options returns the rules that the dataset remembers.
func (v *View) Options() analyzer.Options { return v.state.Rules.Options }

// FindApp returns the logs whose rows count for an application id or key, the
// most recently active first. For an id it reads only that id's bucket.
func (v *View) FindApp(ctx context.Context, idOrKey string) ([]LogRow, error) {
	selection := Selection{Table: table.Logs.Name}
	if !looksLikeKey(idOrKey) {
		selection.AppID = idOrKey
	}
	var found []LogRow
	err := v.state.EachLogOf(ctx, v.filesOf(table.Logs.Schema, selection), func(row *LogRow) {
		if row.HasRows && (row.AppID == idOrKey || row.AppKey == idOrKey) {
			found = append(found, *row)
		}
	})
	slices.SortFunc(found, func(a, b LogRow) int {
		return cmp.Or(cmp.Compare(b.LastEventAt, a.LastEventAt), cmp.Compare(a.Log, b.Log))
	})
	return found, err
}

var looksLikeKey = regexp.MustCompile(`^[0-9a-f]{32}$`).MatchString

// ReadSnapshot loads the snapshot that a log's row refers to. Its errors match
// io/fs.ErrNotExist if there is none, or those of [analyzer.DecodeSnapshot].
func (v *View) ReadSnapshot(ctx context.Context, row *LogRow) (*analyzer.Snapshot, error) {
	return v.state.ReadSnapshot(ctx, row.Snapshot)
}
