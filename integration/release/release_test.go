//go:build integration

package release

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/stagescan/stagescan/testkit/fixture"
	"github.com/stagescan/stagescan/testkit/storetest"
)

// Both are built in a clone of the last commit, which shows a file that was never
// added. It is gone before they run, so that they can read nothing from it.
func TestIntegrationBothWaysToInstallRunTheMainJob(t *testing.T) {
	clone, dist, bin := t.TempDir(), t.TempDir(), t.TempDir()
	output(t, clone, os.Environ(), "git", "clone", "--quiet", fixture.Path(t), ".")
	output(t, clone, append(os.Environ(), "GOBIN="+bin), "go", "install", "./cmd/stagescan")
	// A release's own compiler flags would recompile every dependency, which takes minutes.
	env := append(os.Environ(), "RELEASE_DIR="+dist, "RELEASE_FLAGS=", "RELEASE_CGO="+os.Getenv("CGO_ENABLED"))
	output(t, dist, env, filepath.Join(clone, "tools/release.sh"), "v0.0.1-test", runtime.GOOS+"/"+runtime.GOARCH)
	if err := os.RemoveAll(clone); err != nil {
		t.Fatal(err)
	}

	t.Run("go install", func(t *testing.T) { runMainJob(t, filepath.Join(bin, "stagescan")) })
	t.Run("release archive", func(t *testing.T) { runMainJob(t, unpack(t, dist)) })
}

// unpack checks the archive in dist, and returns its binary.
func unpack(t *testing.T, dist string) string {
	t.Helper()
	unpacked := t.TempDir()
	name := "stagescan-v0.0.1-test-" + runtime.GOOS + "-" + runtime.GOARCH
	want := fmt.Sprintf("%x  %s.tar.gz\n", sha256.Sum256([]byte(read(t, dist, name+".tar.gz"))), name)
	if got := read(t, dist, "stagescan-v0.0.1-test.sha256"); got != want {
		t.Errorf("checksums: %q, want %q", got, want)
	}
	output(t, unpacked, os.Environ(), "tar", "-xzf", filepath.Join(dist, name+".tar.gz"))
	for file, text := range map[string]string{
		"LICENSE": "Apache License", "README.md": "# stagescan", "docs/tables.md": "app_key", "THIRD-PARTY-LICENSES": "github.com/klauspost/compress: LICENSE",
	} {
		assertHas(t, read(t, unpacked, name, file), text)
	}
	binary := filepath.Join(unpacked, name, "stagescan")
	assertHas(t, output(t, unpacked, []string{}, binary, "--version"), "stagescan version v0.0.1-test\n")
	return binary
}

// runMainJob scans real logs, reports on them and serves them, outside the checkout and with no variable set.
func runMainJob(t *testing.T, binary string) {
	t.Helper()
	dir := t.TempDir()
	if err := os.CopyFS(filepath.Join(dir, "logs"), os.DirFS(fixture.Path(t, "testdata/history"))); err != nil {
		t.Fatal(err)
	}
	stagescan := func(args ...string) string { return output(t, dir, []string{}, binary, args...) }
	assertHas(t, stagescan("scan", "logs", "--out", "out"), "Found 14 logs: 14 ok.")
	assertHas(t, stagescan("scan", "logs", "--out", "out"), "Nothing to read")
	stagescan("report", "out", "--output-file", "report.html")
	const skewed = "local-1798187658540" // the run with a skewed key
	assertHas(t, read(t, dir, "report.html"), skewed)

	server := serve(t, dir, binary)
	assertHas(t, get(t, server+"/"), skewed)
	assertHas(t, get(t, server+"/api/v1/applications/"+skewed+"/stages"), `"stageId"`)
}

// serve starts a server on the dataset in dir, and returns its URL. When the test ends, it must stop cleanly.
func serve(t *testing.T, dir, binary string) string {
	t.Helper()
	cmd := exec.Command(binary, "serve", "out", "--addr", "127.0.0.1:0")
	cmd.Dir, cmd.Env, cmd.Stderr = dir, []string{}, t.Output()
	stdout, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := errors.Join(cmd.Process.Signal(syscall.SIGTERM), cmd.Wait()); err != nil {
			t.Errorf("stop the server: %v", err)
		}
	})
	var address string
	if _, err := fmt.Fscanf(stdout, "Serving %s\n", &address); err != nil {
		t.Fatalf("the server gave no address: %v", err)
	}
	return address
}

func get(t *testing.T, url string) string {
	t.Helper()
	response, err := http.Get(url)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != http.StatusOK {
		t.Fatalf("%s: %s, %v\n%.2000s", url, response.Status, err, body)
	}
	return string(body)
}

// output runs a program that must succeed, and returns what it printed on both streams.
func output(t *testing.T, dir string, env []string, program string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir, cmd.Env = dir, env
	printed, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s %q: %v\n%s", program, args, err, printed)
	}
	return string(printed)
}

func read(t *testing.T, path ...string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(path...))
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func assertHas(t *testing.T, text, want string) {
	t.Helper()
	if !strings.Contains(text, want) {
		t.Errorf("no %q in:\n%.2000s", want, text)
	}
}

// The examples of the promised packages run in a module of their own, from which nothing internal is in reach.
func TestIntegrationExamplesRunOutsideTheModule(t *testing.T) {
	const module = "github.com/stagescan/stagescan"
	dir := t.TempDir()
	files := map[string]string{
		"go.mod": strings.Replace(read(t, fixture.Path(t, "go.mod")), module, "example.com/outside", 1) +
			fmt.Sprintf("require %s v0.0.0\nreplace %[1]s => %q\n", module, fixture.Path(t)),
		"go.sum": read(t, fixture.Path(t, "go.sum")),
	}
	for _, promised := range []string{"analyzer", "analyzer/app", "sink"} {
		files[filepath.Base(promised)+"/example_test.go"] = read(t, fixture.Path(t, promised, "example_test.go"))
	}
	for name, content := range files {
		storetest.PutInto(storetest.Open(t, dir))(t, name, []byte(content))
	}
	if err := os.Symlink(fixture.Path(t, "testdata"), filepath.Join(dir, "testdata")); err != nil {
		t.Fatal(err)
	}
	printed := output(t, dir, os.Environ(), "go", "test", "-v", "./...")
	for _, example := range []string{"ExampleAnalyze", "ExampleOpt", "ExampleView_Read"} {
		assertHas(t, printed, "--- PASS: "+example)
	}
}
