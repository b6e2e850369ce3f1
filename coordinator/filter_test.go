package coordinator

import (
	"slices"
	"testing"

	"github.com/stagescan/stagescan/internal/archive"
	"github.com/stagescan/stagescan/internal/place"
)

var filterSource = place.URL{Scheme: place.SchemeFile, Path: "srv/spark"}

func listedFile(dir, name, suffix string) archive.Log {
	at := filterSource.Join(dir)
	return archive.Log{URL: at.Join(name).String(), Dir: at, Parts: []archive.Part{{Name: archive.Name(name + suffix)}}}
}

func TestFilter(t *testing.T) {
	logs := []archive.Log{
		listedFile("prod/eu", "app_1", ".zstd"),
		listedFile("prod", "app_2", ".lz4.inprogress"),
		listedFile("preprod", "app (3)", ""),
		{URL: "file:///srv/spark/all.zip!app_4", Pack: new(archive.Part)},
	}
	for _, test := range []struct {
		include, exclude []string
		want             []int
	}{
		{nil, nil, []int{0, 1, 2, 3}},
		{[]string{"prod"}, nil, []int{0, 1}},
		{[]string{"./prod/"}, []string{"eu"}, []int{1}},
		{[]string{"prod/**"}, nil, []int{0, 1}},
		{nil, []string{"app_?/**"}, []int{0, 1, 2, 3}},
		{[]string{"prod/**/app_?"}, nil, []int{0, 1}},
		{[]string{"prod/app_*"}, nil, []int{1}},
		{[]string{"app_[14]"}, nil, []int{0, 3}},
		{[]string{"app_[!14]", "app (3)"}, nil, []int{1, 2}},
		{nil, []string{"*.inprogress", "*.zip"}, []int{0, 2}},
		{[]string{"all.zip!app_4", "prod[!x]app_2", "{prod,x}", `pro\d`}, nil, []int{3}},
		{[]string{"spark", "app"}, nil, nil}, // above the source, and part of a name
		{[]string{"/srv/spark/prod"}, []string{"file:///srv/*/prod/eu"}, []int{1}},
	} {
		filter, err := NewFilter(test.include, test.exclude)
		if err != nil {
			t.Fatal(err)
		}
		var got []int
		for i, log := range logs {
			if filter.keeps(log, []place.URL{filterSource}) {
				got = append(got, i)
			}
		}
		if !slices.Equal(got, test.want) {
			t.Errorf("include %q, exclude %q: kept %v, want %v", test.include, test.exclude, got, test.want)
		}
	}
	for _, bad := range []string{"", "app_[1", "[z-a]", "ftp://logs/old"} {
		if _, err := NewFilter(nil, []string{bad}); err == nil {
			t.Errorf("took the pattern %q", bad)
		}
	}
}

func TestAPatternMaySpellItsStoreAsASourceDoes(t *testing.T) {
	for _, top := range []string{"s3a://logs", "abfss://logs@account.dfs.core.windows.net", "file:", "file://localhost"} {
		source, err := place.Parse(top + "/spark")
		if err != nil {
			t.Fatal(err)
		}
		filter, err := NewFilter(nil, []string{top + "/spark/old*"})
		if err != nil {
			t.Fatal(err)
		}
		for name, want := range map[string]bool{"older/app": false, "new/app": true} {
			if got := filter.keeps(archive.Log{URL: source.Join(name).String()}, []place.URL{source}); got != want {
				t.Errorf("%s: keeps %s: %t", top, name, got)
			}
		}
	}
}

func FuzzFilter(f *testing.F) {
	for _, seed := range []string{"prod/**", "[!a-z]?", `a\`, "s3://b/*", "[["} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, pattern string) {
		// Whatever a pattern includes, it also excludes.
		filter, err := NewFilter([]string{pattern}, []string{pattern})
		if err == nil && filter.keeps(listedFile("prod", "app_1", ".zstd"), []place.URL{filterSource}) {
			t.Errorf("%q keeps what it excludes", pattern)
		}
	})
}
