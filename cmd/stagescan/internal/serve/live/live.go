// Package live follows a dataset from run to run, and opens what is in it for
// many callers at once, within bounds. Pages, the API and MCP all read through it.
package live

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/stagescan/stagescan/cmd/stagescan/internal/serve/index"
	"github.com/stagescan/stagescan/internal/config"
	"github.com/stagescan/stagescan/internal/store"
	"github.com/stagescan/stagescan/sink"
	"github.com/stagescan/stagescan/sink/iceberg"
	"github.com/stagescan/stagescan/sink/manifest"
)

// The defaults of a [Config].
const (
	DefaultCacheBytes  = 128 << 20
	DefaultReplayBytes = 512 << 20
	DefaultRefresh     = 10 * time.Second
)

// Config says how to serve a dataset. The zero Config has the defaults.
type Config struct {
	// Allowed are the places from which logs may be replayed. If there are none, those are the dataset's sources.
	Allowed store.AllowList
	// CacheBytes bounds the runs, tasks and reports that are kept, and ReplayBytes what opening one may take.
	CacheBytes, ReplayBytes int64
	// Refresh is how often to look for a new run.
	Refresh time.Duration
	// Report replaces the prices, mutes and thresholds that the dataset remembers.
	Report *config.Report
	// Name is how printed commands name the dataset, quoted for a shell.
	Name   string
	Opener *store.Opener // for the stores of logs
	Logger *slog.Logger
}

// Dataset is the newest state of a dataset. It is safe for concurrent use.
type Dataset struct {
	Stats Stats

	config Config
	state  atomic.Pointer[State]
	cache  *cache

	snapshots, replays, reports *gate
}

// Stats count what a [Dataset] has done.
type Stats struct {
	Snapshots, Replays, Reports atomic.Int64
	RefreshedAt                 atomic.Int64 // when it last knew that it had the newest run, in seconds since 1970
}

// State is a dataset as one run left it. A request reads one state from start to end.
type State struct {
	*index.Index
	View *sink.View

	dataset *Dataset
	version string // of the manifest; a dataset that is made anew counts its runs from 1 again
	iceberg atomic.Pointer[iceberg.Exported]
}

// Open reads the runs of a view. Work that callers have left behind ends with ctx.
func Open(ctx context.Context, view *sink.View, config Config) (*Dataset, error) {
	config.CacheBytes, config.ReplayBytes = cmp.Or(config.CacheBytes, DefaultCacheBytes), cmp.Or(config.ReplayBytes, DefaultReplayBytes)
	config.Refresh, config.Opener = cmp.Or(config.Refresh, DefaultRefresh), cmp.Or(config.Opener, new(store.Opener))
	config.Logger = cmp.Or(config.Logger, slog.New(slog.DiscardHandler))
	d := &Dataset{
		config: config, cache: newCache(ctx, config.CacheBytes),
		snapshots: newGate("runs are being opened", 4, 60), replays: newGate("logs are being read", 2, 4), reports: newGate("reports are being made", 1, 8),
	}
	version, err := versionOf(ctx, view.Manifest().Store(), view.Run())
	if err != nil {
		return nil, err
	}
	return d, d.load(ctx, view, version)
}

// State returns the newest state that is ready.
func (d *Dataset) State() *State { return d.state.Load() }

// CachedBytes estimates what the cache holds.
func (d *Dataset) CachedBytes() int64 { return d.cache.size() }

// Follow takes up each new run, until ctx ends. While it cannot, the last state is served.
func (d *Dataset) Follow(ctx context.Context) {
	ticker := time.NewTicker(d.config.Refresh)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		if err := d.Refresh(ctx); err != nil && ctx.Err() == nil {
			d.config.Logger.Warn("cannot look for a new run", "serving", d.State().View.Run(), "error", err)
		}
	}
}

// Refresh takes up the newest run, if it is another. Calls must not overlap.
func (d *Dataset) Refresh(ctx context.Context) error {
	current := d.State()
	s := current.View.Manifest().Store()
	runs, err := manifest.Runs(ctx, s)
	if err != nil {
		return err
	}
	version := ""
	if len(runs) > 0 {
		if version, err = versionOf(ctx, s, runs[len(runs)-1]); err != nil {
			return err
		}
	}
	if version != "" && version == current.version {
		d.Stats.RefreshedAt.Store(time.Now().Unix())
		return nil
	}
	newest, err := manifest.Newest(ctx, s)
	if err != nil {
		return err
	}
	return d.load(ctx, sink.ViewOf(newest), version)
}

// versionOf identifies a run's manifest. It is empty for format 1, which has none.
func versionOf(ctx context.Context, s store.Store, run int) (string, error) {
	object, err := s.Stat(ctx, manifest.Key(run))
	if errors.Is(err, store.ErrNotFound) {
		return "", nil
	}
	return fmt.Sprint(run, " ", object.Version), err
}

func (d *Dataset) load(ctx context.Context, view *sink.View, version string) error {
	before := cmp.Or(d.State(), &State{})
	runs, err := index.Load(ctx, view, before.Index)
	if err != nil {
		return err
	}
	d.state.Store(&State{Index: runs, View: view, dataset: d, version: version})
	d.Stats.RefreshedAt.Store(time.Now().Unix())
	if before.View == nil || before.View.Run() != view.Run() {
		d.config.Logger.Info("serving a run of the dataset", "run", view.Run(), "applications", runs.Len())
	}
	return nil
}

// key names something of this state in the cache.
func (s *State) key(parts ...any) string { return fmt.Sprintln(s.View.Run(), s.version, parts) }
