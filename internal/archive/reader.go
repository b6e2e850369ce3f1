package archive

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"strings"

	"github.com/klauspost/compress/flate"

	"github.com/stagescan/stagescan/internal/store"
)

// ErrPacked marks a file that was listed as a log and turns out to be a pack. See [Unpack].
var ErrPacked = errors.New("a zip or tar file, not an event log")

// Reader opens the parts of logs. It is safe for concurrent use.
type Reader struct {
	opener *store.Opener
	tars   tarCache
}

// NewReader returns a reader that reaches stores through opener.
func NewReader(opener *store.Opener) *Reader { return &Reader{opener: opener} }

// Close frees the temporary copies of tar.gz files.
func (r *Reader) Close() error { return r.tars.trim(0) }

// Open returns the bytes of one of a log's parts, in the part's own codec. A
// file is read as it is now, which can be newer than listed; a pack must be unchanged.
func (r *Reader) Open(ctx context.Context, log Log, part Part) (io.ReadCloser, error) {
	s, err := r.opener.Open(ctx, log.Dir)
	if err != nil {
		return nil, err
	}
	var body io.ReadCloser
	if log.Pack == nil {
		body, err = s.Open(ctx, string(part.Name), store.ReadOptions{})
	} else {
		body, err = r.openMember(ctx, s, log, part)
	}
	if err != nil {
		return nil, err
	}
	head := make([]byte, sniffBytes)
	n, err := io.ReadFull(body, head)
	switch {
	case err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF):
	case sniff(head[:n]) != "":
		err = fmt.Errorf("%s: %w", log.URL, ErrPacked)
	default:
		return readCloser{io.MultiReader(bytes.NewReader(head[:n]), body), body}, nil
	}
	_ = body.Close()
	return nil, err
}

// OpenAt opens one part of a log that is not in a pack, from an offset on.
func (r *Reader) OpenAt(ctx context.Context, log Log, part Part, offset int64) (io.ReadCloser, error) {
	s, err := r.opener.Open(ctx, log.Dir)
	if err != nil {
		return nil, err
	}
	body, err := s.Open(ctx, string(part.Name), store.ReadOptions{Offset: offset})
	if err != nil {
		return nil, err
	}
	return body, nil
}

type readCloser struct {
	io.Reader
	io.Closer
}

func (r *Reader) openMember(ctx context.Context, s store.Store, log Log, part Part) (io.ReadCloser, error) {
	extent := part.Extent
	if extent == nil || extent.Offset < 0 || extent.Length < 0 || part.Size < 0 {
		return nil, packError(log.URL, errors.New("the work list does not say where it is"))
	}
	switch extent.Packing {
	case gzippedTar:
		return r.tars.open(ctx, s, *log.Pack, *extent)
	case plainTar, zipStored, zipDeflated:
	default:
		return nil, packError(log.URL, fmt.Errorf("it cannot be read because of %s; unpack it first", extent.Packing))
	}
	if extent.Length == 0 {
		return io.NopCloser(strings.NewReader("")), nil
	}
	stored, err := s.Open(ctx, string(log.Pack.Name), store.ReadOptions{Offset: extent.Offset, Length: extent.Length, Version: log.Pack.Version})
	if err != nil {
		return nil, err
	}
	if extent.Packing == plainTar {
		return stored, nil // if the tar is cut here, so is the log
	}
	member := &zipMember{content: stored, name: log.URL, left: part.Size, wantCRC: extent.CRC32}
	if extent.Packing == zipDeflated {
		member.content = flate.NewReader(stored)
	}
	return readCloser{member, stored}, nil
}

// zipMember holds a member to its declared size, which the limits were checked
// against, and to its checksum.
type zipMember struct {
	content      io.Reader
	name         string
	left         int64
	crc, wantCRC uint32
}

func (m *zipMember) Read(p []byte) (int, error) {
	n, err := m.content.Read(p)
	m.crc = crc32.Update(m.crc, crc32.IEEETable, p[:n])
	m.left -= int64(n)
	switch {
	case m.left < 0:
		return 0, packError(m.name, errors.New("it expands to more than its declared size"))
	case !errors.Is(err, io.EOF):
		return n, packError(m.name, err)
	case m.left > 0 || m.crc != m.wantCRC:
		return n, packError(m.name, errors.New("its checksum is wrong"))
	}
	return n, io.EOF
}
