package hudi

import (
	"path"
	"strings"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/analyzer/internal/plantext"
)

// findSaves returns, by SQL execution, the table that each DataFrame's save names in its options.
// Spark cuts a long list of options short, so the name or the path may be missing.
func findSaves(queries []app.Query) map[int64]table {
	saves := map[int64]table{}
	parsed := map[string]table{} // a stream repeats the same few
	for i := range queries {
		q := &queries[i]
		if topOperator(q) != saveCommand {
			continue
		}
		target, seen := parsed[q.Arguments]
		if !seen {
			options := plantext.ParseSave(q.Arguments).Options
			target = table{options["hoodie.table.name"], strings.TrimRight(options["path"], "/")}
			parsed[q.Arguments] = target
		}
		saves[q.ID] = target
	}
	return saves
}

// spellings gives each table one base path. Hudi qualifies the paths in its
// labels, while a user may leave out the scheme and the host.
type spellings map[string][]string // by the part after the host

// of returns the first spelling that fits a path, which is itself if it is new. A relative path has none.
func (s spellings) of(basePath string) string {
	host, rest := splitHost(basePath)
	if rest = path.Clean(rest); !path.IsAbs(rest) {
		return ""
	}
	for _, known := range s[rest] {
		if knownHost, _ := splitHost(known); host == "" || host == knownHost {
			return known
		}
	}
	s[rest] = append(s[rest], basePath)
	return basePath
}

func splitHost(location string) (host, rest string) {
	if _, after, found := strings.Cut(location, "://"); found {
		host, rest, _ = strings.Cut(after, "/")
		return host, "/" + rest
	}
	return "", strings.TrimPrefix(location, "file:")
}
