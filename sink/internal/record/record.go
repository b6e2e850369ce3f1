// Package record reads and writes the small files by which a dataset remembers its runs.
package record

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/stagescan/stagescan/internal/store"
	"github.com/stagescan/stagescan/sink/internal/parallel"
)

// The records that each run leaves for ever. Deleting one would let a zombie write another.
const (
	Run  = "run.json"
	Plan = "plan.json"
	Done = "done.json"
)

const runsDir = "_runs"

// Key returns the key of one of a run's records.
func Key(run int, record string) string { return fmt.Sprintf("%s/%06d.%s", runsDir, run, record) }

// ListedRun is what the names of a run's records say.
type ListedRun struct {
	Number int // 0 if there is no run
	Done   bool
}

// NewestRun lists the records.
func NewestRun(ctx context.Context, s store.Store) (ListedRun, error) {
	var newest ListedRun
	err := s.List(ctx, runsDir, store.ListOptions{}, func(object store.Object) error {
		digits, record, _ := strings.Cut(strings.TrimPrefix(object.Key, runsDir+"/"), ".")
		if number, err := strconv.Atoi(digits); err == nil && number >= newest.Number {
			newest = ListedRun{number, record == Done || (number == newest.Number && newest.Done)}
		}
		return nil
	})
	return newest, err
}

// RunOf returns the number of the run whose folder in dir holds key.
func RunOf(dir, key string) (int, bool) {
	folder, _, _ := strings.Cut(strings.TrimPrefix(key, dir+"/"), "/")
	number, err := strconv.Atoi(folder)
	return number, err == nil
}

// NewID returns a name that no other process will choose.
func NewID() string { return strings.ToLower(rand.Text()[:16]) }

// Read decodes a JSON file.
func Read[T any](ctx context.Context, s store.Store, key string) (*T, error) {
	data, _, err := store.ReadAll(ctx, s, key)
	if err != nil {
		return nil, err
	}
	record := new(T)
	if err := json.Unmarshal(data, record); err != nil {
		return nil, fmt.Errorf("%s is damaged: %w", s.URL().Join(key).Display(), err)
	}
	return record, nil
}

// Find is like Read, but gives nil for a missing file.
func Find[T any](ctx context.Context, s store.Store, key string) (*T, error) {
	record, err := Read[T](ctx, s, key)
	if errors.Is(err, store.ErrNotFound) {
		return nil, nil
	}
	return record, err
}

// Create writes a JSON file unless one is there, since records never change.
func Create(ctx context.Context, s store.Store, key string, record any) error {
	data, err := json.Marshal(record)
	if err != nil {
		return fmt.Errorf("encode %s: %w", key, err)
	}
	return store.WriteOnce(ctx, s, key, append(data, '\n'), store.WriteOptions{})
}

// DeleteAll deletes files, several at a time.
func DeleteAll(ctx context.Context, s store.Store, keys []string) error {
	return parallel.Each(ctx, parallel.Requests, keys, func(ctx context.Context, _ int, key string) error { return s.Delete(ctx, key) })
}
