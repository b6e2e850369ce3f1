package commit

import (
	"context"

	"github.com/stagescan/stagescan/sink/table"
)

// attempt is one of an application's numbered attempts, or the zero value.
type attempt struct {
	AppID  string `json:"app_id"`
	Number int    `json:"number"`
}

func attemptOf(row *table.LogRow) attempt {
	if number := table.AttemptNumber(row.AppID, row.AppAttempt); number > 0 {
		return attempt{row.AppID, number}
	}
	return attempt{}
}

// latestAttempts has the highest attempt of each application id. It leaves out
// those that were never retried, which are nearly all.
type latestAttempts map[string]int

func (l latestAttempts) add(a attempt) {
	if a.Number > max(1, l[a.AppID]) {
		l[a.AppID] = a.Number
	}
}

// addRetries tells the merges which attempts were followed by another, and so have failed. This run may have
// staged the earlier attempt or the later one, and the other may lie in any day. So if the run staged any
// numbered attempt, it reads the whole logs table.
//
// Every row of that table is evidence, even a pruned or skipped log's. An
// outcome therefore stays the same when a rebuild makes its row anew.
func (p *Planner) addRetries(ctx context.Context) error {
	staged, anyNumbered := latestAttempts{}, false
	for _, planned := range p.partitions {
		for _, a := range planned.attempts {
			staged.add(a)
			anyNumbered = true
		}
	}
	if !anyNumbered {
		return nil
	}
	held := latestAttempts{}
	err := p.before.EachLog(ctx, func(row *table.LogRow) {
		a := attemptOf(row)
		held.add(a)
		if row.HasRows && a.Number < staged[a.AppID] {
			p.partition(row.Partition).retried(a.AppID, staged[a.AppID])
		}
	}, "app_id", "app_attempt", "has_rows")
	if err != nil {
		return err
	}
	for _, planned := range p.partitions {
		for _, a := range planned.attempts {
			if latest := max(staged[a.AppID], held[a.AppID]); a.Number < latest {
				planned.retried(a.AppID, latest)
			}
		}
	}
	return nil
}

// retried tells the merge to mark an application's attempts before the latest as failed.
func (e *edit) retried(appID string, latest int) {
	if e.LatestAttempts == nil {
		e.LatestAttempts = latestAttempts{}
	}
	e.LatestAttempts.add(attempt{appID, latest})
	e.rewrite(table.Apps)
}
