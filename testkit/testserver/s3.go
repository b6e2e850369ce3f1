package testserver

import (
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/johannesboyne/gofakes3"
	"github.com/johannesboyne/gofakes3/backend/s3mem"
)

// Bucket is the name of the empty bucket that each object store starts with.
const Bucket = "test"

// The dummy credentials of the S3 servers.
const (
	S3AccessKey = "dummy-access-key"
	S3SecretKey = "dummy-secret-key"
)

// S3 is a running S3 server. Starting one points the environment of the test,
// and so of its child processes, at it: "s3://test/path" works as it is.
type S3 struct {
	Endpoint string
}

// URL returns the URL of a path in the bucket, with the endpoint spelled out.
func (s S3) URL(path string) string {
	return "s3://" + Bucket + "/" + path + "?endpoint=" + s.Endpoint
}

// FakeS3 starts an S3 server in this process. Requests pass through the
// middleware first, which can count, delay or break them.
func FakeS3(tb testing.TB, middleware ...func(http.Handler) http.Handler) S3 {
	tb.Helper()
	backend := s3mem.New()
	if err := backend.CreateBucket(Bucket); err != nil {
		tb.Fatal(err)
	}
	handler := gofakes3.New(backend).Server()
	for _, wrap := range middleware {
		handler = wrap(handler)
	}
	server := httptest.NewServer(handler)
	tb.Cleanup(server.Close)
	return useS3(tb, server.URL)
}

// MinIO starts a MinIO server, with more empty buckets if any are named.
func MinIO(tb testing.TB, buckets ...string) S3 {
	tb.Helper()
	dir := tb.TempDir()
	data := filepath.Join(dir, "data")
	for _, bucket := range append([]string{Bucket}, buckets...) {
		if err := os.MkdirAll(filepath.Join(data, bucket), 0o755); err != nil {
			tb.Fatal(err)
		}
	}
	port := launchOnFreePort(tb, `API: http`, func(port int) *exec.Cmd {
		cmd := exec.Command(Binary(tb, "minio"), "server", "--address", address(port), "--certs-dir", filepath.Join(dir, "certs"), data)
		cmd.Env = []string{
			"HOME=" + dir, "MINIO_ROOT_USER=" + S3AccessKey, "MINIO_ROOT_PASSWORD=" + S3SecretKey,
			"MINIO_BROWSER=off", "MINIO_UPDATE=off",
		}
		return cmd
	})
	endpoint := "http://" + address(port)
	Eventually(tb, "MinIO to take writes", func() error {
		_, err := call(http.MethodGet, endpoint+"/minio/health/cluster", nil, nil)
		return err
	})
	return useS3(tb, endpoint)
}

func useS3(tb testing.TB, endpoint string) S3 {
	setenv(tb, map[string]string{
		"AWS_ENDPOINT_URL": endpoint, "AWS_ENDPOINT_URL_S3": endpoint, "AWS_REGION": "us-east-1",
		"AWS_ACCESS_KEY_ID": S3AccessKey, "AWS_SECRET_ACCESS_KEY": S3SecretKey, "AWS_SESSION_TOKEN": "",
		"AWS_PROFILE": "", "AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull,
		"AWS_EC2_METADATA_DISABLED": "true",
	})
	return S3{endpoint}
}

func setenv(tb testing.TB, variables map[string]string) {
	for name, value := range variables {
		tb.Setenv(name, value)
	}
}
