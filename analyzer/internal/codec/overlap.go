package codec

import (
	"errors"
	"fmt"
	"io"
)

// overlapBuffers bounds how far decompression runs ahead of the writer.
const overlapBuffers = 8

// DecodeOverlapped is [DecodeFrom] with reading and decompression on a goroutine of
// their own. It costs a copy of the text, and so pays only for large files.
func DecodeOverlapped(w io.Writer, r io.Reader, from *Mark) (Mark, error) {
	relay := &relay{
		free: make(chan []byte, overlapBuffers),
		full: make(chan []byte, overlapBuffers),
		stop: make(chan struct{}),
	}
	for range overlapBuffers {
		relay.free <- nil
	}
	var last Mark
	var decodeErr error
	go func() {
		defer close(relay.full)
		defer func() { // the caller cannot recover for this goroutine
			if cause := recover(); cause != nil {
				decodeErr = &DamageError{"compressed", fmt.Errorf("decoder panicked: %v", cause)}
			}
		}()
		last, decodeErr = DecodeFrom(relay, r, from)
	}()
	defer func() { // r must not be in use after the return
		close(relay.stop)
		for range relay.full { //nolint:revive // draining is all there is to do
		}
	}()

	for text := range relay.full {
		if _, err := w.Write(text); err != nil {
			return Mark{}, err
		}
		relay.free <- text
	}
	return last, decodeErr
}

// relay hands copies of what it is given to another goroutine.
type relay struct {
	free, full chan []byte
	stop       chan struct{}
}

func (r *relay) Write(p []byte) (int, error) {
	select {
	case buffer := <-r.free:
		r.full <- append(buffer[:0], p...)
		return len(p), nil
	case <-r.stop:
		return 0, errors.New("decoding was stopped")
	}
}
