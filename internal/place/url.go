// Package place names files and folders on any store. It reads and writes none.
package place

import (
	"fmt"
	"net/url"
	"path"
	"strings"
	"unicode/utf8"
)

// The canonical schemes.
const (
	SchemeFile  = "file"
	SchemeS3    = "s3"
	SchemeGCS   = "gs"
	SchemeAzure = "azblob"
	SchemeHDFS  = "hdfs"
)

// URL is the place of a file or directory. It holds no credentials and is comparable.
//
// To hand a URL to another process, marshal it: String drops the options.
type URL struct {
	Scheme string
	// Host is the bucket, Azure's "container" or "container@account", or HDFS's
	// name node or name service. It is empty on local disk.
	Host string
	// Path is literal, with no escapes and no slash at either end.
	Path string
	// Options say how to reach the store, as a sorted query string.
	Options string
}

// String returns the canonical form, such as "s3://bucket/a b" or "file:///var/log".
// As in Hadoop, nothing is escaped but bytes that are not UTF-8.
func (u URL) String() string {
	if u.Path == "" && u.Host != "" {
		return u.Scheme + "://" + u.Host
	}
	return u.Scheme + "://" + u.Host + "/" + ValidText(u.Path)
}

// Display returns the form for people: a plain path on local disk, else the canonical form.
func (u URL) Display() string {
	if u.IsLocal() {
		return ValidText(u.LocalPath())
	}
	return u.String()
}

// IsLocal reports whether u is on local disk.
func (u URL) IsLocal() bool { return u.Scheme == SchemeFile }

// LocalPath returns the absolute path of a URL on local disk.
func (u URL) LocalPath() string { return "/" + u.Path }

// Option returns the value of one option, or "".
func (u URL) Option(name string) string {
	values, _ := url.ParseQuery(u.Options) // Parse wrote it
	return values.Get(name)
}

// Join returns the URL of a key below u.
func (u URL) Join(key string) URL {
	u.Path = JoinKey(u.Path, key)
	return u
}

// Split returns u's parent and u's name in it. The top of a store is its own parent.
func (u URL) Split() (parent URL, name string) {
	u.Path, name = SplitKey(u.Path)
	return u, name
}

// Rel returns the key of other below u, and whether other is u or lies below it.
func (u URL) Rel(other URL) (key string, ok bool) {
	if u.Scheme != other.Scheme || u.Host != other.Host || u.Option("endpoint") != other.Option("endpoint") {
		return "", false
	}
	return RelKey(u.Path, other.Path)
}

// MarshalText returns an escaped form that keeps every byte and the options.
func (u URL) MarshalText() ([]byte, error) {
	if u == (URL{}) {
		return nil, nil
	}
	text := u.Scheme + "://" + u.Host + (&url.URL{Path: "/" + u.Path}).EscapedPath()
	if u.Options != "" {
		text += "?" + u.Options
	}
	return []byte(text), nil
}

// UnmarshalText reads what MarshalText wrote, and checks it as [Parse] would.
func (u *URL) UnmarshalText(text []byte) error {
	if len(text) == 0 {
		*u = URL{}
		return nil
	}
	scheme, rest, _ := strings.Cut(string(text), "://")
	rest, query, _ := strings.Cut(rest, "?")
	host, escaped, _ := strings.Cut(rest, "/")
	literal, err := url.PathUnescape(escaped)
	if err == nil {
		*u, err = assemble(scheme, host, literal, query)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", Redact(string(text)), err)
	}
	return nil
}

// JoinKey joins two keys, either of which may be empty. Unlike path.Join it
// cleans nothing, because "a//b" and "a/b" are different objects.
func JoinKey(dir, key string) string {
	if dir == "" || key == "" {
		return dir + key
	}
	return dir + "/" + key
}

// SplitKey returns a key's directory and name.
func SplitKey(key string) (dir, name string) {
	dir, name = path.Split(key)
	return strings.TrimSuffix(dir, "/"), name
}

// RelKey returns key relative to dir, and whether key is dir or lies below it.
func RelKey(dir, key string) (string, bool) {
	switch {
	case dir == "":
		return key, true
	case key == dir:
		return "", true
	case len(key) > len(dir) && key[len(dir)] == '/' && key[:len(dir)] == dir:
		return key[len(dir)+1:], true
	}
	return "", false
}

// ValidText writes the bytes of a name that are not UTF-8 as %XX.
func ValidText(name string) string {
	if utf8.ValidString(name) {
		return name
	}
	var text []byte
	for name != "" {
		r, size := utf8.DecodeRuneInString(name)
		if r == utf8.RuneError && size == 1 {
			text = fmt.Appendf(text, "%%%02X", name[0])
		} else {
			text = append(text, name[:size]...)
		}
		name = name[size:]
	}
	return string(text)
}

// AzureParts splits the host of a URL on Azure. The domain is that of its cloud. On other stores all are empty.
func (u URL) AzureParts() (container, account, domain string) {
	if u.Scheme != SchemeAzure {
		return "", "", ""
	}
	container, account, _ = strings.Cut(u.Host, "@")
	domain, sovereign := strings.CutPrefix(u.Option("endpoint"), "https://"+account+".blob.")
	if !sovereign {
		domain = "core.windows.net"
	}
	return container, account, domain
}
