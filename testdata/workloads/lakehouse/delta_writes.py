"""Every kind of write to a Delta table."""

from pyspark.sql import DataFrame
from session import COLUMNS, Session, at_path, csv_source, managed, rows, upsert

orders, staged, vectors = (managed("delta", f"shop.{name}") for name in ("orders", "staged", "vectors"))
events, sunk, copied = (at_path("delta", name) for name in ("events", "sunk", "copied"))


def appends(s: Session) -> None:
    s.sql("create", f"CREATE TABLE {orders} ({COLUMNS}) USING delta PARTITIONED BY (region)", "CREATE", orders)
    s.sql("insert", f"INSERT INTO {orders} {rows(0, 3000)}", "APPEND", orders)
    s.sql("create as", f"CREATE TABLE {staged} USING delta AS {rows(0, 10)}", "CREATE", staged)
    s.sql("insert overwrite", f"INSERT OVERWRITE {staged} {rows(2990, 3020, 2)}", "OVERWRITE", staged)
    with s.statement("save", "APPEND", events):
        s.spark.sql(rows(0, 900)).write.format("delta").mode("append").save(events.path)
    with s.statement("save from a table", "APPEND", events, [staged]):
        s.spark.table(staged.name).repartition(2).write.format("delta").mode("append").save(events.path)
    with s.statement("replace where", "OVERWRITE", events):
        s.spark.sql(rows(0, 50)).write.format("delta").mode("overwrite").option("replaceWhere", "id < 100").save(events.path)
    with s.statement("save as table", "APPEND", orders):
        s.spark.sql(rows(5000, 5030)).write.format("delta").mode("append").saveAsTable(orders.name)


def merges(s: Session) -> None:
    changes = csv_source("changes", range(2980, 3010))
    s.read_csv(changes).createTempView("changes")
    s.sql("warm merge", upsert(orders, "changes"), "MERGE", orders, changes)
    s.sql("merge", upsert(orders, "changes"), "MERGE", orders, changes)
    s.sql("merge, slow source", upsert(orders, "changes"), "MERGE", orders, changes, delay="source")
    s.sql("merge, slow write", upsert(orders, "changes"), "MERGE", orders, changes, delay="write")
    s.sql("merge from delta", upsert(orders, staged), "MERGE", orders, staged)
    s.sql("merge from delta, slow source", upsert(orders, staged), "MERGE", orders, staged, delay="source")
    only_inserts = f"MERGE INTO {events} t USING changes s ON t.id = s.id WHEN NOT MATCHED THEN INSERT *"
    s.sql("merge of inserts", only_inserts, "MERGE", events, changes)
    s.sql("merge that fails", upsert(orders, f"({rows(0, 5)} UNION ALL {rows(0, 5)})"), "MERGE", orders, fails=True)
    s.spark.sparkContext.setJobDescription("nightly: fix up")
    with s.statement("merge by API", "MERGE", orders, [staged]):
        table = s.jvm.io.delta.tables.DeltaTable.forPath(s.spark._jsparkSession, orders.path)
        table.alias("t").merge(s.spark.table(staged.name).alias("s")._jdf, "t.id = s.id").whenMatched().delete().execute()
    s.sql("update", f"UPDATE {orders} SET amount = 9 WHERE id < 10", "UPDATE", orders)
    s.spark.sparkContext.setJobDescription(None)


def deletes(s: Session) -> None:
    s.sql("delete rows", f"DELETE FROM {events} WHERE id % 100 = 7", "DELETE", events)
    s.sql("delete a partition", f"DELETE FROM {orders} WHERE region = 'r2'", "DELETE", orders)
    s.sql("delete nothing", f"DELETE FROM {orders} WHERE id < 0", "DELETE", orders)
    s.sql("create for vectors", f"CREATE TABLE {vectors} USING delta AS {rows(0, 3000)}", "CREATE", vectors)
    s.sql("alter", f"ALTER TABLE {vectors} SET TBLPROPERTIES ('delta.enableDeletionVectors' = true)", "ALTER", vectors)
    s.sql("delete by vector", f"DELETE FROM {vectors} WHERE id % 100 = 1", "DELETE", vectors)
    s.sql("update by vector", f"UPDATE {vectors} SET amount = 3 WHERE id % 100 = 2", "UPDATE", vectors)
    s.sql("merge by vector", upsert(vectors, staged), "MERGE", vectors, staged)
    s.select("read vectors", f"SELECT sum(amount) FROM {vectors} WHERE id > 2000", vectors)


def maintenance(s: Session) -> None:
    s.sql("purge", f"REORG TABLE {vectors} APPLY (PURGE)", "COMPACTION", vectors)
    s.sql("optimize", f"OPTIMIZE {orders}", "COMPACTION", orders)
    s.sql("z-order", f"OPTIMIZE {events} ZORDER BY (id)", "CLUSTERING", events)
    s.sql("restore", f"RESTORE TABLE {events} TO VERSION AS OF 1", "RESTORE", events)
    s.sql("vacuum", f"VACUUM {orders} RETAIN 0 HOURS", "CLEANING", orders)
    s.sql("replace", f"CREATE OR REPLACE TABLE {staged} USING delta AS SELECT * FROM {events}", "OVERWRITE", staged, events)
    s.select("history", f"DESCRIBE HISTORY {orders}")
    s.select("read by path", f"SELECT sum(amount) FROM delta.`{orders.path}` WHERE id = 12", orders)


def streams(s: Session) -> None:
    feed = csv_source("feed", range(100), range(50, 150))
    with s.statement("stream in", "APPEND", sunk, [feed]):
        s.drain(s.stream_csv(feed).writeStream.format("delta").option("path", sunk.path), "in")
    with s.statement("stream across", "APPEND", copied, [sunk]):
        s.drain(s.spark.readStream.format("delta").load(sunk.path).writeStream.format("delta").option("path", copied.path), "across")

    def merge_batch(batch: DataFrame, _: int) -> None:
        batch.createOrReplaceTempView("batch")
        batch.sparkSession.sql(upsert(events, "batch"))

    with s.statement("stream of merges", "MERGE", events, [feed]):
        s.drain(s.stream_csv(feed).writeStream.foreachBatch(merge_batch), "merges")


if __name__ == "__main__":
    session = Session("delta")
    session.spark.sql("CREATE DATABASE shop")
    for part in (appends, merges, deletes, maintenance, streams):
        part(session)
    session.close()
