package live

import (
	"context"

	"github.com/stagescan/stagescan/sink/iceberg"
)

// Iceberg returns the metadata of all tables, of this state or, until its run has written that, of the one before.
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
