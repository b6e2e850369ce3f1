package naming

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/analyzer/internal/statement"
)

// These texts are synthetic: they follow Spark's toString methods, for stores and releases that the real runs lack.

func onHDFS(plan ...app.PlanNode) (*app.Application, []*statement.Statement, *Directory) {
	a := &app.Application{User: "ana", Queries: []app.Query{{Plan: plan}}}
	a.Environment.DefaultFS = "hdfs://nn:8020"
	a.Environment.Spark = app.Properties{{Key: "spark.sql.catalog.lake", Value: "org.apache.iceberg.spark.SparkCatalog"}}
	statements := statement.Of(a)
	return a, statements, NewDirectory(a, statements)
}

func describe(tables ...app.Table) string {
	var parts []string
	for _, t := range tables {
		parts = append(parts, strings.Join(strings.Fields(fmt.Sprint(t.Format, " ", t.Name, " ", t.Path)), " "))
	}
	return strings.Join(parts, "; ")
}

func TestAPathHasOneSpellingAndEndsAtItsTable(t *testing.T) {
	for location, want := range map[string]string{
		"(1 paths)[s3a://lake/orders/]":                                   "s3://lake/orders",
		"(1 paths)[/data/orders]":                                         "hdfs://nn:8020/data/orders",
		"(1 paths)[hdfs:///data/orders]":                                  "hdfs://nn:8020/data/orders",
		"(1 paths)[./out]":                                                "hdfs://nn:8020/user/ana/out",
		"(1 paths)[file:///data/orders]":                                  "/data/orders",
		"(1 paths)[dbfs:/mnt/orders]":                                     "dbfs:/mnt/orders",
		"(1 paths)[abfss://c@acct.dfs.core.windows.net/t/dt=1/hour=2]":    "abfss://c@acct.dfs.core.windows.net/t",
		"(1 paths)[s3://lake/env=prod/orders/dt=1]":                       "s3://lake/env=prod/orders",
		"(1 paths)[s3://lake/dt=1]":                                       "s3://lake",
		"(1 paths)[s3://lake/people.parquet]":                             "s3://lake/people.parquet",
		"(1 paths)[s3://lake/logs/2026/01/31/a.json.gz]":                  "s3://lake/logs",
		"(1 paths)[s3://lake/out/2026-01-31/ranks]":                       "s3://lake/out/*/ranks",
		"(1 paths)[s3://b20260131/in/orders_20260131.csv]":                "s3://b20260131/in/orders_*.csv",
		"(1 paths)[s3://lake/tpcds/1000]":                                 "s3://lake/tpcds/1000",
		"(1 paths)[s3://lake/census/2020]":                                "s3://lake/census/2020",
		"(9 paths)[s3://lake/in/a.csv, s3://lake/in/b.csv, ...]":          "s3://lake/in",
		"(2 paths)[s3://lake/a, b, s3://lake/c]":                          "s3://lake/a, b; parquet s3://lake/c",
		"[s3://lake/a_path_that_spark_3_1_cu...":                          "",
		"(1 paths)[s3://lake/a_pa..., PartitionFilters: [], Pushed: [a]]": "",
		"(0 paths)[]": "",
	} {
		a, _, d := onHDFS(app.PlanNode{Name: "Scan parquet ", Metadata: app.Properties{{Key: "Location", Value: "InMemoryFileIndex" + location}}})
		if got := strings.TrimPrefix(describe(d.Scan(&a.Queries[0].Plan[0]).Tables...), "parquet "); got != want {
			t.Errorf("%s: got %q, want %q", location, got, want)
		}
	}
}

func TestAScanNamesOnlyWhatItPlainlyReads(t *testing.T) {
	jdbc := func(query string) string {
		return "Scan JDBCRelation((" + query + ") SPARK_GEN_SUBQ_0) [numPartitions=1] "
	}
	for name, want := range map[string]string{
		`Scan JDBCRelation("Sales"."Orders") [numPartitions=4] `:                "jdbc Sales.Orders",
		jdbc("SELECT extract(year FROM day) FROM a LEFT JOIN b.c ON (a.x = 1)"): "jdbc a; jdbc b.c",
		jdbc("SELECT 'x FROM ghost' FROM a WHERE y IS DISTINCT FROM z"):         "jdbc a",
		jdbc("WITH ghost AS (SELECT 1) SELECT * FROM ghost"):                    "",
		jdbc("SELECT * FROM generate_series(1, 9)"):                             "",
		jdbc("SELECT * FROM (SELECT * FROM a) q"):                               "",
		jdbc("SELECT 1 -- FROM ghost"):                                          "",
		jdbc(`SELECT 'it\'s FROM ghost \'' FROM a`):                             "",
		"Scan KafkaRelation(strategy=Assign[my-topic-0, my-topic-1], start=x)":  "kafka my-topic",
		"Scan KafkaRelation(strategy=SubscribePattern[a.*], start=x)":           "",
		"Scan hive default.legacy":                                              "hive default.legacy",
		"Scan In-memory table db.hot":                                           "",
		"Scan ExistingRDD some.name":                                            "",
		"Scan SnowflakeRelation(a, b.c)":                                        "",
		"PhotonScan parquet main.db.orders":                                     "parquet main.db.orders",
		"BatchScan RateStream(rowsPerSecond=1.0)":                               "",
		"BatchScan avro s3://lake/events":                                       "avro s3://lake/events",
	} {
		a, _, d := onHDFS(app.PlanNode{Name: name})
		if got := describe(d.Scan(&a.Queries[0].Plan[0]).Tables...); got != want {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}

func TestACommandOfAnOlderSparkNamesItsTarget(t *testing.T) {
	for description, want := range map[string]string{
		"Execute InsertIntoHadoopFsRelationCommand s3a://lake/t, false, Parquet, Map(path -> s3a://lake/t), ErrorIfExists, [a, b]":                                 "parquet s3://lake/t",
		"Execute InsertIntoHadoopFsRelationCommand s3a://lake/t, Map(dt -> 1), false, [dt#1], ORC, Map(), Overwrite, `db`.`t`, [a]":                                "orc db.t s3://lake/t",
		"Execute InsertIntoHadoopFsRelationCommand /t, false, 4 buckets, bucket columns: [a], org.apache.spark.sql.avro.AvroFileFormat@1f, [path=/t], Append, [a]": "avro hdfs://nn:8020/t",
		"Execute InsertIntoHadoopFsRelationCommand InsertIntoHadoopFsRelationCommand file:/t, false, CSV, Map(path -> /t), Append, [a]":                            "csv /t",
		"Execute CreateDataSourceTableAsSelectCommand `default`.`results`, Overwrite, [a]":                                                                         "default.results",
		"Execute SaveIntoDataSourceCommand org.x.jdbc.JdbcRelationProvider@1, Map(url -> *********(redacted), dbtable -> crm.people), Append":                      "jdbc crm.people",
		"Execute SaveIntoDataSourceCommand org.x.delta.sources.DeltaDataSource@1, [a=1, ... 9 more fields], Append":                                                "",
		"Execute CreateViewCommand `db`.`v`, SELECT 'IcebergWrite(table=lake.db.ghost, format=X)', false":                                                          "",
	} {
		words := strings.Fields(description)
		_, statements, d := onHDFS(app.PlanNode{Name: words[0] + " " + words[1], Description: description})
		got := d.Target(statements[0])
		if got.String() == "" {
			got = app.Table{}
		}
		if describe(got) != want {
			t.Errorf("%s: got %q, want %q", description, describe(got), want)
		}
	}
}

func FuzzNoPlanTextPanics(f *testing.F) {
	f.Add("Scan parquet db.t", "Location: InMemoryFileIndex(2 paths)[s3://a/b=1, ...], x")
	f.Add("Scan JDBCRelation((SELECT 1 FROM a) q)", "")
	f.Add("BatchScan lake.db.t.files", "BatchScan[a#1] lake.db.t (branch=null) [filters=]")
	f.Add("Execute SaveIntoDataSourceCommand", "a.delta.B@1, [path=/a, b=c], Append")
	f.Add("AtomicCreateTableAsSelect", "org.apache.iceberg.spark.SparkCatalog@1, db.t, TableSpec(Map(),Some(iceberg),Map(),Some(/x),")
	f.Fuzz(func(t *testing.T, name, description string) {
		a, statements, d := onHDFS(app.PlanNode{Name: name, Description: description})
		d.Target(statements[0])
		for _, table := range append(d.Source(description), d.Scan(&a.Queries[0].Plan[0]).Tables...) {
			if table.String() == "" {
				t.Error("a table has neither a name nor a path")
			}
		}
	})
}
