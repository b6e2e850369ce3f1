package status

import "testing"

func TestBucketAdvice(t *testing.T) {
	for _, test := range []struct{ buckets, largestMiB, want int }{{1, 256, 0}, {1, 257, 4}, {3, 1000, 24}} {
		if got := suggestBuckets(test.buckets, int64(test.largestMiB)<<20); got != test.want {
			t.Errorf("%+v: got %d", test, got)
		}
	}
}
