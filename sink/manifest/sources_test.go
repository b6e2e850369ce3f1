package manifest

import (
	"fmt"
	"testing"

	"github.com/stagescan/stagescan/internal/place"
)

func TestSourcesAreRememberedAsFewPlaces(t *testing.T) {
	add := func(s *Settings, raw ...string) {
		var sources []place.URL
		for _, text := range raw {
			u, err := place.Parse(text)
			if err != nil {
				t.Fatal(err)
			}
			sources = append(sources, u)
		}
		s.AddSources(sources)
	}
	var s Settings
	add(&s, "s3://logs/spark/a?region=eu-west-1", "s3://logs/sparkle")
	add(&s, "s3://logs/spark", "s3://logs/spark/b")
	if got := fmt.Sprint(s.Sources); got != "[s3://logs/spark s3://logs/sparkle]" {
		t.Error(got)
	}
	var files []string
	for i := range maxSources {
		files = append(files, fmt.Sprint("s3://logs/other/day/app-", i))
	}
	if add(&s, files...); fmt.Sprint(s.Sources) != "[s3://logs/other/day s3://logs/spark s3://logs/sparkle]" {
		t.Errorf("%d sources", len(s.Sources))
	}
}
