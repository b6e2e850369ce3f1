package hudi

import (
	"os"
	"strings"
	"testing"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/testkit/fixture"
)

// TestLabels reads each label of testdata/labels.tsv, which are worded as in Hudi's source, in both encodings.
func TestLabels(t *testing.T) {
	rows := fixture.TSV(t, "testdata/labels.tsv")
	for _, row := range rows {
		module, activity := row["module"], row["activity"]
		for _, l := range []*label{parseLabel(activity, module), parseLabel(module+":"+activity, "users-own-group")} {
			if !l.signed() {
				t.Errorf("%s: %q is not recognised", module, activity)
			} else if string(l.phase) != row["phase"] || string(l.op) != row["operation"] || l.table != row["table"] || l.module != module {
				t.Errorf("%q: got %+v, want %v", activity, *l, row)
			}
		}
	}
	for _, rule := range labelRules {
		tested := false
		for _, row := range rows {
			tested = tested || new(label).match(rule.pattern, row["activity"])
		}
		if !tested {
			t.Errorf("no test case for %q", rule.pattern)
		}
	}
}

func TestNearMissesAreNotLabels(t *testing.T) {
	for _, l := range []app.Labels{
		{Description: ":"},
		{Description: "", Group: "SparkRDDWriteClient"},
		{Description: "Tagging: customers"},
		{Description: "Tagging: customers", Group: "nightly-etl"},
		{Description: "step 3:Tagging: customers"},
		{Description: "Tagging customers", Group: "HoodieWriteHelper"},
		{Description: "MyJob:Listing many partitions from filesystem"},
		{Description: "MyJob:Upserting at noon into metadata table t"},
		{Description: "Listing leaf files and directories for 40 paths:<br/>s3a://lake/a, ..."},
	} {
		if parsed := parseLabel(l.Description, l.Group); parsed.signed() {
			t.Errorf("%q in the group %q is taken for %+v", l.Description, l.Group, *parsed)
		}
	}
}

func TestMarkerPaths(t *testing.T) {
	for _, c := range []struct {
		paths, base, instant string
		metadata             bool
	}{
		{"s3a://lake/t/.hoodie/.temp/20250102030405678/a,s3a://lake/t/.hoodie/.temp/20250102030405678/b", "s3a://lake/t", "20250102030405678", false},
		{"s3a://lake/t/.hoodie/metadata/.hoodie/.temp/20250102030405678001/files", "s3a://lake/t", "20250102030405678001", true},
		{"s3a://lake/metadata/t/.hoodie/.temp/20250102030405678/a", "s3a://lake/metadata/t", "20250102030405678", false},
		{"s3a://lake/metadata/t/region=1", "", "", false},
	} {
		if l := parseLabel("FSUtils:Parallel listing paths "+c.paths, ""); l.basePath != c.base || l.instant != c.instant || l.metadataPath != c.metadata {
			t.Errorf("%s: got %+v", c.paths, *l)
		}
	}
}

// frames makes a synthetic stack, innermost first.
func frames(methods ...string) string {
	lines := []string{"org.apache.spark.api.java.JavaRDDLike.collect(JavaRDDLike.scala:362)"}
	for _, method := range methods {
		lines = append(lines, "app//org.apache.hudi.x."+method+"(Source.java:1)")
	}
	return strings.Join(lines, "\n")
}

func TestStacks(t *testing.T) {
	for name, c := range map[string]struct {
		details string
		phase   app.Phase
		op      app.HudiOperation
	}{
		"dedup of 0.13":  {frames("HoodieJavaRDD.mapToPair", "HoodieWriteHelper.doDeduplicateRecords"), source, app.OpWrite},
		"HBase index":    {frames("SparkHoodieHBaseIndex.tagLocation"), tagging, app.OpWrite},
		"lambda":         {frames("CleanActionExecutor.lambda$clean$3"), execution, app.OpCleaning},
		"inline service": {frames("RunCompactionActionExecutor.execute", "SparkRDDWriteClient.commit"), execution, app.OpCompaction},
		"log compaction": {frames("RunCompactionActionExecutor.execute", "BaseHoodieTableServiceClient.logCompact"), execution, app.OpLogCompaction},
		"rollback before a compaction": {
			frames("BaseRollbackActionExecutor.execute", "BaseHoodieTableServiceClient.compact"), execution, app.OpRollback,
		},
		"rollback before a log compaction": {
			frames("BaseRollbackActionExecutor.execute", "BaseHoodieTableServiceClient.logCompact"), execution, app.OpRollback,
		},
		"restore": {frames("ListingBasedRollbackStrategy.getRollbackRequests", "BaseRestoreActionExecutor.execute"), planning, app.OpRestore},
		"compaction of the metadata table": {
			frames("RunCompactionActionExecutor.execute", "HoodieBackedTableMetadataWriter.compactIfNecessary"), execution, "",
		},
		"wrappers only": {frames("HoodieJavaRDD.collectAsList", "HoodieSparkEngineContext.map"), "", ""},
		"namesake":      {"com.example.CleanActionExecutor.clean(Job.java:1)", "", ""},
	} {
		if s := make(frameCache).parseStack(c.details); s.phase != c.phase || s.op != c.op || s.blind {
			t.Errorf("%s: got %+v, want %q in %q", name, *s, c.phase, c.op)
		}
	}
}

func TestUnbuiltRecordIndexShowsAsItsFallback(t *testing.T) {
	s := make(frameCache).parseStack(frames("HoodieSimpleIndex.fetchRecordLocations", "HoodieGlobalSimpleIndex.tagLocation", "SparkMetadataTableRecordIndex.tagLocation"))
	if got := indexTypes[s.index].indexType; got != "GLOBAL_SIMPLE" {
		t.Errorf("got %s", got)
	}
}

func TestEveryFrameRuleCanMatch(t *testing.T) {
	for i, rule := range frameRules {
		if got := ruleFor(rule.class, rule.method); got != &frameRules[i] {
			t.Errorf("%s.%s is hidden by %s.%s", rule.class, rule.method, got.class, got.method)
		}
	}
}

func TestVersionFromJars(t *testing.T) {
	for jar, want := range map[string]string{
		"hudi-spark3.5-bundle_2.12-1.0.2.jar":                             "1.0.2",
		"s3://libs/a.jar,s3://libs/hudi-utilities-bundle_2.12-0.14.1.jar": "0.14.1",
		"hudi-spark3-bundle_2.12-0.14.0-amzn-1.jar":                       "0.14.0-amzn-1",
		"org.apache.hudi_hudi-spark3.4-bundle_2.12-0.15.0.jar":            "0.15.0",
		"org.apache.hudi:hudi-spark4.0-bundle_2.13:1.1.0,a:b:1.0.0":       "1.1.0",
		"hudi-common-1.2.0-SNAPSHOT.jar":                                  "1.2.0-SNAPSHOT",
		"hudi-spark-bundle.jar":                                           "",
		"my-hudi-job-2.3.4.jar":                                           "",
	} {
		if got := version(&app.Environment{Spark: app.Properties{{Key: "spark.jars", Value: jar}}}); got != want {
			t.Errorf("%s: got %q, want %q", jar, got, want)
		}
	}
}

func TestDocsListEverySubPhase(t *testing.T) {
	docs, err := os.ReadFile(fixture.Path(t, "docs", "hudi.md"))
	if err != nil {
		t.Fatal(err)
	}
	subs := []string{app.SubRecordIndexLookup, app.SubStreamingMetadataWrite, subMetadataCommit, subMetadataMarkers, subMetadataListing}
	for _, rule := range labelRules {
		subs = append(subs, rule.sub)
	}
	for _, rule := range frameRules {
		subs = append(subs, rule.sub)
	}
	for _, sub := range metadataSubPhases {
		subs = append(subs, sub)
	}
	for _, sub := range subs {
		if sub != "" && !strings.Contains(string(docs), "`"+sub+"`") {
			t.Errorf("docs/hudi.md does not list %s", sub)
		}
	}
}

// FuzzAttribute gives any two jobs' labels and stacks to the whole attribution.
func FuzzAttribute(f *testing.F) {
	f.Add("HoodieWriteHelper:Tagging: t", "", frames("HoodieWriteHelper.deduplicateRecords"), "FSUtils:Parallel listing paths /t/.hoodie/.temp/20250102030405678/a", "")
	f.Add("Creating 3 file groups for partition files", "SparkHoodieBackedTableMetadataWriter", "", ":", frames("CleanActionExecutor.clean"))
	f.Add("A:Upserting at 1 into metadata table ", "", "(/.$", "Obtaining marker files for all created, merged paths", frames("FSUtils.parallelize"))
	f.Fuzz(func(t *testing.T, description, group, details, nextDescription, nextDetails string) {
		a := &app.Application{Stages: []app.Stage{
			{ID: 0, Status: app.StageComplete, SubmittedAt: 1, CompletedAt: 2, Details: details, Labels: app.Labels{Description: description, Group: group}},
			{ID: 1, Status: app.StageActive, SubmittedAt: 3, Details: nextDetails, Labels: app.Labels{Description: nextDescription, Group: group}},
		}}
		for _, labelsOnly := range []bool{false, true} {
			if h := Attribute(a, nil, labelsOnly); h != nil {
				for _, v := range h.Stages {
					if v.Phase == "" || v.Operation == "" || v.PhaseSource == "" || v.OperationSource == "" || (v.Phase == app.PhaseUnknown) != (v.PhaseSource == byNothing) {
						t.Errorf("incomplete verdict %+v", v)
					}
				}
			}
		}
	})
}
