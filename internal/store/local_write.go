package store

import (
	"bufio"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/stagescan/stagescan/internal/pause"
	"github.com/stagescan/stagescan/internal/place"
)

const (
	tempPrefix = ".stagescan-"
	// abandonedAfter is the age at which an unfinished file is taken for a killed writer's.
	abandonedAfter = 24 * time.Hour
)

func (l *local) Create(ctx context.Context, key string, opts WriteOptions) (Writer, error) {
	path, err := l.begin(ctx, OpWrite, key)
	if err != nil {
		return nil, err
	}
	// Query engines read whatever lies in a table's directory, so only a file
	// of the root itself is prepared beside its final place.
	dir := l.root.LocalPath()
	switch {
	case key == "":
		dir = filepath.Dir(dir)
	case strings.Contains(key, "/"):
		dir = filepath.Join(dir, tempDir)
		l.swept.Do(func() { removeAbandoned(dir) })
	}
	w := &localWriter{ctx: ctx, store: l, key: key, path: path, temp: filepath.Join(dir, tempPrefix+rand.Text()), opts: opts}
	if opts.linkTo != "" {
		return localLink{w}, nil
	}
	err = inDir(dir, !opts.NoSync, func() (err error) {
		w.file, err = os.OpenFile(w.temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, cmp.Or(opts.Mode, 0o666))
		return err
	})
	if err != nil {
		return nil, l.fail(OpWrite, key, err)
	}
	w.buffer = bufio.NewWriterSize(w.file, 32<<10)
	return w, nil
}

func removeAbandoned(dir string) {
	entries, _ := os.ReadDir(dir) // tidying is optional
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), tempPrefix) {
			continue
		}
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > abandonedAfter {
			_ = os.Remove(filepath.Join(dir, entry.Name()))
		}
	}
}

type localWriter struct {
	ctx       context.Context
	store     *local
	key, path string
	temp      string // where the file is prepared
	opts      WriteOptions
	file      *os.File
	buffer    *bufio.Writer // remembers a failed write, so that Commit fails too
}

func (w *localWriter) Write(p []byte) (int, error) {
	n, err := w.buffer.Write(p)
	return n, w.store.fail(OpWrite, w.key, err)
}

func (w *localWriter) Abort() {
	_ = w.file.Close()
	_ = os.Remove(w.temp)
}

func (w *localWriter) Commit() error {
	defer w.Abort()
	return w.store.fail(OpWrite, w.key, w.commit())
}

func (w *localWriter) commit() error {
	err := w.buffer.Flush()
	if err == nil && !w.opts.NoSync {
		err = w.file.Sync()
	}
	if err := cmp.Or(err, w.file.Close(), w.ctx.Err()); err != nil {
		return err
	}
	return w.publish()
}

// publish gives the prepared file its name, if the write's condition holds.
func (w *localWriter) publish() (err error) {
	dir, durable := filepath.Dir(w.path), !w.opts.NoSync
	if w.opts.IfVersion != "" {
		err = w.swap()
	} else {
		err = inDir(dir, durable, w.place)
	}
	if err == nil && durable {
		err = syncDir(dir)
	}
	return err
}

// localLink publishes a second name for a file.
type localLink struct{ *localWriter }

func (localLink) Write(p []byte) (int, error) { return len(p), nil }
func (w localLink) Abort()                    { _ = os.Remove(w.temp) }

func (w localLink) Commit() error {
	defer w.Abort()
	if _, err := os.Stat(w.opts.linkTo); err != nil {
		return NewError(OpRead, place.URL{Scheme: place.SchemeFile, Path: w.opts.linkTo[1:]}, err)
	}
	err := inDir(filepath.Dir(w.temp), false, func() error { return os.Link(w.opts.linkTo, w.temp) })
	if err = cmp.Or(err, w.ctx.Err()); err == nil {
		err = w.publish()
	}
	return w.store.fail(OpWrite, w.key, err)
}

// place publishes the file if the key is free, or whatever it holds.
func (w *localWriter) place() error {
	if !w.opts.IfAbsent {
		previous, _ := os.Stat(w.path)
		return w.renameOver(previous)
	}
	if err := w.stampAfter(time.Time{}); err != nil {
		return err
	}
	err := os.Link(w.temp, w.path)
	switch {
	case errors.Is(err, fs.ErrExist):
		return ErrConflict
	case errors.Is(err, syscall.EPERM):
		return fmt.Errorf("the file system has no hard links: %w", errors.ErrUnsupported)
	}
	return err
}

// swap replaces one version. Rivals lock the file that they mean to replace,
// and the winner's rename tells the others that it is no longer the one at path.
func (w *localWriter) swap() error {
	old, err := os.OpenFile(w.path, os.O_RDWR, 0) // NFS locks only files open for writing
	if errors.Is(err, fs.ErrPermission) {
		old, err = os.Open(w.path)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return ErrConflict
	}
	if err != nil {
		return err
	}
	defer func() { _ = old.Close() }()
	if err := lock(w.ctx, old); err != nil {
		return err
	}
	locked, err := old.Stat()
	if err != nil {
		return err
	}
	current, err := os.Stat(w.path)
	if ignoreMissing(err) != nil {
		return err
	}
	if err != nil || !os.SameFile(locked, current) || localVersion(current) != w.opts.IfVersion {
		return ErrConflict
	}
	return w.renameOver(current)
}

func (w *localWriter) renameOver(previous fs.FileInfo) error {
	var after time.Time
	if previous != nil {
		if prepared, err := os.Stat(w.temp); err != nil || os.SameFile(prepared, previous) {
			return err // a link that is there already
		}
		after = previous.ModTime()
	}
	if err := w.stampAfter(after); err != nil {
		return err
	}
	return os.Rename(w.temp, w.path)
}

// stampAfter gives the file a later time than its predecessor's, so that no
// version comes back however coarse the file system's clock is.
func (w *localWriter) stampAfter(previous time.Time) error {
	if w.opts.linkTo != "" {
		// A hard link shares its time with the original, whose readers would take a new time for a change. So
		// a link is stamped only if its time equals its predecessor's.
		if info, err := os.Stat(w.temp); err != nil || !info.ModTime().Equal(previous) {
			return err
		}
	}
	stamp := time.Now()
	for step := time.Microsecond; step < time.Minute; step *= 10 {
		if err := os.Chtimes(w.temp, time.Time{}, stamp); err != nil {
			return err
		}
		info, err := os.Stat(w.temp)
		if err != nil || info.ModTime().After(previous) {
			return err
		}
		stamp = previous.Add(step)
	}
	return fmt.Errorf("the file system does not keep modification times: %w", errors.ErrUnsupported)
}

// lock polls, because a blocking flock could not be cancelled.
func lock(ctx context.Context, file *os.File) error {
	for {
		err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
		if !errors.Is(err, syscall.EWOULDBLOCK) && !errors.Is(err, syscall.EINTR) {
			return err
		}
		if err := pause.For(ctx, 2*time.Millisecond); err != nil {
			return err
		}
	}
}

// inDir runs create, making dir if that is missing. It tries several times,
// because a Delete elsewhere removes directories while they are empty.
func inDir(dir string, durable bool, create func() error) error {
	err := create()
	for try := 0; try < 100 && errors.Is(err, fs.ErrNotExist); try++ {
		if err = makeDir(dir, durable); err == nil {
			err = create()
		}
	}
	return err
}

func makeDir(dir string, durable bool) error {
	parent := filepath.Dir(dir)
	err := os.Mkdir(dir, 0o777)
	if errors.Is(err, fs.ErrNotExist) && parent != dir {
		if err = makeDir(parent, durable); err == nil {
			err = os.Mkdir(dir, 0o777)
		}
	}
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	if durable {
		return syncDir(parent)
	}
	return nil
}

func syncDir(path string) error {
	dir, err := os.Open(path)
	if errors.Is(err, fs.ErrPermission) {
		return nil // a parent that we may pass through but not read
	}
	if err != nil {
		return ignoreMissing(err)
	}
	defer func() { _ = dir.Close() }()
	// Some network file systems cannot sync a directory.
	if err := dir.Sync(); err != nil && !errors.Is(err, syscall.EINVAL) && !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	return nil
}
