package commit

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"slices"
	"sync"

	"github.com/klauspost/compress/s2"

	"github.com/stagescan/stagescan/internal/store"
	"github.com/stagescan/stagescan/sink/internal/parallel"
)

var blocks = sync.Pool{New: func() any { return new([]byte) }}

// Staged rows are a series of frames. Each holds a table's name, the owner of
// the rows and a compressed block of them, all three preceded by their length.
func appendFrame(frames []byte, table, owner string, block []byte) []byte {
	for _, name := range []string{table, owner} {
		frames = append(binary.AppendUvarint(frames, uint64(len(name))), name...)
	}
	buffer := blocks.Get().(*[]byte)
	defer blocks.Put(buffer)
	*buffer = s2.Encode((*buffer)[:cap(*buffer)], block)
	return append(binary.AppendUvarint(frames, uint64(len(*buffer))), *buffer...)
}

// frame locates one owner's compressed block.
type frame struct {
	owner string
	extent
}

var errBadFrame = errors.New("staged rows are damaged")

// indexFrames finds the frames of each table, sorted by owner.
func indexFrames(staged *io.SectionReader) (map[string][]frame, error) {
	r := bufio.NewReaderSize(staged, 16<<10)
	position := func() int64 {
		read, _ := staged.Seek(0, io.SeekCurrent) // cannot fail
		return read - int64(r.Buffered())
	}
	length := func() (int, error) {
		n, err := binary.ReadUvarint(r)
		if err != nil || n > uint64(staged.Size()-position()) {
			return 0, errors.Join(errBadFrame, err)
		}
		return int(n), nil
	}
	// A frame mostly repeats the owner of the one before.
	text := func(last string) (string, error) {
		n, err := length()
		if err != nil {
			return "", err
		}
		name := make([]byte, n)
		if _, err := io.ReadFull(r, name); err != nil || string(name) == last {
			return last, err
		}
		return string(name), nil
	}

	tables := map[string][]frame{}
	for owner := ""; position() < staged.Size(); {
		table, err := text("")
		if err != nil {
			return nil, err
		}
		if owner, err = text(owner); err != nil {
			return nil, err
		}
		n, err := length()
		if err != nil {
			return nil, err
		}
		tables[table] = append(tables[table], frame{owner, extent{position(), int64(n)}})
		if _, err := r.Discard(n); err != nil {
			return nil, err
		}
	}
	for _, frames := range tables {
		slices.SortStableFunc(frames, func(a, b frame) int { return cmp.Compare(a.owner, b.owner) })
	}
	return tables, nil
}

// stagedRows are all that a run staged for one partition, on this machine.
type stagedRows struct {
	spool  store.Spool
	tables map[string][]frame
}

func (s *stagedRows) close() { _ = s.spool.Close() }

// smallSection is the size up to which sections are fetched side by side.
const smallSection = 1 << 20

// fetch downloads sections with one request each, so that the tables share them.
func (r *Run) fetch(ctx context.Context, sections []stagedRange) (*stagedRows, error) {
	staged := new(stagedRows)
	var mu sync.Mutex
	err := parallel.Each(ctx, parallel.Requests, sections, func(ctx context.Context, _ int, section stagedRange) error {
		if section.Length > smallSection {
			mu.Lock()
			defer mu.Unlock()
			return r.copySection(ctx, &staged.spool, section)
		}
		content := bytes.NewBuffer(make([]byte, 0, section.Length))
		if err := r.copySection(ctx, content, section); err != nil {
			return err
		}
		mu.Lock()
		defer mu.Unlock()
		_, err := staged.spool.Write(content.Bytes())
		return err
	})
	if err == nil {
		staged.tables, err = indexFrames(staged.spool.Reader())
	}
	if err != nil {
		staged.close()
		return nil, err
	}
	return staged, nil
}

func (r *Run) copySection(ctx context.Context, w io.Writer, section stagedRange) error {
	key := r.rowsKey(section.File)
	body, err := r.store.Open(ctx, key, store.ReadOptions{Offset: section.Offset, Length: section.Length})
	if err != nil {
		return err
	}
	defer func() { _ = body.Close() }()
	checksum := crc32.NewIEEE()
	n, err := io.Copy(io.MultiWriter(w, checksum), body)
	if err == nil && (n != section.Length || checksum.Sum32() != section.Checksum) {
		err = fmt.Errorf("%s: %w", r.store.URL().Join(key).Display(), errBadFrame)
	}
	return err
}

// each calls visit with the block of each frame. The block is reused.
func (s *stagedRows) each(ctx context.Context, frames []frame, visit func(block []byte) error) error {
	var compressed, block []byte
	spooled := s.spool.Reader()
	for _, f := range frames {
		compressed = slices.Grow(compressed[:0], int(f.length))[:f.length]
		if _, err := spooled.ReadAt(compressed, f.offset); err != nil {
			return fmt.Errorf("read staged rows: %w", err)
		}
		var err error
		if block, err = s2.Decode(block[:cap(block)], compressed); err != nil {
			return fmt.Errorf("%w: %w", errBadFrame, err)
		}
		if err := cmp.Or(visit(block), ctx.Err()); err != nil {
			return err
		}
	}
	return nil
}
