"""Runs the queries of cases.tsv for one log, each under its case's name as the job description."""

import csv
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from pyspark.sql import SparkSession
from pyspark.sql.types import LongType, StringType

DATA = os.path.abspath("data")
MANY = ", ".join(f"id + {i} AS c{i}" for i in range(40))
DEEP = " + ".join(["id", "k"] * 30)

FILES = {
    "facts": (
        "parquet",
        "id, cast(id % 5 AS int) k, concat('n', id) name, id / 3 amount, "
        "cast(id AS decimal(10, 2)) price, date'2024-01-01' + cast(id AS int) day",
    ),
    "dims": ("parquet", "cast(id AS int) k, concat('d', id) label"),
    "nested": ("parquet", "struct(id a, 'x' b) s, map('k', id) m, array(id) a, cast(1 AS tinyint) t"),
    "ntz": ("parquet", "id, timestamp_ntz'2024-01-01 00:00:00' at"),
    "interval": ("parquet", "id, interval '1 2' day to hour span"),
    "wide": ("parquet", MANY),
    "wide_ntz": ("parquet", MANY + ", timestamp_ntz'2024-01-01 00:00:00' at"),
    "orc_plain": ("orc", "id, array(id) a, map('k', id) m"),
    "orc_names": ("orc", "id `timestamp`, id timestamp_ntz"),
    "orc_timestamp": ("orc", "id, timestamp'2024-01-01 00:00:00' at"),
    "orc_nested": ("orc", "id, array(struct(id a)) a"),
    "json": ("json", "id, id % 5 k"),
    "csv": ("csv", "id, id % 5 k"),
}

EDGE_FILES = {
    "months": ("parquet", "id, interval '1-2' year to month span"),
    "orc_inner": ("orc", "struct(timestamp'2024-01-01 00:00:00' at, array(struct(id a)) a) s"),
    "nested": FILES["nested"],
}

VIEWS = [f"CREATE TEMP VIEW {name} USING parquet OPTIONS (path '{DATA}/{name}')" for name in ("facts", "dims")]

CORE_TABLES = [
    *VIEWS,
    f"CREATE TEMP VIEW as_json (id long, k long) USING json OPTIONS (path '{DATA}/json')",
    f"CREATE TEMP VIEW as_csv (id long, k long) USING csv OPTIONS (path '{DATA}/csv')",
    "CACHE TABLE cached AS SELECT label FROM dims WHERE k < 3",
    "CREATE TEMP FUNCTION hive_upper AS 'org.apache.hadoop.hive.ql.udf.generic.GenericUDFUpper'",
    "CREATE TEMP FUNCTION hive_explode AS 'org.apache.hadoop.hive.ql.udf.generic.GenericUDTFExplode'",
    "CREATE TABLE out_parquet (id long, k int) USING parquet",
    "CREATE TABLE out_partitioned (id long, k int) USING parquet PARTITIONED BY (k)",
    "CREATE TABLE out_json (id long, k int) USING json",
    "CREATE TABLE out_bucketed (id long, k int) USING parquet CLUSTERED BY (k) INTO 2 BUCKETS",
    "CREATE TABLE hive_parquet (id long) STORED AS parquet",
    "CREATE TABLE hive_text (id long) STORED AS textfile",
    "INSERT INTO hive_parquet VALUES (1)",
    "INSERT INTO hive_text VALUES (1)",
]

EDGE_TABLES = [
    "CREATE TABLE out_parquet (id long, k int) USING parquet",
    "CREATE TABLE padded (code char(3)) USING parquet",
    "INSERT INTO padded VALUES ('a')",
    "CREATE TABLE hive_map (m map<string, long>) STORED AS parquet",
    "CREATE TABLE hive_buckets (id long) PARTITIONED BY (k int) CLUSTERED BY (id) INTO 2 BUCKETS STORED AS parquet",
]

LAKE_TABLES = [
    "CREATE TABLE ice.db.plain (id long, k long) USING iceberg "
    "TBLPROPERTIES ('format-version' = '2', 'write.delete.mode' = 'merge-on-read')",
    f"CREATE TABLE delta.`{DATA}/delta` USING delta TBLPROPERTIES ('delta.enableDeletionVectors' = 'true') "
    "AS SELECT id, id % 5 k FROM range(100)",
]

LAKE_SETTINGS = {
    "spark.sql.extensions": "io.delta.sql.DeltaSparkSessionExtension,"
    "org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions",
    "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
    "spark.sql.catalog.ice": "org.apache.iceberg.spark.SparkCatalog",
    "spark.sql.catalog.ice.type": "hadoop",
    "spark.sql.catalog.ice.warehouse": f"{DATA}/iceberg",
    "spark.databricks.delta.snapshotPartitions": "1",
}

COMET_SETTINGS = {
    "spark.plugins": "org.apache.spark.CometPlugin",
    "spark.shuffle.manager": "org.apache.spark.sql.comet.execution.shuffle.CometShuffleManager",
    "spark.memory.offHeap.enabled": "true",
    "spark.memory.offHeap.size": "512m",
}

SETTINGS = {
    "core": {"spark.sql.catalogImplementation": "hive"},
    "edges": {"spark.sql.catalogImplementation": "hive", "spark.hadoop.hive.exec.dynamic.partition.mode": "nonstrict"},
    "lake": LAKE_SETTINGS,
    "comet": COMET_SETTINGS,
    # An engine that is loaded but switched off must not make a run native.
    "spark4": COMET_SETTINGS | {"spark.comet.enabled": "false"},
}


@contextmanager
def case(spark: SparkSession, name: str, settings: str = "") -> Iterator[None]:
    """Labels the queries run inside, and applies space-separated key=value settings to them."""
    changed = dict(setting.split("=") for setting in settings.split())
    for key, value in changed.items():
        spark.conf.set(key, value)
    spark.sparkContext.setJobDescription(name)
    yield
    for key in changed:
        spark.conf.unset(key)


def twice(n: int) -> int:
    return 2 * n


def write_files(spark: SparkSession, files: dict[str, tuple[str, str]]) -> None:
    for name, (file_format, columns) in files.items():
        rows = 5 if name == "dims" else 200
        spark.sql(f"SELECT {columns} FROM range(0, {rows}, 1, 1)").write.format(file_format).save(f"{DATA}/{name}")


def register_code(spark: SparkSession) -> None:
    spark.udf.register("py_twice", twice, LongType())
    spark.udf.registerJavaFunction("shout", "Shout", StringType())
    spark.createDataFrame(spark.sparkContext.parallelize([(1,)], 1), "a long").createTempView("from_rdd")


def prepare(spark: SparkSession, log: str) -> None:
    viewed = {name: FILES[name] for name in ("facts", "dims")}
    files, statements = {
        "core": (FILES, CORE_TABLES),
        "edges": (viewed | EDGE_FILES, VIEWS + EDGE_TABLES),
        "lake": ({}, LAKE_TABLES),
    }.get(log, (viewed, VIEWS))
    write_files(spark, files)
    if log == "core":
        register_code(spark)
    for statement in statements:
        spark.sql(statement)


def run_dataframe_cases(spark: SparkSession) -> None:
    """SQL on a path always takes the v1 readers and writers, so these need the DataFrame API."""
    for name, file_format, path in [
        ("v2 parquet", "parquet", "dims"),
        ("v2 orc", "orc", "orc_plain"),
        ("v2 orc timestamp", "orc", "orc_timestamp"),
        ("v2 json", "json", "json"),
        ("v2 truncated", "parquet", "wide_ntz"),
    ]:
        with case(spark, name, "spark.sql.sources.useV1SourceList="):
            spark.read.format(file_format).load(f"{DATA}/{path}").write.format("noop").mode("append").save()
    with case(spark, "truncated scan ntz"):
        spark.read.parquet(f"{DATA}/wide_ntz").collect()
    with case(spark, "write struct"):
        spark.read.parquet(f"{DATA}/nested").select("s").write.parquet(f"{DATA}/out_struct")
    with case(spark, "write option"):
        spark.table("dims").write.option("maxRecordsPerFile", 2).parquet(f"{DATA}/out_option")
    with case(spark, "rdd only"):
        spark.sparkContext.parallelize(range(100), 1).sum()


def main(log: str) -> None:
    builder = SparkSession.builder.appName(f"gluten {log}").config("spark.sql.shuffle.partitions", "2")
    for key, value in SETTINGS[log].items():
        builder = builder.config(key, value)
    spark = builder.getOrCreate()
    spark.sparkContext.setLogLevel("ERROR")
    with case(spark, "setup"):
        prepare(spark, log)
    with open("cases.tsv", encoding="utf-8") as cases:
        for row in csv.DictReader(cases, delimiter="\t", quoting=csv.QUOTE_NONE):
            if row["log"] == log:
                with case(spark, row["case"], row["settings"]):
                    spark.sql(row["sql"].format(data=DATA, many=MANY, deep=DEEP)).collect()
    if log == "core":
        run_dataframe_cases(spark)
    spark.stop()


if __name__ == "__main__":
    main(sys.argv[1])
