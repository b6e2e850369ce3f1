package dialect

import (
	"strings"
	"testing"

	"github.com/stagescan/stagescan/testkit/storetest"
)

func TestEnginesGetTheirOwnSpellingOfAURL(t *testing.T) {
	t.Setenv("AWS_ENDPOINT_URL_S3", "")
	t.Setenv("AWS_ENDPOINT_URL", "")
	for _, c := range []struct{ url, duckDB, secret, trino string }{
		{"/data/out", "/data/out", "", "file:///data/out"},
		{"s3a://lake/out", "s3://lake/out", "TYPE s3, PROVIDER credential_chain, SCOPE 'scope'", "s3://lake/out"},
		{
			"s3://lake/out?endpoint=http://127.0.0.1:9000&region=eu-west-1", "s3://lake/out",
			"TYPE s3, PROVIDER credential_chain, REGION 'eu-west-1', ENDPOINT '127.0.0.1:9000', USE_SSL false, URL_STYLE 'path', SCOPE 'scope'",
			"s3://lake/out",
		},
		{"s3://lake?anonymous=true", "s3://lake", "TYPE s3, PROVIDER config, SCOPE 'scope'", "s3://lake"},
		{"gcs://lake/out", "gs://lake/out", "", "gs://lake/out"},
		{
			"wasbs://box@acct.blob.core.windows.net/out", "az://acct.blob.core.windows.net/box/out",
			"TYPE azure, PROVIDER credential_chain, ACCOUNT_NAME 'acct', SCOPE 'scope'", "abfss://box@acct.dfs.core.windows.net/out",
		},
		{
			"abfss://box@acct.dfs.core.chinacloudapi.cn/out", "az://acct.blob.core.chinacloudapi.cn/box/out",
			"TYPE azure, PROVIDER credential_chain, ACCOUNT_NAME 'acct', SCOPE 'scope'", "abfss://box@acct.dfs.core.chinacloudapi.cn/out",
		},
		{"azblob://box/out", "az://box/out", "", ""},
		{"azblob://box/out?endpoint=http://127.0.0.1:1", "", "", ""},
		{"gs://lake/out?endpoint=http://127.0.0.1:1", "", "", "gs://lake/out"},
		{"hdfs://cluster/out", "", "", "hdfs://cluster/out"},
	} {
		u := storetest.URL(t, c.url)
		if got := duckDBLocation(u); got != c.duckDB {
			t.Errorf("%s in DuckDB is %s, want %s", c.url, got, c.duckDB)
		}
		if got := strings.TrimSuffix(strings.TrimPrefix(duckDBSecret(u, "scope"), "CREATE OR REPLACE SECRET stagescan ("), ")"); got != c.secret {
			t.Errorf("%s has the secret %q, want %q", c.url, got, c.secret)
		}
		if got, err := trinoLocation(u); got != c.trino || (err != nil) != (c.trino == "") {
			t.Errorf("%s in Trino is %q, %v, want %q", c.url, got, err, c.trino)
		}
	}
}

func TestDuckDBTakesTheEndpointFromTheEnvironment(t *testing.T) {
	t.Setenv("AWS_ENDPOINT_URL_S3", "https://login:secret@127.0.0.1:9000/")
	want := "CREATE OR REPLACE SECRET stagescan (TYPE s3, PROVIDER credential_chain, ENDPOINT '127.0.0.1:9000', URL_STYLE 'path', SCOPE 'scope')"
	if got := duckDBSecret(storetest.URL(t, "s3://lake/out"), "scope"); got != want {
		t.Errorf("got %s", got)
	}
}

func TestScriptsLeaveOutTablesThatAnOlderDatasetLacks(t *testing.T) {
	s := storetest.Local(t)
	putTableFile(t, s, appsTable, timeless)
	duckDB, err := At(s).DuckDB(t.Context(), DuckDBOptions{Location: "/mnt/out/"})
	if text := duckDB.String(); err != nil || strings.Count(text, " VIEW ") != 1 || !strings.Contains(text, "'/mnt/out/apps/**/*.parquet'") {
		t.Errorf("DuckDB: %v\n%s", err, text)
	}
	trino, err := At(s).Trino(t.Context(), TrinoOptions{Catalog: `my"lake`, Schema: "It's", SyncOnly: true})
	if want := `CALL "my""lake".system.sync_partition_metadata('it''s', 'apps', 'FULL');` + "\n"; err != nil || trino.String() != want {
		t.Errorf("Trino: %q, %v, want %q", trino, err, want)
	}
}

func TestTrinoCommentsFitAMetastore(t *testing.T) {
	if got := trinoComment("It's `short`. " + strings.Repeat("long ", 60) + "."); got != "'It''s short.'" {
		t.Errorf("got %s", got)
	}
}
