package main

import (
	"bufio"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"
)

func defineStream(flags *flag.FlagSet) func(*workspace) error {
	young, old := flags.Int("young", 30, "the first age, in days"), flags.Int("old", 300, "the second")
	stages := flags.Int64("stages", 2880, "stages a day, with 2 tasks each")
	nights := flags.Int("nights", 7, "nights to take the median of")
	return func(w *workspace) error {
		var streams []*growingStream
		var contenders []func() (cost, error)
		for _, age := range []int{*young, *old} {
			g, err := newGenerator()
			if err != nil {
				return err
			}
			s := &growingStream{workspace: w, generator: g, name: fmt.Sprint("stream", age), stagesEachDay: *stages}
			if s.first, err = s.scanAfter(age); err != nil {
				return err
			}
			streams, contenders = append(streams, s), append(contenders, func() (cost, error) { return s.scanAfter(1) })
		}
		costs, err := medians(*nights, contenders...)
		if err != nil {
			return err
		}
		printHeader("Scan | " + costColumns + " | kB written | CPU against the younger")
		for i, s := range streams {
			age := s.days - *nights
			printRow("the first, of %d days | %s | |", age, s.first.cells())
			printRow("one more day, at %d | %s | %d | %.2f", age, costs[i].cells(), s.writtenBytes/1000, costs[i].cpu.Seconds()/costs[0].cpu.Seconds())
		}
		return nil
	}
}

// growingStream is a rolling log with a part for each day, and a dataset of its own.
type growingStream struct {
	*workspace
	*generator
	name          string
	stagesEachDay int64
	days          int

	first        cost
	writtenBytes int64 // by the last scan
}

func (s *growingStream) scanAfter(days int) (cost, error) {
	folder, out := s.path(s.name, "eventlog_v2_"+s.name), s.path(s.name+"-out")
	for range days {
		if _, err := writeLog(fmt.Sprintf("%s/events_%d_%s.zstd", folder, s.days+1, s.name), s.writeDay); err != nil {
			return cost{}, err
		}
		s.days++
	}
	if err := os.WriteFile(folder+"/appstatus_"+s.name+".inprogress", nil, 0o644); err != nil {
		return cost{}, err
	}
	began := time.Now()
	c, err := measure(s.stagescan("scan", folder, "--out", out))
	if err == nil {
		s.writtenBytes, err = bytesWrittenSince(out, began)
	}
	return c, err
}

func (s *growingStream) writeDay(w *bufio.Writer) {
	dayMillis := (24 * time.Hour).Milliseconds()
	// A nightly scan runs some hours after midnight.
	from := firstDayMillis - 365*dayMillis + dayMillis/8 + int64(s.days)*dayMillis
	if s.days == 0 {
		s.start(w, s.name, from)
	}
	for n := range s.stagesEachDay {
		s.now = from + n*dayMillis/s.stagesEachDay
		s.stages(w, 1, 2)
	}
}

// bytesWrittenSince leaves out a dataset's published files, which on local disk are links.
func bytesWrittenSince(dataset string, since time.Time) (total int64, err error) {
	err = filepath.Walk(dataset, func(path string, info fs.FileInfo, err error) error {
		if err == nil && info.Mode().IsRegular() && strings.HasPrefix(path, dataset+"/_") && info.ModTime().After(since) {
			total += info.Size()
		}
		return err
	})
	return total, err
}
