package archive

import (
	"bufio"
	"context"
	"errors"
	"io"
	"slices"
	"sync"

	"github.com/klauspost/compress/gzip"

	"github.com/stagescan/stagescan/internal/place"
	"github.com/stagescan/stagescan/internal/store"
)

// idleTars is how many inflated copies are kept while nobody reads them.
const idleTars = 2

// tarCache inflates a tar.gz once into temporary space. Gzip cannot seek, so
// without it every log would inflate all the logs before it again.
type tarCache struct {
	mu     sync.Mutex
	copies []*tarCopy // least recently used first
}

type tarCopy struct {
	url     place.URL
	version string
	users   int // guarded by tarCache.mu

	mu     sync.Mutex
	filled bool
	spool  store.Spool
}

func (c *tarCache) open(ctx context.Context, s store.Store, pack Part, extent Extent) (io.ReadCloser, error) {
	tar := c.acquire(s.URL().Join(string(pack.Name)), pack.Version)
	release := closerFunc(sync.OnceValue(func() error {
		c.mu.Lock()
		tar.users--
		c.mu.Unlock()
		return c.trim(idleTars)
	}))
	if err := tar.fill(ctx, s, pack); err != nil {
		return nil, errors.Join(err, release())
	}
	return readCloser{io.NewSectionReader(tar.spool.Reader(), extent.Offset, extent.Length), release}, nil
}

func (c *tarCache) acquire(url place.URL, version string) *tarCopy {
	c.mu.Lock()
	defer c.mu.Unlock()
	tar := &tarCopy{url: url, version: version}
	if i := slices.IndexFunc(c.copies, func(t *tarCopy) bool { return t.url == url && t.version == version }); i >= 0 {
		tar = c.copies[i]
		c.copies = slices.Delete(c.copies, i, i+1)
	}
	tar.users++
	c.copies = append(c.copies, tar)
	return tar
}

// trim frees all but the latest few idle copies.
func (c *tarCache) trim(keep int) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	var errs []error
	for i := len(c.copies) - 1; i >= 0; i-- {
		if tar := c.copies[i]; tar.users == 0 {
			if keep--; keep < 0 {
				errs = append(errs, tar.spool.Close())
				c.copies = slices.Delete(c.copies, i, i+1)
			}
		}
	}
	return errors.Join(errs...)
}

func (t *tarCopy) fill(ctx context.Context, s store.Store, pack Part) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.filled {
		return nil
	}
	stored, err := s.Open(ctx, string(pack.Name), store.ReadOptions{Version: pack.Version})
	if err != nil {
		return err
	}
	defer func() { _ = stored.Close() }()
	inflated, err := gzip.NewReader(bufio.NewReaderSize(stored, blockBytes))
	if err != nil {
		return packError(t.url.String(), err)
	}
	content := io.LimitReader(untilDamage{ctx, inflated}, max(defaultLimits.freeBytes, pack.Size*defaultLimits.ratio))
	if _, err := io.Copy(&t.spool, content); err != nil {
		_ = t.spool.Close()
		return store.NewError(store.OpRead, t.url, err)
	}
	t.filled = true
	return nil
}

// untilDamage ends a stream where it is cut or damaged. The listing has
// reported that already, and the logs before it are still good.
type untilDamage struct {
	ctx      context.Context
	inflated io.Reader
}

func (r untilDamage) Read(p []byte) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := r.inflated.Read(p)
	if err != nil && !isStoreError(err) {
		err = io.EOF
	}
	return n, err
}

type closerFunc func() error

func (f closerFunc) Close() error { return f() }
