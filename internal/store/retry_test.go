package store

import (
	"context"
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"github.com/stagescan/stagescan/internal/place"
)

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

// These tests run on synctest's clock, so their minutes take no time.

func TestRetryBacksOffAndGivesUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start, tries, passing := time.Now(), uint(0), errors.New("busy")
		err := DefaultRetry.Do(t.Context(), func() error { tries++; return passing })
		if waited := time.Since(start); !errors.Is(err, passing) || tries != DefaultRetry.Tries || waited < 7*time.Second || waited > 22*time.Second {
			t.Errorf("%v after %d tries and %v", err, tries, waited)
		}

		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if err := DefaultRetry.Do(ctx, func() error { return passing }); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("with a deadline: %v", err)
		}
	})
}

func TestDownloadResumesAfterEveryKindOfBreak(t *testing.T) {
	const content = "0123456789abcdefghij"
	for name, broken := range map[string]func(context.Context) io.Reader{
		"error":     func(context.Context) io.Reader { return iotest.ErrReader(io.ErrUnexpectedEOF) },
		"early end": func(context.Context) io.Reader { return strings.NewReader("") },
		"silence": func(ctx context.Context) io.Reader {
			return readerFunc(func([]byte) (int, error) { <-ctx.Done(); return 0, ctx.Err() })
		},
	} {
		synctest.Test(t, func(t *testing.T) {
			r, err := DefaultRetry.Open(t.Context(), place.URL{}, ReadOptions{Offset: 1, Length: 17}, func(ctx context.Context, opts ReadOptions) (*Reader, error) {
				body := io.MultiReader(strings.NewReader(content[opts.Offset:][:2]), broken(ctx))
				return &Reader{io.NopCloser(body), Object{Size: int64(len(content)), Version: "v1"}}, nil
			})
			if err != nil {
				t.Fatal(err)
			}
			defer func() { _ = r.Close() }()
			if got, err := io.ReadAll(r); err != nil || string(got) != content[1:18] {
				t.Errorf("%s: read %q, %v", name, got, err)
			}
		})
	}
}
