package store_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stagescan/stagescan/internal/place"
	"github.com/stagescan/stagescan/internal/store"
	"github.com/stagescan/stagescan/testkit/storetest"
)

// remote passes a local store off as one without locks, whose versions follow the content as S3's do.
type remote struct{ store.Store }

func (remote) URL() place.URL { return place.URL{Scheme: place.SchemeS3, Host: "test"} }

func (r remote) Stat(ctx context.Context, key string) (store.Object, error) {
	content, object, err := store.ReadAll(ctx, r.Store, key)
	object.Version = string(content)
	return object, err
}

func TestALeaseIsAbandonedOnlyByTheDead(t *testing.T) {
	for name, s := range map[string]store.Store{"local": storetest.Local(t), "remote": remote{storetest.Local(t)}} {
		synctest.Test(t, func(t *testing.T) {
			expect := func(key string, want bool) {
				t.Helper()
				if got, err := store.Abandoned(t.Context(), s, key); got != want || err != nil {
					t.Errorf("%s: %s is abandoned: %t, %v", name, key, got, err)
				}
			}
			release, err := store.Lease(t.Context(), s, "leases/held")
			if err != nil {
				t.Fatal(err)
			}
			time.Sleep(time.Hour)
			expect("leases/held", false)
			release()
			expect("leases/held", false)

			storetest.PutInto(s)(t, "leases/left", []byte("by a process that died"))
			expect("leases/left", true)
			if left := storetest.Keys(t, s, "leases", store.ListOptions{}); len(left) != 1 {
				t.Errorf("%s: left %q", name, left)
			}
		})
	}
}
