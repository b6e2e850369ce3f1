"""One Spark application that records, for each statement, the tables that it names and what their histories gain."""

import json
import os
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pyspark.sql import DataFrame, SparkSession

DATA = Path(os.environ["DATA_DIR"])
DELAY_MS = 20_000
COLUMNS = "id long, region string, amount double"


@dataclass(frozen=True)
class Table:
    """A table as the workload knows it. The name is the catalog's, a JDBC table's or a topic's."""

    format: str
    name: str = ""
    path: str = ""

    @property
    def key(self) -> str:
        return self.name or self.path

    def __str__(self) -> str:
        return self.name or f"{self.format}.`{self.path}`"


def at_path(format: str, folder: str) -> Table:
    return Table(format, path=str(DATA / folder))


def managed(format: str, name: str) -> Table:
    database, table = name.split(".")
    return Table(format, f"spark_catalog.{name}", str(DATA / "warehouse" / f"{database}.db" / table))


def iceberg(name: str) -> Table:
    return Table("iceberg", f"lake.{name}", str(DATA.joinpath("lake", *name.split("."))))


def rows(start: int, end: int, amount: float = 1, files: int = 2) -> str:
    return f"SELECT id, concat('r', id % 3) region, double({amount}) amount FROM range({start}, {end}, 1, {files})"


def csv_source(folder: str, *batches: range) -> Table:
    """Writes one file for each batch, without Spark."""
    table = at_path("csv", folder)
    Path(table.path).mkdir(parents=True)
    for n, ids in enumerate(batches):
        file = Path(table.path, f"batch-{n}.csv")
        file.write_text("".join(f"{i},r{i % 3},{n + 2}.5\n" for i in ids))
        os.utime(file, (1_700_000_000 + 60 * n,) * 2)
    return table


def history(table: Table) -> Iterator[dict[str, Any]]:
    """Reads a table's commits from its own files, so that the event log does not show it."""
    if table.format == "delta":
        for file in sorted(Path(table.path, "_delta_log").glob("[0-9]*[0-9].json")):
            info = next(action["commitInfo"] for action in map(json.loads, file.open()) if "commitInfo" in action)
            yield {"id": file.stem.lstrip("0") or "0", "operation": info["operation"], "metrics": info.get("operationMetrics", {})}
    if table.format == "iceberg":
        for file in sorted(Path(table.path, "metadata").glob("*.metadata.json"), key=os.path.getmtime):
            for snapshot in json.loads(file.read_text()).get("snapshots", []):
                counts = {name: value for name, value in snapshot["summary"].items() if value.isdigit()}
                yield {"id": str(snapshot["snapshot-id"]), "operation": snapshot["summary"]["operation"], "metrics": counts}


class Session:
    def __init__(self, name: str) -> None:
        self.spark = SparkSession.builder.appName(name).getOrCreate()
        self.jvm: Any = self.spark._jvm
        self.tables: dict[str, Table] = {}
        self.statements: list[dict[str, Any]] = []
        self.commits_seen: set[tuple[str, str]] = set()

    def close(self) -> None:
        record = {"spark_version": self.spark.version, "tables": list(map(vars, self.tables.values())), "statements": self.statements}
        self.spark.stop()
        Path("record.json").write_text(json.dumps(record, indent=1) + "\n")

    @contextmanager
    def statement(
        self,
        label: str,
        operation: str = "",
        target: Table | None = None,
        reads: Sequence[Table] = (),
        delay: str = "",
        fails: bool = False,
        also: Table | None = None,
    ) -> Iterator[None]:
        """Records the block. The operation is what it does to target, and to also; delay is "source" or "write"."""
        self.tables |= {table.key: table for table in (target, also, *reads) if table}
        entry: dict[str, Any] = {"label": label, "reads": [table.key for table in reads]}
        if target:
            entry |= {"operation": operation, "target": target.key}
        if also:
            entry["also"] = also.key
        if target and delay:
            access = f"open .*{reads[0].path}/[^_].*" if delay == "source" else f"create .*{target.path}/[^_].*\\.parquet"
            self.jvm.plant.SlowFiles.arm(access, DELAY_MS)
        entry["start_ms"] = int(time.time() * 1000)
        try:
            yield
        except Exception:
            if not fails:
                raise
            entry["failed"] = True
        entry["end_ms"] = int(time.time() * 1000)
        time.sleep(0.005)  # keeps the statements' times apart
        if delay:
            entry["delay"] = {"in": delay, "ms": DELAY_MS, "stage_id": self.jvm.plant.SlowFiles.stageId()}
        entry["commits"] = list(self.new_commits())
        self.statements.append(entry)
        print(label, entry["end_ms"] - entry["start_ms"], flush=True)

    def new_commits(self) -> Iterator[dict[str, Any]]:
        for table in self.tables.values():
            for commit in history(table):
                if (table.key, commit["id"]) not in self.commits_seen:
                    self.commits_seen.add((table.key, commit["id"]))
                    yield {"table": table.key} | commit

    def sql(self, label: str, text: str, operation: str = "", target: Table | None = None, *reads: Table, **more: Any) -> None:
        with self.statement(label, operation, target, reads, **more):
            self.spark.sql(text).collect()

    def select(self, label: str, text: str, *reads: Table) -> None:
        self.sql(label, text, "", None, *reads)

    def read_csv(self, table: Table) -> DataFrame:
        return self.spark.read.schema(COLUMNS).csv(table.path)

    def stream_csv(self, table: Table) -> DataFrame:
        return self.spark.readStream.schema(COLUMNS).option("maxFilesPerTrigger", 1).csv(table.path)

    def drain(self, writer: Any, label: str, table: str = "") -> None:
        """Runs a stream until it has read all that is there."""
        writer = writer.option("checkpointLocation", str(DATA / "checkpoints" / label)).trigger(availableNow=True)
        (writer.toTable(table) if table else writer.start()).awaitTermination()


def upsert(target: Table, source: object) -> str:
    return f"MERGE INTO {target} t USING {source} s ON t.id = s.id WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *"
