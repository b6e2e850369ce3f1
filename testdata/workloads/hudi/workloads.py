"""One function for each application. Run by regenerate.py as: workloads.py NAME."""

import sys
from collections.abc import Callable
from pathlib import Path

from pyspark import InheritableThread
from pyspark.sql import DataFrame
from record import Table
from session import COW, FILE_WRITER, MOR, RECORD_LOOKUP, SIMPLE_LOOKUP, Session, new_table, wait_for

NO_STREAMING = {"hoodie.metadata.streaming.write.enabled": "false"}


def record_index(s: Session) -> None:
    """Known numbers of new and existing keys under the record index, through every API."""
    trips, fares = new_table("trips", COW, "RECORD_INDEX"), new_table("fares", MOR, "RECORD_INDEX")
    s.other_work()
    s.write(trips, "insert", range(1000))
    s.write(fares, "upsert", range(600))
    s.write(trips, "upsert", range(800, 1100))
    s.write(fares, "upsert", range(450, 650))
    s.other_work()
    s.write(trips, "upsert", range(1060, 1130), range(1090, 1125), name="upsert with duplicates")
    s.write(trips, "delete", range(50))
    s.merge(trips, range(1010, 1155))
    s.merge(fares, range(570, 665))
    s.change(trips, range(100, 130), delete=False)
    s.change(fares, range(100, 120), delete=True)
    s.read(trips)
    s.read(fares)
    if not s.hudi_version.startswith("0."):
        riders = new_table("riders", COW, "RECORD_LEVEL_INDEX")
        s.write(riders, "insert", range(400))
        s.write(riders, "upsert", range(290, 445))
        s.write(trips, "upsert", range(1100, 1190), name="upsert, streaming writes off", extra=NO_STREAMING)
    s.write(trips, "upsert", range(500, 501), name="upsert of one key")
    moved = s.rows(trips, range(600, 625)).selectExpr("id", "'r2' as region", "fare", "ts")
    with s.record.step("upsert that moves keys", "datasource", trips) as step:
        s.save(trips, "upsert", moved, {"hoodie.record.index.update.partition.path": "true"})
        step["write"] = "upsert"
        step["batches"] = [trips.batch(range(600, 625))]


def streaming_writes(s: Session) -> None:
    """Streaming metadata writes in a release that never clears its labels."""
    fares = new_table("fares", MOR, "RECORD_INDEX", {"hoodie.compact.inline.max.delta.commits": "3"})
    s.write(fares, "insert", range(600))
    s.write(fares, "upsert", range(450, 650))
    s.other_work()
    s.write(fares, "upsert", range(620, 700), name="upsert, compaction", extra={"hoodie.compact.inline": "true"})
    s.write(fares, "bulk_insert", range(700, 800))


def delays(s: Session) -> None:
    """The same upsert four times: plain, then with a delay in the source, in tagging and in the write."""
    # Metadata compaction would land in one of the upserts that are compared.
    steady = {"hoodie.metadata.compact.max.delta.commits": "50"}
    for name, index, lookup in (("orders", "SIMPLE", SIMPLE_LOOKUP), ("payments", "RECORD_INDEX", RECORD_LOOKUP)):
        table = new_table(name, COW, index, steady)
        if index == "SIMPLE":
            s.write(table, "bulk_insert", range(400), name="bulk_insert, slow source", delay="source")
        else:
            s.write(table, "insert", range(400))
        s.write(table, "upsert", range(200), name="warm-up")
        s.write(table, "upsert", range(200), name="baseline")
        s.write(table, "upsert", range(200), name="slow source", delay="source")
        s.write(table, "upsert", range(200), name="slow tagging", delay=lookup)
        s.write(table, "upsert", range(200), name="slow write", delay=FILE_WRITER)


def indexes(s: Session) -> None:
    """Bloom and bucket indexes, and the writes that replace or delete."""
    events = new_table("events", COW, "BLOOM")
    sorted_rdd = {"hoodie.datasource.write.row.writer.enable": "false", "hoodie.bulkinsert.sort.mode": "GLOBAL_SORT"}
    s.write(events, "bulk_insert", range(400), name="sorted bulk_insert", extra=sorted_rdd)
    with s.record.step("upsert from a shuffled source", "datasource", events) as step:
        wanted = s.spark.range(1000).hint("broadcast")
        s.save(events, "upsert", s.rows(events, range(300, 500)).repartition(2, "fare").join(wanted, "id"))
        step["write"] = "upsert"
        step["batches"] = [events.batch(range(300, 500))]
    sorted_rows = {"hoodie.bulkinsert.sort.mode": "GLOBAL_SORT"}
    s.write(events, "bulk_insert", range(500, 600), name="sorted row-writer bulk_insert", extra=sorted_rows)
    s.write(events, "delete", range(40))
    events.keys.clear()
    s.write(events, "insert_overwrite", range(100))
    events.keys.clear()
    s.write(events, "insert_overwrite_table", range(60))
    s.write(events, "delete_partition", range(1))
    s.other_work()
    clicks = new_table("clicks", MOR, "BUCKET")
    s.write(clicks, "upsert", range(400))
    s.write(clicks, "upsert", range(300, 500))


def last_write(table: Table) -> str:
    return max(instant for (instant, _), op in table.instants().items() if op == "WRITE_OPERATION")


def services(s: Session) -> None:
    """Table services, inline and called; two rollbacks apart from each other; one restore of two commits."""
    ledger = new_table("ledger", MOR, "RECORD_INDEX", {
        "hoodie.compact.inline": "true",
        "hoodie.compact.inline.max.delta.commits": "2",
        "hoodie.cleaner.commits.retained": "1",
        "hoodie.keep.min.commits": "3",
        "hoodie.keep.max.commits": "4",
        "hoodie.metadata.compact.max.delta.commits": "4",
    })
    s.write(ledger, "insert", range(300))
    for n in range(1, 5):
        s.write(ledger, "upsert", range(200, 300 + 10 * n), name="upsert, inline services")
    s.call(ledger, "run_clustering")
    s.other_work()

    stock = new_table("stock", COW, "SIMPLE")
    s.write(stock, "insert", range(200))
    s.failed_write(stock, range(100))
    s.write(stock, "upsert", range(100), name="upsert after a failure")
    savepoint = last_write(stock)
    s.call(stock, "create_savepoint", f"commit_time => '{savepoint}'")
    for _ in range(3):
        s.write(stock, "upsert", range(50))
    s.call(stock, "rollback_to_instant", f"instant_time => '{last_write(stock)}'")
    s.call(stock, "rollback_to_savepoint", f"instant_time => '{savepoint}'")


def rarities(s: Session) -> None:
    """No metadata table and direct markers; log compaction; an index built later; bootstrap."""
    audit = new_table("audit", COW, "GLOBAL_SIMPLE", {
        "hoodie.metadata.enable": "false",
        "hoodie.write.markers.type": "DIRECT",
        "hoodie.cleaner.commits.retained": "1",
    })
    s.write(audit, "insert", range(200))
    s.write(audit, "upsert", range(150, 250))
    s.write(audit, "upsert", range(150, 260))
    s.call(audit, "create_savepoint", f"commit_time => '{last_write(audit)}'")

    pings = new_table("pings", MOR, "RECORD_INDEX", {"hoodie.log.compaction.blocks.threshold": "2"})
    s.write(pings, "insert", range(200))
    s.write(pings, "upsert", range(100))
    s.write(pings, "upsert", range(120), name="upsert, log compaction", extra={"hoodie.log.compaction.inline": "true"})
    if not s.hudi_version.startswith("0."):
        pings.options["hoodie.write.lock.provider"] = "org.apache.hudi.client.transaction.lock.InProcessLockProvider"
        with s.sql_step("CREATE INDEX", "sql", pings):
            s.spark.sql(f"create index by_ts on {pings.name} (ts)")

    # Hudi refuses to bootstrap a table that has column statistics.
    legacy = new_table("legacy", MOR, "SIMPLE", {"hoodie.metadata.index.column.stats.enable": "false"})
    folder = str(Path("legacy").absolute())
    with s.record.step("plain Parquet write", "other"):
        s.rows(legacy, range(200)).write.partitionBy("region").parquet(folder)
    with s.record.step("bootstrap", "datasource", legacy):
        s.save(legacy, "bootstrap", s.spark.range(0).drop("id"), {"hoodie.bootstrap.base.path": folder})


def structured_streaming(s: Session) -> None:
    """Three micro-batches beside an asynchronous compaction. Spark pins every stage's call site."""
    sensors = new_table("sensors", MOR, "RECORD_INDEX", {"hoodie.compact.inline.max.delta.commits": "2"})
    s.stream_into(sensors, "upsert", (range(300), range(200, 340), range(310, 400)), until="COMPACTION")


def foreach_batch(s: Session) -> None:
    """Each micro-batch writes four tables, with the user's own jobs between them."""
    accounts = new_table("accounts", MOR, "RECORD_INDEX")
    journal = new_table("journal", COW, "SIMPLE", {"hoodie.metadata.enable": "false"})
    balances = new_table("balances", COW, "SIMPLE")
    views = new_table("views", COW, "SIMPLE", {"hoodie.clustering.inline": "true", "hoodie.clustering.inline.max.commits": "2"})

    def handle(frame: DataFrame, ids: range) -> None:
        with s.record.step("empty check", "other"):
            assert not frame.isEmpty()
        s.write_frame(accounts, "upsert", frame, ids)
        s.write_frame(journal, "bulk_insert", frame, ids)
        s.write_frame(balances, "upsert", frame, ids)
        with s.record.step("count by region", "other"):
            frame.groupBy("region").count().collect()
        s.write_frame(views, "bulk_insert", frame, ids)

    s.for_each_batch([range(200), range(150, 300)], handle)


def namesakes(s: Session) -> None:
    """Two tables of one name, the second fed from the first; then an UPDATE that must roll a failed write back."""
    raw = new_table("raw_users", COW, "SIMPLE")
    clean = new_table("clean_users", COW, "GLOBAL_SIMPLE", {"hoodie.table.name": raw.name})
    for ids in (range(200), range(200, 300)):
        s.write(raw, "insert", ids)
        source = s.spark.read.format("hudi").load(str(raw.base_path)).select("id", "region", "fare", "ts")
        s.write_frame(clean, "upsert", source, range(ids.stop), name="upsert from the namesake")

    skipping = {"hoodie.metadata.index.column.stats.enable": "true", "hoodie.enable.data.skipping": "true"}
    # The column statistics are read by Spark jobs, as they are for a large table.
    skipping["hoodie.metadata.index.column.stats.processing.mode.override"] = "engine"
    tickets = new_table("tickets", COW, "RECORD_INDEX", skipping)
    s.write(tickets, "upsert", range(200), name="first commit")
    s.write(tickets, "upsert", range(150, 250))
    s.failed_write(tickets, range(100))
    s.change(tickets, range(20, 50), delete=False)


def log_first(s: Session) -> None:
    """Consistent hashing starts each file group with a log file, and sends later inserts to log files too."""
    hashing = {"hoodie.index.bucket.engine": "CONSISTENT_HASHING", "hoodie.metadata.enable": "false"}
    visits = new_table("visits", MOR, "BUCKET", hashing)
    s.write(visits, "upsert", range(100))
    s.write(visits, "upsert", range(50, 150))
    s.write(visits, "upsert", range(50))


def stream_sql(s: Session) -> None:
    """Micro-batches that use SQL, fail and retry, read the tables that they write, and run inline services."""
    services = {"hoodie.compact.inline": "true", "hoodie.compact.inline.max.delta.commits": "3", "hoodie.cleaner.commits.retained": "1"}
    members = new_table("members", MOR, "BLOOM", services)
    totals = new_table("totals", COW, "SIMPLE", {"hoodie.bulkinsert.sort.mode": "GLOBAL_SORT"})

    def handle(frame: DataFrame, ids: range) -> None:
        if ids.start == 0:
            s.write_frame(members, "insert", frame.dropDuplicates(["id"]), ids)
            s.write_frame(totals, "bulk_insert", frame.join(s.spark.range(1000).hint("broadcast"), "id"), ids)
            return
        s.merge(members, ids)
        s.change(members, range(10, 30), delete=False)
        s.read(members)
        s.failed_write(totals, range(100))
        s.write_frame(totals, "upsert", frame, ids, name="upsert after a failure")
        with s.record.step("dead letters", "other"):
            frame.where("id % 50 = 0").write.mode("append").parquet(str(Path("dead").absolute()))
        s.change(members, range(40, 60), delete=True)
        totals.keys.clear()
        s.write_frame(totals, "insert_overwrite", frame, ids)

    s.for_each_batch([range(200), range(150, 300)], handle)


def fan_out(s: Session) -> None:
    """Micro-batches that write two tables at once on threads of their own; then Hudi's sink, clustering asynchronously."""
    devices = new_table("devices", COW, "GLOBAL_BLOOM", {"hoodie.write.markers.type": "DIRECT"})
    readings = new_table("readings", COW, "SIMPLE", {"hoodie.clustering.inline": "true", "hoodie.clustering.inline.max.commits": "2"})

    def handle(frame: DataFrame, ids: range) -> None:
        writes = ((devices, "upsert"), (readings, "bulk_insert"))
        threads = [InheritableThread(target=s.write_frame, args=(table, operation, frame, ids)) for table, operation in writes]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        with s.record.step("keys by RDD", "other"):
            frame._jdf.javaRDD().count()

    s.for_each_batch([range(200), range(150, 300)], handle)

    alerts = new_table("alerts", COW, "SIMPLE", {
        "hoodie.datasource.write.operation": "insert",
        "hoodie.clustering.async.enabled": "true",
        "hoodie.parquet.small.file.limit": "0",
        "hoodie.clustering.async.max.commits": "2",
    })
    s.stream_into(alerts, "insert", (range(100), range(100, 200)), until="CLUSTERING")


def take_turns(s: Session, turns: range) -> None:
    """Two applications, alive together, write one table in turn. Their stage and task ids overlap."""
    shared = new_table("shared", COW, "RECORD_INDEX")
    for turn in turns:
        wait_for(Path(f"../turn-{turn}").exists if turn else lambda: True)
        shared.keys, shared.version = set(range(100 + 50 * turn if turn else 0)), turn
        s.write(shared, "upsert", range(20 * turn, 150 + 50 * turn))
        Path(f"../turn-{turn + 1}").touch()


WORKLOADS: dict[str, Callable[[Session], None]] = {
    "record-index": record_index,
    "streaming-writes": streaming_writes,
    "delays": delays,
    "indexes": indexes,
    "services": services,
    "rarities": rarities,
    "structured-streaming": structured_streaming,
    "foreach-batch": foreach_batch,
    "namesakes": namesakes,
    "log-first": log_first,
    "stream-sql": stream_sql,
    "fan-out": fan_out,
    "writer-a": lambda s: take_turns(s, range(0, 4, 2)),
    "writer-b": lambda s: take_turns(s, range(1, 4, 2)),
}

if __name__ == "__main__":
    session = Session(sys.argv[1])
    try:
        WORKLOADS[sys.argv[1]](session)
    finally:
        session.close()
