package hudijoin

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"

	"github.com/klauspost/compress/zstd"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/internal/budget"
	"github.com/stagescan/stagescan/internal/store"
	"github.com/stagescan/stagescan/sink/commit"
	"github.com/stagescan/stagescan/sink/manifest"
	"github.com/stagescan/stagescan/sink/table"
)

// TimelinesDir holds the stored timelines.
const TimelinesDir = "_timelines"

// isFactsKey keeps a damaged catalog from naming any other file.
var isFactsKey = regexp.MustCompile(`^` + TimelinesDir + `/[0-9]+/[0-9a-f]+\.json\.zst$`).MatchString

// facts is what a dataset stores of a Hudi table beside its rows.
type facts struct {
	// Timeline is nil if the table was never read, or if its facts are lost.
	Timeline *app.Timeline
	Placed   []placedRows
}

// placedRows says what rows a table has in one partition. Most days never change again.
type placedRows struct {
	table.Partition
	Digest uint64 `json:"digest"`
}

// loadFacts reads a table's facts. If they are missing or damaged, the result has no timeline. It then lists
// every partition that could have rows of the table, so that none of its old rows is left behind.
func loadFacts(ctx context.Context, m *manifest.Manifest, t *Table, limitBytes int64) (*facts, error) {
	f := new(facts)
	if !isFactsKey(t.Facts) {
		return f, nil
	}
	stored, _, err := store.ReadAll(ctx, m.Store(), t.Facts)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return nil, err
	}
	if err == nil {
		if err := decodeFacts(stored, f, limitBytes); err == nil || errors.Is(err, budget.ErrExceeded) {
			return f, err
		}
	}
	f = new(facts)
	for _, file := range slices.Concat(m.Files(table.HudiTables), m.Files(table.HudiCommits)) {
		f.Placed = append(f.Placed, placedRows{Partition: file.Partition})
	}
	return f, nil
}

func decodeFacts(stored []byte, f *facts, limitBytes int64) error {
	r, err := zstd.NewReader(bytes.NewReader(stored), zstd.WithDecoderConcurrency(1))
	if err != nil {
		return err
	}
	defer r.Close()
	// Half is for the text, and half for what it decodes to.
	most := limitBytes / 2
	text, err := io.ReadAll(io.LimitReader(r, most+1)) // to the end, where the checksum is
	if err != nil {
		return err
	}
	if int64(len(text)) > most {
		return budget.Exceeded(limitBytes)
	}
	return json.Unmarshal(text, f)
}

// writeFacts names the file after its content, so that rival tries cannot overwrite each other's.
func writeFacts(ctx context.Context, r *commit.Run, f *facts) (string, error) {
	var stored bytes.Buffer
	w, err := zstd.NewWriter(&stored, zstd.WithEncoderConcurrency(1), zstd.WithEncoderLevel(zstd.SpeedFastest))
	if err != nil {
		return "", err
	}
	if err := errors.Join(json.NewEncoder(w).Encode(f), w.Close()); err != nil {
		return "", fmt.Errorf("encode a timeline: %w", err)
	}
	sum := sha256.Sum256(stored.Bytes())
	key := fmt.Sprintf("%s/%06d/%x.json.zst", TimelinesDir, r.Number, sum[:16])
	return key, store.WriteAll(ctx, r.Store(), key, stored.Bytes(), store.WriteOptions{})
}
