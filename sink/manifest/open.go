package manifest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/stagescan/stagescan/internal/store"
	"github.com/stagescan/stagescan/sink/internal/columnar"
)

// OpenedFile is a table file that is being read.
type OpenedFile struct {
	*columnar.File
	closer io.Closer
}

// Close frees the file.
func (f *OpenedFile) Close() { _ = f.closer.Close() } // it was only read

// Open opens a file for reading all or most of it. That takes one request.
func (m *Manifest) Open(ctx context.Context, f File) (*OpenedFile, error) {
	stored, err := store.OpenFile(ctx, m.store, f.Key)
	if err != nil {
		return nil, err
	}
	if f.version != "" && f.version != stored.Object.Version {
		_ = stored.Close()
		if f, err = m.migrated(ctx, f); err != nil {
			return nil, err
		}
		return m.Open(ctx, f)
	}
	file, err := columnar.Open(stored, stored.Object.Size)
	if err != nil {
		_ = stored.Close()
		return nil, m.FileError(f, err)
	}
	return &OpenedFile{file, stored}, nil
}

// Use opens a file for as long as read takes, and names it in any error.
func (m *Manifest) Use(ctx context.Context, f File, read func(*columnar.File) error) error {
	file, err := m.Open(ctx, f)
	if err != nil {
		return err
	}
	defer file.Close()
	return m.FileError(f, read(file.File))
}

// FileError names a file in an error. It passes nil through.
func (m *Manifest) FileError(f File, err error) error {
	if _, named := errors.AsType[*store.Error](err); named || err == nil {
		return err
	}
	return fmt.Errorf("%s: %w", m.URL().Join(f.Key).Display(), err)
}

const (
	columnsAtOnce   = 8
	wholeFileBytes  = 1 << 20 // below this, one request beats several smaller ones
	footerHintBytes = 128 << 10
)

// OpenColumns opens a file for reading a few of its columns. Of a large one it
// fetches the end, which holds the footer, and later only the columns asked for.
func (m *Manifest) OpenColumns(ctx context.Context, f File) (*OpenedFile, error) {
	if mayBeReplaced := f.version != ""; mayBeReplaced || f.Bytes <= wholeFileBytes {
		return m.Open(ctx, f)
	}
	offset := f.Bytes - footerHintBytes
	r, err := m.store.Open(ctx, f.Key, store.ReadOptions{Offset: offset})
	if err != nil {
		return nil, err
	}
	defer func() { _ = r.Close() }()
	tail, err := io.ReadAll(r)
	if err != nil {
		return nil, err
	}
	file, err := columnar.Open(&tailCache{store.ReaderAt(ctx, m.store, r.Object), bytes.NewReader(tail), offset}, r.Size)
	if err != nil {
		return nil, m.FileError(f, err)
	}
	file.Concurrency = columnsAtOnce
	return &OpenedFile{file, io.NopCloser(nil)}, nil
}

// tailCache answers reads at or after an offset from memory.
type tailCache struct {
	file, tail io.ReaderAt
	offset     int64
}

func (c *tailCache) ReadAt(p []byte, offset int64) (int, error) {
	if offset >= c.offset {
		return c.tail.ReadAt(p, offset-c.offset)
	}
	return c.file.ReadAt(p, offset)
}
