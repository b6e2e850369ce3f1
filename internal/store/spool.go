package store

import (
	"bytes"
	"errors"
	"io"
	"os"
	"slices"
)

const spoolMemoryBytes = 8 << 20

// Spool holds bytes that must be read more than once: in memory while they are
// few, then in a nameless file in the system's temporary directory.
// The zero value is empty.
type Spool struct {
	memory []byte
	file   *os.File
	size   int64
}

// Write appends p.
func (s *Spool) Write(p []byte) (int, error) {
	if s.file == nil && len(s.memory)+len(p) <= spoolMemoryBytes {
		if len(p) > cap(s.memory)-len(s.memory) { // append would grow it by only a quarter at a time
			s.memory = slices.Grow(s.memory, max(len(p), min(len(s.memory), spoolMemoryBytes-len(s.memory))))
		}
		s.memory = append(s.memory, p...)
		s.size += int64(len(p))
		return len(p), nil
	}
	if s.file == nil {
		if err := s.spill(); err != nil {
			// Not wrapped: a missing temporary directory must not read as a missing object.
			return 0, errors.New("buffer on local disk: " + err.Error())
		}
	}
	n, err := s.file.Write(p)
	s.size += int64(n)
	return n, err
}

func (s *Spool) spill() error {
	file, err := os.CreateTemp("", "stagescan-*")
	if err != nil {
		return err
	}
	_ = os.Remove(file.Name()) // unlinked, it cannot outlive a killed process
	if _, err := file.Write(s.memory); err != nil {
		_ = file.Close()
		return err
	}
	s.file, s.memory = file, nil
	return nil
}

// Reader returns a new reader of all that was written.
func (s *Spool) Reader() *io.SectionReader {
	if s.file != nil {
		return io.NewSectionReader(s.file, 0, s.size)
	}
	return io.NewSectionReader(bytes.NewReader(s.memory), 0, s.size)
}

// Close frees the bytes.
func (s *Spool) Close() error {
	file := s.file
	*s = Spool{}
	if file != nil {
		return file.Close()
	}
	return nil
}
