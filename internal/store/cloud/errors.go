package cloud

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/stagescan/stagescan/internal/store"
)

// refusal is a server's answer to a failed request. Unlike the SDKs' errors it
// holds neither the URL nor the body, which can repeat a signature.
type refusal struct {
	status int
	code   string
	kind   error // one of the store's errors, or nil if the failure may pass
}

func (r refusal) Unwrap() error { return r.kind }

func (r refusal) Error() string {
	answer := strings.TrimSpace(fmt.Sprintf("HTTP %d %s", r.status, r.code))
	if r.kind == nil {
		return answer
	}
	return fmt.Sprintf("%v (%s)", r.kind, answer)
}

func (b *bucket) translate(op store.Op, err error) error {
	answer, ok := b.client.refusal(err)
	if !ok {
		return withoutURL(err)
	}
	if archivedCodes[answer.code] {
		answer.kind = store.ErrArchived
		return answer
	}
	switch answer.status {
	case http.StatusNotFound:
		answer.kind = store.ErrNotFound
	case http.StatusUnauthorized, http.StatusForbidden:
		answer.kind = store.ErrDenied
	case http.StatusPreconditionFailed:
		answer.kind = store.ErrConflict
	case http.StatusNotImplemented:
		answer.kind = errors.ErrUnsupported
	case http.StatusMovedPermanently:
		answer.kind = fmt.Errorf("%w: the bucket is in another region; set ?region=", store.ErrInvalid)
	case http.StatusConflict: // S3 also answers so while two conditional writes race
		if answer.code == "BlobAlreadyExists" {
			answer.kind = store.ErrConflict
		} else if op == store.OpRead {
			answer.kind = store.ErrInvalid
		}
	case http.StatusBadRequest, http.StatusMethodNotAllowed:
		if !passingBadRequests[answer.code] {
			answer.kind = store.ErrInvalid
		}
	}
	return answer
}

// archivedCodes are what S3 answers for Glacier and the archive tiers, with 403, and Azure for its own, with 409.
var archivedCodes = map[string]bool{"InvalidObjectState": true, "BlobArchived": true, "BlobBeingRehydrated": true}

// passingBadRequests are S3's codes for trouble that is not in the request.
var passingBadRequests = map[string]bool{
	"RequestTimeout": true, "IncompleteBody": true, "BadDigest": true, "ExpiredToken": true,
	"TokenRefreshRequired": true, "ThrottlingException": true, "KMS.ThrottlingException": true,
}

// withoutURL reduces a network error to its cause, because an Azure URL can end in a token.
func withoutURL(err error) error {
	if urlErr, ok := errors.AsType[*url.Error](err); ok {
		return urlErr.Err
	}
	return err
}
