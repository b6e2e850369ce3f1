package testserver

import (
	_ "embed"
	"encoding/base64"
	"net/http"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

// GCS starts fake-gcs-server, points the environment at it and returns the bucket's URL.
func GCS(tb testing.TB) string {
	tb.Helper()
	port := launchOnFreePort(tb, `server started at`, func(port int) *exec.Cmd {
		return exec.Command(Binary(tb, "fake-gcs-server"), "-scheme", "http", "-backend", "memory", "-host", "127.0.0.1",
			"-port", strconv.Itoa(port), "-public-host", address(port), "-external-url", "http://"+address(port))
	})
	Eventually(tb, "the GCS bucket", func() error {
		_, err := call(http.MethodPost, "http://"+address(port)+"/storage/v1/b", strings.NewReader(`{"name":"`+Bucket+`"}`), nil)
		return err
	})
	// With an emulator the client looks for no credentials, and so asks no metadata service.
	setenv(tb, map[string]string{"STORAGE_EMULATOR_HOST": address(port), "GCE_METADATA_HOST": address(port)})
	return "gs://" + Bucket
}

// AzureAccount is Azurite's storage account.
const AzureAccount = "dummy"

// Azurite starts Azure's blob emulator, points the environment at it and returns
// its connection string. It has no container yet.
func Azurite(tb testing.TB) string {
	tb.Helper()
	key := base64.StdEncoding.EncodeToString([]byte("dummy-account-key"))
	dir := tb.TempDir()
	port := launchOnFreePort(tb, `successfully listens`, func(port int) *exec.Cmd {
		cmd := exec.Command(Binary(tb, "azurite-blob"), "--blobHost", "127.0.0.1", "--blobPort", strconv.Itoa(port),
			"--inMemoryPersistence", "--disableTelemetry", "--skipApiVersionCheck", "--silent")
		cmd.Dir = dir
		cmd.Env = append(cmd.Environ(), "AZURITE_ACCOUNTS="+AzureAccount+":"+key)
		return cmd
	})
	connection := "DefaultEndpointsProtocol=http;AccountName=" + AzureAccount + ";AccountKey=" + key +
		";BlobEndpoint=http://" + address(port) + "/" + AzureAccount
	setenv(tb, map[string]string{
		"AZURE_STORAGE_CONNECTION_STRING": connection,
		"AZURE_STORAGE_ACCOUNT":           "", "AZURE_STORAGE_KEY": "", "AZURE_STORAGE_SAS_TOKEN": "",
	})
	return connection
}

//go:embed MiniHDFS.java
var miniHDFS string

// HDFSUser is the superuser of the HDFS cluster.
const HDFSUser = "tester"

// HDFS starts Hadoop's mini cluster, makes the environment's user its
// superuser and returns the name node's host and port.
func HDFS(tb testing.TB) string {
	tb.Helper()
	const ready = `name node at (127\.0\.0\.1:\d+)\n`
	dir := tb.TempDir()
	setenv(tb, map[string]string{"HADOOP_USER_NAME": HDFSUser, "HADOOP_CONF_DIR": dir, "HADOOP_TOKEN_FILE_LOCATION": ""})
	var server *process
	startWithRetries(tb, func() (err error) {
		cmd := java(tb, "-Xmx512m", "-Dorg.slf4j.simpleLogger.defaultLogLevel=error", "-cp", installed("hadoop", "*"),
			writeFile(tb, filepath.Join(dir, "MiniHDFS.java"), miniHDFS), filepath.Join(dir, "data"))
		server, err = launch(tb, cmd, ready)
		return err
	})
	return regexp.MustCompile(ready).FindStringSubmatch(server.output())[1]
}

// java returns a JVM that is tuned to start quickly.
func java(tb testing.TB, args ...string) *exec.Cmd {
	tb.Helper()
	cmd := exec.Command(Binary(tb, "java"), append([]string{"-XX:TieredStopAtLevel=1", "-Djava.net.preferIPv4Stack=true"}, args...)...)
	cmd.Dir = tb.TempDir()
	return cmd
}
