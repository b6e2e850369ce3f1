package page

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"html"
	"strings"
	"testing"
)

func between(t *testing.T, text, start, end string) string {
	t.Helper()
	_, rest, started := strings.Cut(text, start)
	inside, _, ended := strings.Cut(rest, end)
	if !started || !ended {
		t.Fatalf("the page has no %s...%s", start, end)
	}
	return inside
}

func TestTextStaysText(t *testing.T) {
	const name = "</script></title><!-- <b>\u2028"
	var out strings.Builder
	if err := Write(&out, Page{Title: name, Data: []string{name}}); err != nil {
		t.Fatal(err)
	}
	if got := html.UnescapeString(between(t, out.String(), "<title>", "</title>")); got != name {
		t.Errorf("title = %q, want %q", got, name)
	}
	var data []string
	if err := json.Unmarshal([]byte(between(t, out.String(), `id="data">`, "</script>")), &data); err != nil || data[0] != name {
		t.Errorf("data = %q, %v; want %q", data, err, name)
	}
}

func TestPolicyAllowsThePagesOwnScript(t *testing.T) {
	var out strings.Builder
	if err := Write(&out, Page{Script: "// a comment\nui.ready = 1 < 2;"}); err != nil {
		t.Fatal(err)
	}
	hash := sha256.Sum256([]byte(between(t, out.String(), "<script>", "</script>")))
	got := between(t, html.UnescapeString(out.String()), "script-src 'sha256-", "'")
	if want := base64.StdEncoding.EncodeToString(hash[:]); got != want {
		t.Errorf("the policy allows %s, but the script's hash is %s", got, want)
	}
}
