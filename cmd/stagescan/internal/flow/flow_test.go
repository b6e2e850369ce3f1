package flow

import (
	"math/rand/v2"
	"reflect"
	"testing"

	"github.com/stagescan/stagescan/analyzer/app"
)

const (
	start  app.Time = 1_700_000_000_000
	minute int64    = 60_000
)

// synthetic makes a batch each minute, of 6 s and 600 rows unless change says otherwise.
func synthetic(days int64, change func(daysLeft int64, b *Batch)) (batches []Batch) {
	for i := range days * 1440 {
		b := Batch{StartedAt: start + app.Time(i*minute), Millis: 6000, Rows: app.Some[int64](600), StateRows: app.Some(i)}
		change(days-1-i/1440, &b)
		batches = append(batches, b)
	}
	return batches
}

func tallyOf(batches []Batch, order []int) *Tally {
	t := NewTally(app.Span{Start: batches[0].StartedAt, End: batches[len(batches)-1].StartedAt}, 0)
	for i := range batches {
		if order != nil {
			i = order[i]
		}
		t.Add(&batches[i])
	}
	return t
}

func TestStepsAreFewAndTheSameInAnyOrder(t *testing.T) {
	batches := synthetic(40, func(int64, *Batch) {})
	steps := tallyOf(batches, nil).Steps()
	if shuffled := tallyOf(batches, rand.New(rand.NewPCG(1, 2)).Perm(len(batches))).Steps(); !reflect.DeepEqual(steps, shuffled) {
		t.Error("the order of batches changes the steps")
	}
	var counted int64
	for i, s := range steps {
		counted += s.Batches
		if s.InputRate != (app.Opt[float64]{V: 10 * float64(min(i, 1)), Valid: i > 0}) || s.ProcessedRate.V != 100 || s.StateRows.V != counted-1 || s.BacklogRecords.Valid {
			t.Fatalf("step %d: %+v", i, s)
		}
	}
	if len(steps) != MostSteps || counted != 40*1440 {
		t.Errorf("%d steps hold %d batches", len(steps), counted)
	}
}

func TestAStreamIsSetAgainstItsEarlierDays(t *testing.T) {
	lastDay := func(millis, rows int64) func(int64, *Batch) {
		return func(daysLeft int64, b *Batch) {
			if daysLeft == 0 {
				b.Millis, b.Rows.V = millis, rows
			}
		}
	}
	for name, test := range map[string]struct {
		change func(int64, *Batch)
		want   Change
	}{
		"half as long again":   {lastDay(9000, 600), Slower},
		"a little less":        {lastDay(8900, 600), Usual},
		"twice, on twice":      {lastDay(12_000, 1200), MoreInput},
		"twice, on a bit more": {lastDay(12_000, 800), Slower},
		"half":                 {lastDay(3000, 600), Faster},
		"days differ as much":  {func(daysLeft int64, b *Batch) { b.Millis = []int64{10_000, 6000, 2000}[daysLeft%3] }, Unsteady},
		"by under a second":    {func(daysLeft int64, b *Batch) { b.Millis = 900 - 600*min(daysLeft, 1) }, Usual},
		"faster long ago":      {func(daysLeft int64, b *Batch) { b.Millis -= 5000 * min(daysLeft/29, 1) }, Usual},
	} {
		if got := tallyOf(synthetic(70, test.change), nil).Past(); got.Change != test.want || got.PeriodMillis.V != dayMillis {
			t.Errorf("%s: %+v, want %s", name, got, test.want)
		}
	}
	if got := tallyOf(synthetic(1, lastDay(1, 1))[:7], nil).Past(); got.Change != Unknown || got.UsualBatchMillis.Valid {
		t.Errorf("of seven batches: %+v", got)
	}
}
