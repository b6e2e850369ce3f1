package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/stagescan/stagescan/internal/queue"
	"github.com/stagescan/stagescan/testkit/fixture"
)

// eachMapping visits every mapping in the YAML files under deploy.
func eachMapping(t *testing.T, visit func(file string, mapping map[string]any)) {
	t.Helper()
	files, err := filepath.Glob(fixture.Path(t, "deploy", "kubernetes", "*.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	for _, file := range append(files, fixture.Path(t, "deploy", "compose.yaml")) {
		var walk func(node any)
		walk = func(node any) {
			switch node := node.(type) {
			case map[string]any:
				visit(filepath.Base(file), node)
				for _, child := range node {
					walk(child)
				}
			case []any:
				for _, child := range node {
					walk(child)
				}
			}
		}
		for documents := yaml.NewDecoder(strings.NewReader(deployedText(t, file))); ; {
			var document any
			if err := documents.Decode(&document); errors.Is(err, io.EOF) {
				break
			} else if err != nil {
				t.Fatalf("%s: %v", file, err)
			}
			walk(document)
		}
	}
}

func deployedText(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestDeployedCommandLinesParse(t *testing.T) {
	checked := 0
	eachMapping(t, func(file string, container map[string]any) {
		words, environment := container["args"], map[string]any{}
		if container["build"] != nil {
			words = container["command"]
			environment, _ = container["environment"].(map[string]any)
		} else if container["image"] != "stagescan" {
			return
		}
		list, _ := words.([]any)
		if list == nil {
			return // Compose's shared settings
		}
		var args []string
		for _, word := range list {
			args = append(args, word.(string))
		}
		variables, _ := container["env"].([]any)
		for _, variable := range variables {
			environment[variable.(map[string]any)["name"].(string)] = "set"
		}
		checked++
		t.Run(file+"/"+args[0], func(t *testing.T) {
			for name := range environment {
				if strings.HasPrefix(name, "STAGESCAN_") {
					t.Setenv(name, "set")
				}
			}
			cmd, rest, err := newRootCommand().Find(args)
			if err == nil {
				err = errors.Join(cmd.ParseFlags(rest), flagsFromEnvironment(cmd), cmd.ValidateRequiredFlags(), cmd.ValidateArgs(cmd.Flags().Args()))
			}
			needed := map[string]string{"worker": "nats", "coordinator": "nats", "serve": "token-file"}[args[0]]
			if err != nil || !cmd.Flags().Changed(needed) {
				t.Errorf("%q lacks --%s or is refused: %v", args, needed, err)
			}
		})
	})
	if checked != 6 {
		t.Errorf("found %d containers, want a worker, a coordinator and a server for both Compose and Kubernetes", checked)
	}
}

func TestDeployedScalerWatchesOurConsumer(t *testing.T) {
	var watched []any
	eachMapping(t, func(_ string, trigger map[string]any) {
		if lag := trigger["lagThreshold"]; lag != nil {
			watched = append(watched, trigger["stream"], trigger["consumer"])
			if !strings.Contains(deployedText(t, fixture.Path(t, "deploy", "kubernetes", "worker.yaml")), fmt.Sprintf("--workers=%s\n", lag)) {
				t.Errorf("KEDA wants a worker for %s tasks, which is not how many one holds", lag)
			}
		}
	})
	if len(watched) != 2 || watched[0] != queue.StreamName || watched[1] != queue.ConsumerName {
		t.Errorf("KEDA watches %v", watched)
	}
}

func TestDeployedImageHasOurGoAndOurPackages(t *testing.T) {
	goVersion := regexp.MustCompile(`(?m)^go (\d+\.\d+)`).FindStringSubmatch(deployedText(t, fixture.Path(t, "go.mod")))[1]
	if !strings.Contains(deployedText(t, fixture.Path(t, "deploy", "Dockerfile")), " golang:"+goVersion+" ") {
		t.Errorf("the Dockerfile does not build with Go %s", goVersion)
	}
	copied := deployedText(t, fixture.Path(t, "deploy", "Dockerfile.dockerignore"))
	sources, err := filepath.Glob(fixture.Path(t, "*", "*.go"))
	if err != nil || len(sources) == 0 {
		t.Fatal("no sources:", err)
	}
	for _, source := range sources {
		if dir := filepath.Base(filepath.Dir(source)); !strings.HasSuffix(source, "_test.go") && !strings.Contains(copied, "!"+dir+"\n") {
			t.Errorf("%s is not copied into the image's build", source)
		}
	}
}
