package testserver

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// TrinoServer is a one-node Trino whose catalog "hive" has an empty file metastore.
// Bare table names are looked up in hive.stagescan.
type TrinoServer struct {
	URL string
}

// Trino starts a server that reads file:// locations, and s3:// ones from s3 if that is given.
func Trino(tb testing.TB, s3 ...S3) TrinoServer {
	tb.Helper()
	home, dir := installed("conda", "opt", "trino-server"), tb.TempDir()
	// Loading only one of the plugins takes a fraction of the time.
	plugins := filepath.Join(dir, "plugins")
	_, err := os.Stat(home)
	if err := errors.Join(err, os.Mkdir(plugins, 0o755), os.Symlink(filepath.Join(home, "plugin", "hive"), filepath.Join(plugins, "hive"))); err != nil {
		tb.Fatalf("set up Trino, which .ci/install-services installs: %v", err)
	}
	catalog := []string{
		"connector.name=hive", "hive.metastore=file", "hive.security=allow-all",
		"hive.metastore.catalog.dir=file://" + filepath.Join(dir, "metastore"),
	}
	for _, server := range s3 {
		catalog = append(catalog, "hive.s3.endpoint="+server.Endpoint, "hive.s3.path-style-access=true", "hive.s3.ssl.enabled=false",
			"hive.s3.aws-access-key="+S3AccessKey, "hive.s3.aws-secret-key="+S3SecretKey)
	}
	writeFile(tb, filepath.Join(dir, "etc", "catalog", "hive.properties"), strings.Join(catalog, "\n"))

	port := launchOnFreePort(tb, `SERVER STARTED`, func(port int) *exec.Cmd {
		config := writeFile(tb, filepath.Join(dir, "etc", "config.properties"), strings.Join([]string{
			"coordinator=true", fmt.Sprintf("http-server.http.port=%d", port), "discovery.uri=http://" + address(port),
			"http-server.log.enabled=false", "plugin.dir=" + plugins,
			"node.environment=test", "node.bind-ip=127.0.0.1", "node.internal-address=127.0.0.1",
		}, "\n"))
		cmd := java(tb, "-Xmx2G", "-XX:+UseG1GC", "-Duser.timezone=UTC", "-Dconfig="+config,
			"-cp", filepath.Join(home, "lib", "*"), "io.trino.server.TrinoServer")
		cmd.Dir = dir
		cmd.Env = append(cmd.Environ(), "AWS_EC2_METADATA_DISABLED=true")
		return cmd
	})
	server := TrinoServer{"http://" + address(port)}
	Eventually(tb, "Trino's node to take queries", func() error {
		_, err := server.Try("SELECT count(*) FROM hive.information_schema.schemata")
		return err
	})
	return server
}

// Query runs one statement and returns its rows. Values are as Trino's JSON has
// them: nil, bool, json.Number, string (dates and times too), slices and maps.
func (t TrinoServer) Query(tb testing.TB, sql string) [][]any {
	tb.Helper()
	var rows [][]any
	var err error
	Eventually(tb, "Trino's node to be announced", func() error {
		// On a loaded machine the only node can miss a heartbeat; nothing has run then.
		if rows, err = t.Try(sql); err != nil && strings.HasPrefix(err.Error(), "NO_NODES_AVAILABLE") {
			return err
		}
		return nil
	})
	if err != nil {
		tb.Fatalf("Trino: %v\n%s", err, sql)
	}
	return rows
}

// Try is [TrinoServer.Query] for a statement that may fail.
func (t TrinoServer) Try(sql string) (rows [][]any, err error) {
	header := http.Header{"X-Trino-User": {"test"}, "X-Trino-Time-Zone": {"UTC"}, "X-Trino-Catalog": {"hive"}, "X-Trino-Schema": {"stagescan"}}
	answer, err := call(http.MethodPost, t.URL+"/v1/statement", strings.NewReader(sql), header)
	for err == nil {
		var page struct {
			NextURI string
			Data    [][]any
			Error   *struct{ ErrorName, Message string }
		}
		decoder := json.NewDecoder(bytes.NewReader(answer))
		decoder.UseNumber()
		if err := decoder.Decode(&page); err != nil {
			return nil, err
		}
		if page.Error != nil {
			return nil, fmt.Errorf("%s: %s", page.Error.ErrorName, page.Error.Message)
		}
		rows = append(rows, page.Data...)
		if page.NextURI == "" {
			return rows, nil
		}
		answer, err = call(http.MethodGet, page.NextURI, nil, header)
	}
	return nil, err
}
