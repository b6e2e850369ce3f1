// Package source hands logs on any store to the analyzer, which knows no stores.
package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"runtime/debug"
	"strings"

	"github.com/stagescan/stagescan/analyzer"
	"github.com/stagescan/stagescan/internal/archive"
	"github.com/stagescan/stagescan/internal/place"
	"github.com/stagescan/stagescan/internal/store"
)

// ErrGone marks a log that was deleted after it was listed.
var ErrGone = errors.New("deleted while it was being scanned")

// Reader finds and reads logs. It is safe for concurrent use.
type Reader struct {
	opener *store.Opener
	parts  *archive.Reader
}

// New returns a reader that reaches stores through opener, or through its own if that is nil.
func New(opener *store.Opener) *Reader {
	if opener == nil {
		opener = new(store.Opener)
	}
	return &Reader{opener, archive.NewReader(opener)}
}

// Close frees temporary space. It leaves the opener alone.
func (r *Reader) Close() error { return r.parts.Close() }

// Logs returns the logs at the given paths or URLs, for callers that read a few and exit.
func Logs(ctx context.Context, locations ...string) ([]analyzer.Log, error) {
	r := New(nil)
	listed, err := r.Resolve(ctx, locations...)
	if err != nil {
		return nil, err
	}
	logs := make([]analyzer.Log, len(listed))
	for i, log := range listed {
		logs[i] = r.Log(log)
	}
	return logs, nil
}

// Resolve returns the logs at paths or URLs that a user typed, each once. A
// location is anything that scan takes, or a log's URL from the dataset.
// Beside an error, it returns the logs that could be listed all the same.
func (r *Reader) Resolve(ctx context.Context, locations ...string) ([]archive.Log, error) {
	var logs []archive.Log
	var failures []error
	seen := map[string]bool{}
	for _, location := range locations {
		found, err := r.resolve(ctx, location)
		failures = append(failures, err)
		for _, log := range found {
			// Files that differ only in their suffixes share a URL when named one by one.
			if key := log.URL + log.Fingerprint(); !seen[key] {
				seen[key] = true
				logs = append(logs, log)
			}
		}
	}
	return logs, errors.Join(failures...)
}

func (r *Reader) resolve(ctx context.Context, location string) ([]archive.Log, error) {
	u, err := place.Parse(location)
	if err != nil {
		return nil, err
	}
	var logs []archive.Log
	var denied []error
	opts := archive.Options{Denied: func(_ place.URL, err error) { denied = append(denied, err) }}
	err = archive.List(ctx, r.opener, []place.URL{u}, opts, func(log archive.Log) error {
		logs = append(logs, log)
		return nil
	})
	if errors.Is(err, store.ErrNotFound) {
		if log, err := archive.Find(ctx, r.opener, u); err == nil {
			return []archive.Log{log}, nil
		}
	}
	return logs, cmp.Or(err, errors.Join(denied...))
}

// shownLogs is how many logs an error names.
const shownLogs = 5

// One returns the only log at a location, passing over files that hold no events.
// If there are several, the error names some.
func (r *Reader) One(ctx context.Context, location string) (archive.Log, error) {
	listed, err := r.resolve(ctx, location)
	switch {
	case err != nil: // also for a folder within it, which could hold the log that is wanted
		return archive.Log{}, err
	case len(listed) == 0:
		return archive.Log{}, fmt.Errorf("%s holds no files", place.Redact(location))
	case len(listed) == 1:
		return listed[0], nil
	}
	var logs []archive.Log
	strays := 0
	for i := 0; i < len(listed) && len(logs) < shownLogs; i++ {
		// One that cannot be read may be the log that is wanted, so it stays in.
		err := r.Read(ctx, listed[i], func(log analyzer.Log) error { return analyzer.Probe(ctx, log) })
		if errors.Is(err, analyzer.ErrNotEventLog) || errors.Is(err, ErrGone) {
			strays++
		} else {
			logs = append(logs, listed[i])
		}
	}
	switch {
	case ctx.Err() != nil:
		return archive.Log{}, ctx.Err()
	case len(logs) == 0:
		return archive.Log{}, fmt.Errorf("%s holds %d files, and none is a Spark event log", place.Redact(location), len(listed))
	case len(logs) == 1:
		return logs[0], nil
	}
	var examples strings.Builder
	for _, log := range logs {
		fmt.Fprintf(&examples, "\n  %q", log.URL)
	}
	return archive.Log{}, fmt.Errorf("%s holds %d logs; name one, such as:%s", place.Redact(location), len(listed)-strays, &examples)
}

// Read calls read with a listed log, and again if the listing proves wrong: when
// the log was renamed or compacted since, or is a pack under another name.
// A panic meanwhile gives [analyzer.ErrPanic], so that it fails this log alone.
func (r *Reader) Read(ctx context.Context, log archive.Log, read func(analyzer.Log) error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%s: %w: %v\n%s", log.URL, analyzer.ErrPanic, cause, debug.Stack())
		}
	}()
	err = read(r.Log(log))
	// S3 says "denied" for a missing file unless we may list the whole bucket.
	mayHaveMoved := errors.Is(err, store.ErrNotFound) || errors.Is(err, store.ErrDenied) || errors.Is(err, store.ErrChanged)
	if mayHaveMoved {
		switch current, err := archive.Refresh(ctx, r.opener, log); {
		case err == nil:
			log = current
		case errors.Is(err, store.ErrNotFound):
			return fmt.Errorf("%s: %w", log.URL, ErrGone)
		case !store.IsPermanent(err):
			return err
		}
	}
	if mayHaveMoved || (store.IsPermanent(err) && len(log.Parts) > 1) {
		err = read(withoutRefusedParts(r.Log(log)))
	}
	if !errors.Is(err, archive.ErrPacked) {
		return err
	}
	inside, err := archive.Unpack(ctx, r.opener, log)
	switch {
	case err != nil:
		return classify(err)
	case len(inside) == 0:
		return fmt.Errorf("%s: %w: an empty archive", log.URL, analyzer.ErrNotEventLog)
	case len(inside) > 1:
		// Jars and spreadsheets are zips too.
		return fmt.Errorf("%s: %w: an archive of %d files; to scan them, end its name in .zip, .tar or .tar.gz",
			log.URL, analyzer.ErrNotEventLog, len(inside))
	}
	inside[0].URL = log.URL
	return read(r.Log(inside[0]))
}

// withoutRefusedParts lets the analyzer pass over those of a log's several parts that the store will not hand out.
func withoutRefusedParts(log analyzer.Log) analyzer.Log {
	for i, part := range log.Parts {
		log.Parts[i].Open = func(ctx context.Context) (io.ReadCloser, error) {
			body, err := part.Open(ctx)
			if store.IsPermanent(err) && len(log.Parts) > 1 {
				err = unreadable{err}
			}
			return body, err
		}
	}
	return log
}

// Log returns a listed log as the analyzer takes it. Prefer [Reader.Read].
func (r *Reader) Log(log archive.Log) analyzer.Log {
	parts := make([]analyzer.Part, len(log.Parts))
	for i, part := range log.Parts {
		version := part.Version
		if log.Pack != nil {
			version = log.Pack.Version
		}
		open := func(ctx context.Context) (io.ReadCloser, error) {
			body, err := r.parts.Open(ctx, log, part)
			if err != nil {
				return nil, classify(err)
			}
			return classifyingReader{body}, nil
		}
		parts[i] = analyzer.Part{Name: place.ValidText(string(part.Name)), Size: part.Size, Version: version, Open: open}
		if log.Pack == nil {
			parts[i].OpenAt = func(ctx context.Context, offset int64) (io.ReadCloser, error) {
				return r.parts.OpenAt(ctx, log, part, offset)
			}
		}
	}
	return analyzer.Log{URL: log.URL, Parts: parts, InProgress: log.InProgress}
}

// classify marks the faults of packs as permanent in the analyzer's terms.
func classify(err error) error {
	if errors.Is(err, archive.ErrBadPack) || errors.Is(err, archive.ErrPacked) || errors.Is(err, archive.ErrNotPack) {
		return unreadable{err}
	}
	return err
}

type unreadable struct{ error }

func (e unreadable) Is(target error) bool { return target == analyzer.ErrUnreadable }
func (e unreadable) Unwrap() error        { return e.error }

type classifyingReader struct{ io.ReadCloser }

func (r classifyingReader) Read(p []byte) (int, error) {
	n, err := r.ReadCloser.Read(p)
	return n, classify(err)
}
