package cloud

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"errors"
	"io"
	"mime"
	"mime/multipart"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stagescan/stagescan/internal/store"
)

// mockGCS starts a server that stands for every service of Google's, and clears the environment of others.
func mockGCS(t *testing.T, handler http.HandlerFunc) *httptest.Server {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	t.Setenv("GCE_METADATA_HOST", server.Listener.Addr().String())
	t.Setenv("STORAGE_EMULATOR_HOST", "")
	return server
}

func TestGCSCredentials(t *testing.T) {
	server := mockGCS(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if r.URL.Path == "/token" {
			_ = json.NewEncoder(w).Encode(map[string]any{"access_token": r.FormValue("grant_type"), "token_type": "Bearer", "expires_in": 3600})
			return
		}
		// The object's name tells the test what the request was signed with.
		_ = json.NewEncoder(w).Encode(map[string]string{"name": r.Header.Get("Authorization")})
	})
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		t.Fatal(err)
	}
	file := func(content map[string]any) string {
		path := filepath.Join(t.TempDir(), "credentials.json")
		data, err := json.Marshal(content)
		if err = errors.Join(err, os.WriteFile(path, data, 0o600)); err != nil {
			t.Fatal(err)
		}
		return path
	}
	tokens, endpoint := server.URL+"/token", "?endpoint="+server.URL
	account := file(map[string]any{
		"type": "service_account", "client_email": "dummy@dummy.invalid", "token_uri": tokens,
		"private_key": string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})),
	})
	user := file(map[string]any{"type": "authorized_user", "client_id": "dummy", "client_secret": "dummy", "refresh_token": "dummy", "token_uri": tokens})
	federated := file(map[string]any{
		"type": "external_account", "audience": "dummy", "subject_token_type": "urn:ietf:params:oauth:token-type:jwt", "token_url": tokens,
		"credential_source": map[string]string{"file": user},
	})

	for name, test := range map[string]struct{ credentials, emulator, options, want string }{
		"service account":      {account, "", endpoint, "Bearer urn:ietf:params:oauth:grant-type:jwt-bearer"},
		"user":                 {user, "", endpoint, "Bearer refresh_token"},
		"workload federation":  {federated, "", endpoint, "Bearer urn:ietf:params:oauth:grant-type:token-exchange"},
		"anonymous":            {account, "", endpoint + "&anonymous=true", ""},
		"emulator":             {account, server.Listener.Addr().String(), "", ""},
		"emulator with scheme": {account, server.URL + "/", "", ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Setenv("GOOGLE_APPLICATION_CREDENTIALS", test.credentials)
			t.Setenv("STORAGE_EMULATOR_HOST", test.emulator)
			b, _ := open(t, "gs://test"+test.options)
			if object, err := b.Stat(t.Context(), "file"); err != nil || object.Key != test.want {
				t.Errorf("signed with %q, want %q: %v", object.Key, test.want, err)
			}
		})
	}
}

// The emulator checks no checksum, and gives no reason for a refusal.
func TestGCSUploadCarriesItsChecksum(t *testing.T) {
	parts := make(chan string, 2)
	server := mockGCS(t, func(w http.ResponseWriter, r *http.Request) {
		_, params, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
		reader := multipart.NewReader(r.Body, params["boundary"])
		for part, err := reader.NextPart(); err == nil; part, err = reader.NextPart() {
			content, _ := io.ReadAll(part)
			parts <- string(content)
		}
		close(parts)
		http.Error(w, `{"error": {"errors": [{"reason": "retentionPolicyNotMet"}]}}`, http.StatusForbidden)
	})
	b, _ := open(t, "gs://test?anonymous=true&endpoint="+server.URL)
	err := store.WriteAll(t.Context(), b, "file", []byte("123456789"), store.WriteOptions{})
	if !errors.Is(err, store.ErrDenied) || !strings.Contains(err.Error(), "retentionPolicyNotMet") {
		t.Fatalf("error %v", err)
	}
	// The CRC-32C of these nine digits is known to be E3069283.
	if description, content := <-parts, <-parts; !strings.Contains(description, `"crc32c":"4waSgw=="`) || content != "123456789" {
		t.Errorf("sent %q and %q", description, content)
	}
}
