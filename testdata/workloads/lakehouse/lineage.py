"""Reads and writes of every kind of table, by name and by path, and statements that touch none."""

from broker import SERVERS, broker
from session import COLUMNS, DATA, Session, Table, at_path, csv_source, iceberg, managed, rows, upsert

# Longer than the 100 characters at which Spark cuts a plan's values.
raw = at_path("parquet", "landing/a_folder_whose_name_is_long/and_another_below_it/so_that_spark_cuts_the_path/raw")
facts, dims = managed("parquet", "mart.facts"), managed("orc", "mart.dims")
legacy, converted = managed("hive", "mart.legacy"), managed("parquet", "mart.converted")
ledger, lake_table = managed("delta", "mart.ledger"), iceberg("mart.totals")
DERBY = {"url": "jdbc:derby:memory:shop;create=true", "user": "app", "password": "planted-fake-password"}


def files(s: Session) -> None:
    with s.statement("write by path", "OVERWRITE", raw):
        s.spark.sql(rows(0, 900)).write.partitionBy("region").mode("overwrite").parquet(raw.path)
    with s.statement("read by path", reads=[raw]):
        s.spark.read.parquet(raw.path).where("region = 'r1'").collect()
    with s.statement("read one partition's folder", reads=[raw]):
        s.spark.read.parquet(f"{raw.path}/region=r2").collect()
    with s.statement("read a glob", reads=[raw]):
        s.spark.read.parquet(f"{raw.path}/region=*/*.parquet").collect()
    for kind in ("csv", "json", "orc"):
        copy = at_path(kind, f"copies/with space, comma/{kind}" if kind == "json" else f"copies/{kind}")
        with s.statement(f"write {kind}", "APPEND", copy, [raw]):
            s.spark.read.parquet(raw.path).write.mode("append").format(kind).save(copy.path)
        with s.statement(f"read {kind} with no schema", reads=[copy]):
            s.spark.read.format(kind).load(copy.path).collect()
    export = at_path("csv", "export")
    to_folder = f"INSERT OVERWRITE DIRECTORY '{export.path}' USING csv SELECT * FROM {raw}"
    s.sql("overwrite a folder", to_folder, "OVERWRITE", export, raw)


def catalog(s: Session) -> None:
    s.sql("create as", f"CREATE TABLE {facts} USING parquet PARTITIONED BY (region) AS SELECT * FROM {raw}", "CREATE", facts, raw)
    s.sql("insert", f"INSERT INTO {facts} SELECT id, amount, region FROM ({rows(900, 990)})", "APPEND", facts)
    with s.statement("save as table", "CREATE", dims):
        s.spark.sql(rows(0, 3)).write.format("orc").saveAsTable(dims.name)
    s.select("join", f"SELECT count(*) FROM {facts} f JOIN {dims} d ON f.region = d.region WHERE d.id = 1", facts, dims)
    s.select("self join", f"SELECT count(*) FROM {facts} a JOIN {facts} b USING (id)", facts)
    s.select("subquery", f"SELECT count(*) FROM {facts} WHERE id > (SELECT max(id) FROM {dims})", facts, dims)
    with s.statement("read a catalog's table by path", reads=[facts]):
        s.spark.read.parquet(facts.path).collect()
    s.select("create view", f"CREATE VIEW mart.recent AS SELECT * FROM {facts} WHERE id > 500")
    s.select("read view", "SELECT count(*) FROM mart.recent", facts)
    s.select("cache", f"CACHE TABLE hot AS SELECT * FROM {dims}", dims)
    s.select("read the cache", "SELECT count(*) FROM hot")
    s.select("uncache", "UNCACHE TABLE hot")
    s.select("explain", f"EXPLAIN SELECT * FROM {facts}")
    s.select("describe", f"DESCRIBE TABLE {facts}")
    s.select("decoys", "SELECT 'Scan parquet mart.ghost', 'IcebergWrite(table=lake.mart.ghost, format=PARQUET)' FROM range(2)")


def hive(s: Session) -> None:
    s.sql("hive create as", f"CREATE TABLE {legacy} STORED AS TEXTFILE AS SELECT * FROM {dims}", "CREATE", legacy, dims)
    s.sql("hive insert", f"INSERT OVERWRITE TABLE {legacy} SELECT id, region, amount FROM {facts}", "OVERWRITE", legacy, facts)
    s.select("hive read", f"SELECT count(*) FROM {legacy} WHERE amount > 0", legacy)
    s.select("hive create parquet", f"CREATE TABLE {converted} ({COLUMNS}) STORED AS PARQUET")
    s.sql("hive insert parquet", f"INSERT INTO {converted} SELECT * FROM {legacy}", "APPEND", converted, legacy)
    s.select("hive read parquet", f"SELECT max(id) FROM {converted}", converted)


def jdbc(s: Session) -> None:
    accounts, audit = Table("jdbc", "app.accounts"), Table("jdbc", "audit_trail")
    with s.statement("jdbc write", "OVERWRITE", accounts, [dims]):
        s.spark.table(dims.name).write.format("jdbc").options(dbtable=accounts.name, **DERBY).mode("overwrite").save()
    with s.statement("jdbc to jdbc", "APPEND", audit, [accounts]):
        frame = s.spark.read.format("jdbc").options(dbtable=accounts.name, **DERBY).load()
        frame.write.format("jdbc").options(dbtable=audit.name, **DERBY).mode("append").save()
    with s.statement("jdbc query", reads=[audit]):
        query = f"""SELECT "id" FROM {audit} WHERE CAST("region" AS VARCHAR(20)) <> 'planted-literal'"""
        s.spark.read.format("jdbc").options(query=query, **DERBY).load().collect()


def kafka(s: Session) -> None:
    clicks, views, echo = (Table("kafka", topic) for topic in ("clicks", "page.views", "echo"))
    for topic in (clicks, views):
        with s.statement(f"write {topic}", "APPEND", topic, [dims]):
            s.spark.table(dims.name).selectExpr("region value").write.format("kafka").options(topic=topic.name, **SERVERS).save()
    with s.statement("read a topic", reads=[clicks]):
        s.spark.read.format("kafka").options(subscribe=clicks.name, **SERVERS).load().collect()
    both = s.spark.readStream.format("kafka").options(subscribe=f"{clicks},{views}", startingOffsets="earliest", **SERVERS).load()
    archive = at_path("parquet", "archive")
    with s.statement("stream two topics to files", "APPEND", archive, [clicks, views]):
        s.drain(both.select("value").writeStream.format("parquet").option("path", archive.path), "archive")
    feed = csv_source("feed", range(20))
    with s.statement("stream files to a topic", "APPEND", echo, [feed]):
        s.drain(s.stream_csv(feed).selectExpr("region value").writeStream.format("kafka").options(topic=echo.name, **SERVERS), "echo")


def lakehouse(s: Session) -> None:
    s.sql("delta create as", f"CREATE TABLE {ledger} USING delta AS SELECT * FROM {legacy}", "CREATE", ledger, legacy)
    s.sql("iceberg create as", f"CREATE TABLE {lake_table} USING iceberg AS SELECT * FROM {ledger}", "CREATE", lake_table, ledger)
    s.sql("delta merge from iceberg", upsert(ledger, lake_table), "MERGE", ledger, lake_table)
    with s.statement("delta by path to iceberg", "APPEND", lake_table, [ledger]):
        s.spark.read.format("delta").load(ledger.path).where("id < 5").writeTo(lake_table.name).append()
    s.select("three formats", f"SELECT count(*) FROM {ledger} JOIN {lake_table} USING (id) JOIN {facts} USING (id)", ledger, lake_table, facts)
    s.select("iceberg's metadata", f"SELECT count(*) FROM {lake_table}.manifests")
    s.select("delta's metadata", f"DESCRIBE DETAIL {ledger}")


def hudi(s: Session) -> None:
    for name, kind in (("trips", "COPY_ON_WRITE"), ("fares", "MERGE_ON_READ")):
        table = Table("hudi", path=str(DATA / name))
        options = {
            "hoodie.table.name": name,
            "hoodie.datasource.write.table.type": kind,
            "hoodie.datasource.write.recordkey.field": "id",
            "hoodie.datasource.write.precombine.field": "amount",
            "hoodie.datasource.write.partitionpath.field": "region",
        }
        with s.statement(f"hudi write {name}", "UPSERT", table, [converted]):
            s.spark.table(converted.name).write.format("hudi").options(**options).mode("append").save(table.path)
        with s.statement(f"hudi read {name}", reads=[table]):
            s.spark.read.format("hudi").load(table.path).where("id < 9").collect()


if __name__ == "__main__":
    with broker():
        session = Session("lineage")
        session.spark.sql("CREATE DATABASE mart")
        for part in (files, catalog, hive, jdbc, kafka, lakehouse):
            part(session)
        if session.spark.version < "4":  # Hudi has no release for Spark 4.1
            hudi(session)
        session.close()
