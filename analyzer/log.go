package analyzer

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"regexp"

	"github.com/stagescan/stagescan/internal/logname"
)

// Log is one event log: a single file, or the parts of a rolling log.
type Log struct {
	URL string // names the log in results and errors
	// Parts are read in order. A compacted log starts at its last .compact part.
	Parts      []Part
	InProgress bool // its name or marker file says that it is still being written
}

// Part is one file of a log, in any codec.
type Part struct {
	// Name is the file's base name, which tells a rolling log's part number and
	// whether the part is compacted.
	Name string
	Size int64 // stored bytes; 0 if unknown
	// Version changes whenever the content does. [Capture] resumes only after
	// parts whose name, size and version are unchanged.
	Version string
	// Open returns the stored bytes. Any error from it or from reading, other
	// than io.EOF, fails the replay: a broken download is not a cut log. But one
	// that matches [ErrUnreadable] costs only this part, if there are others.
	Open func(ctx context.Context) (io.ReadCloser, error)
	// OpenAt, if set, returns them from an offset on. [CaptureSegments] then resumes within a single growing file.
	OpenAt func(ctx context.Context, offset int64) (io.ReadCloser, error)
}

// File returns the log that one local file holds.
func File(path string) Log {
	return Log{
		URL:        path,
		InProgress: logname.Parse(filepath.Base(path)).InProgress,
		Parts: []Part{{
			Name: filepath.Base(path),
			Open: func(context.Context) (io.ReadCloser, error) { return os.Open(path) },
		}},
	}
}

func (l Log) size() (stored int64) {
	for _, part := range l.Parts {
		stored += part.Size
	}
	return stored
}

// number returns N of a rolling log's part, events_N_<application>.
func (p Part) number() (int, bool) {
	n, _, rolling := logname.Parse(p.Name).RollingPart()
	return n, rolling
}

func (p Part) compacted() bool { return logname.Parse(p.Name).Compact }

// applicationInName matches the ids of YARN, standalone, local mode and Kubernetes, and an attempt.
var applicationInName = regexp.MustCompile(`(application_\d+_\d+|app-\d{14}-\d+|local-\d{13}|spark-[0-9a-f]{32})(?:_(\d+))?`)

// identity takes the application's id and attempt from the name of the log or of its first part, if that has them.
func (l Log) identity() (id, attempt string) {
	matches := applicationInName.FindAllStringSubmatch(l.URL+"/"+l.Parts[0].Name, -1)
	if len(matches) == 0 {
		return "", ""
	}
	innermost := matches[len(matches)-1]
	return innermost[1], innermost[2]
}
