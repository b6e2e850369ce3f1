package archive

import (
	"archive/tar"
	"archive/zip"
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/klauspost/compress/gzip"

	"github.com/stagescan/stagescan/internal/place"
	"github.com/stagescan/stagescan/internal/store"
)

var (
	// ErrBadPack marks a zip or tar file that is damaged, unsupported or past a limit. It is permanent.
	ErrBadPack = errors.New("bad archive")
	// ErrNotPack marks a file that is no zip or tar, whatever its name.
	ErrNotPack = errors.New("not a zip or tar file")
)

// packLimits stop a pack that is built to exhaust us. Event logs deflate about
// 10 to 30 times; a run of zeros deflates 1,000 times.
type packLimits struct {
	members   int
	freeBytes int64 // any pack may expand to this much,
	ratio     int64 // or to this many times its size
}

var defaultLimits = packLimits{members: 1_000_000, freeBytes: 1 << 30, ratio: 300}

// Extent says where in its pack a part is.
type Extent struct {
	Packing Packing `json:"packing"`
	Offset  int64   `json:"offset"` // in a tar.gz, counted after decompression
	Length  int64   `json:"length"`
	CRC32   uint32  `json:"crc32,omitempty"`
}

// Packing is how a pack holds a part.
type Packing string

// The packings that can be read. Any other names the reason why a part cannot.
const (
	zipStored   Packing = "zip"
	zipDeflated Packing = "zip+deflate"
	plainTar    Packing = "tar"
	gzippedTar  Packing = "tar+gzip"
)

// Unpack returns the logs inside a listed file, recognising the pack by its
// content. If the pack is cut, it returns the logs before the cut and an error.
func Unpack(ctx context.Context, opener *store.Opener, pack Log) ([]Log, error) {
	return unpack(ctx, opener, pack, defaultLimits)
}

func unpack(ctx context.Context, opener *store.Opener, pack Log, limits packLimits) ([]Log, error) {
	if pack.Pack != nil || len(pack.Parts) != 1 {
		return nil, fmt.Errorf("%w: %s: an archive inside an archive or a rolling log is not opened; unpack it first", ErrBadPack, pack.URL)
	}
	file := pack.Parts[0]
	s, err := opener.Open(ctx, pack.Dir)
	if err != nil {
		return nil, err
	}
	object := store.Object{Key: string(file.Name), Size: file.Size, Version: file.Version}
	index := &packIndex{files: tree{}, maxMembers: limits.members, maxBytes: max(limits.freeBytes, file.Size*limits.ratio)}
	cause := index.read(ctx, s, object)
	if errors.Is(cause, ErrNotPack) {
		return nil, fmt.Errorf("%s: %w", pack.URL, cause)
	}
	if isStoreError(cause) || errors.Is(cause, errPastLimit) {
		return nil, packError(pack.URL, cause)
	}
	var logs []Log
	err = index.files.drain(func(g group) error {
		logs = append(logs, Log{URL: pack.URL + "!" + place.ValidText(g.path), Dir: pack.Dir, Pack: &file, Parts: g.parts, InProgress: g.inProgress})
		return nil
	})
	return logs, errors.Join(err, packError(pack.URL, cause))
}

func isStoreError(err error) bool {
	_, ok := errors.AsType[*store.Error](err)
	return ok
}

// packError blames the pack for an error, unless it is the store's.
func packError(name string, err error) error {
	if err == nil || isStoreError(err) {
		return err
	}
	cause := err.Error() // not wrapped, or io.ErrUnexpectedEOF would pass for a cut log
	if errors.Is(err, io.ErrUnexpectedEOF) {
		cause = "it ends too early"
	}
	return fmt.Errorf("%w: %s: %s", ErrBadPack, name, cause)
}

var errPastLimit = errors.New("past a limit")

// packIndex collects a pack's files. Nothing is extracted, so their names are only labels.
type packIndex struct {
	files               tree
	members, maxMembers int
	bytes, maxBytes     int64
}

func (x *packIndex) read(ctx context.Context, s store.Store, object store.Object) error {
	blocks := &blockCache{source: store.ReaderAt(ctx, s, object)}
	head := make([]byte, sniffBytes)
	n, err := blocks.ReadAt(head, 0)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	switch sniff(head[:n]) {
	case zipStored:
		return x.readZip(blocks, object.Size)
	case plainTar:
		section := io.NewSectionReader(blocks, 0, object.Size)
		return x.readTar(plainTar, section, func() int64 {
			offset, _ := section.Seek(0, io.SeekCurrent) // cannot fail
			return offset
		})
	case gzippedTar:
		r, err := s.Open(ctx, object.Key, store.ReadOptions{Version: object.Version})
		if err != nil {
			return err
		}
		defer func() { _ = r.Close() }()
		return x.readGzippedTar(r)
	}
	return ErrNotPack
}

// count holds every member against the limits, whether it is a file or not.
func (x *packIndex) count(size int64) error {
	x.members++
	if x.members > x.maxMembers {
		return fmt.Errorf("%w: it holds more than %d files", errPastLimit, x.maxMembers)
	}
	if size < 0 || size > x.maxBytes-x.bytes {
		return fmt.Errorf("%w: it expands to more than %d bytes", errPastLimit, x.maxBytes)
	}
	x.bytes += size
	return nil
}

func (x *packIndex) add(name string, size int64, extent *Extent) {
	name = path.Clean("/" + strings.ReplaceAll(name, `\`, "/"))[1:] // Windows' zip writes backslashes
	if name == "" || slices.ContainsFunc(strings.Split(name, "/"), isClutter) {
		return
	}
	x.files.add(name, Part{Size: size, Extent: extent}, true)
}

func (x *packIndex) readZip(r io.ReaderAt, size int64) error {
	pack, err := zip.NewReader(r, size)
	if errors.Is(err, zip.ErrFormat) {
		return errors.New("its table of contents is missing or damaged; was the download cut?")
	}
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) {
		return err
	}
	for _, file := range pack.File {
		if err := x.count(int64(file.UncompressedSize64)); err != nil {
			return err
		}
	}
	for _, file := range pack.File {
		if !file.Mode().IsRegular() || strings.HasSuffix(file.Name, `\`) {
			continue
		}
		offset, err := file.DataOffset()
		if isStoreError(err) {
			return err
		}
		extent := &Extent{Offset: offset, Length: int64(file.CompressedSize64), CRC32: file.CRC32}
		switch {
		case err != nil || extent.Length < 0:
			extent.Packing = "a damaged header"
		case file.Flags&1 != 0:
			extent.Packing = "encryption"
		case file.Method == zip.Store:
			extent.Packing = zipStored
		case file.Method == zip.Deflate:
			extent.Packing = zipDeflated
		default:
			extent.Packing = Packing(fmt.Sprintf("compression method %d", file.Method))
		}
		x.add(file.Name, int64(file.UncompressedSize64), extent)
	}
	return nil
}

func (x *packIndex) readGzippedTar(r io.Reader) error {
	inflated, err := gzip.NewReader(bufio.NewReaderSize(r, blockBytes))
	if err != nil {
		return err
	}
	// Headers and padding count too, since they also take time to inflate.
	limited := &io.LimitedReader{R: inflated, N: x.maxBytes}
	err = x.readTar(gzippedTar, limited, func() int64 { return x.maxBytes - limited.N })
	if err == nil {
		_, err = io.Copy(io.Discard, limited) // reaches gzip's checksum
	}
	switch {
	case limited.N == 0:
		return fmt.Errorf("%w: it expands to more than %d bytes", errPastLimit, x.maxBytes)
	case errors.Is(err, gzip.ErrChecksum):
		clear(x.files) // any of them could be the damaged one
	case errors.Is(err, gzip.ErrHeader):
		return nil // padding after the stream, as tape tools write
	}
	return err
}

func (x *packIndex) readTar(packing Packing, r io.Reader, offset func() int64) error {
	pack := tar.NewReader(r)
	for {
		header, err := pack.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil && !errors.Is(err, tar.ErrInsecurePath) {
			return err
		}
		if err := x.count(header.Size); err != nil {
			return err
		}
		extent := &Extent{Packing: packing, Offset: offset(), Length: header.Size}
		switch {
		case header.Typeflag == tar.TypeGNUSparse || header.PAXRecords["GNU.sparse.realsize"]+header.PAXRecords["GNU.sparse.size"] != "":
			extent.Packing = "sparse storage"
		case header.Typeflag != tar.TypeReg:
			continue
		}
		x.add(header.Name, header.Size, extent)
	}
}

const blockBytes = 128 << 10

// blockCache turns the many small reads of headers into few requests.
type blockCache struct {
	source io.ReaderAt
	offset int64
	block  []byte
}

func (c *blockCache) ReadAt(p []byte, offset int64) (int, error) {
	if offset < 0 {
		return 0, errors.New("negative offset")
	}
	if offset < c.offset || offset-c.offset > int64(len(c.block)-len(p)) {
		block := make([]byte, max(blockBytes, len(p)))
		n, err := c.source.ReadAt(block, offset)
		if err != nil && !errors.Is(err, io.EOF) {
			return 0, err
		}
		c.offset, c.block = offset, block[:n]
	}
	n := copy(p, c.block[offset-c.offset:])
	if n < len(p) {
		return n, io.EOF
	}
	return n, nil
}
