package app

import (
	"slices"
	"testing"
)

func TestOverlappingPhasesShareTheirTime(t *testing.T) {
	// One runs from 1 to 101, twice over for a while; the other from 61 to 141, and again after a gap.
	got := ShareElapsed([]NamedSpan{{"b", Span{61, 141}}, {"a", Span{1, 101}}, {"a", Span{11, 71}}, {"b", Span{201, 206}}, {"c", Span{Start: 5}}})
	if want := []Count{{"a", 60 + 20}, {"b", 20 + 40 + 5}}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
