package archive

import (
	"context"
	"errors"
	"strings"

	"github.com/stagescan/stagescan/internal/place"
	"github.com/stagescan/stagescan/internal/store"
)

// Find returns the log whose canonical URL is u, as it is now. It lists only
// the names that could belong to it. A log that is gone gives store.ErrNotFound.
func Find(ctx context.Context, opener *store.Opener, u place.URL) (Log, error) {
	want := u.String()
	if pack, ok := PackOf(u.Path); ok {
		u.Path = pack
	}
	parent, name := u.Split()
	prefix := parseName(Name(name)).Stem
	if strings.HasPrefix(name, rollingStem) {
		prefix = "" // its parts and its marker start differently
	}
	log, err := findIn(ctx, opener, u, "", want)
	if errors.Is(err, store.ErrNotFound) {
		log, err = findIn(ctx, opener, parent, prefix, want)
	}
	if errors.Is(err, store.ErrNotFound) {
		err = missing(u)
	}
	return log, err
}

// Refresh returns a listed log as it is now: Spark renames a log when it ends,
// and the History Server replaces parts when it compacts.
func Refresh(ctx context.Context, opener *store.Opener, log Log) (Log, error) {
	if log.URL == log.Dir.String() {
		return findIn(ctx, opener, log.Dir, "", log.URL)
	}
	prefix := ""
	if files := log.files(); len(files) == 1 && familyOf(files[0]) == "" {
		prefix = parseName(files[0].Name).Stem
	}
	return findIn(ctx, opener, log.Dir, prefix, log.URL)
}

// findIn looks for a log among the files of dir whose names start with prefix.
func findIn(ctx context.Context, opener *store.Opener, dir place.URL, prefix, want string) (Log, error) {
	s, err := opener.Open(ctx, dir)
	if err != nil {
		return Log{}, err
	}
	l := newListing(opener, Options{SkipPack: func(pack Log) bool { return !strings.HasPrefix(want, pack.URL) }})
	err = s.List(ctx, "", store.ListOptions{Shallow: true, Prefix: prefix}, func(object store.Object) error {
		if !object.Dir && !isClutter(object.Key) {
			l.add(dir, object, prefix == "")
		}
		return nil
	})
	if err != nil {
		return Log{}, err
	}
	var found *Log
	err = l.drain(ctx, func(log Log) error {
		// A file may have been listed under its full name, to set it apart from a neighbour.
		fullName := log.Pack == nil && len(log.Parts) == 1 && log.Dir.Join(string(log.Parts[0].Name)).String() == want
		if log.URL == want || (found == nil && fullName) {
			log.URL = want
			found = &log
		}
		return nil
	})
	if err != nil {
		return Log{}, err
	}
	if found == nil {
		return Log{}, store.NewError(store.OpList, dir, store.ErrNotFound)
	}
	return *found, nil
}
