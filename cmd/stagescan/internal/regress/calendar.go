package regress

import (
	"math"
	"slices"
	"time"
)

const day = 24 * time.Hour

// The ways in which a run's place in the calendar may matter.
const (
	byHour = iota
	byWeekday
	byMonthEdge
	calendarWays
)

// slot is a run's hour, its weekday, and its day near the turn of a month.
type slot [calendarWays]int

// slotsOf places each sample in the calendar. Hours and days are cut far from
// the job's usual start, so that a job due at midnight does not straddle two days.
func slotsOf(h History) []slot {
	toMidHour, toNoon := shiftToMiddle(h, time.Hour), shiftToMiddle(h, day)
	slots := make([]slot, len(h))
	for i, s := range h {
		date := s.StartedAt.UTC().Add(toNoon)
		slots[i] = slot{byHour: s.StartedAt.UTC().Add(toMidHour).Hour(), byWeekday: int(date.Weekday())}
		// The last two and the first two days of a month each have a slot. The others share 0.
		if edge := date.AddDate(0, 0, 2).Day(); edge <= 4 {
			slots[i][byMonthEdge] = edge
		}
	}
	return slots
}

// shiftToMiddle returns the shift that moves the samples' mean start to the middle of a period, or 0 if their
// starts are spread all over it. Only the first samples count, so that later runs cannot change an earlier
// verdict.
func shiftToMiddle(h History, period time.Duration) time.Duration {
	h = h[:min(len(h), 24)]
	var x, y float64
	for _, s := range h {
		sin, cos := math.Sincos(2 * math.Pi * float64(int64(s.StartedAt)%period.Milliseconds()) / float64(period.Milliseconds()))
		x, y = x-cos, y-sin
	}
	if math.Hypot(x, y) < float64(len(h))/2 {
		return 0
	}
	return -time.Duration(math.Atan2(y, x) / (2 * math.Pi) * float64(period))
}

// calendar says what value is usual in each slot: a centre, plus an effect for each way.
type calendar struct {
	centre  float64
	effects [calendarWays][24]float64
}

func (c *calendar) at(s slot) float64 {
	value := c.centre
	for way, place := range s {
		value += c.effects[way][place]
	}
	return value
}

// significance is how many standard errors an effect needs. Smaller ones are taken for noise.
// One that lowers what is expected needs more, since a wrong one raises false alarms.
const significance, significanceOfLow = 2.5, 3.5

// fitCalendar finds the effects in values, which it replaces by what they leave unexplained.
func fitCalendar(values []float64, slots []slot) (c calendar, effects int) {
	c.centre = Median(slices.Clone(values))
	for i := range values {
		values[i] -= c.centre
	}
	for way := range calendarWays {
		var groups [24][]float64
		var steps []float64 // between neighbours in a group: noise without the groups' effects
		for i, v := range values {
			group := &groups[slots[i][way]]
			if n := len(*group); n > 0 {
				steps = append(steps, (v-(*group)[n-1])/math.Sqrt2)
			}
			*group = append(*group, v)
		}
		if len(steps) < priorRuns {
			steps = values
		}
		noise := max(deviationOf(steps), priorDeviation/2)
		for place, group := range groups {
			effect := effectOf(group)
			// A median's standard error is 1.25 times that of a mean.
			if errors := effect * math.Sqrt(float64(len(group))) / (1.25 * noise); errors > significance || errors < -significanceOfLow {
				c.effects[way][place] = effect
				effects++
			}
		}
		for i := range values {
			values[i] -= c.effects[way][slots[i][way]]
		}
	}
	return c, effects
}

// effectOf is a group's median, with care for small groups. One slow Monday
// excuses the next, but one quick Monday does not make the next look slow.
func effectOf(group []float64) float64 {
	switch len(group) {
	case 1:
		return max(group[0], 0)
	case 2:
		return Median([]float64{group[0], group[1], 0})
	}
	return Median(group)
}
