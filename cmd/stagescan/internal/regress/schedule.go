package regress

import (
	"slices"
	"time"

	"github.com/stagescan/stagescan/analyzer/app"
)

// A job has stopped after a silence longer than all of these.
const (
	stoppedUsualGaps   = 3
	stoppedLongestGaps = 1.5 // so that weekends pass
	stoppedSilence     = 6 * time.Hour
)

// Schedule is the times between a job's starts, in milliseconds and in ascending order.
type Schedule []float64

// ScheduleOf takes starts, oldest first.
func ScheduleOf(starts []app.Time) (s Schedule) {
	for i, start := range starts[min(1, len(starts)):] {
		s = append(s, float64(start-starts[i]))
	}
	slices.Sort(s)
	return s
}

// UsualGapMillis is the median time between starts.
func (s Schedule) UsualGapMillis() int64 { return Round(Median(s)) }

// PatienceMillis is the silence after which the job has stopped.
func (s Schedule) PatienceMillis() int64 {
	return int64(max(stoppedUsualGaps*Median(s), stoppedLongestGaps*s[len(s)-1], float64(stoppedSilence.Milliseconds())))
}

// DueMillis is how long after a start the next run should have shown in the logs. Only a job
// whose longest pause repeats keeps a schedule, and for any other it is unknown.
func (s Schedule) DueMillis(usualWallMillis int64) app.Opt[int64] {
	const repeats, alike = 3, 0.9
	var history float64
	for _, gap := range s {
		history += gap
	}
	// In a history that spans two weekends, a longest pause that happened only once was an outage, and is
	// passed over.
	outages := 0
	if history > float64((15 * day).Milliseconds()) {
		outages = 1
	}
	for longest := len(s) - 1; longest >= max(len(s)-1-outages, repeats-1); longest-- {
		if pause := s[longest]; s[longest-repeats+1] >= alike*pause {
			// A log on an object store may appear only when its run ends.
			return app.Some(int64(pause+max(pause/10, float64(time.Hour.Milliseconds()))) + 2*usualWallMillis)
		}
	}
	return app.Opt[int64]{}
}

// HangsAfterMillis is how long an unfinished run may take, given the wall times of normal ones.
func HangsAfterMillis(wallMillis []float64) int64 {
	usual := Median(wallMillis)
	longest := wallMillis[(len(wallMillis)-1)*99/100]
	return int64(max(3*usual, 1.5*longest, usual+float64(time.Hour.Milliseconds())))
}
