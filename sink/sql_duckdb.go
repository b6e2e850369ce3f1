package sink

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"

	"github.com/stagescan/stagescan/internal/place"
)

// DuckDBOptions adjust [Dataset.DuckDB].
type DuckDBOptions struct {
	// Location is where DuckDB finds the dataset, if not at its own URL. Setting
	// it also leaves access to the caller: the script then creates no secret.
	Location string
}

// DuckDB returns a script that gives DuckDB a view of each table, and the macros
// stagescan_bucket, stagescan_app and stagescan_generation. It holds no credentials.
func (d *Dataset) DuckDB(ctx context.Context, opts DuckDBOptions) (Script, error) {
	tables, views, err := d.queryable(ctx)
	if err != nil {
		return nil, err
	}
	script := Script{"-- Days are in UTC, so times should be too.\nSET TimeZone = 'UTC'"}
	location := opts.Location
	if location == "" {
		if location = duckDBLocation(d.URL()); location == "" {
			return nil, fmt.Errorf("%s: DuckDB cannot be pointed at this store; give it another location of the dataset", d.URL())
		}
		if secret := duckDBSecret(d.URL(), location); secret != "" {
			script = append(script, secret)
		}
	}
	root := escapeGlob.Replace(strings.TrimSuffix(location, "/"))
	if strings.Contains(root, `\`) {
		return nil, errors.New("DuckDB takes a backslash for a separator; give it another path to the dataset, such as a symbolic link")
	}

	for _, t := range tables {
		script = append(script, fmt.Sprintf(
			"CREATE OR REPLACE VIEW %s AS\nSELECT * FROM read_parquet(%s,\n  hive_partitioning = true, hive_types = {'day': DATE, 'bucket': INTEGER})",
			t.Name, sqlString(root+"/"+t.Name+"/**/*.parquet")))
	}
	for _, v := range views {
		script = append(script, fmt.Sprintf("CREATE OR REPLACE VIEW %s AS\n%s", v.name, v.query))
	}

	inBucket := "bucket = stagescan_bucket(wanted_id) AND "
	if d.Rebucketing() {
		inBucket = ""
	}
	return append(script,
		fmt.Sprintf(`-- Print this script again after changing the number of buckets.
CREATE OR REPLACE MACRO stagescan_bucket(id) AS
(('0x' || substr(md5(id), 1, 8))::BIGINT %% %d)::INTEGER`, d.Buckets()),

		fmt.Sprintf(`-- One application's rows, from one bucket: FROM stagescan_app('stages', 'application_1_2')
CREATE OR REPLACE MACRO stagescan_app(wanted_table, wanted_id) AS TABLE
SELECT * FROM query_table(wanted_table) WHERE %sapp_id = wanted_id`, inBucket),

		fmt.Sprintf(`-- NULL while a run is merging. The same number before and after a query means that no merge overlapped it.
CREATE OR REPLACE MACRO stagescan_generation() AS (
SELECT CASE WHEN planned = done THEN done END FROM (
  SELECT count(*) FILTER (file LIKE '%%.plan.json') AS planned, count(*) FILTER (file LIKE '%%.done.json') AS done
  FROM glob(%s)))`, sqlString(root+"/_runs/*.json")),
	), nil
}

var escapeGlob = strings.NewReplacer("[", "[[]", "*", "[*]", "?", "[?]")

// duckDBLocation is empty for HDFS, and for emulators of GCS and Azure, whose
// URLs DuckDB would take to the real cloud.
func duckDBLocation(u place.URL) string {
	switch endpoint := u.Option("endpoint"); u.Scheme {
	case place.SchemeFile:
		return u.LocalPath()
	case place.SchemeS3:
		return u.String()
	case place.SchemeGCS:
		if endpoint == "" {
			return u.String()
		}
	case place.SchemeAzure:
		container, account, domain := azureParts(u)
		host, path := account+".blob."+domain, place.JoinKey(container, u.Path)
		if endpoint == "" && account == "" {
			return "az://" + path
		}
		if endpoint == "" || endpoint == "https://"+host {
			return "az://" + host + "/" + path
		}
	}
	return ""
}

// duckDBSecret tells DuckDB how to reach the store, and to find credentials where
// the cloud's own tools do. For GCS it takes only HMAC keys, which we do not have.
func duckDBSecret(u place.URL, scope string) string {
	var settings []string
	set := func(name, value string) {
		if value != "" {
			settings = append(settings, name+" "+sqlString(value))
		}
	}
	provider := "PROVIDER credential_chain"
	if u.Option("anonymous") == "true" {
		provider = "PROVIDER config"
	}
	switch u.Scheme {
	case place.SchemeS3:
		settings = []string{"TYPE s3", provider}
		set("PROFILE", u.Option("profile"))
		set("REGION", u.Option("region"))
		// DuckDB does not read the variables in which AWS's tools find an endpoint.
		endpoint, err := url.Parse(cmp.Or(u.Option("endpoint"), os.Getenv("AWS_ENDPOINT_URL_S3"), os.Getenv("AWS_ENDPOINT_URL")))
		if err != nil {
			return ""
		}
		set("ENDPOINT", endpoint.Host+strings.TrimSuffix(endpoint.Path, "/"))
		if endpoint.Scheme == "http" {
			settings = append(settings, "USE_SSL false")
		}
		if style := u.Option("use_path_style"); style == "true" || (style == "" && endpoint.Host != "") {
			set("URL_STYLE", "path")
		}
	case place.SchemeAzure:
		_, account, _ := azureParts(u)
		if account == "" {
			return ""
		}
		settings = []string{"TYPE azure", provider}
		set("ACCOUNT_NAME", account)
	default:
		return ""
	}
	set("SCOPE", scope)
	return "CREATE OR REPLACE SECRET stagescan (" + strings.Join(settings, ", ") + ")"
}
