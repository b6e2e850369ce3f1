package index

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"
	"unique"

	"github.com/stagescan/stagescan/analyzer/app"
)

// syntheticIndex has three days of several blocks each, with words that are rare enough for blocks to be skipped.
func syntheticIndex(random *rand.Rand) (x *Index, all []*Entry) {
	x = new(Index)
	for d := 3; d > 0; d-- {
		today := new(day)
		for i := range 12*blockSize + 7 {
			start := app.Time(d*86_400_000 + i*1000)
			e := Entry{ID: fmt.Sprint("app-", d, "-", i), Name: fmt.Sprint("Über_", random.IntN(3000)), StartedAt: start, LastEventAt: start + app.Time(random.IntN(200_000_000))}
			e.key[0], e.key[1], e.key[2] = byte(d), byte(i), byte(i>>8)
			e.traits = unique.Make(Traits{
				JobKey: fmt.Sprint("job/", random.IntN(500)), User: fmt.Sprint("User", random.IntN(400)),
				Outcome: Outcomes[random.IntN(2)], tables: fmt.Sprint("db.Table", random.IntN(900)),
			})
			today.entries, today.lastEventAt = append(today.entries, e), max(today.lastEventAt, e.LastEventAt)
		}
		today.arrange()
		x.days = append(x.days, today)
		for i := range today.entries {
			all = append(all, &today.entries[i])
		}
	}
	return x, all
}

func TestSearchFindsWhatAPlainScanDoes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	x, all := syntheticIndex(random)
	for range 300 {
		like := all[random.IntN(len(all))]
		traits, at := like.Traits(), like.StartedAt.UTC()
		part := strings.ToUpper(like.Name[2+random.IntN(4):])
		for _, c := range []struct {
			query Query
			keeps func(*Entry) bool
		}{
			{Query{Text: part}, func(e *Entry) bool { return strings.Contains(strings.ToUpper(e.Name), part) }},
			{Query{Text: "_" + like.Name[6:7]}, func(e *Entry) bool { return strings.Contains(e.Name, "_"+like.Name[6:7]) }},
			{Query{Text: "üBER " + like.ID}, func(e *Entry) bool { return strings.HasPrefix(e.ID, like.ID) }},
			{Query{User: strings.ToLower(traits.User), Outcome: app.OutcomeFailed}, func(e *Entry) bool {
				return e.Traits().User == traits.User && e.Traits().Outcome == app.OutcomeFailed
			}},
			{Query{Table: traits.tables[3:], Until: at}, func(e *Entry) bool {
				return strings.HasPrefix(e.Traits().tables, traits.tables) && e.StartedAt < like.StartedAt
			}},
			{Query{JobKey: traits.JobKey, Since: at.Add(48 * time.Hour)}, func(e *Entry) bool {
				return e.Traits().JobKey == traits.JobKey && !e.LastEventAt.UTC().Before(at.Add(48*time.Hour))
			}},
		} {
			want := slices.DeleteFunc(slices.Clone(all), func(e *Entry) bool { return !c.keeps(e) })
			if got := slices.Collect(x.Search(c.query)); !slices.Equal(got, want) {
				t.Fatalf("%+v finds %d runs, want %d", c.query, len(got), len(want))
			}
		}
		if !slices.Equal(x.Find(like.ID), []*Entry{like}) || !slices.Equal(x.Find(like.Key()), []*Entry{like}) {
			t.Fatalf("%s is not found by its id or key", like.ID)
		}
	}
}

func TestAnIDThatRepeatsIsAnotherApplication(t *testing.T) {
	for attempts, want := range map[string]int{"2,1": 2, "2,1,2,1": 2, "1,1": 1, ",": 1, "1,": 1, ",1": 1} {
		var runs []*Entry
		for attempt := range strings.SplitSeq(attempts, ",") {
			runs = append(runs, &Entry{Attempt: attempt})
		}
		if got := len(Attempts(runs)); got != want {
			t.Errorf("of the attempts %q, %d are of the newest application, want %d", attempts, got, want)
		}
	}
}
