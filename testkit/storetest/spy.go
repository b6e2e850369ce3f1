// Package storetest helps to test code that uses stores, and the stores themselves.
package storetest

import (
	"context"
	"errors"
	"io"
	"slices"
	"sync"
	"testing"

	"github.com/stagescan/stagescan/internal/place"
	"github.com/stagescan/stagescan/internal/store"
)

// ErrInjected is a passing failure for a [Fault] to return.
var ErrInjected = errors.New("injected storage failure")

// Local returns a store in a new temporary directory.
func Local(tb testing.TB) store.Store {
	tb.Helper()
	return Open(tb, tb.TempDir())
}

// Open returns the store at a path or URL.
func Open(tb testing.TB, rawURL string) store.Store {
	tb.Helper()
	s, err := store.Open(tb.Context(), rawURL)
	if err != nil {
		tb.Fatal(err)
	}
	return s
}

// URL parses a path or URL.
func URL(tb testing.TB, rawURL string) place.URL {
	tb.Helper()
	u, err := place.Parse(rawURL)
	if err != nil {
		tb.Fatal(err)
	}
	return u
}

// Call is one call to a store. A write is a call when it is committed.
type Call struct {
	N   int // counts from 1 over all stores of a Spy
	Op  store.Op
	Key string
	URL place.URL
}

// Fault is what goes wrong in a call. The zero value is no fault.
type Fault struct {
	Err error
	// Late fails the call after it has had its effect: a write or a delete
	// lands, a read breaks half-way, a listing breaks after its first file.
	Late bool
}

// Spy records the calls to the stores that it wraps, and can fail them.
type Spy struct {
	// Inject, if set, runs before each call. It may block, to pause the caller.
	Inject func(Call) Fault

	mu    sync.Mutex
	calls []Call
}

// FailCall returns a spy that fails only the nth call.
func FailCall(n int, fault Fault) *Spy {
	return &Spy{Inject: func(call Call) Fault {
		if call.N == n {
			return fault
		}
		return Fault{}
	}}
}

// Wrap returns s under the spy's watch. It fits store.Opener.Wrap.
func (spy *Spy) Wrap(s store.Store) store.Store { return &spied{s, spy} }

// Calls returns the calls so far of the given kinds, or of all kinds.
func (spy *Spy) Calls(ops ...store.Op) []Call {
	spy.mu.Lock()
	defer spy.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(spy.calls), func(call Call) bool {
		return len(ops) > 0 && !slices.Contains(ops, call.Op)
	})
}

// Reset forgets the calls so far.
func (spy *Spy) Reset() {
	spy.mu.Lock()
	defer spy.mu.Unlock()
	spy.calls = nil
}

type spied struct {
	store.Store
	spy *Spy
}

// begin records a call and returns the errors to fail it with before and after its effect.
func (s *spied) begin(op store.Op, key string) (early, late error) {
	s.spy.mu.Lock()
	call := Call{len(s.spy.calls) + 1, op, key, s.URL().Join(key)}
	s.spy.calls = append(s.spy.calls, call)
	s.spy.mu.Unlock()
	if s.spy.Inject == nil {
		return nil, nil
	}
	fault := s.spy.Inject(call)
	if fault.Late {
		return nil, store.NewError(op, call.URL, fault.Err)
	}
	return store.NewError(op, call.URL, fault.Err), nil
}

func (s *spied) do(op store.Op, key string, call func() error) error {
	early, late := s.begin(op, key)
	if early != nil {
		return early
	}
	if err := call(); late == nil {
		return err
	}
	return late
}

func (s *spied) List(ctx context.Context, dir string, opts store.ListOptions, visit func(store.Object) error) error {
	early, late := s.begin(store.OpList, dir)
	if early != nil {
		return early
	}
	err := s.Store.List(ctx, dir, opts, func(object store.Object) error {
		if err := visit(object); err != nil {
			return err
		}
		return late
	})
	if err != nil {
		return err
	}
	return late
}

func (s *spied) Stat(ctx context.Context, key string) (object store.Object, err error) {
	err = s.do(store.OpStat, key, func() error {
		object, err = s.Store.Stat(ctx, key)
		return err
	})
	return object, err
}

func (s *spied) Open(ctx context.Context, key string, opts store.ReadOptions) (*store.Reader, error) {
	early, late := s.begin(store.OpRead, key)
	if early != nil {
		return nil, early
	}
	r, err := s.Store.Open(ctx, key, opts)
	if err == nil && late != nil {
		length := r.Size - opts.Offset
		if opts.Length > 0 {
			length = min(length, opts.Length)
		}
		r.ReadCloser = &brokenReader{io.LimitReader(r.ReadCloser, length/2), r.ReadCloser, late}
	}
	return r, err
}

type brokenReader struct {
	head io.Reader
	io.Closer
	err error
}

func (r *brokenReader) Read(p []byte) (int, error) {
	n, err := r.head.Read(p)
	if errors.Is(err, io.EOF) {
		err = r.err
	}
	return n, err
}

func (s *spied) Create(ctx context.Context, key string, opts store.WriteOptions) (store.Writer, error) {
	w, err := s.Store.Create(ctx, key, opts)
	if err != nil {
		return nil, err
	}
	return &spiedWriter{w, s, key}, nil
}

type spiedWriter struct {
	store.Writer
	store *spied
	key   string
}

func (w *spiedWriter) Commit() error {
	defer w.Abort()
	return w.store.do(store.OpWrite, w.key, w.Writer.Commit)
}

func (s *spied) Delete(ctx context.Context, key string) error {
	return s.do(store.OpDelete, key, func() error { return s.Store.Delete(ctx, key) })
}
