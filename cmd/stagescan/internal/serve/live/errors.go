package live

import (
	"errors"
	"fmt"
	"log/slog"
	"net/http"
)

// Errors that a caller can act on, besides [NoLogError].
var (
	// ErrBusy marks a request that may succeed if it is made again shortly.
	ErrBusy     = errors.New("the server is busy")
	ErrUnknown  = errors.New("not in the dataset")
	ErrTooLarge = errors.New("past the server's --replay-memory")
)

// Refusal is an answer other than 200 to a request that the client can mend.
type Refusal struct {
	Status int
	Text   string
}

func (r *Refusal) Error() string { return r.Text }

// BadRequest returns a [Refusal] for an error in what the client sent.
func BadRequest(err error) error { return &Refusal{http.StatusBadRequest, err.Error()} }

// NotFound returns a [Refusal] for something that the client named.
func NotFound(format string, args ...any) error {
	return &Refusal{http.StatusNotFound, fmt.Sprintf(format, args...)}
}

// NoLogError says why a log cannot give what was asked for. The snapshot is then all there is.
type NoLogError struct {
	Reason string
	// costly is set if it took a replay to find out, so that the answer is worth keeping.
	costly bool
}

func (e *NoLogError) Error() string { return e.Reason }

// Explain returns the HTTP status and the words for an error of this package, and sets what
// header goes with them. An error that the client can do nothing about goes to the logger.
func Explain(err error, header http.Header, logger *slog.Logger) (status int, text string) {
	if refused, ok := errors.AsType[*Refusal](err); ok {
		return refused.Status, refused.Text
	}
	_, noLog := errors.AsType[*NoLogError](err)
	switch {
	case errors.Is(err, ErrBusy):
		header.Set("Retry-After", "2")
		return http.StatusServiceUnavailable, err.Error()
	case errors.Is(err, ErrUnknown):
		return http.StatusNotFound, err.Error()
	case errors.Is(err, ErrTooLarge):
		return http.StatusInsufficientStorage, err.Error()
	case noLog:
		return http.StatusGone, err.Error()
	}
	logger.Error("cannot answer a request", "error", err)
	return http.StatusInternalServerError, "the dataset cannot be read; the server's own log says why"
}
