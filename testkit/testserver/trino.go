package testserver

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// TrinoServer is a one-node Trino whose JVM and sessions are in [TrinoZone]. Its catalogs
// are empty: "iceberg", "hive" with hive.parquet.time-zone=UTC, and "hive_default" without.
type TrinoServer struct {
	URL string
	// Catalog is where bare table names are looked up, in the schema stagescan.
	Catalog string
}

// TrinoZone is never at UTC, nor a whole number of hours from it.
const TrinoZone = "Asia/Kathmandu"

// Trino starts a server that reads file:// locations, and s3:// ones from s3. It has one more catalog, "served", with these settings.
func Trino(tb testing.TB, s3 S3, served []string) TrinoServer {
	tb.Helper()
	home, dir := installed("trino"), tb.TempDir()
	if _, err := os.Stat(home); err != nil {
		tb.Fatalf("find Trino, which .ci/install-services installs: %v", err)
	}
	hive := []string{"connector.name=hive", "hive.metastore=file", "hive.security=allow-all"}
	for name, settings := range map[string][]string{
		"hive":         append(hive, "hive.parquet.time-zone=UTC"),
		"hive_default": hive,
		"served":       served,
		"iceberg":      {"connector.name=iceberg", "iceberg.catalog.type=TESTING_FILE_METASTORE", "iceberg.register-table-procedure.enabled=true"},
	} {
		if name != "served" {
			settings = append(settings, "hive.metastore.catalog.dir=file://"+filepath.Join(dir, name))
		}
		writeFile(tb, filepath.Join(dir, "etc", "catalog", name+".properties"), strings.Join(append(settings,
			"fs.hadoop.enabled=true",
			"fs.native-s3.enabled=true", "s3.endpoint="+s3.Endpoint, "s3.path-style-access=true", "s3.region=us-east-1",
			"s3.aws-access-key="+S3AccessKey, "s3.aws-secret-key="+S3SecretKey,
		), "\n"))
	}

	port := launchOnFreePort(tb, `SERVER STARTED`, func(port int) *exec.Cmd {
		config := writeFile(tb, filepath.Join(dir, "etc", "config.properties"), strings.Join([]string{
			"coordinator=true", fmt.Sprintf("http-server.http.port=%d", port), "discovery.uri=http://" + address(port),
			"http-server.log.enabled=false", "plugin.dir=" + filepath.Join(home, "plugin"),
			"node.environment=test", "node.bind-ip=127.0.0.1", "node.internal-address=127.0.0.1",
		}, "\n"))
		cmd := java(tb, "-Xmx2G", "-XX:+UseG1GC", "-Duser.timezone="+TrinoZone, "-Dconfig="+config,
			"-cp", filepath.Join(home, "lib", "*"), "io.trino.server.TrinoServer")
		cmd.Path, cmd.Dir = Binary(tb, "java25"), dir
		cmd.Env = append(cmd.Environ(), "AWS_EC2_METADATA_DISABLED=true")
		return cmd
	})
	server := TrinoServer{"http://" + address(port), "iceberg"}
	Eventually(tb, "Trino's node to take queries", func() error {
		_, err := server.Try("SELECT count(*) FROM hive.information_schema.schemata")
		return err
	})
	return server
}

// In returns the same server, with another catalog for bare table names.
func (t TrinoServer) In(catalog string) TrinoServer { return TrinoServer{t.URL, catalog} }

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
	header := http.Header{"X-Trino-User": {"test"}, "X-Trino-Time-Zone": {TrinoZone}, "X-Trino-Catalog": {t.Catalog}, "X-Trino-Schema": {"stagescan"}}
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
