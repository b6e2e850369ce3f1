package commit

import (
	"bufio"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/stagescan/stagescan/internal/store"
)

// Worklist gathers orders. It holds 32 bytes of each in memory, and the rest in
// a temporary file once they are many. The zero value is empty; close it after use.
type Worklist struct {
	spool  store.Spool
	writer *bufio.Writer // to the spool; it remembers a failed write
	length int64
	orders []listedOrder
	err    error
}

type listedOrder struct {
	extent       // of the encoded order
	bytes  int64 // to open
	age    int64 // a sort key that brings together the orders whose rows share a partition
}

// Add appends an order. Any error is kept for when the list is used.
func (l *Worklist) Add(order Order) {
	if l.writer == nil {
		l.writer = bufio.NewWriterSize(&l.spool, 64<<10)
	}
	encoded, err := json.Marshal(order)
	l.err = cmp.Or(l.err, err)
	_, _ = l.writer.Write(encoded)
	listed := listedOrder{extent: extent{l.length, int64(len(encoded))}}
	if order.Log != nil {
		listed.bytes, listed.age = order.Log.Size(), order.Log.ModTime().UnixMilli()
	} else if day, err := time.Parse(time.DateOnly, order.Held.Day); err == nil {
		listed.age = day.UnixMilli() + int64(order.Held.Bucket)
	}
	l.orders, l.length = append(l.orders, listed), l.length+listed.length
}

// Len counts the orders.
func (l *Worklist) Len() int { return len(l.orders) }

// Close frees the list.
func (l *Worklist) Close() {
	_ = l.spool.Close()
	*l = Worklist{}
}

func (l *Worklist) contents() (*io.SectionReader, error) {
	if l.err == nil && l.writer != nil {
		l.err = l.writer.Flush()
	}
	if l.err != nil {
		return nil, fmt.Errorf("gather the work list: %w", l.err)
	}
	return l.spool.Reader(), nil
}

// BatchLimits bound a batch. A log beyond Bytes is a batch of its own.
type BatchLimits struct {
	Logs  int
	Bytes int64
}

const (
	// spread is the number of batches that a small run aims for, so that a fleet has something to share.
	spread = 32
	// Below these sizes, a batch's own requests would outweigh its logs.
	minBatchLogs  = 16
	minBatchBytes = 8 << 20
)

// batches groups the orders. Large logs come first, so that none is left to hold
// up the end of the run. Small ones go by age, which keeps a batch to few
// partitions and so saves the merge requests.
func (l *Worklist) batches(limits BatchLimits) [][]listedOrder {
	orders := l.orders
	maxLogs := min(limits.Logs, max(len(orders)/spread, minBatchLogs))
	maxBytes := min(limits.Bytes, max(bytesOf(orders)/spread, minBatchBytes))
	ifLarge := func(order listedOrder) int64 {
		if order.bytes >= maxBytes/8 {
			return order.bytes
		}
		return 0
	}
	slices.SortFunc(orders, func(a, b listedOrder) int {
		return cmp.Or(cmp.Compare(ifLarge(b), ifLarge(a)), cmp.Compare(a.age, b.age), cmp.Compare(a.offset, b.offset))
	})

	var batches [][]listedOrder
	for len(orders) > 0 {
		n, bytes := 1, orders[0].bytes
		for ; n < min(len(orders), maxLogs) && bytes+orders[n].bytes <= maxBytes; n++ {
			bytes += orders[n].bytes
		}
		batches, orders = append(batches, orders[:n]), orders[n:]
	}
	return batches
}

func bytesOf(orders []listedOrder) (total int64) {
	for _, order := range orders {
		total += order.bytes
	}
	return total
}

// encodedBatch reads as an array of orders.
type encodedBatch struct {
	contents *io.SectionReader
	orders   []listedOrder
}

func (b encodedBatch) MarshalJSON() ([]byte, error) {
	array := []byte{'['}
	for i, order := range b.orders {
		if i > 0 {
			array = append(array, ',')
		}
		array = append(array, make([]byte, order.length)...)
		if _, err := b.contents.ReadAt(array[len(array)-int(order.length):], order.offset); err != nil {
			return nil, err
		}
	}
	return append(array, ']'), nil
}

// AddBatches describes read tasks for a list, as the work that the run begins with.
func (r *Run) AddBatches(ctx context.Context, list *Worklist, limits BatchLimits) (err error) {
	r.Work, err = r.describeBatches(ctx, r.ID, list, limits)
	return err
}

// AddRound describes read tasks that a begun run turned out to need. They are
// named after their content, so that every coordinator arrives at the same
// tasks and their tries add up.
func (r *Run) AddRound(ctx context.Context, orders []Order, limits BatchLimits) (Work, error) {
	var list Worklist
	defer list.Close()
	hash := sha256.New()
	hash.Write(fmt.Append(nil, limits))
	for _, order := range orders {
		list.Add(order)
		hash.Write([]byte("\x00" + order.URL()))
	}
	return r.describeBatches(ctx, hex.EncodeToString(hash.Sum(nil)[:8]), &list, limits)
}

func (r *Run) describeBatches(ctx context.Context, name string, list *Worklist, limits BatchLimits) (Work, error) {
	contents, err := list.contents()
	if err != nil {
		return Work{}, err
	}
	var batches []encodedBatch
	for _, orders := range list.batches(limits) {
		batches = append(batches, encodedBatch{contents, orders})
	}
	work, err := DescribeTasks(ctx, r, TaskRead, name, batches)
	for i, batch := range batches {
		work.Sizes[i] = len(batch.orders)
	}
	work.Bytes = bytesOf(list.orders)
	return work, err
}
