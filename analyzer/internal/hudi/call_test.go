package hudi

import (
	"testing"
)

func TestReleasesThatLabelTheirListings(t *testing.T) {
	for version, want := range map[string]bool{"": false, "0.9.0": false, "0.13.1": false, "0.14.0-amzn-1": true, "1.0.2": true} {
		if got := labelsListings(version); got != want {
			t.Errorf("%q: got %t", version, got)
		}
	}
}

func TestSpellingsOfOnePath(t *testing.T) {
	spelt := spellings{}
	for _, c := range [][2]string{
		{"hdfs://nn:8020/lake/t", "hdfs://nn:8020/lake/t"},
		{"/lake/t", "hdfs://nn:8020/lake/t"},
		{"hdfs:///lake/t", "hdfs://nn:8020/lake/t"},
		{"s3a://bronze/lake/t", "s3a://bronze/lake/t"},
		{"s3a://silver/lake/t", "s3a://silver/lake/t"},
		{"file:/data/t", "file:/data/t"},
		{"file:///data/t", "file:/data/t"},
		{"/data//t", "file:/data/t"},
		{"data/t", ""},
		{"", ""},
	} {
		if got := spelt.of(c[0]); got != c[1] {
			t.Errorf("%q is spelt %q, want %q", c[0], got, c[1])
		}
	}
}
