"""A night's pipeline in other habits than the rest: wide tables, threads, the Scala API, and several Iceberg catalogs."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from pyspark.sql import DataFrame
from session import DATA, Session, Table, at_path, csv_source, iceberg, managed, rows, upsert

WIDE = ", ".join(f"id + {n} AS c{n}" for n in range(40))
DERBY = {"url": "jdbc:derby:memory:crm;create=true"}
landing = at_path("json", "landing/clicks")
bronze, silver, wide_delta = at_path("delta", "bronze/clicks"), managed("delta", "etl.silver"), managed("delta", "etl.wide")
gold, wide, marked = iceberg("etl.gold"), iceberg("etl.wide"), iceberg("etl.marked")
spare = Table("iceberg", "spare.etl.gold", str(DATA / "spare/etl/gold"))


def land(s: Session) -> None:
    for day in ("01", "02"):
        with s.statement(f"land day {day}", "OVERWRITE", landing):
            s.spark.sql(rows(0, 300)).write.mode("overwrite").json(f"{landing.path}/2026/03/{day}")
    with s.statement("bronze from two days", "APPEND", bronze, [landing]):
        days = s.spark.read.schema("id long, region string, amount double").json([f"{landing.path}/2026/03/0{n}" for n in "12"])
        days.dropDuplicates(["id"]).write.format("delta").partitionBy("region").mode("append").save(f"file://{bronze.path}/")
    with s.statement("overwrite one partition", "OVERWRITE", bronze):
        one = s.spark.sql(rows(0, 300, 5)).where("region = 'r0'")
        one.write.format("delta").mode("overwrite").option("partitionOverwriteMode", "dynamic").save(bronze.path)
    relative = Table("delta", path=str(Path.cwd() / "out/relative"))
    with s.statement("write to a relative path", "APPEND", relative, [bronze]):
        s.spark.read.format("delta").option("versionAsOf", 0).load(bronze.path).write.format("delta").mode("append").save("out/relative")
    crm, regions = Table("jdbc", "customers"), Table("jdbc", "regions")
    for table in (crm, regions):
        with s.statement(f"fill {table}", "APPEND", table):
            s.spark.sql(rows(0, 9)).drop("region").write.jdbc(DERBY["url"], table.name, "append")
    with s.statement("join in the database", reads=[crm, regions]):
        s.spark.read.jdbc(DERBY["url"], '(select c."id" from customers c inner join regions r on c."id" = r."id") q').collect()


def refine(s: Session) -> None:
    create = f"CREATE TABLE IF NOT EXISTS {silver} USING delta TBLPROPERTIES (delta.enableChangeDataFeed = true) AS SELECT * FROM {bronze}"
    s.sql("create silver", create, "CREATE", silver, bronze)
    s.select("create silver again", create)
    sync = f"{upsert(silver, f'({rows(100, 400, 7)})')} WHEN NOT MATCHED BY SOURCE AND t.id < 20 THEN DELETE"
    s.sql("merge with a change feed", sync if s.spark.version >= "3.4" else upsert(silver, f"({rows(100, 400, 7)})"), "MERGE", silver)
    s.sql("update with a change feed", f"UPDATE {silver} SET amount = amount + 1 WHERE region = 'r1'", "UPDATE", silver)
    with s.statement("read the change feed", reads=[silver]):
        s.spark.read.format("delta").option("readChangeFeed", True).option("startingVersion", 1).table(silver.name).collect()
    s.sql("add a column", f"ALTER TABLE {silver} ADD COLUMNS (note string)", "ALTER", silver)
    s.sql("merge from itself", upsert(silver, f"(SELECT id + 1000 id, region, amount, note FROM {silver})"), "MERGE", silver, silver)
    s.sql("create wide delta", f"CREATE TABLE {wide_delta} USING delta AS SELECT id, {WIDE} FROM range(200)", "CREATE", wide_delta)
    s.sql("update wide delta", f"UPDATE {wide_delta} SET c39 = 0 WHERE id = 3", "UPDATE", wide_delta)
    s.sql("delete everything", f"DELETE FROM {wide_delta}", "DELETE", wide_delta)
    slow = csv_source("slow", range(250, 350))
    s.read_csv(slow).groupBy("id", "region").agg({"amount": "max"}).toDF("id", "region", "amount").createTempView("latest")
    s.sql("merge, slow aggregated source", upsert(bronze, "latest"), "MERGE", bronze, slow, delay="source")
    s.sql("update, slow write", f"UPDATE {bronze} SET amount = 0 WHERE id > 290", "UPDATE", bronze, delay="write")


def maintain(s: Session) -> None:
    table = s.jvm.io.delta.tables.DeltaTable.forPath(s.spark._jsparkSession, bronze.path)
    s.sql("more small files", f"INSERT INTO {bronze} {rows(900, 930)}", "APPEND", bronze)
    with s.statement("optimize by API", "COMPACTION", bronze):
        table.optimize().executeCompaction()
    with s.statement("delete by API", "DELETE", bronze):
        table.delete("id = 905")
    with s.statement("vacuum by API", "CLEANING", bronze):
        table.vacuum(0.0)
    clone, plain = managed("delta", "etl.clone"), at_path("delta", "converted")
    s.sql("clone", f"CREATE TABLE etl.clone SHALLOW CLONE {bronze}", "CREATE", clone)
    with s.statement("plain files", "APPEND", plain):
        s.spark.sql(rows(0, 30)).write.parquet(plain.path)
    s.sql("convert", f"CONVERT TO DELTA parquet.`{plain.path}`", "CREATE", plain)
    if s.spark.version >= "3.5":
        eager = "delta.autoOptimize.autoCompact = true"
        liquid = managed("delta", "etl.liquid")
        s.sql("create clustered", f"CREATE TABLE {liquid} USING delta CLUSTER BY (id, amount) AS {rows(0, 90, files=3)}", "CREATE", liquid)
        s.sql("cluster", f"OPTIMIZE {liquid}", "CLUSTERING", liquid)
        s.sql("compact eagerly", f"ALTER TABLE {plain} SET TBLPROPERTIES ({eager})", "ALTER", plain)
        s.spark.conf.set("spark.databricks.delta.autoCompact.minNumFiles", 3)
        s.sql("append and compact", f"INSERT INTO {plain} {rows(30, 60)}", "APPEND", plain)


def publish(s: Session) -> None:
    history = iceberg("etl.history" if s.spark.version >= "3.5" else "etl.past")  # older releases refuse the name
    for key, value in (("", "org.apache.iceberg.spark.SparkCatalog"), (".type", "hadoop"), (".warehouse", str(DATA / "spare"))):
        s.spark.conf.set(f"spark.sql.catalog.spare{key}", value)
    with s.statement("publish", "OVERWRITE", gold, [silver]):
        s.spark.table(silver.name).drop("note").writeTo(gold.name).using("iceberg").createOrReplace()
    with s.statement("a table called history", "CREATE", history, [gold]):
        s.spark.table(gold.name).writeTo(history.name).create()
    s.select("read the table called history", f"SELECT max(id + 1) FROM {history}", history)
    s.sql("the same name in another catalog", f"CREATE TABLE {spare} USING iceberg AS SELECT * FROM {gold}", "CREATE", spare, gold)
    s.sql("append there", f"INSERT INTO {spare} SELECT * FROM {history} WHERE id < 200 ORDER BY id", "APPEND", spare, history)
    for table, mode in ((wide, "copy-on-write"), (marked, "merge-on-read")):
        modes = ", ".join(f"'write.{command}.mode' = '{mode}'" for command in ("merge", "update", "delete"))
        query = f"SELECT id, {WIDE} FROM range(200)"
        s.sql(f"create {table}", f"CREATE TABLE {table} USING iceberg TBLPROPERTIES ('format-version' = '2', {modes}) AS {query}", "CREATE", table)
        s.sql(f"update {table}", f"UPDATE {table} SET c39 = 0 WHERE id = 3", "UPDATE", table)
        s.sql(f"update {table} by query", f"UPDATE {table} SET c0 = 0 WHERE id IN (SELECT id FROM {gold})", "UPDATE", table, gold)
        s.sql(f"delete from {table}", f"DELETE FROM {table} WHERE c1 % 10 = 0", "DELETE", table)
        s.sql(f"merge into {table}", upsert(table, f"(SELECT id, {WIDE} FROM range(190, 210))"), "MERGE", table)
    s.spark.conf.set("spark.sql.adaptive.enabled", False)
    slow = csv_source("slower", range(250, 450))
    s.read_csv(slow).createTempView("slower")
    s.sql("merge without adaptive execution", upsert(gold, "slower"), "MERGE", gold, slow, delay="source")
    s.sql("delete, slow write", f"DELETE FROM {gold} WHERE id % 7 = 0", "DELETE", gold, delay="write")
    s.spark.conf.unset("spark.sql.adaptive.enabled")
    s.sql("truncate", f"TRUNCATE TABLE {history}", "DELETE", history)
    z_order = "strategy => 'sort', sort_order => 'zorder(id, amount)', options => map('rewrite-all', 'true')"
    s.sql("z-order", f"CALL spare.system.rewrite_data_files(table => 'etl.gold', {z_order})", "CLUSTERING", spare)


def fan_out(s: Session) -> None:
    """Each micro-batch is merged into two tables at once."""
    feed, left, right = csv_source("feed", range(60), range(30, 90)), at_path("delta", "left"), at_path("delta", "right")
    for table in (left, right):
        with s.statement(f"create {table}", "APPEND", table):
            s.spark.sql(rows(0, 40)).write.format("delta").save(table.path)

    def merge_twice(batch: DataFrame, _: int) -> None:
        batch.createOrReplaceTempView("batch")
        with ThreadPoolExecutor() as threads:
            list(threads.map(lambda table: batch.sparkSession.sql(upsert(table, "batch")), (left, right)))

    with s.statement("merges on two threads", "MERGE", left, [feed], also=right):
        s.drain(s.stream_csv(feed).writeStream.queryName("fan out").foreachBatch(merge_twice), "fan")


if __name__ == "__main__":
    session = Session("nightly")
    session.spark.sql("CREATE DATABASE etl")
    for part in (land, refine, maintain, publish, fan_out):
        part(session)
    session.close()
