package predict

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestTheQueueGivesTheLeastKey(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var q queue[int64]
	var keys []int64
	for range 10_000 {
		if len(keys) == 0 || random.IntN(2) == 0 {
			key := random.Int64N(50)
			q.push(key, -key)
			keys = append(keys, key)
			continue
		}
		slices.Sort(keys)
		if len(q) != len(keys) || q[0] != (keyed[int64]{keys[0], -keys[0]}) {
			t.Fatalf("the queue is %v, and should hold %v", q, keys)
		}
		q.dropFirst()
		keys = keys[1:]
	}
}
