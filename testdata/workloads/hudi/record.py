"""What a workload did, taken from its own clock and from the tables' folders, never from the event log."""

import json
import re
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

COMPLETED = re.compile(
    r"(\d{14,17})(?:_\d{17})?\.(commit|deltacommit|replacecommit|clean|rollback|restore|savepoint|indexing)"
)
SERVICES = {
    "clean": "CLEANING",
    "rollback": "ROLLBACK",
    "restore": "RESTORE",
    "savepoint": "SAVEPOINT",
    "indexing": "INDEXING",
}

Step = dict[str, Any]


def now_ms() -> int:
    return time.time_ns() // 1_000_000


@dataclass
class Table:
    name: str  # of its folder; options has Hudi's name for it, which two tables may share
    base_path: Path
    table_type: str
    index_type: str
    options: dict[str, str]
    keys: set[int] = field(default_factory=set)
    version: int = 0  # the ordering field of the latest batch

    def batch(self, ids: Iterable[int], delete: bool = False) -> dict[str, int]:
        """Counts a batch against the keys that the table holds, and applies it to them."""
        records = list(ids)
        distinct = set(records)
        existing = len(distinct & self.keys)
        self.keys = self.keys - distinct if delete else self.keys | distinct
        return {"records": len(records), "existing_keys": existing, "new_keys": len(distinct) - existing}

    def timeline(self) -> Path:
        hoodie = self.base_path / ".hoodie"
        return hoodie / "timeline" if (hoodie / "timeline").is_dir() else hoodie

    def instants(self) -> dict[tuple[str, str], str]:
        """The operation of each completed (instant, action) on the active timeline."""
        found = {}
        for file in self.timeline().glob("*"):
            if match := COMPLETED.fullmatch(file.name):
                found[match[1], match[2]] = operation(file, match[1], match[2])
        return found

    def files(self) -> dict[str, int]:
        """The size of each base and log file, the metadata table's included."""
        sizes = {}
        for file in self.base_path.rglob("*"):
            path = file.relative_to(self.base_path).as_posix()
            internal = ".hoodie/" in path.removeprefix(".hoodie/metadata/")
            if not internal and re.search(r"\.(parquet|hfile|log\.\d+_[\d-]+)$", path):
                sizes[path] = file.stat().st_size
        return sizes

    def archive_bytes(self) -> int:
        folders = (self.timeline() / "history", self.timeline() / "archived")
        return sum(file.stat().st_size for folder in folders for file in folder.glob("*"))


def operation(file: Path, instant: str, action: str) -> str:
    if action in SERVICES:
        return SERVICES[action]
    if instant.startswith("0000"):
        return "BOOTSTRAP"
    if file.with_name(f"{instant}.compaction.requested").exists():
        return "COMPACTION"
    if file.with_name(f"{instant}.logcompaction.requested").exists():
        return "LOG_COMPACTION"
    if action == "replacecommit" and b"CLUSTER" in file.read_bytes():
        return "CLUSTERING"
    return "WRITE_OPERATION"


class Record:
    def __init__(self) -> None:
        self.tables: dict[str, Table] = {}
        self.steps: list[Step] = []

    @contextmanager
    def step(self, name: str, api: str, table: Table | None = None) -> Iterator[Step]:
        """Times one call and notes the instants and files that it left in its table."""
        step: Step = {"name": name, "api": api}
        if table:
            self.tables[table.name] = table
            instants, files, archived = table.instants(), table.files(), table.archive_bytes()
        step["started_at_ms"] = now_ms()
        yield step
        step["ended_at_ms"] = now_ms()
        if table:
            step["table"] = table.name
            step["instants"] = [
                {"instant": key[0], "action": key[1], "operation": op}
                for key, op in sorted(table.instants().items())
                if key not in instants
            ]
            step["archived"] = table.archive_bytes() != archived
            step["files"] = {path: size for path, size in sorted(table.files().items()) if files.get(path) != size}
        self.steps.append(step)
        took = (step["ended_at_ms"] - step["started_at_ms"]) / 1000
        print(f"{took:6.1f}s {name}", [i["operation"] for i in step.get("instants", [])], step.get("delay", ""), flush=True)

    def save(self, file: Path) -> None:
        tables = [
            {
                "name": t.name,
                "hudi_name": t.options["hoodie.table.name"],
                "base_path": str(t.base_path),
                "table_type": t.table_type,
                "index_type": t.index_type,
            }
            for t in self.tables.values()
        ]
        file.write_text(json.dumps({"tables": tables, "steps": self.steps}))
