"""A warehouse's SQL: partitioned Hive tables, involved queries, and the rarer statements of Delta and Iceberg."""

from session import COLUMNS, Session, Table, at_path, csv_source, history, iceberg, managed, rows, upsert

sales, days, buckets = managed("parquet", "dw.sales"), managed("parquet", "dw.days"), managed("parquet", "dw.buckets")
text_a, text_b = managed("hive", "dw.text_a"), managed("hive", "dw.text_b")
outside = Table("orc", "spark_catalog.dw.outside", at_path("orc", "elsewhere/outside").path)


def classic(s: Session) -> None:
    s.spark.conf.set("hive.exec.dynamic.partition.mode", "nonstrict")
    s.select("declare sales", f"CREATE TABLE {sales} (id long, amount double) PARTITIONED BY (region string) STORED AS PARQUET")
    s.sql("load sales", f"INSERT OVERWRITE TABLE {sales} PARTITION (region) SELECT id, amount, region FROM ({rows(0, 600)})", "OVERWRITE", sales)
    s.sql("one partition", f"INSERT INTO {sales} PARTITION (region = 'r9') SELECT id, 1 FROM range(9)", "APPEND", sales)
    s.sql("create days", f"CREATE TABLE {days} STORED AS PARQUET AS {rows(0, 3)}", "CREATE", days)
    s.select("declare outside", f"CREATE TABLE {outside} ({COLUMNS}) USING orc LOCATION '{outside.path}'")
    s.sql("fill outside", f"WITH big AS (SELECT id, region, amount FROM {sales} WHERE id > 9) INSERT INTO {outside} TABLE big", "APPEND", outside, sales)
    with s.statement("buckets", "OVERWRITE", buckets, [outside]):
        s.spark.read.orc(outside.path).write.bucketBy(2, "id").sortBy("id").mode("overwrite").saveAsTable(buckets.name)
    for table in (text_a, text_b):
        s.select(f"declare {table}", f"CREATE TABLE {table} (id long) PARTITIONED BY (region string) STORED AS TEXTFILE")
    both = " ".join(f"INSERT INTO {table} PARTITION (region) SELECT id, region WHERE id % 2 = {n}" for n, table in enumerate((text_a, text_b)))
    with s.statement("two inserts in one", "APPEND", text_a, [sales], also=text_b):
        s.spark.sql(f"FROM {sales} {both}")
    with s.statement("insert into by API", "APPEND", text_a, [days]):
        s.spark.table(days.name).select("id", "region").write.insertInto(text_a.name)
    s.select("pruned as it runs", f"SELECT sum(s.amount) FROM {sales} s JOIN {days} d USING (region) WHERE d.id = 1", sales, days)
    s.select("union", f"SELECT id FROM {text_a} UNION SELECT id FROM {text_b} EXCEPT SELECT id FROM {buckets}", text_a, text_b, buckets)
    s.select("join with nothing", f"SELECT * FROM {outside} o JOIN {buckets} b USING (id) WHERE o.amount * 2 < 0", outside, buckets)
    s.select("exists", f"SELECT rank() OVER (ORDER BY id) FROM {days} d WHERE EXISTS (SELECT 1 FROM {text_b} b WHERE b.id > d.id)", days, text_b)
    s.select("first rows", f"SELECT * FROM {sales} WHERE region IN ('r1', 'r2') LIMIT 3", sales)
    s.select("show partitions", f"SHOW PARTITIONS {sales}")
    s.select("analyze", f"ANALYZE TABLE {days} COMPUTE STATISTICS", days)
    lines = at_path("text", "lines")
    with s.statement("write text", "APPEND", lines, [days]):
        s.spark.table(days.name).select("region").write.text(lines.path)
    s.spark.conf.set("spark.sql.sources.useV1SourceList", "")
    with s.statement("read by the newer API", reads=[outside]):
        s.spark.read.orc(outside.path).where("id = 11").collect()
    newer = at_path("parquet", "newer")
    with s.statement("write by the newer API", "APPEND", newer, [lines]):
        s.spark.read.text(lines.path).write.mode("append").parquet(newer.path)
    s.spark.conf.unset("spark.sql.sources.useV1SourceList")


def delta(s: Session) -> None:
    facts, totals = Table("delta", "spark_catalog.dw.facts", at_path("delta", "elsewhere/facts").path), managed("delta", "dw.totals")
    mapped = "TBLPROPERTIES ('delta.columnMapping.mode' = 'name')"
    s.sql("external", f"CREATE TABLE {facts} ({COLUMNS}) USING delta LOCATION '{facts.path}' {mapped}", "CREATE", facts)
    with s.statement("write to", "APPEND", facts, [outside]):
        s.spark.table(outside.name).writeTo(facts.name).append()
    s.sql("values", f"INSERT INTO delta.`{facts.path}` VALUES (1, 'r1', 1)", "APPEND", facts)
    s.sql("replace where", f"INSERT INTO {facts} REPLACE WHERE id < 3 SELECT * FROM {days}", "OVERWRITE", facts, days)
    s.sql("constraint", f"ALTER TABLE {facts} ADD CONSTRAINT positive CHECK (amount > 0)", "ALTER", facts)
    s.sql("insert that breaks it", f"INSERT INTO {facts} VALUES (1, 'r1', -1)", "APPEND", facts, fails=True)
    joined = f"(SELECT b.id, d.region, b.amount FROM {buckets} b JOIN {days} d USING (region))"
    s.sql("merge from a join", upsert(facts, joined), "MERGE", facts, buckets, days, delay="source")
    s.sql("delete, slow write", f"DELETE FROM {facts} WHERE id = 77", "DELETE", facts, delay="write")
    with s.statement("overwrite as table", "OVERWRITE", totals, [facts]):
        s.spark.table(facts.name).groupBy("region").count().write.format("delta").mode("overwrite").saveAsTable(totals.name)
    s.select("time travel", f"SELECT sum(amount) FROM {facts} VERSION AS OF 1", facts)
    s.sql("rename a column", f"ALTER TABLE {facts} RENAME COLUMN region TO area", "ALTER", facts)
    feed = csv_source("feed", range(30), range(60))
    with s.statement("complete mode", "OVERWRITE", totals, [feed]):
        s.drain(s.stream_csv(feed).groupBy("region").count().writeStream.format("delta").outputMode("complete"), "totals", totals.name)


def lake(s: Session) -> None:
    events, log = iceberg("dw.deep.events"), iceberg("dw.log")
    spec = "PARTITIONED BY (bucket(2, id)) TBLPROPERTIES ('format-version' = '3', 'write.update.mode' = 'merge-on-read')"
    s.sql("nested namespace", f"CREATE TABLE {events} USING iceberg {spec} AS SELECT * FROM {outside}", "CREATE", events, outside)
    s.sql("ordered", f"ALTER TABLE {events} WRITE ORDERED BY id", "ALTER", events)
    s.sql("append in order", f"INSERT INTO {events} SELECT * FROM {buckets}", "APPEND", events, buckets, delay="write")
    s.sql("update by vector", f"UPDATE {events} SET amount = 2 WHERE id < 30", "UPDATE", events)
    s.sql("update every row", f"UPDATE {events} SET amount = 3", "UPDATE", events)
    s.sql("branch", f"ALTER TABLE {events} CREATE BRANCH audit", "ALTER", events)
    s.sql("write a branch", f"INSERT INTO {events}.branch_audit SELECT * FROM {days}", "APPEND", events, days)
    s.select("read a branch", f"SELECT sum(amount) FROM {events} VERSION AS OF 'audit'", events)
    s.select("read a snapshot", f"SELECT sum(amount) FROM {events} VERSION AS OF {next(history(events))['id']}", events)
    s.sql("create log", f"CREATE TABLE IF NOT EXISTS {log} USING iceberg AS SELECT * FROM {days}", "CREATE", log, days)
    s.sql("update all on write", f"UPDATE {log} SET region = upper(region)", "UPDATE", log)
    prune = f"MERGE INTO {log} t USING {events} s ON t.id = s.id + 100 WHEN NOT MATCHED BY SOURCE AND t.id = 0 THEN DELETE"
    s.sql("delete what the source lacks", prune, "MERGE", log, events)
    s.sql("delete no row", f"DELETE FROM {log} WHERE id % 2 = 5", "DELETE", log)
    s.sql("compact", "CALL lake.system.rewrite_data_files(table => 'dw.deep.events', options => map('min-input-files', '1'))", "COMPACTION", events)
    s.select("metadata", f"SELECT * FROM {events}.partitions")


if __name__ == "__main__":
    session = Session("warehouse")
    session.spark.sql("CREATE DATABASE dw")
    for part in (classic, delta, lake):
        part(session)
    session.close()
