package cloud

import (
	"context"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/stagescan/stagescan/internal/store"
)

const (
	parallelListings = 16
	// A prefix is split if its first page shows no more subdirectories than this.
	// Each costs at least one request, which is waste when they hold a rolling log each.
	fewDirectories = 10
)

// pageQuery asks for one page of a listing. The first has no token.
type pageQuery struct {
	prefix, delimiter, token string
	size                     int32
}

// page may be short or empty although more follow. The last has no next token.
type page struct {
	objects  []store.Object // in the order of their keys; Dir is set on those that only mark a directory
	prefixes []string       // each ends in the delimiter
	next     string
}

// List pages through a prefix without a delimiter, which takes the fewest
// requests. Pages follow one another, so when the first shows a few big
// subdirectories, it lists those side by side instead.
func (b *bucket) List(ctx context.Context, dir string, opts store.ListOptions, visit func(store.Object) error) error {
	tasks, ctx := errgroup.WithContext(ctx)
	tasks.SetLimit(parallelListings)
	l := &listing{bucket: b, tasks: tasks, opts: opts, visit: visit}
	tasks.Go(func() error {
		if opts.Shallow {
			return l.children(ctx, dir, opts.Prefix, func(key string) error { return l.emit(store.Object{Key: key, Dir: true}) })
		}
		return l.descendants(ctx, dir, opts.Prefix)
	})
	return tasks.Wait()
}

type listing struct {
	*bucket
	tasks *errgroup.Group
	opts  store.ListOptions

	mu      sync.Mutex
	visit   func(store.Object) error
	stopped error // what visit returned
}

func (l *listing) emit(object store.Object) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.stopped == nil {
		l.stopped = l.visit(object)
	}
	return l.stopped
}

func (l *listing) page(ctx context.Context, dir, namePrefix, delimiter, token string) (found page, err error) {
	err = l.do(ctx, store.OpList, dir, 0, func(ctx context.Context) error {
		found, err = l.client.list(ctx, pageQuery{asPrefix(dir) + namePrefix, delimiter, token, l.pageSize})
		return err
	})
	return found, err
}

func asPrefix(dir string) string {
	if dir == "" {
		return ""
	}
	return dir + "/"
}

// children emits the files of dir, and calls enter for its directories.
func (l *listing) children(ctx context.Context, dir, namePrefix string, enter func(key string) error) error {
	for token := ""; ; {
		found, err := l.page(ctx, dir, namePrefix, "/", token)
		if err != nil {
			return err
		}
		for _, object := range found.objects {
			if err := l.emitFile(object); err != nil {
				return err
			}
		}
		for _, prefix := range found.prefixes {
			if key := strings.TrimSuffix(prefix, "/"); key != dir && !l.skips(key) {
				if err := enter(key); err != nil {
					return err
				}
			}
		}
		if token = found.next; token == "" {
			return nil
		}
	}
}

func (l *listing) descendants(ctx context.Context, dir, namePrefix string) error {
	found, err := l.page(ctx, dir, namePrefix, "", "")
	if err == nil && found.next != "" && worthSplitting(dir, found.objects) {
		return l.children(ctx, dir, namePrefix, func(key string) error {
			list := func() error { return l.opts.Forgive(key, l.descendants(ctx, key, "")) }
			if l.tasks.TryGo(list) {
				return nil
			}
			return list()
		})
	}
	for err == nil {
		for _, object := range found.objects {
			if !l.inSkippedDir(dir, object.Key) {
				if err := l.emitFile(object); err != nil {
					return err
				}
			}
		}
		if found.next == "" {
			return nil
		}
		found, err = l.page(ctx, dir, namePrefix, "", found.next)
	}
	return err
}

func worthSplitting(dir string, firstPage []store.Object) bool {
	directories := map[string]bool{}
	for _, object := range firstPage {
		if name, _, nested := strings.Cut(strings.TrimPrefix(object.Key, asPrefix(dir)), "/"); nested && name != "" {
			directories[name] = true
		}
	}
	// At the top, a key that starts with a slash would lie in a directory without a name.
	rooted := dir == "" && len(firstPage) > 0 && firstPage[0].Key < "0"
	return len(directories) > 0 && len(directories) <= fewDirectories && !rooted
}

func (l *listing) skips(dir string) bool { return l.opts.SkipDir != nil && l.opts.SkipDir(dir) }

func (l *listing) inSkippedDir(top, key string) bool {
	for i := len(asPrefix(top)); i < len(key) && l.opts.SkipDir != nil; i++ {
		if key[i] == '/' && l.skips(key[:i]) {
			return true
		}
	}
	return false
}

func (l *listing) emitFile(object store.Object) error {
	if object.Dir || strings.HasSuffix(object.Key, "/") {
		return nil
	}
	return l.emit(object)
}
