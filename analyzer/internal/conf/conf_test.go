package conf

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/testkit/fixture"
)

func TestAdviceNamesOnlySettingsOfTheTable(t *testing.T) {
	setting := regexp.MustCompile(`\b(spark|hoodie)(\.[a-zA-Z]+)+`)
	named := 0
	for _, dir := range []string{"analyzer/internal/findings", "analyzer/internal/commits", "analyzer/internal/sizing", "cmd/stagescan/internal/advise"} {
		files, _ := filepath.Glob(filepath.Join(fixture.Path(t, dir), "*.go"))
		for _, name := range slices.DeleteFunc(files, func(name string) bool { return strings.HasSuffix(name, "_test.go") }) {
			file, err := parser.ParseFile(token.NewFileSet(), name, nil, 0)
			if err != nil {
				t.Fatal(err)
			}
			for node := range ast.Preorder(file) {
				literal, ok := node.(*ast.BasicLit)
				if !ok {
					continue
				}
				for _, key := range setting.FindAllString(literal.Value, -1) {
					named++
					if _, listed := table[key]; !listed {
						t.Errorf("%s names %s, which the table lacks", filepath.Base(name), key)
					}
				}
			}
		}
	}
	if named == 0 {
		t.Error("no source file names a setting")
	}
}

func runOn(version string, settings ...string) *app.Application {
	a := &app.Application{SparkVersion: version}
	for _, setting := range slices.Sorted(slices.Values(settings)) {
		key, value, _ := strings.Cut(setting, "=")
		a.Environment.Spark = append(a.Environment.Spark, app.Property{Key: key, Value: value})
	}
	return a
}

func TestAValueFollowsTheRelease(t *testing.T) {
	for _, test := range []struct {
		run       *app.Application
		key, want string
	}{
		{runOn("3.1.3"), Adaptive, "false"},
		{runOn("3.2.0-amzn-1"), Adaptive, "true"},
		{runOn("3.1.3", Adaptive+"= true"), Adaptive, "true"},
		{runOn("2.4.8", SkewJoin+"=true"), SkewJoin, ""},
		{runOn(""), SkewJoin, ""},
		{runOn("3.10.0"), ForceSkewJoin, "false"},
		{runOn("4.0.0", "spark.hoodie.metadata.enable=false"), "hoodie.metadata.enable", "false"},
	} {
		if got := Of(test.run, nil).Value(test.key); got != test.want {
			t.Errorf("%s on Spark %q is %q, want %q", test.key, test.run.SparkVersion, got, test.want)
		}
	}
}

func TestKeysFollowThePlatform(t *testing.T) {
	for want, run := range map[app.SettingKeys]*app.Application{
		{Cores: Master, Heap: DriverMemory}:                                     runOn("2.4.8", Master+"=local[4]", Dynamic+"=true"),
		{Cores: CoresMax, Heap: ExecutorMemory, Sampling: PollingInterval}:      runOn("3.5.1", Master+"=spark://m:7077"),
		{Cores: Instances, Heap: ExecutorMemory, Overhead: yarnOverhead}:        runOn("2.2.3", Master+"=yarn"),
		{Cores: MaxExecutors, Heap: ExecutorMemory, Overhead: ExecutorOverhead}: runOn("3.5.1", Master+"=k8s://c", Dynamic+"=TRUE", PollingInterval+"=1s"),
		{Sampling: PollingInterval}:                                             runOn("3.5.0", Master+"=spark://m:7077", "spark.databricks.clusterUsageTags.clusterId=1"),
	} {
		if got := Of(run, nil).Keys(PlatformOf(&app.Analysis{App: run})); got != want {
			t.Errorf("%v gives %+v, want %+v", run.Environment.Spark, got, want)
		}
	}
}
