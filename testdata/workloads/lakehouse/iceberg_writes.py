"""Every kind of write to an Iceberg table."""

from datetime import UTC, datetime

from pyspark.sql import DataFrame
from session import COLUMNS, Session, Table, csv_source, history, iceberg, rows, upsert

orders, staged, deltas, sunk = (iceberg(f"shop.{name}") for name in ("orders", "staged", "deltas", "sunk"))
ON_READ = ", ".join(f"'write.{command}.mode' = 'merge-on-read'" for command in ("merge", "update", "delete"))


def appends(s: Session) -> None:
    s.sql("create", f"CREATE TABLE {orders} ({COLUMNS}) USING iceberg PARTITIONED BY (region)", "CREATE", orders)
    s.sql("insert", f"INSERT INTO {orders} {rows(0, 3000)}", "APPEND", orders)
    s.sql("create as", f"CREATE TABLE {staged} USING iceberg AS {rows(0, 10)}", "CREATE", staged)
    s.sql("insert overwrite", f"INSERT OVERWRITE {staged} {rows(2990, 3020, 2)}", "OVERWRITE", staged)
    with s.statement("append from a table", "APPEND", orders, [staged]):
        s.spark.table(staged.name).selectExpr("id + 5000 id", "region", "amount").writeTo(orders.name).append()
    with s.statement("overwrite partitions", "OVERWRITE", orders):
        s.spark.sql(rows(0, 3000)).where("region = 'r1'").writeTo(orders.name).overwritePartitions()
    with s.statement("append by path", "APPEND", orders):
        s.spark.sql(rows(6000, 6030)).write.format("iceberg").mode("append").save(orders.path)
    s.select("refresh", f"REFRESH TABLE {orders}")


def row_changes(s: Session, table: Table, mode: str, changes: Table) -> None:
    s.sql(f"warm merge {mode}", upsert(table, "changes"), "MERGE", table, changes)
    s.sql(f"merge {mode}", upsert(table, "changes"), "MERGE", table, changes)
    s.sql(f"merge {mode}, slow source", upsert(table, "changes"), "MERGE", table, changes, delay="source")
    s.sql(f"merge {mode}, slow write", upsert(table, "changes"), "MERGE", table, changes, delay="write")
    s.sql(f"merge from iceberg {mode}", upsert(table, staged), "MERGE", table, staged)
    s.sql(f"update {mode}", f"UPDATE {table} SET amount = 9 WHERE id < 10", "UPDATE", table)
    s.sql(f"delete rows {mode}", f"DELETE FROM {table} WHERE id % 100 = 7", "DELETE", table)
    s.sql(f"delete by query {mode}", f"DELETE FROM {table} WHERE id IN (SELECT id FROM {staged})", "DELETE", table, staged)


def changes(s: Session) -> None:
    source = csv_source("changes", range(2980, 3010))
    s.read_csv(source).createTempView("changes")
    row_changes(s, orders, "on write", source)
    s.sql("create for deltas", f"CREATE TABLE {deltas} USING iceberg TBLPROPERTIES ({ON_READ}) AS {rows(0, 3000)}", "CREATE", deltas)
    row_changes(s, deltas, "on read", source)
    only_inserts = f"MERGE INTO {orders} t USING changes s ON t.id = s.id WHEN NOT MATCHED THEN INSERT *"
    s.sql("merge of inserts", only_inserts, "APPEND", orders, source)  # as Spark plans it, and as the history lists it
    s.sql("merge that fails", upsert(orders, f"({rows(0, 5)} UNION ALL {rows(0, 5)})"), "MERGE", orders, fails=True)
    s.sql("delete a partition", f"DELETE FROM {orders} WHERE region = 'r2'", "DELETE", orders)
    s.sql("alter", f"ALTER TABLE {orders} SET TBLPROPERTIES ('comment' = 'kept small')", "ALTER", orders)
    s.select("read deltas", f"SELECT sum(amount) FROM {deltas} WHERE id > 2000", deltas)


def maintenance(s: Session) -> None:
    def call(procedure: str, operation: str, table: Table, arguments: str = "") -> None:
        s.sql(procedure, f"CALL lake.system.{procedure}(table => '{table.name.removeprefix('lake.')}'{arguments})", operation, table)

    everything = ", options => map('rewrite-all', 'true')"
    call("rewrite_position_delete_files", "COMPACTION", deltas, everything)
    call("rewrite_data_files", "COMPACTION", deltas, everything)
    s.sql("insert again", f"INSERT INTO {orders} {rows(7000, 7030)}", "APPEND", orders)
    call("rewrite_manifests", "MANIFEST_REWRITE", orders)
    call("rewrite_data_files", "CLUSTERING", orders, f", strategy => 'sort', sort_order => 'id'{everything}")
    call("rollback_to_snapshot", "RESTORE", staged, f", snapshot_id => {next(history(staged))['id']}")
    call("expire_snapshots", "CLEANING", orders, f", older_than => TIMESTAMP '{datetime.now(UTC):%Y-%m-%d %H:%M:%S}'")
    call("remove_orphan_files", "CLEANING", orders)
    s.sql("replace", f"CREATE OR REPLACE TABLE {staged} USING iceberg AS SELECT * FROM {deltas}", "OVERWRITE", staged, deltas)
    s.select("history", f"SELECT count(*) FROM {orders}.snapshots, {orders}.files")
    with s.statement("read by path", reads=[orders]):
        s.spark.read.format("iceberg").load(orders.path).where("id = 12").collect()


def streams(s: Session) -> None:
    feed = csv_source("feed", range(100), range(50, 150))
    s.sql("create for a stream", f"CREATE TABLE {sunk} ({COLUMNS}) USING iceberg", "CREATE", sunk)
    with s.statement("stream in", "APPEND", sunk, [feed]):
        s.drain(s.stream_csv(feed).writeStream.format("iceberg"), "in", sunk.name)
    with s.statement("stream across", "APPEND", staged, [sunk]):
        s.drain(s.spark.readStream.table(sunk.name).writeStream.format("iceberg"), "across", staged.name)

    def merge_batch(batch: DataFrame, _: int) -> None:
        batch.createOrReplaceTempView("batch")
        batch.sparkSession.sql(upsert(deltas, "batch"))

    with s.statement("stream of merges", "MERGE", deltas, [feed]):
        s.drain(s.stream_csv(feed).writeStream.foreachBatch(merge_batch), "merges")


if __name__ == "__main__":
    session = Session("iceberg")
    for part in (appends, changes, maintenance, streams):
        part(session)
    session.close()
