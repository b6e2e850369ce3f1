package store

import (
	"context"
	"crypto/rand"
	"errors"
	"os"
	"sync"
	"syscall"
	"time"

	"github.com/stagescan/stagescan/internal/pause"
)

// A lease is a file that shows whether the process that made it is alive. On
// local disk the process locks it, which lasts through a pause. Elsewhere it keeps rewriting it.
const (
	renewEvery = 3 * time.Second
	// leaseSilence is how long a lease must stay unchanged to count as abandoned. No clocks are compared.
	leaseSilence = 10 * time.Second
)

// Lease creates a file under a key that nobody else uses, and holds it until release deletes it.
func Lease(ctx context.Context, s Store, key string) (release func(), err error) {
	renew := func(ctx context.Context) error {
		return WriteAll(ctx, s, key, []byte(rand.Text()), WriteOptions{NoSync: true})
	}
	remove := func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
		defer cancel()
		_ = s.Delete(ctx, key) // one that stays is taken for a dead process's
	}
	if err := renew(ctx); err != nil {
		remove() // it may have landed all the same
		return nil, err
	}
	if s.URL().IsLocal() {
		file, err := os.OpenFile(s.URL().Join(key).LocalPath(), os.O_RDWR, 0)
		if err == nil {
			err = lock(ctx, file)
		}
		release = func() {
			remove()
			_ = file.Close()
		}
		if err != nil {
			release()
			return nil, NewError(OpWrite, s.URL().Join(key), err)
		}
		return release, nil
	}

	held, stop := context.WithCancel(ctx)
	var renewing sync.WaitGroup
	renewing.Go(func() {
		for pause.For(held, renewEvery) == nil {
			_ = renew(held) // the next may get through
		}
	})
	return func() {
		stop()
		renewing.Wait()
		remove()
	}, nil
}

// Abandoned reports whether a lease is still there although nobody holds it.
// In an object store that takes ten seconds to see.
func Abandoned(ctx context.Context, s Store, key string) (bool, error) {
	silent := unrenewed
	if s.URL().IsLocal() {
		silent = unlocked
	}
	abandoned, err := silent(ctx, s, key)
	if errors.Is(err, ErrNotFound) {
		return false, nil
	}
	return abandoned, err
}

func unlocked(ctx context.Context, s Store, key string) (bool, error) {
	file, err := os.Open(s.URL().Join(key).LocalPath())
	if err == nil {
		err = errors.Join(syscall.Flock(int(file.Fd()), syscall.LOCK_SH|syscall.LOCK_NB), file.Close())
	}
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return false, nil
	}
	if err == nil {
		_, err = s.Stat(ctx, key) // its holder may have released it just now
	}
	return err == nil, NewError(OpRead, s.URL().Join(key), err)
}

func unrenewed(ctx context.Context, s Store, key string) (bool, error) {
	first, err := s.Stat(ctx, key)
	for waited := time.Duration(0); err == nil && waited < leaseSilence; waited += time.Second {
		if err := pause.For(ctx, time.Second); err != nil {
			return false, err
		}
		var now Object
		if now, err = s.Stat(ctx, key); err == nil && now.Version != first.Version {
			return false, nil
		}
	}
	return err == nil, err
}
