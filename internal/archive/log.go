// Package archive groups listed files into event logs, and opens their parts.
//
// A log is a single file, a rolling directory or a Databricks directory, and
// any of those can lie inside a pack: a zip, tar or tar.gz file. Grouping goes
// by names alone, so that listing opens nothing but packs.
package archive

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"io/fs"
	"net/url"
	"time"

	"github.com/stagescan/stagescan/internal/place"
	"github.com/stagescan/stagescan/internal/store"
)

// Log says where one event log's bytes are. It is plain data without
// credentials, and survives encoding/json.
type Log struct {
	// URL names the log: canonical, without codec or .inprogress suffix, and
	// "pack!member" inside a pack.
	URL string `json:"url"`
	// Dir holds Pack, or the parts if there is no pack.
	Dir  place.URL `json:"dir"`
	Pack *Part     `json:"pack,omitempty"`
	// Parts are in reading order, from the last compacted one on.
	Parts      []Part `json:"parts"`
	InProgress bool   `json:"in_progress,omitempty"`
}

// Part is one file of a log.
type Part struct {
	Name      Name        `json:"name"` // without any directory
	Size      int64       `json:"size"`
	Version   string      `json:"version,omitempty"`
	ModMillis int64       `json:"modified_ms,omitempty"`
	Mode      fs.FileMode `json:"mode,omitempty"`
	Extent    *Extent     `json:"extent,omitempty"` // set inside a pack
}

// Name is a file name. Its text form is escaped, because JSON would damage
// a name that is not UTF-8.
type Name string

// MarshalText escapes the name.
func (n Name) MarshalText() ([]byte, error) { return []byte(url.PathEscape(string(n))), nil }

// UnmarshalText reads what MarshalText wrote.
func (n *Name) UnmarshalText(text []byte) error {
	name, err := url.PathUnescape(string(text))
	*n = Name(name)
	return err
}

// files returns the stored files that the log is read from.
func (l Log) files() []Part {
	if l.Pack != nil {
		return []Part{*l.Pack}
	}
	return l.Parts
}

// Size returns the bytes of the parts, in their own codecs.
func (l Log) Size() int64 {
	var size int64
	for _, part := range l.Parts {
		size += part.Size
	}
	return size
}

// ModTime returns when the log, or its pack, was last written.
func (l Log) ModTime() time.Time {
	var latest int64
	for _, file := range l.files() {
		latest = max(latest, file.ModMillis)
	}
	return time.UnixMilli(latest).UTC()
}

// Fingerprint changes whenever the log does. All logs of a pack share the pack's.
func (l Log) Fingerprint() string {
	facts := make([]byte, 1, 256)
	if l.InProgress && l.Pack == nil {
		facts[0] = 1
	}
	for _, file := range l.files() {
		facts = append(append(facts, file.Name...), 0)
		facts = append(append(facts, file.Version...), 0)
		facts = binary.AppendVarint(facts, file.Size)
	}
	sum := sha256.Sum256(facts)
	return hex.EncodeToString(sum[:12])
}

// Mode returns permissions for a file made from the log that let no more people
// read it than can read the log. Where the store has no modes, that is the owner alone.
func (l Log) Mode() fs.FileMode {
	mode := fs.FileMode(0o644)
	for _, file := range l.files() {
		mode &= file.Mode
	}
	return mode | 0o600
}

// Within checks every file of the log against an allow list.
func (l Log) Within(allowed store.AllowList) error {
	for _, file := range l.files() {
		if err := allowed.Check(l.Dir.Join(string(file.Name))); err != nil {
			return err
		}
	}
	return nil
}
