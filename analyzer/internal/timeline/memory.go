package timeline

import (
	"context"
	"errors"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/internal/budget"
)

// These estimates cover a timeline's whole way: read, joined, turned into rows and stored as JSON.
const (
	instantWeight    = 3 << 10
	tokenWeight      = 512
	bucketFileWeight = 400
	// decodingFactor is how many times its size an instant's content takes while it is decoded.
	decodingFactor = 5
)

func weightOfInstant(instant *app.Instant) int64 {
	return instantWeight + tokenWeight*int64(len(instant.Writes.V.Tokens))
}

func weightOfBucketFile(file *app.BucketFile) int64 {
	return bucketFileWeight + 2*int64(len(file.Partition)+len(file.FileID)+len(file.Log))
}

// room is how much more the reading may take.
func (r *reading) room() int64 { return r.limit - r.weight }

// afford fails the reading unless it can decode an instant of this size.
func (r *reading) afford(contentBytes int64) error {
	if decodingFactor*contentBytes > r.room() {
		return budget.Exceeded(r.limit)
	}
	return nil
}

// fetch reads a file. One that is larger than most is taken to be damaged. One that is only larger than room,
// the memory that is left, fails the whole reading with [budget.ErrExceeded].
func (r *reading) fetch(ctx context.Context, name string, most, room int64) ([]byte, error) {
	data, err := readFile(ctx, r, name, min(most, max(room, 0)))
	if room < most && errors.Is(err, errTooLarge) {
		return nil, budget.Exceeded(r.limit)
	}
	return data, err
}

// fetchable returns how many of the first instants there is room to fetch at once. It is at least one.
func (r *reading) fetchable(instants []activeInstant) int {
	n, bytes := 1, instants[0].file.Size
	for ; n < min(len(instants), fetchers); n++ {
		if bytes += instants[n].file.Size; r.afford(bytes) != nil {
			break
		}
	}
	return n
}
