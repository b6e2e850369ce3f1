package config

import (
	"errors"
	"fmt"

	"github.com/stagescan/stagescan/internal/threshold"
)

// Report is the part of a config file that changes reports, and no rows.
type Report struct {
	// Regressions overrides [RegressionThresholds], by name.
	Regressions map[string]float64 `json:"regressions,omitempty" yaml:"regressions"`
	Prices      Prices             `json:"prices,omitzero" yaml:"prices"`
	Mute        []Mute             `json:"mute,omitempty" yaml:"mute"`
	Advice      Advice             `json:"advice,omitzero" yaml:"advice"`
}

// Advice bounds what advice may trade for a saving.
type Advice struct {
	// MaxSlowdown is a share of a run's time, from 0 to 1.
	MaxSlowdown *float64 `json:"max_slowdown,omitempty" yaml:"max_slowdown"`
}

// Prices turn resources into money. Without them no cost is shown.
type Prices struct {
	Currency      string  `json:"currency,omitempty" yaml:"currency"`
	CoreHour      float64 `json:"core_hour,omitempty" yaml:"core_hour"`
	MemoryGiBHour float64 `json:"memory_gib_hour,omitempty" yaml:"memory_gib_hour"`
}

// RegressionThresholds say when a run is a regression against its job's
// history. The tags are their names in [Report.Regressions].
type RegressionThresholds struct {
	MinRuns        float64 `key:"min_runs"`         // earlier complete runs needed
	MinRatio       float64 `key:"min_ratio"`        // over what they lead one to expect
	MinDeviations  float64 `key:"min_deviations"`   // median absolute deviations over it, on a logarithmic scale
	MinWallSeconds float64 `key:"min_wall_seconds"` // more wall time
	MinCoreSeconds float64 `key:"min_core_seconds"` // more core time
}

var defaultRegressions = RegressionThresholds{
	MinRuns: 5, MinRatio: 1.3, MinDeviations: 5, MinWallSeconds: 60, MinCoreSeconds: 600,
}

// RegressionThresholds returns the defaults with the config's overrides.
func (r Report) RegressionThresholds() RegressionThresholds {
	t, _ := threshold.Override(defaultRegressions, r.Regressions) // Validate reports the error
	return t
}

// Validate reports an unknown name or an impossible value.
func (r Report) Validate() error {
	if _, err := threshold.Override(defaultRegressions, r.Regressions); err != nil {
		return fmt.Errorf("regressions: %w", err)
	}
	for i, m := range r.Mute {
		if err := m.validate(); err != nil {
			return fmt.Errorf("mute, entry %d: %w", i+1, err)
		}
	}
	if share := r.Advice.MaxSlowdown; share != nil && !(*share >= 0 && *share <= 1) {
		return fmt.Errorf("advice.max_slowdown is %v, but must be a share from 0 to 1, such as 0.1 for 10%%", *share)
	}
	return errors.Join(threshold.Check("prices.core_hour", r.Prices.CoreHour), threshold.Check("prices.memory_gib_hour", r.Prices.MemoryGiBHour))
}
