package coordinator

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/stagescan/stagescan/internal/archive"
	"github.com/stagescan/stagescan/internal/place"
)

// Filter chooses logs by their paths. The zero value chooses all.
type Filter struct{ include, exclude globs }

// NewFilter keeps the logs that match any of include, if there are any, and
// none of exclude.
//
// A pattern matches whole names anywhere in a log's path below its source, with
// or without the suffixes of its file, or from the top if it is an absolute
// path or a URL. In it, * stands for any part of a name, ** for any number of names,
// ? for one character and [a-z] or [!a-z] for one of a set.
func NewFilter(include, exclude []string) (f Filter, err error) {
	if f.include, err = compileGlobs(include); err == nil {
		f.exclude, err = compileGlobs(exclude)
	}
	return f, err
}

// glob is a pattern in doublestar's syntax.
type glob struct {
	pattern  string
	absolute bool
}

type globs []glob

var (
	// A "!" leads into a zip or tar file, as a slash does into a folder.
	asPath = strings.NewReplacer("!", "/")
	// Braces and backslashes are plain characters to us, and doublestar would let a negated set match a slash.
	asPattern    = strings.NewReplacer("[!", "[!/", "[^", "[!/", "!", "/", `\`, `\\`, "{", `\{`, "}", `\}`)
	characterSet = regexp.MustCompile(`\[[^]]+\]`)
)

func compileGlobs(list []string) (compiled globs, err error) {
	for _, typed := range list {
		text, err := withCanonicalStore(typed)
		if err != nil {
			return nil, err
		}
		pattern := asPattern.Replace(strings.TrimSuffix(strings.TrimPrefix(text, "./"), "/"))
		if pattern == "" || !doublestar.ValidatePattern(pattern) || slices.ContainsFunc(characterSet.FindAllString(pattern, -1), isMalformedSet) {
			return nil, fmt.Errorf("%q is no valid pattern", typed)
		}
		if folder, ok := strings.CutSuffix(pattern, "/**"); ok {
			pattern = folder + "/*" // or it would also match a log that is named like the folder
		}
		absolute := strings.HasPrefix(text, "/") || strings.Contains(text, "://")
		if !absolute {
			pattern = "**/" + pattern
		}
		// What matches a folder matches all that it holds.
		compiled = append(compiled, glob{pattern, absolute}, glob{pattern + "/**", absolute})
	}
	return compiled, nil
}

// isMalformedSet finds a slip such as [z-a], which doublestar would take for an empty set.
func isMalformedSet(set string) bool {
	_, err := regexp.Compile(set)
	return err != nil
}

// literalStore matches the scheme and host of a pattern, unless they hold a wildcard.
var literalStore = regexp.MustCompile(`^(\w+://[^/*?[]*|file:)(/|$)`)

// withCanonicalStore spells a pattern's store as the URLs of logs do, such as s3 for s3a.
func withCanonicalStore(glob string) (string, error) {
	top := literalStore.FindString(glob)
	if top == "" {
		return glob, nil
	}
	u, err := place.Parse(top)
	return strings.TrimSuffix(u.String(), "/") + "/" + glob[len(top):], err
}

// keeps reports whether the filter chooses a log that was listed in sources.
func (f Filter) keeps(log archive.Log, sources []place.URL) bool {
	if f.include == nil && f.exclude == nil {
		return true
	}
	urls := []string{log.URL}
	if log.Pack == nil && len(log.Parts) == 1 {
		urls = append(urls, log.Dir.Join(string(log.Parts[0].Name)).String())
	}
	return (f.include == nil || f.include.match(urls, sources)) && (f.exclude == nil || !f.exclude.match(urls, sources))
}

// excludesAll reports whether the filter leaves out every log that a directory could hold.
func (f Filter) excludesAll(dir place.URL, sources []place.URL) bool {
	return f.exclude != nil && f.exclude.match([]string{dir.String() + "/"}, sources)
}

func (patterns globs) match(urls []string, sources []place.URL) bool {
	for _, url := range urls {
		whole := asPath.Replace(url)
		relative, absolute := []string{asPath.Replace(below(url, sources))}, []string{whole, strings.TrimPrefix(whole, "file://")}
		for _, g := range patterns {
			paths := relative
			if g.absolute {
				paths = absolute
			}
			if slices.ContainsFunc(paths, g.match) {
				return true
			}
		}
	}
	return false
}

func (g glob) match(path string) bool { return doublestar.MatchUnvalidated(g.pattern, path) }

// below returns a log's path within its source, or its name if it is the source.
func below(url string, sources []place.URL) string {
	for _, source := range sources {
		if rest, ok := strings.CutPrefix(url, strings.TrimSuffix(source.String(), "/")); ok && rest != "" && strings.Contains("/!", rest[:1]) {
			return rest[1:]
		}
	}
	return url[strings.LastIndexByte(url, '/')+1:]
}
