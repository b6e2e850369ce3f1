package manifest

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/stagescan/stagescan/analyzer"
	"github.com/stagescan/stagescan/internal/config"
	"github.com/stagescan/stagescan/internal/place"
	"github.com/stagescan/stagescan/internal/store"
	"github.com/stagescan/stagescan/sink/table"
)

// Settings are what a dataset remembers. Each run starts from those of the
// current manifest, changes what it was told to, and passes them on in its own.
type Settings struct {
	Layout Layout        `json:"layout"`
	Rules  Rules         `json:"rules"`
	Report config.Report `json:"report,omitzero"`

	// Redaction is the version of the redaction that all rows and snapshots have passed.
	Redaction int    `json:"redaction,omitempty"`
	Access    Access `json:"access,omitzero"`

	NoSnapshots bool `json:"no_snapshots,omitempty"`
	// Stores are the tops of the stores that scans have read, with the options to reach them.
	Stores []place.URL `json:"stores,omitempty"`
	// Sources are the places that scans have read. None lies within another.
	Sources []place.URL `json:"sources,omitempty"`
	// Catalog is the last timelines run, whose record lists the Hudi tables.
	Catalog   int       `json:"catalog,omitempty"`
	Retention Retention `json:"retention"`
}

// Layout is the shape of a dataset's tables. The zero Layout is that of no dataset.
type Layout struct {
	Buckets int                    `json:"buckets"`
	Tables  map[string]table.Shape `json:"tables"`
}

// Current reports whether the tables have exactly this release's columns.
func (l Layout) Current() bool { return maps.Equal(l.Tables, table.Shapes()) }

// Newer reports whether the layout has columns that this release would drop.
func (l Layout) Newer() bool {
	known := table.Shapes()
	for name, shape := range l.Tables {
		if shape.Columns > known[name].Columns {
			return true
		}
	}
	return false
}

// Rules are what turns a snapshot into rows.
type Rules struct {
	Version int              `json:"version"`
	Options analyzer.Options `json:"options"`
}

// OfThisRelease returns the rules that this release makes rows by, given the same options.
func (r Rules) OfThisRelease() Rules { return Rules{analyzer.RulesVersion, r.Options} }

// ID is the short form that the logs table records.
func (r Rules) ID() string {
	options, _ := json.Marshal(r.Options) // plain data
	sum := sha256.Sum256(options)
	return fmt.Sprintf("%d-%x", r.Version, sum[:4])
}

// DefaultKeep is how long superseded files stay unless a run is told otherwise.
const DefaultKeep = 7 * 24 * time.Hour

// Retention says which earlier states a dataset still holds.
type Retention struct {
	// Keep is how long a state stays after a run has superseded it.
	Keep time.Duration `json:"keep_ns"`
	// Horizon is the oldest run whose state can be restored. It never falls, so
	// what only earlier states need may be deleted at any time, however late.
	Horizon int `json:"horizon"`
	// Restores are the runs after Horizon that brought back an earlier state,
	// and with it snapshots that the state of Horizon may have dropped.
	Restores []int `json:"restores,omitempty"`
}

// AddSources remembers what a scan reads, and how to reach its stores, which the URLs of logs do not say.
func (s *Settings) AddSources(sources []place.URL) {
	s.Sources = outermost(slices.Concat(s.Sources, sources))
	for len(s.Sources) > maxSources && slices.ContainsFunc(s.Sources, func(u place.URL) bool { return u.Path != "" }) {
		s.Sources = outermost(oneLevelUp(s.Sources))
	}
	s.Stores = slices.Clone(s.Stores)
	for _, top := range sources {
		top.Path = ""
		s.Stores = slices.DeleteFunc(s.Stores, func(u place.URL) bool { return u.String() == top.String() })
		s.Stores = append(s.Stores, top)
	}
}

// maxSources keeps a manifest small when a shell has expanded a pattern, or each night names a new folder.
const maxSources = 2000

// outermost drops the options of some places, and the places that lie within others.
func outermost(places []place.URL) []place.URL {
	listed := map[place.URL]bool{}
	for _, u := range places {
		u.Options = ""
		listed[u] = true
	}
	var kept []place.URL
	for u := range listed {
		within := false
		for above := u; above.Path != "" && !within; {
			above, _ = above.Split()
			within = listed[above]
		}
		if !within {
			kept = append(kept, u)
		}
	}
	slices.SortFunc(kept, func(a, b place.URL) int { return strings.Compare(a.String(), b.String()) })
	return kept
}

// oneLevelUp replaces the deepest of some places by their folders.
func oneLevelUp(places []place.URL) []place.URL {
	deepest := 0
	for _, u := range places {
		deepest = max(deepest, strings.Count(u.Path, "/"))
	}
	for i, u := range places {
		if u.Path != "" && strings.Count(u.Path, "/") == deepest {
			places[i], _ = u.Split()
		}
	}
	return places
}

// Locate returns the place of a log of the logs table. Its error matches [store.ErrNotFound].
func (s *Settings) Locate(log string) (place.URL, error) {
	for _, top := range s.Stores {
		if path, ok := strings.CutPrefix(log, strings.TrimSuffix(top.String(), "/")+"/"); ok {
			return top.Join(path), nil
		}
	}
	return place.URL{}, fmt.Errorf("%s is on no store that a scan has read: %w", log, store.ErrNotFound)
}
