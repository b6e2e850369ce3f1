package dialect

import (
	"cmp"
	"net/url"
	"os"
	"strings"

	"github.com/stagescan/stagescan/internal/place"
)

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
		container, account, domain := u.AzureParts()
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
		_, account, _ := u.AzureParts()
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
