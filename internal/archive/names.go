package archive

import (
	"strings"

	"github.com/stagescan/stagescan/internal/logname"
)

var packSuffixes = []string{".zip", ".tar", ".tar.gz", ".tgz"}

func parseName(name Name) logname.Name { return logname.Parse(string(name)) }

// isClutter reports whether a file or directory is a tool's own bookkeeping,
// such as Hadoop's checksums, EMR's directory markers and macOS's resource forks.
func isClutter(name string) bool {
	return strings.HasPrefix(name, ".") || name == "__MACOSX" || strings.HasSuffix(name, "_$folder$")
}

func isPackName(name string) bool {
	for _, suffix := range packSuffixes {
		if len(name) >= len(suffix) && strings.EqualFold(name[len(name)-len(suffix):], suffix) {
			return true
		}
	}
	return false
}

// PackOf returns the URL of the pack that a log's URL lies in or names.
func PackOf(logURL string) (packURL string, ok bool) {
	for i := range len(logURL) {
		if logURL[i] == '!' && isPackName(logURL[:i]) {
			return logURL[:i], true
		}
	}
	if isPackName(logURL) {
		return logURL, true
	}
	return "", false
}
