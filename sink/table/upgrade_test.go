package table_test

import (
	"errors"
	"testing"

	"github.com/stagescan/stagescan/coordinator"
	"github.com/stagescan/stagescan/internal/store"
	"github.com/stagescan/stagescan/sink"
	"github.com/stagescan/stagescan/sink/table"
	"github.com/stagescan/stagescan/testkit/duck"
	"github.com/stagescan/stagescan/testkit/fixture"
	"github.com/stagescan/stagescan/testkit/scantest"
	"github.com/stagescan/stagescan/testkit/storetest"
)

func TestAnUpgradeBringsOldPartitionsUpToDate(t *testing.T) {
	db, dest := duck.Open(t), t.TempDir()
	logs := []string{fixture.Path(t, "testdata/logs/old_spark24"), fixture.Path(t, "testdata/logs/speculation")}
	scan := func() int { return len(scantest.Into(t, dest, coordinator.Scan{Buckets: 64}, logs...).Runs) }
	expect := func(query, want string) {
		t.Helper()
		if got := db.One("SELECT " + query + " FROM " + duck.Table(dest, "extra")); got != want {
			t.Fatalf("%s: got %s, want %s", query, got, want)
		}
	}
	rebuild := func() error {
		local := scantest.Start(t, new(store.Opener))
		defer local.Close()
		_, err := local.Rebuild(t.Context(), coordinator.Rebuild{Dest: storetest.URL(t, dest)})
		return err
	}
	scan()
	jobs := db.One("SELECT count(*) FROM " + duck.Table(dest, "jobs"))

	table.PretendRelease(t, "first")
	scan()
	expect("count(first)", "0") // a new table can be queried at once,
	if err := rebuild(); err != nil {
		t.Fatal(err)
	}
	expect("count(first)", jobs) // and a rebuild fills it

	table.PretendRelease(t, "second", "first")
	if runs := scan(); runs != 1 {
		t.Fatalf("%d runs with no log changed, want 1 for the upgrade", runs)
	}
	expect("count(first), count(second)", jobs+"|0")
	if runs := scan(); runs != 0 {
		t.Errorf("%d more runs", runs)
	}

	// States from before the table, and before its second column, come back with today's.
	for run, want := range map[int]string{1: "0|0", 3: jobs + "|0"} {
		if _, err := scantest.Start(t, new(store.Opener)).Restore(t.Context(), storetest.URL(t, dest), run); err != nil {
			t.Fatal(err)
		}
		expect("count(first), count(second)", want)
	}

	table.PretendRelease(t, "first")
	if err := rebuild(); !errors.Is(err, sink.ErrNewerFormat) {
		t.Errorf("the older release: %v", err)
	}
}
