package live

import (
	"context"

	"github.com/stagescan/stagescan/sink/iceberg"
)

// Iceberg returns the metadata of all tables. A run writes that after it has committed, and until then this
// returns the metadata of the state before.
func (s *State) Iceberg(ctx context.Context) (*iceberg.Exported, error) {
	if known := s.iceberg.Load(); known != nil {
		return known, nil
	}
	exported, err := iceberg.Read(ctx, s.View.Manifest())
	if err == nil && exported.Run == s.View.Run() {
		s.iceberg.Store(exported)
	}
	return exported, err
}
