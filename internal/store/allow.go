package store

import (
	"fmt"
	"slices"
	"strings"

	"github.com/stagescan/stagescan/internal/place"
)

// AllowList limits the URLs that a process will touch. An empty list allows all.
type AllowList []place.URL

// ParseAllowList reads prefixes as [Parse] does.
func ParseAllowList(prefixes []string) (AllowList, error) {
	var list AllowList
	for _, prefix := range prefixes {
		u, err := place.Parse(prefix)
		if err != nil {
			return nil, err
		}
		list = append(list, u)
	}
	return list, nil
}

// Check returns [ErrNotAllowed] unless u is a listed prefix or lies below one.
// Prefixes match whole path segments, and with the same endpoint and profile only.
func (l AllowList) Check(u place.URL) error {
	if len(l) == 0 {
		return nil
	}
	for _, prefix := range l {
		if key, ok := prefix.Rel(u); ok && !climbs(key) && prefix.Option("profile") == u.Option("profile") {
			return nil
		}
	}
	return fmt.Errorf("%s: %w", u.Display(), ErrNotAllowed)
}

// climbs reports whether a key could name something outside its store.
func climbs(key string) bool {
	return strings.Contains(key, "..") && slices.Contains(strings.Split(key, "/"), "..")
}
