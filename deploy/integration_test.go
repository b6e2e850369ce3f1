//go:build integration

package deploy

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"go.yaml.in/yaml/v3"

	"github.com/stagescan/stagescan/internal/store"
	_ "github.com/stagescan/stagescan/internal/store/cloud"
	"github.com/stagescan/stagescan/testkit/fixture"
	"github.com/stagescan/stagescan/testkit/storetest"
	"github.com/stagescan/stagescan/testkit/testserver"
)

// The places that s3-policy.json allows.
const (
	source = "s3://logs/spark"
	dest   = "s3://analytics/stagescan"
)

const syntheticLogOf2001 = `{"Event":"SparkListenerApplicationStart","App Name":"old","App ID":"old","Timestamp":1000000000000,"User":"u"}` + "\n"

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// TestIntegrationComposeAsProcesses runs Compose's commands without containers,
// with no more rights than nats.conf and s3-policy.json give.
func TestIntegrationComposeAsProcesses(t *testing.T) {
	binary := filepath.Join(t.TempDir(), "stagescan")
	if output, err := exec.Command("go", "build", "-ldflags=-s -w", "-o", binary, "../cmd/stagescan").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	var compose struct {
		Services map[string]struct {
			Command     []string
			Environment map[string]string
		}
		Configs map[string]struct{ Content string }
	}
	text, err := os.ReadFile("compose.yaml")
	must(t, errors.Join(err, yaml.Unmarshal(text, &compose)))

	s3 := testserver.MinIO(t, "logs", "analytics")
	logs := upload(t, "killed_rolling_lz4", "rdd_retries", "spill_sort")
	storetest.PutInto(storetest.Open(t, source))(t, "old", []byte(syntheticLogOf2001))
	assumePolicy(t, s3)
	t.Setenv("NATS_PASSWORD", compose.Services["nats"].Environment["NATS_PASSWORD"])
	natsAddress, natsOutput := testserver.NATSWithConfig(t, "kubernetes/nats.conf")
	for name, value := range compose.Services["worker"].Environment {
		if strings.HasPrefix(name, "STAGESCAN_") {
			t.Setenv(name, strings.Replace(value, "nats:4222", natsAddress, 1))
		}
	}
	service := func(name string, extra ...string) *exec.Cmd {
		line := strings.Replace(strings.Join(compose.Services[name].Command, " "), "/logs", source, 1)
		return exec.Command(binary, append(strings.Fields(line), extra...)...)
	}
	worker := service("worker")
	must(t, worker.Start())
	defer func() { _, _ = worker.Process.Kill(), worker.Wait() }()
	run := func(cmd *exec.Cmd) {
		t.Helper()
		if output, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%s: %v\n%s", cmd, err, output)
		}
	}

	run(service("coordinator", "--stall-timeout=5m"))
	tokenFile, token := filepath.Join(t.TempDir(), "token"), compose.Configs["token"].Content
	must(t, os.WriteFile(tokenFile, []byte(token), 0o600))
	checkServer(t, service("server", "--addr=127.0.0.1:0", "--token-file="+tokenFile), token)
	dataset := storetest.Open(t, dest)
	scanned := storetest.Keys(t, dataset, "_snapshots", store.ListOptions{})
	run(exec.Command(binary, "status", dest))
	run(exec.Command(binary, "prune", dest, "--older-than=2002-01-01"))
	run(exec.Command(binary, "restore", dest))
	run(exec.Command(binary, "prune", dest, "--older-than=2002-01-01"))
	run(exec.Command(binary, "prune", dest, "--older-than=2002-01-01", "--keep=0s"))
	if kept := storetest.Keys(t, dataset, "_snapshots", store.ListOptions{}); len(scanned) != logs+1 || len(kept) != logs {
		t.Errorf("%d recent logs and an old one left %d snapshots, and %d after pruning", logs, len(scanned), len(kept))
	}
	for _, dir := range []string{"_staging", "_tmp"} {
		if left := storetest.Keys(t, dataset, dir, store.ListOptions{}); len(left) > 0 {
			t.Errorf("not deleted: %q", left)
		}
	}
	if strings.Contains(natsOutput(), "Violation") {
		t.Errorf("nats.conf lacks a permission:\n%s", natsOutput())
	}

	// The policy was in force all along.
	table := storetest.Keys(t, dataset, "stages", store.ListOptions{})[0]
	for _, err := range []error{store.WriteAll(t.Context(), storetest.Open(t, source), "new", nil, store.WriteOptions{}), dataset.Delete(t.Context(), table)} {
		if !errors.Is(err, store.ErrDenied) {
			t.Errorf("a forbidden change gave %v", err)
		}
	}
}

// checkServer asks for what only a log can give, and so needs both the dataset and the source.
func checkServer(t *testing.T, server *exec.Cmd, token string) {
	output, err := server.StdoutPipe()
	must(t, errors.Join(err, server.Start()))
	defer func() { must(t, errors.Join(server.Process.Signal(syscall.SIGTERM), server.Wait())) }()
	line, err := bufio.NewReader(output).ReadString('\n')
	must(t, err)
	request, err := http.NewRequest(http.MethodGet, strings.Fields(line)[1]+"/api/v1/applications/local-1798166604197/stages/5/0/taskList", nil)
	must(t, err)
	request.SetBasicAuth("anyone", token)
	response, err := http.DefaultClient.Do(request)
	must(t, err)
	defer func() { _ = response.Body.Close() }()
	if tasks, err := io.ReadAll(response.Body); err != nil || !bytes.Contains(tasks, []byte("taskMetrics")) {
		t.Errorf("%s, %v: %.200s", response.Status, err, tasks)
	}
}

// upload copies sample logs to the source, and returns their number.
func upload(t *testing.T, names ...string) int {
	samples, put := os.DirFS(fixture.Path(t, "testdata", "logs")), storetest.PutInto(storetest.Open(t, source))
	for _, name := range names {
		must(t, fs.WalkDir(samples, name, func(path string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			content, err := fs.ReadFile(samples, path)
			put(t, path, content)
			return err
		}))
	}
	return len(names)
}

// assumePolicy trades the environment's credentials for ones limited to s3-policy.json.
func assumePolicy(t *testing.T, s3 testserver.S3) {
	var policy bytes.Buffer
	text, err := os.ReadFile("s3-policy.json")
	must(t, errors.Join(err, json.Compact(&policy, text)))
	client := sts.New(sts.Options{
		Region: "us-east-1", BaseEndpoint: &s3.Endpoint,
		Credentials: credentials.NewStaticCredentialsProvider(testserver.S3AccessKey, testserver.S3SecretKey, ""),
	})
	var role *sts.AssumeRoleOutput
	testserver.Eventually(t, "MinIO to give out credentials", func() (err error) {
		role, err = client.AssumeRole(t.Context(), &sts.AssumeRoleInput{
			RoleArn: new("arn:aws:iam::000000000000:role/stagescan"), RoleSessionName: new("test"), Policy: new(policy.String()),
		})
		return err
	})
	t.Setenv("AWS_ACCESS_KEY_ID", *role.Credentials.AccessKeyId)
	t.Setenv("AWS_SECRET_ACCESS_KEY", *role.Credentials.SecretAccessKey)
	t.Setenv("AWS_SESSION_TOKEN", *role.Credentials.SessionToken)
}
