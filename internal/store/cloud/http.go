package cloud

import (
	"context"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"github.com/stagescan/stagescan/internal/store"
)

// idleConnections is enough for every reader of a worker to keep its own.
const idleConnections = 256

type opKey struct{}

// withOp tells the meter what the requests under a context are for.
func withOp(ctx context.Context, op store.Op) context.Context {
	return context.WithValue(ctx, opKey{}, op)
}

// metered counts the requests that an SDK sends. It fits each SDK's idea of an HTTP client.
type metered struct {
	meter *store.Meter
	send  func(*http.Request) (*http.Response, error)
}

func (m metered) Do(request *http.Request) (*http.Response, error) {
	if op, ok := request.Context().Value(opKey{}).(store.Op); ok {
		m.meter.Count(op)
	}
	return m.send(request)
}

func (m metered) RoundTrip(request *http.Request) (*http.Response, error) { return m.Do(request) }

func newTransport(meter *store.Meter) metered {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	tune(transport)
	return metered{meter, transport.RoundTrip}
}

func tune(transport *http.Transport) {
	transport.MaxIdleConns, transport.MaxIdleConnsPerHost = idleConnections, idleConnections
	// A log uploaded with Content-Encoding: gzip must arrive as stored, or offsets would be wrong.
	transport.DisableCompression = true
}

// byteRange is the Range header of a read, or "" for one of the whole object.
func byteRange(offset, length int64) string {
	switch {
	case length > 0:
		return fmt.Sprintf("bytes=%d-%d", offset, offset+length-1)
	case offset > 0:
		return fmt.Sprintf("bytes=%d-", offset)
	}
	return ""
}

// wholeSize finds an object's size in the answer to a read from offset. It is
// -1 if the answer does not tell, or if it starts at the top although it should not.
func wholeSize(offset int64, contentLength *int64, contentRange string) int64 {
	if contentRange == "" && offset == 0 && contentLength != nil {
		return *contentLength
	}
	_, total, _ := strings.Cut(contentRange, "/") // as in "bytes 10-14/27"
	if size, err := strconv.ParseInt(total, 10, 64); err == nil {
		return size
	}
	return -1
}

// bareETag drops the quotes, which listings and headers do not agree on.
func bareETag(etag string) string { return strings.Trim(etag, `"`) }

func quotedETag(version string) string { return `"` + version + `"` }

// orZero reads one of the SDKs' optional fields.
func orZero[T any](field *T) (value T) {
	if field != nil {
		value = *field
	}
	return value
}

// orNil leaves an optional field of the SDKs unset, where it would be empty.
func orNil(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}
