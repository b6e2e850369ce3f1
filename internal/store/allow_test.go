package store_test

import (
	"errors"
	"testing"

	"github.com/stagescan/stagescan/internal/store"
	"github.com/stagescan/stagescan/testkit/storetest"
)

func TestAllowList(t *testing.T) {
	list, err := store.ParseAllowList([]string{"s3a://logs/prod/", "/data/logs"})
	if err != nil {
		t.Fatal(err)
	}
	for typed, allowed := range map[string]bool{
		"s3://logs/prod": true, "s3://logs/prod/a?region=eu-west-1": true, "/data/logs/a..b": true,
		"s3://logs": false, "s3://logs/prod-eu": false, "gs://logs/prod": false, "s3://logs2/prod": false,
		"s3://logs/prod/../dev": false, "/data/logs/../keys": false,
		"s3://logs/prod?endpoint=http://other.test": false, "s3://logs/prod?profile=admin": false,
	} {
		if err := list.Check(storetest.URL(t, typed)); (err == nil) != allowed || (err != nil && !errors.Is(err, store.ErrNotAllowed)) {
			t.Errorf("Check(%s) = %v", typed, err)
		}
	}
	if err := store.AllowList(nil).Check(storetest.URL(t, "/anything")); err != nil {
		t.Error(err)
	}
}
