package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"syscall"

	"github.com/stagescan/stagescan/internal/place"
)

// local is a directory on a POSIX file system. gocloud's fileblob would not
// do: its listing loses keys, and its create-if-absent is not atomic.
type local struct {
	root  place.URL
	meter *Meter
	swept sync.Once
}

func (l *local) URL() place.URL { return l.root }

// begin counts a call and returns the path of its key.
func (l *local) begin(ctx context.Context, op Op, key string) (string, error) {
	l.meter.Count(op)
	if climbs(key) {
		return "", l.fail(op, key, fmt.Errorf("%w: the key leaves its store", ErrInvalid))
	}
	return filepath.Join(l.root.LocalPath(), key), l.fail(op, key, ctx.Err())
}

func (l *local) fail(op Op, key string, err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, syscall.ENOTDIR) && op != OpWrite:
		err = syscall.ENOENT
	case errors.Is(err, syscall.ENOTDIR), errors.Is(err, syscall.ELOOP),
		errors.Is(err, syscall.ENAMETOOLONG), errors.Is(err, syscall.EROFS):
		errno, _ := errors.AsType[syscall.Errno](err)
		err = fmt.Errorf("%w: %w", ErrInvalid, errno)
	}
	return NewError(op, l.root.Join(key), err)
}

func localObject(key string, info fs.FileInfo) Object {
	if info.IsDir() {
		return Object{Key: key, Dir: true}
	}
	return Object{Key: key, Size: info.Size(), ModTime: info.ModTime(), Version: localVersion(info), Mode: info.Mode().Perm()}
}

// localVersion leaves the inode out, so that it survives a remount or a restore.
func localVersion(info fs.FileInfo) string {
	version := strconv.AppendInt(make([]byte, 0, 32), info.Size(), 36)
	return string(strconv.AppendInt(append(version, '-'), info.ModTime().UnixNano(), 36))
}

func (l *local) Stat(ctx context.Context, key string) (Object, error) {
	path, err := l.begin(ctx, OpStat, key)
	if err != nil {
		return Object{}, err
	}
	info, err := os.Stat(path)
	if err != nil {
		return Object{}, l.fail(OpStat, key, err)
	}
	return localObject(key, info), nil
}

func (l *local) Open(ctx context.Context, key string, opts ReadOptions) (*Reader, error) {
	path, err := l.begin(ctx, OpRead, key)
	if err != nil {
		return nil, err
	}
	// Without O_NONBLOCK, opening a named pipe would wait for a writer.
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, l.fail(OpRead, key, err)
	}
	info, err := file.Stat()
	switch {
	case err != nil:
	case !info.Mode().IsRegular():
		err = fmt.Errorf("%w: not a regular file", ErrInvalid)
	case opts.Version != "" && opts.Version != localVersion(info):
		err = ErrChanged
	}
	if err != nil {
		_ = file.Close()
		return nil, l.fail(OpRead, key, err)
	}
	length := int64(math.MaxInt64)
	if opts.Length > 0 {
		length = opts.Length
	}
	// Bytes appended from now on belong to another version.
	length = max(0, min(length, info.Size()-opts.Offset))
	body := &localReader{io.NewSectionReader(file, opts.Offset, length), file, l.root.Join(key)}
	return &Reader{body, localObject(key, info)}, nil
}

type localReader struct {
	*io.SectionReader
	io.Closer
	url place.URL
}

func (r *localReader) Read(p []byte) (int, error) {
	n, err := r.SectionReader.Read(p)
	if errors.Is(err, io.EOF) {
		if offset, _ := r.Seek(0, io.SeekCurrent); offset >= r.Size() {
			return n, io.EOF
		}
		err = ErrChanged // truncated under us
	}
	return n, NewError(OpRead, r.url, err)
}

func (l *local) Delete(ctx context.Context, key string) error {
	path, err := l.begin(ctx, OpDelete, key)
	if err != nil {
		return err
	}
	if err := l.fail(OpDelete, key, syscall.Unlink(path)); err != nil && !errors.Is(err, ErrNotFound) {
		return err
	}
	// As in an object store, a directory goes with its last file.
	for dir, _ := place.SplitKey(key); dir != "" && dir != tempDir; dir, _ = place.SplitKey(dir) {
		if syscall.Rmdir(filepath.Join(l.root.LocalPath(), dir)) != nil {
			break
		}
	}
	return nil
}
