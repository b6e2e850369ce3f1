package predict

// queue is a binary heap with the least key first. With container/heap, whose
// calls go through an interface, it took over half of a simulation's time.
type queue[T any] []keyed[T]

type keyed[T any] struct {
	key   int64
	value T
}

func (q *queue[T]) push(key int64, value T) {
	*q = append(*q, keyed[T]{})
	items, hole := *q, len(*q)-1
	for parent := (hole - 1) / 2; hole > 0 && items[parent].key > key; parent = (hole - 1) / 2 {
		items[hole], hole = items[parent], parent
	}
	items[hole] = keyed[T]{key, value}
}

func (q *queue[T]) dropFirst() {
	items, last, hole := *q, len(*q)-1, 0
	for child := 1; child < last; child = 2*hole + 1 {
		if items[child+1].key < items[child].key {
			child++
		}
		if items[child].key >= items[last].key {
			break
		}
		items[hole], hole = items[child], child
	}
	items[hole], *q = items[last], items[:last]
}
