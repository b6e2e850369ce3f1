package cloud

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/stagescan/stagescan/internal/store"
	"github.com/stagescan/stagescan/testkit/storetest"
	"github.com/stagescan/stagescan/testkit/testserver"
)

// open returns the top of a bucket, with small pages and short pauses.
func open(t *testing.T, rawURL string) (*bucket, *store.Opener) {
	t.Helper()
	opener := new(store.Opener)
	t.Cleanup(func() { _ = opener.Close() })
	s, err := opener.Open(t.Context(), storetest.URL(t, rawURL))
	if err != nil {
		t.Fatal(err)
	}
	b := s.(*bucket)
	b.pageSize, b.retry.FirstPause, b.retry.Silence = 10, time.Millisecond, 10*time.Minute
	return b, opener
}

// fakeS3 returns a bucket whose server lets intercept see each request first.
func fakeS3(t *testing.T, intercept func(w http.ResponseWriter, r *http.Request, server http.Handler)) (*bucket, *store.Opener) {
	t.Helper()
	return open(t, testserver.FakeS3(t, func(server http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { intercept(w, r, server) })
	}).URL(""))
}

func refuse(w http.ResponseWriter, r *http.Request, status int, code string) {
	_, _ = io.Copy(io.Discard, r.Body)
	w.WriteHeader(status)
	_, _ = fmt.Fprintf(w, "<Error><Code>%s</Code></Error>", code)
}

func TestS3Contract(t *testing.T) {
	testserver.FakeS3(t)
	b, _ := open(t, "s3a://test")
	storetest.Contract(t, store.Sub(b, "some/prefix"))
}

func TestPassingFailuresAreRetriedAndCounted(t *testing.T) {
	var requests atomic.Int64
	b, opener := fakeS3(t, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		switch n := requests.Add(1); {
		case n%3 == 0:
			server.ServeHTTP(w, r)
		case n%3 == 1 && r.Method == http.MethodPut:
			refuse(w, r, http.StatusConflict, "ConditionalRequestConflict")
		default:
			refuse(w, r, http.StatusServiceUnavailable, "SlowDown")
		}
	})
	ctx := t.Context()
	writeErr := store.WriteAll(ctx, b, "file", []byte("content"), store.Replacing(""))
	content, _, readErr := store.ReadAll(ctx, b, "file")
	_, statErr := b.Stat(ctx, "file")
	listed, listErr := store.ListAll(ctx, b, "", store.ListOptions{})
	if err := errors.Join(writeErr, readErr, statErr, listErr, b.Delete(ctx, "file")); err != nil || string(content) != "content" || len(listed) != 1 {
		t.Fatalf("read %q and listed %v: %v", content, listed, err)
	}
	if got, want := opener.Requests(), (store.Requests{List: 3, Stat: 3, Read: 3, Write: 3, Delete: 3}); got != want || got.Total() != requests.Load() {
		t.Errorf("counted %+v, want %+v; the server saw %d", got, want, requests.Load())
	}
}

// Each cloud's SDK reports a refusal in its own way.
func TestRefusalsOfEveryCloud(t *testing.T) {
	var status, requests atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		refuse(w, r, int(status.Load()), "Refused")
	}))
	defer server.Close()
	testserver.FakeS3(t)
	t.Setenv("GCE_METADATA_HOST", server.Listener.Addr().String())
	t.Setenv("STORAGE_EMULATOR_HOST", "")
	for _, top := range []string{"s3://test", "gs://test", "azblob://test@dummy"} {
		b, _ := open(t, top+"?anonymous=true&endpoint="+server.URL)
		for code, want := range map[int64]error{400: store.ErrInvalid, 403: store.ErrDenied, 404: store.ErrNotFound, 429: nil, 503: nil} {
			status.Store(code)
			requests.Store(0)
			_, err := b.Open(t.Context(), "file", store.ReadOptions{})
			wantRequests := int64(1)
			if want == nil {
				wantRequests = int64(b.retry.Tries)
			}
			if err == nil || store.IsPermanent(err) != (want != nil) || (want != nil && !errors.Is(err, want)) || requests.Load() != wantRequests {
				t.Errorf("%s, HTTP %d: %v after %d requests, want %v after %d", top, code, err, requests.Load(), want, wantRequests)
			}
		}
	}
}

func TestArchivedFilesAreNotTakenForForbidden(t *testing.T) {
	testserver.FakeS3(t)
	for top, answer := range map[string]refusal{"s3://test": {status: 403, code: "InvalidObjectState"}, "azblob://test@dummy": {status: 409, code: "BlobArchived"}} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { refuse(w, r, answer.status, answer.code) }))
		defer server.Close()
		b, _ := open(t, top+"?anonymous=true&endpoint="+server.URL)
		if _, err := b.Open(t.Context(), "file", store.ReadOptions{}); !errors.Is(err, store.ErrArchived) {
			t.Errorf("%s: %v", top, err)
		}
	}
}

func TestS3BucketsThatDemandHeaders(t *testing.T) {
	const key = "arn:aws:kms:eu-west-1:111122223333:key/dummy"
	top := testserver.FakeS3(t, func(server http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			pays := r.Header.Get("X-Amz-Request-Payer") == "requester" && strings.Contains(r.Header.Get("Authorization"), "x-amz-request-payer")
			creates := r.URL.Query().Has("uploads") || r.Method == http.MethodPut && !r.URL.Query().Has("uploadId")
			encrypts := r.Header.Get("X-Amz-Server-Side-Encryption") == "aws:kms" && r.Header.Get("X-Amz-Server-Side-Encryption-Aws-Kms-Key-Id") == key
			if !pays || creates != encrypts {
				refuse(w, r, http.StatusForbidden, "AccessDenied")
				return
			}
			server.ServeHTTP(w, r)
		})
	}).URL("")
	without, _ := open(t, top)
	if _, err := without.Stat(t.Context(), "file"); !errors.Is(err, store.ErrDenied) {
		t.Fatalf("without the options: %v", err)
	}
	b, _ := open(t, top+"&requester_pays=true&sse=aws:kms&sse_kms_key="+key)
	for _, size := range []int{1, 20 << 20} {
		writeErr := store.WriteAll(t.Context(), b, "file", make([]byte, size), store.WriteOptions{})
		_, _, readErr := store.ReadAll(t.Context(), b, "file")
		_, listErr := store.ListAll(t.Context(), b, "", store.ListOptions{})
		if err := errors.Join(writeErr, readErr, listErr, b.Delete(t.Context(), "file")); err != nil {
			t.Errorf("%d bytes: %v", size, err)
		}
	}
}

// No request is made: the address that a client was given shows whose credentials it has.
func TestAzureConnectionStringServesItsOwnCloudAlone(t *testing.T) {
	t.Setenv("AZURE_STORAGE_ACCOUNT", "")
	t.Setenv("AZURE_STORAGE_KEY", "")
	t.Setenv("AZURE_STORAGE_SAS_TOKEN", "sig=variable")
	t.Setenv("AZURE_STORAGE_CONNECTION_STRING", "AccountName=dummy;EndpointSuffix=core.sovereign.invalid;SharedAccessSignature=sig=connection")
	for rawURL, want := range map[string]string{
		"abfss://logs@dummy.dfs.core.sovereign.invalid/a": "https://dummy.blob.core.sovereign.invalid/logs?sig=connection",
		"azblob://logs@dummy?endpoint=http://127.0.0.1:1": "http://127.0.0.1:1/logs?sig=variable",
	} {
		if client, err := azureClient(storetest.URL(t, rawURL), nil); err != nil || client.URL() != want {
			t.Errorf("%s: %v, error %v", rawURL, client.URL(), err)
		}
	}
}

// cutAfter sends the server's headers and only the first bytes of its answer.
func cutAfter(size int, w http.ResponseWriter, r *http.Request, server http.Handler) {
	answer := httptest.NewRecorder()
	server.ServeHTTP(answer, r)
	for name, values := range answer.Header() {
		w.Header()[name] = values
	}
	w.WriteHeader(answer.Code)
	_, _ = w.Write(answer.Body.Bytes()[:min(size, answer.Body.Len())])
}

func TestBrokenDownloads(t *testing.T) {
	var firstBytes, laterBytes atomic.Int64
	b, _ := fakeS3(t, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		switch {
		case r.Method != http.MethodGet:
			server.ServeHTTP(w, r)
		case r.Header.Get("Range") == "":
			cutAfter(int(firstBytes.Load()), w, r, server)
		default:
			cutAfter(int(laterBytes.Load()), w, r, server)
		}
	})
	var want []byte
	for i := range 4000 {
		want = fmt.Appendf(want, "%d\n", i)
	}
	storetest.PutInto(b)(t, "log", want)
	firstBytes.Store(1000)

	t.Run("resume as long as they make progress", func(t *testing.T) {
		laterBytes.Store(1000)
		if got, _, err := store.ReadAll(t.Context(), b, "log"); err != nil || !bytes.Equal(got, want) {
			t.Errorf("read %d of %d bytes: %v", len(got), len(want), err)
		}
	})
	t.Run("never look like a cut file", func(t *testing.T) {
		laterBytes.Store(0)
		_, _, err := store.ReadAll(t.Context(), b, "log")
		if err == nil || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) || store.IsPermanent(err) {
			t.Errorf("got %v", err)
		}
	})
	t.Run("never join two versions", func(t *testing.T) {
		laterBytes.Store(1000)
		r, err := b.Open(t.Context(), "log", store.ReadOptions{})
		if err != nil {
			t.Fatal(err)
		}
		defer func() { _ = r.Close() }()
		storetest.PutInto(b)(t, "log", bytes.Repeat([]byte("x"), len(want)))
		if got, err := io.ReadAll(r); !errors.Is(err, store.ErrChanged) || !bytes.HasPrefix(want, got) {
			t.Errorf("read %d bytes: %v", len(got), err)
		}
	})
}

func TestProbeRefusesAServerWithoutConditionalWrites(t *testing.T) {
	for header, want := range map[string]string{"If-None-Match": "only if absent", "If-Match": "version had changed", "": "HTTP 501"} {
		b, _ := fakeS3(t, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
			if header == "" && r.Method == http.MethodPut {
				refuse(w, r, http.StatusNotImplemented, "NotImplemented")
				return
			}
			r.Header.Del(header)
			server.ServeHTTP(w, r)
		})
		if err := store.Probe(t.Context(), b); !errors.Is(err, errors.ErrUnsupported) || !strings.Contains(err.Error(), want) {
			t.Errorf("without %q: %v, want %q", header, err, want)
		}
	}
}

func TestListingRequests(t *testing.T) {
	var failLaterPages atomic.Bool
	var waiting atomic.Int64
	bothAsked := make(chan struct{})
	b, opener := fakeS3(t, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		query := r.URL.Query()
		if failLaterPages.Load() && query.Has("continuation-token") {
			refuse(w, r, http.StatusInternalServerError, "InternalError")
			return
		}
		if prefix := query.Get("prefix"); prefix == "years/2025/" || prefix == "years/2026/" {
			if waiting.Add(1) == 2 {
				close(bothAsked)
			}
			<-bothAsked // a listing of one prefix after the other would hang here
		}
		server.ServeHTTP(w, r)
	})
	b.pageSize = 30
	put := storetest.PutInto(b)
	for i := range 40 {
		put(t, fmt.Sprintf("rolling/eventlog_v2_%d/events_1", i), nil)
		put(t, fmt.Sprintf("rolling/eventlog_v2_%d/appstatus", i), nil)
		put(t, fmt.Sprintf("years/%d/app-%d", 2025+i%2, i), nil)
	}

	if got := storetest.Keys(t, b, "rolling", store.ListOptions{}); len(got) != 80 || opener.Requests().List != 3 {
		t.Errorf("listed %d files of 40 directories with %d requests, want 80 with 3", len(got), opener.Requests().List)
	}
	if got := storetest.Keys(t, b, "years", store.ListOptions{}); len(got) != 40 || waiting.Load() != 2 {
		t.Errorf("listed %d files from %d prefixes, want 40 from 2", len(got), waiting.Load())
	}
	failLaterPages.Store(true)
	if _, err := store.ListAll(t.Context(), b, "rolling", store.ListOptions{}); err == nil {
		t.Error("a listing that lost a page succeeded")
	}
}

func TestBucketRegionComesFromARedirect(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("X-Amz-Bucket-Region", "eu-north-1")
		w.WriteHeader(http.StatusMovedPermanently)
	}))
	defer server.Close()
	client := s3.New(s3.Options{Region: "us-east-1", BaseEndpoint: &server.URL, UsePathStyle: true, Credentials: aws.AnonymousCredentials{}})
	if got := inBucketRegion(t.Context(), client, "test").Options().Region; got != "eu-north-1" {
		t.Errorf("region %q", got)
	}
}

func TestAzureTokenStaysOutOfErrors(t *testing.T) {
	var hangUp, sawToken atomic.Bool
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		sawToken.Store(r.URL.Query().Get("sig") == "hunter2")
		if hangUp.Load() {
			panic(http.ErrAbortHandler)
		}
		http.Error(w, "bad signature in "+r.URL.String(), http.StatusForbidden)
	}))
	defer server.Close()
	t.Setenv("AZURE_STORAGE_ACCOUNT", "dummy")
	t.Setenv("AZURE_STORAGE_KEY", "")
	t.Setenv("AZURE_STORAGE_SAS_TOKEN", "?sv=1&sig=hunter2")
	b, _ := open(t, "azblob://test?endpoint="+server.URL)
	for _, broken := range []bool{false, true} {
		hangUp.Store(broken)
		if _, err := b.Stat(t.Context(), "file"); err == nil || strings.Contains(err.Error(), "hunter2") || !sawToken.Load() {
			t.Errorf("token sent: %t; error: %v", sawToken.Load(), err)
		}
	}
}

func TestAnswersThatWouldGiveWrongBytesAreRefused(t *testing.T) {
	testserver.FakeS3(t)
	server := mockGCS(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("ETag", `"1"`)
		w.Header().Set("X-Goog-Generation", "1")
		if strings.HasSuffix(r.URL.Path, "no-length") {
			w.(http.Flusher).Flush()
		}
		_, _ = io.WriteString(w, "the whole file, whatever range was asked for")
	})
	for _, top := range []string{"s3://test", "gs://test", "azblob://test@dummy"} {
		b, _ := open(t, top+"?anonymous=true&endpoint="+server.URL)
		if _, _, err := store.ReadAll(t.Context(), b, "whole"); err != nil {
			t.Errorf("%s: %v", top, err)
		}
		for key, opts := range map[string]store.ReadOptions{"no-length": {}, "no-range": {Offset: 4}} {
			if _, err := b.Open(t.Context(), key, opts); !errors.Is(err, errors.ErrUnsupported) {
				t.Errorf("%s/%s: %v", top, key, err)
			}
		}
	}
}
