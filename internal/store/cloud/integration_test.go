//go:build integration

package cloud

import (
	"slices"
	"testing"

	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob"

	"github.com/stagescan/stagescan/internal/store"
	"github.com/stagescan/stagescan/testkit/storetest"
	"github.com/stagescan/stagescan/testkit/testserver"
)

func TestIntegrationMinIO(t *testing.T) {
	b, _ := open(t, testserver.MinIO(t).URL(""))
	storetest.Contract(t, b)
}

func TestIntegrationGCS(t *testing.T) {
	b, opener := open(t, testserver.GCS(t))
	storetest.Contract(t, b)
	checkCounted(t, opener)
}

func TestIntegrationAzure(t *testing.T) {
	client, err := azblob.NewClientFromConnectionString(testserver.Azurite(t), nil)
	if err == nil {
		_, err = client.CreateContainer(t.Context(), testserver.Bucket, nil)
	}
	if err != nil {
		t.Fatal(err)
	}
	b, opener := open(t, "azblob://"+testserver.Bucket+"@"+testserver.AzureAccount)
	storetest.Contract(t, b)
	checkCounted(t, opener)

	t.Run("blobs of other writers", func(t *testing.T) {
		const name = "theirs/50% #1?"
		folder := &azblob.UploadBufferOptions{Metadata: map[string]*string{folderMark: new("true")}}
		if _, err := client.UploadBuffer(t.Context(), testserver.Bucket, "theirs/folder", nil, folder); err != nil {
			t.Fatal(err)
		}
		if _, err := client.UploadBuffer(t.Context(), testserver.Bucket, name, []byte("log"), nil); err != nil {
			t.Fatal(err)
		}
		if got := storetest.Keys(t, b, "theirs", store.ListOptions{}); !slices.Equal(got, []string{name}) {
			t.Errorf("listed %q", got)
		}
		if got, _, err := store.ReadAll(t.Context(), b, name); err != nil || string(got) != "log" {
			t.Errorf("read %q: %v", got, err)
		}
	})
}

func checkCounted(t *testing.T, opener *store.Opener) {
	t.Helper()
	if r := opener.Requests(); min(r.List, r.Stat, r.Read, r.Write, r.Delete) == 0 {
		t.Errorf("some kind of request went uncounted: %+v", r)
	}
}
