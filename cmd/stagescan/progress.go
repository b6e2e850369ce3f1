package main

import (
	"cmp"
	"fmt"
	"io"
	"log/slog"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"

	"github.com/stagescan/stagescan/coordinator"
	"github.com/stagescan/stagescan/internal/humanize"
	"github.com/stagescan/stagescan/internal/safetext"
	"github.com/stagescan/stagescan/sink/commit"
)

const (
	redrawEvery      = 100 * time.Millisecond
	logProgressEvery = 30 * time.Second
	eraseLine        = "\r\x1b[K"
)

// progressDisplay keeps one line of progress at the foot of a terminal, below
// whatever is written through it. Off a terminal, progress is logged now and then.
type progressDisplay struct {
	out   io.Writer
	width func() int // nil off a terminal

	mu      sync.Mutex
	drawn   bool
	shownAt time.Time
	first   coordinator.Progress // of the present phase
	firstAt time.Time
}

func newProgressDisplay(stderr io.Writer) *progressDisplay {
	d := &progressDisplay{out: stderr, shownAt: time.Now()}
	if file, ok := stderr.(*os.File); ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb" {
		d.width = func() int {
			if width, _, err := term.GetSize(int(file.Fd())); err == nil && width > 1 {
				return width
			}
			return 80
		}
	}
	return d
}

func (d *progressDisplay) Write(p []byte) (int, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.erase()
	return d.out.Write(p)
}

func (d *progressDisplay) clear() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.erase()
}

func (d *progressDisplay) erase() {
	if d.drawn {
		d.drawn = false
		_, _ = io.WriteString(d.out, eraseLine)
	}
}

// show takes calls from one goroutine only.
func (d *progressDisplay) show(p coordinator.Progress, logger *slog.Logger) {
	now := time.Now()
	newPhase := p.Phase != d.first.Phase || p.Run != d.first.Run || p.Total != d.first.Total
	if newPhase {
		d.first, d.firstAt = p, now
	}
	switch since := now.Sub(d.shownAt); {
	case d.width == nil && since >= logProgressEvery:
		logger.Info("progress", "run", p.Run, "phase", p.Phase, "done", p.Done, "total", p.Total)
	case d.width != nil && (newPhase || since >= redrawEvery):
		line := safetext.Cut(safetext.Line(progressLine(d.first, p, now.Sub(d.firstAt))), d.width()-1)
		d.mu.Lock()
		defer d.mu.Unlock()
		d.drawn = true
		_, _ = io.WriteString(d.out, eraseLine+line)
	default:
		return
	}
	d.shownAt = now
}

var phaseVerbs = map[string]string{
	string(commit.TaskRead):     "Reading logs",
	string(commit.TaskTimeline): "Reading Hudi timelines",
	string(commit.TaskCarry):    "Sorting into buckets",
	string(commit.TaskMerge):    "Writing partitions",
	string(commit.TaskPublish):  "Publishing files",
	string(commit.TaskExport):   "Writing Iceberg metadata",
}

// progressLine describes a phase. Its rate counts from first, as a resumed run does not start at zero.
func progressLine(first, p coordinator.Progress, elapsed time.Duration) string {
	if p.Phase == coordinator.PhaseList {
		if p.Done == 0 {
			return "Listing"
		}
		return "Listing: " + humanize.Plural(p.Done, "log")
	}
	fraction := func(p coordinator.Progress) float64 {
		if p.TotalBytes > 0 {
			return min(1, float64(p.DoneBytes)/float64(p.TotalBytes))
		}
		return float64(p.Done) / float64(max(p.Total, 1))
	}
	const barWidth = 16
	filled := int(fraction(p) * barWidth)
	line := fmt.Sprintf("%s [%s%s] %s/%s", cmp.Or(phaseVerbs[p.Phase], "Working"),
		strings.Repeat("=", filled), strings.Repeat(" ", barWidth-filled), humanize.Count(p.Done), humanize.Count(p.Total))

	gained := fraction(p) - fraction(first)
	switch {
	case p.Waiting != "":
		return line + ", " + p.Waiting
	case gained <= 0 || elapsed < time.Second/2:
		return line
	}
	line += fmt.Sprintf(", %s/s", humanize.Number(float64(p.Done-first.Done)/elapsed.Seconds()))
	if p.TotalBytes > 0 {
		line += fmt.Sprintf(", %s/s", humanize.Bytes(int64(float64(p.DoneBytes-first.DoneBytes)/elapsed.Seconds())))
	}
	left := time.Duration(float64(elapsed) * (1 - fraction(p)) / gained)
	return line + ", " + left.Round(time.Second).String() + " left"
}
