"""One Spark application that drives Hudi and records each call."""

import json
import os
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pyspark.sql import DataFrame, SparkSession
from record import Record, Step, Table

COW, MOR = "COPY_ON_WRITE", "MERGE_ON_READ"
DELAY_MS = 30_000
SCHEMA = "id long, region string, fare double, ts long"

# Classes that run in one step of a write only. Plant.java sleeps or fails below them.
SIMPLE_LOOKUP = "HoodieKeyLocationFetchHandle|HoodieKeyIterator"
RECORD_LOOKUP = "RecordIndexFileGroupLookupFunction"
FILE_WRITER = "HoodieFileWriterFactory"
PLANTED_IN = {"source": "source", SIMPLE_LOOKUP: "tagging", RECORD_LOOKUP: "tagging", FILE_WRITER: "write"}

INDEX_OPTIONS = {
    "RECORD_INDEX": {
        "hoodie.metadata.record.index.enable": "true",
        "hoodie.metadata.record.index.min.filegroup.count": "3",
        "hoodie.metadata.record.index.max.filegroup.count": "3",
    },
    "RECORD_LEVEL_INDEX": {
        "hoodie.metadata.record.level.index.enable": "true",
        "hoodie.metadata.record.level.index.min.filegroup.count": "2",
        "hoodie.metadata.record.level.index.max.filegroup.count": "2",
    },
    "BUCKET": {"hoodie.bucket.index.num.buckets": "2", "hoodie.bucket.index.hash.field": "id"},
}


def new_table(name: str, table_type: str, index_type: str, extra: dict[str, str] | None = None) -> Table:
    """Table names end in the Hudi version, since all workloads share one folder of tables."""
    name += "_" + os.environ["HUDI_VERSION"].replace(".", "")
    options = {
        "hoodie.table.name": name,
        "hoodie.index.type": index_type,
        "hoodie.datasource.write.table.type": table_type,
        "hoodie.datasource.write.recordkey.field": "id",
        "hoodie.datasource.write.partitionpath.field": "region",
        "hoodie.datasource.write.precombine.field": "ts",
        # Hudi rewrites small files rather than log to them, which would leave nothing to compact.
        **({"hoodie.parquet.small.file.limit": "0"} if table_type == MOR else {}),
        "hoodie.global.index.reconcile.parallelism": "2",
        **INDEX_OPTIONS.get(index_type, {}),
        **(extra or {}),
    }
    return Table(name, Path(os.environ["TABLES_DIR"], name), table_type, index_type, options)


def write_files(folder: Path, kind: str, batches: Iterable[range]) -> None:
    """Writes one json or csv file for each batch, a minute apart, for a source that reads a file a round."""
    folder.mkdir(parents=True)
    for n, ids in enumerate(batches):
        file = folder / f"batch-{n}.{kind}"
        rows = ({"id": i, "region": f"r{i % 2}", "fare": 1.5 + n, "ts": n} for i in ids)
        lines = (json.dumps(row) if kind == "json" else ",".join(map(str, row.values())) for row in rows)
        header = "id,region,fare,ts\n" if kind == "csv" else ""
        file.write_text(header + "\n".join(lines) + "\n")
        os.utime(file, (1_700_000_000 + 60 * n,) * 2)


def write_batches(folder: Path, kind: str, table: Table, batches: Sequence[range]) -> list[dict[str, int]]:
    """Writes the files of a source that feeds one table, and counts each batch against that table."""
    write_files(folder, kind, batches)
    return [table.batch(ids) for ids in batches]


def wait_for(done: Callable[[], bool]) -> None:
    deadline = time.monotonic() + 300
    while not done():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.5)


class Session:
    def __init__(self, name: str) -> None:
        self.hudi_version = os.environ["HUDI_VERSION"]
        self.record = Record()
        self.spark = SparkSession.builder.appName(name).getOrCreate()
        jvm: Any = self.spark._jvm
        self.plant = jvm.plant.Plant

    def close(self) -> None:
        self.spark.stop()
        self.record.save(Path("record.json"))

    def rows(self, table: Table, *ids: range, planted: bool = False) -> DataFrame:
        """The next version of these keys."""
        table.version += 1
        frame = self.spark.range(ids[0].start, ids[0].stop, 1, 2 if len(ids) == 1 else 1)
        for more in ids[1:]:
            frame = frame.union(self.spark.range(more.start, more.stop, 1, 1))
        if planted:
            frame = frame.where("reflect('plant.Plant', 'source') = 'ok'")
        return frame.selectExpr(
            "id",
            "concat('r', id % 2) as region",
            f"cast(id % 97 + {table.version} as double) as fare",
            f"cast({table.version} as long) as ts",
        )

    def save(self, table: Table, operation: str, frame: DataFrame, extra: dict[str, str] | None = None) -> None:
        options = {**table.options, "hoodie.datasource.write.operation": operation, **(extra or {})}
        frame.write.format("hudi").options(**options).mode("append").save(str(table.base_path))

    def write(
        self, table: Table, operation: str, *ids: range, name: str = "", delay: str = "", extra: dict[str, str] | None = None
    ) -> None:
        """A DataSource write. delay is a key of PLANTED_IN."""
        frame = self.rows(table, *ids, planted=delay == "source")
        self.plant.arm(delay, DELAY_MS)
        with self.record.step(name or operation, "datasource", table) as step:
            self.save(table, operation, frame, extra)
            step["write"] = operation
            step["batches"] = [table.batch((i for part in ids for i in part), delete=operation == "delete")]
            if delay:
                step["delay"] = {"in": PLANTED_IN[delay], "ms": DELAY_MS, "stage_id": self.plant.stageId()}
                assert self.plant.stageId() >= 0, f"no task ran {delay}"

    def write_frame(self, table: Table, operation: str, frame: DataFrame, ids: range, name: str = "") -> None:
        """A DataSource write of a frame that the caller made, and whose keys are ids."""
        with self.record.step(name or operation, "datasource", table) as step:
            self.save(table, operation, frame)
            step["write"] = operation
            step["batches"] = [table.batch(ids, delete=operation == "delete")]

    def for_each_batch(self, batches: list[range], handle: Callable[[DataFrame, range], None]) -> None:
        """Streams one file for each batch of keys through foreachBatch, which pins every stage's call site."""
        source = Path("source").absolute()
        write_files(source, "json", batches)
        stream = self.spark.readStream.schema(SCHEMA).option("maxFilesPerTrigger", 1).json(str(source))
        query = (
            stream.writeStream.foreachBatch(lambda frame, n: handle(frame, batches[n]))
            .option("checkpointLocation", str(Path("checkpoint").absolute()))
            .start()
        )
        query.processAllAvailable()
        query.stop()

    def stream_into(self, table: Table, operation: str, batches: Sequence[range], until: str) -> None:
        """Streams one file for each batch into Hudi's own sink, and waits for the asynchronous service named by until."""
        source = Path(f"source-{table.name}").absolute()
        counts = write_batches(source, "json", table, batches)
        with self.record.step("micro-batches", "structured_streaming", table) as step:
            stream = self.spark.readStream.schema(SCHEMA).option("maxFilesPerTrigger", 1).json(str(source))
            query = (
                stream.writeStream.format("hudi")
                .options(**table.options)
                .option("checkpointLocation", str(Path(f"checkpoint-{table.name}").absolute()))
                .start(str(table.base_path))
            )
            query.processAllAvailable()
            wait_for(lambda: until in table.instants().values())
            query.stop()
            step["write"] = operation
            step["batches"] = counts

    def failed_write(self, table: Table, ids: range) -> None:
        """An upsert that dies while writing a file, and so leaves markers for the next write to roll back."""
        self.plant.arm(FILE_WRITER, 0)
        with self.record.step("failed upsert", "datasource", table) as step:
            step["write"] = "upsert"
            try:
                self.save(table, "upsert", self.rows(table, ids))
            except Exception as error:
                step["failed"] = "planted failure" in str(error)
            assert step.get("failed"), "the write was meant to fail where planted"

    @contextmanager
    def sql_step(self, name: str, api: str, table: Table) -> Iterator[Step]:
        """SQL statements and procedures take the table's writer options from the session."""
        self.spark.sql(f"create table if not exists {table.name} using hudi location '{table.base_path}'")
        self.spark.catalog.refreshTable(table.name)
        options = {k: v for k, v in table.options.items() if not k.startswith(("hoodie.datasource.", "hoodie.table."))}
        for key, value in options.items():
            self.spark.conf.set(key, value)
        with self.record.step(name, api, table) as step:
            yield step
        for key in options:
            self.spark.conf.unset(key)

    def merge(self, table: Table, ids: range) -> None:
        self.rows(table, ids).createOrReplaceTempView("changes")
        with self.sql_step("MERGE INTO", "sql", table) as step:
            self.spark.sql(
                f"merge into {table.name} t using changes s on t.id = s.id "
                "when matched then update set * when not matched then insert *"
            )
            step["write"] = "upsert"
            step["batches"] = [table.batch(ids)]

    def change(self, table: Table, ids: range, delete: bool) -> None:
        """SQL UPDATE or DELETE. Both are prepped: they read the table and skip its index."""
        verb = f"delete from {table.name}" if delete else f"update {table.name} set fare = fare + 1"
        with self.sql_step("DELETE" if delete else "UPDATE", "sql", table) as step:
            self.spark.sql(f"{verb} where id >= {ids.start} and id < {ids.stop}")
            step["write"] = "delete_prepped" if delete else "upsert_prepped"
            step["batches"] = [table.batch(ids, delete)]

    def call(self, table: Table, procedure: str, arguments: str = "") -> None:
        with self.sql_step(procedure, "procedure", table):
            self.spark.sql(f"call {procedure}(table => '{table.name}'{arguments and ', ' + arguments})")

    def read(self, table: Table) -> None:
        """A snapshot query, which also checks the workload's own count of the table's keys."""
        with self.record.step(f"read {table.table_type}", "read", table):
            frame = self.spark.read.format("hudi").load(str(table.base_path))
            counts = frame.where("fare >= 0").groupBy("region").count().collect()
        assert sum(row[1] for row in counts) == len(table.keys), (counts, len(table.keys))

    def other_work(self) -> None:
        """Jobs that have nothing to do with Hudi, run under whatever label it left on the thread."""
        with self.record.step("other work", "other"):
            self.spark.range(0, 5000, 1, 2).selectExpr("id % 7 as k").groupBy("k").count().collect()
