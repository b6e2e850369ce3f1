package gluten

import (
	"slices"
	"strings"
	"testing"

	"github.com/stagescan/stagescan/analyzer/app"
)

// The operators of this file are synthetic. They vary those that Spark wrote in
// testdata/gluten, for releases, settings and limits that those logs lack.

func qualifyOperator(rules *Rules, spark, setting, name, description string) *app.Gluten {
	a := application(app.Plan{{Name: name, Description: description, Parent: none}})
	a.SparkVersion = spark
	if key, value, set := strings.Cut(setting, "="); set {
		a.Environment.Spark = app.Properties{{Key: key, Value: value}}
	}
	return rules.Qualify(a, 0.3)
}

func blockersOf(g *app.Gluten) string {
	var names []string
	for _, b := range g.Blockers {
		names = append(names, b.Name)
	}
	return strings.Join(names, "; ")
}

func TestVeloxConditionsAndTheirNearMisses(t *testing.T) {
	const (
		insert   = "Execute InsertIntoHadoopFsRelationCommand"
		hive     = "Execute InsertIntoHiveTable"
		writerOn = "spark.gluten.sql.native.writer.enabled=true"
		hudi     = "FileScan Hoodie-Parquet Format: Hoodie-Parquet, Location: HoodieFileIndex[/my_hoodie_t], ReadSchema: "
		delta    = "FileScan parquet Format: Parquet, Location: PreparedDeltaFileIndex[/t], ReadSchema: "
		fromJSON = "[from_json(StructField(a,IntegerType,true), s#1, Some(UTC)) AS j#2]"
		buckets  = "2 buckets, bucket columns: [id], Parquet, [__hive_compatible_bucketed_table_insertion__=true], Append, [id]"
	)
	nested := func(levels int) string { return strings.Repeat("(", levels) + "a#1" + strings.Repeat(" + 1)", levels) }
	rules := mustCompile(t, Velox)
	for _, c := range []struct{ spark, setting, name, description, want string }{
		{"3.5.1", "", "BroadcastNestedLoopJoin", "BuildLeft, ExistenceJoin(exists#3), (a#1 < b#2)", "Semi or anti nested-loop join"},

		{"3.5.1", "", "Filter", nested(50), ""},
		{"3.5.1", "", "Filter", nested(51), shapeDeepExpression},
		{"3.5.1", "", "Project", nested(49) + " AS b#2", ""},
		{"3.5.1", "", "Project", nested(50) + " AS b#2", shapeDeepExpression},
		{"3.5.1", maxLevelsKey + "=60", "Filter", nested(51), ""},

		{"3.3.4", "", insert, "file:/t, false, Parquet, [path=/t], Append, [id]", "Write before Spark 3.4"},
		{"3.4.0", "", insert, "file:/t, false, Parquet, [path=/t], Append, [id]", ""},
		{"3.3.4", writerOn, insert, "file:/t, false, Parquet, [path=/t], Append, [id]", ""},
		{"3.3.4", writerOn, insert, "file:/t, false, [k#1], Parquet, [path=/t], Append, [id, k]", "Write to dynamic partitions"},
		{"3.3.4", writerOn, insert, "file:/t, false, JSON, [path=/t], Append, [id]", "Write of json"},
		{"3.3.4", "", hive, "`t`, ParquetHiveSerDe, false, false, [id]", "Write before Spark 3.4"},
		{"3.3.4", writerOn, hive, "`t`, ParquetHiveSerDe, false, false, [id]", ""},
		{"3.5.1", "spark.sql.files.maxRecordsPerFile=5", hive, "`t`, ParquetHiveSerDe, false, false, [id]", "Write with maxRecordsPerFile"},
		{"3.5.1", "", insert, "file:/t, false, " + buckets, "Write of Hive buckets without partitions"},
		{"3.5.1", "", insert, "file:/t, false, Parquet, [maxRecordsPerFile=0], Append, [id]", ""},
		{"3.5.1", "", insert, "file:/t, false, Parquet, [compression=LZ4RAW], Append, [id]", "Write with brotli, lzo or lz4_raw"},
		{"3.5.1", "", insert, "file:/t, false, Parquet, [compression=lz4], Append, [id]", ""},

		{"3.5.1", "", "Scan Hoodie-Parquet", hudi + "struct<id:int,_hoodie_commit_time:string>", "Scan of Hudi's meta columns"},
		{"3.5.1", "", "Scan Hoodie-Parquet", hudi + "struct<id:int,is_hoodie_row:string>", ""},
		{"3.5.1", "", "Scan parquet", delta + "struct<__delta_internal_row_index:bigint>", "Scan of Delta with deletion vectors"},
		{"3.5.1", "", "Scan parquet", delta + "struct<row_index:bigint>", ""},

		{"3.3.4", "", "Project", fromJSON, "Function from_json without partial results"},
		{"3.5.1", "", "Project", fromJSON, ""},
		{"3.5.1", "spark.sql.caseSensitive=true", "Project", fromJSON, "Function from_json in case-sensitive mode; Case-sensitive mode"},
		{"3.3.4", "", "Project", "[try_cast(s#1 as int) AS i#2]", "Function try_cast"},
		{"3.3.4", "", "Project", "[tryeval((a#1 + b#2)) AS c#3]", ""},
	} {
		if got := blockersOf(qualifyOperator(rules, c.spark, c.setting, c.name, c.description)); got != c.want {
			t.Errorf("%+v: %q", c, got)
		}
	}
}

func TestASwitchKeepsItsOperatorOnTheJVM(t *testing.T) {
	rules := mustCompile(t, Velox)
	for key, description := range map[string]string{
		"batchscan": "BatchScan t Format: parquet,", "filescan": "FileScan orc Format: ORC,", "hivetablescan": "Scan hive OrcSerde",
		"broadcastJoin": "BroadcastHashJoin", "coalesce": "Coalesce", "expand": "Expand", "filter": "Filter",
		"force.hashagg": "SortAggregate", "generate": "Generate", "hashagg": "ObjectHashAggregate", "limit": "LocalLimit",
		"project": "Project", "shuffle": "Exchange", "shuffledHashJoin": "ShuffledHashJoin", "sort": "Sort",
		"takeOrderedAndProject": "TakeOrderedAndProject", "union": "Union", "window": "Window", "window.group.limit": "WindowGroupLimit",
	} {
		for value, want := range map[string]bool{"false": true, "true": false} {
			got := blockersOf(qualifyOperator(rules, "3.5.1", "spark.gluten.sql.columnar."+key+"="+value, description, description))
			if strings.HasSuffix(got, " switched off") != want || (got != "") != want {
				t.Errorf("%s=%s: %q", key, value, got)
			}
		}
	}
}

func TestSparkOutsideGlutensBuildsGetsACaveat(t *testing.T) {
	rules := mustCompile(t, Velox)
	for spark, want := range map[string]bool{"3.2.4": true, "3.3.0-amzn-1": false, "4.1.0": false, "4.2.0": true, "": false} {
		caveats := qualifyOperator(rules, spark, "", "Range", "").Caveats
		if slices.ContainsFunc(caveats, func(c string) bool { return strings.Contains(c, "built for Spark") }) != want {
			t.Errorf("Spark %s: %q", spark, caveats)
		}
	}
}
