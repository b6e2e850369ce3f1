package coordinator

import (
	"context"

	"github.com/stagescan/stagescan/sink/commit"
	"github.com/stagescan/stagescan/sink/hudijoin"
	"github.com/stagescan/stagescan/worker/source"
)

// followTimelines reads the requested Hudi tables that have changed, and joins
// again those whose logs have. Without any such table it begins no run. The
// summary is nil unless the request selects tables.
func (s *session) followTimelines(ctx context.Context, request hudijoin.Request) (*hudijoin.Summary, error) {
	selects := len(request.Tables)+len(request.Discover) > 0
	if !selects && s.current.Catalog == 0 {
		return nil, nil
	}
	var survey *hudijoin.Survey
	err := s.execute(ctx, commit.KindTimelines, func(run *commit.Run) (hasWork bool, err error) {
		if survey, err = hudijoin.NewSurvey(ctx, s.current, request, source.New(s.opener).HudiTable); err != nil {
			return false, err
		}
		return survey.Assign(ctx, run)
	})
	if err != nil || !selects {
		return nil, err
	}
	return survey.Summary(ctx, s.current)
}
