"""Feeds streams, slows them by sleeping, and records what was planted and what each was seen to do."""

import json
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from broker import SERVERS, broker
from pyspark.sql import DataFrame, SparkSession


@dataclass
class Truth:
    """How a stream was built to stand at the end. The rig adds the lists."""

    name: str
    pace: str  # keeping_up, falling_behind, catching_up or idle; empty if it is not built for any
    trigger_seconds: float = 0
    leaks: bool = False
    dies: bool = False
    batches: list[dict[str, int]] = field(default_factory=list)  # as its sink saw them
    progress: list[Any] = field(default_factory=list)  # as Spark's API gave it to the program


class Rig:
    def __init__(self, name: str) -> None:
        self.spark = SparkSession.builder.appName(name).getOrCreate()
        self.began = time.time()
        self.over = threading.Event()
        self.truths: dict[str, Truth] = {}
        self.queries: list[Any] = []
        self.produced: dict[str, int] = {}
        self.consumed: dict[str, dict[int, int]] = {}  # by stream, then batch
        self.jvm: Any = self.spark.sparkContext._jvm
        settings = self.jvm.java.util.Properties()
        settings.put("bootstrap.servers", SERVERS["kafka.bootstrap.servers"])
        for part in ("key", "value"):
            settings.put(f"{part}.serializer", "org.apache.kafka.common.serialization.StringSerializer")
        self.producer = self.jvm.org.apache.kafka.clients.producer.KafkaProducer(settings)
        self.admin = self.jvm.org.apache.kafka.clients.admin.Admin.create(settings)

    def age(self) -> float:
        return time.time() - self.began

    def at(self, seconds: float, action: Callable[[], object]) -> None:
        timer = threading.Timer(seconds - self.age(), action)
        timer.daemon = True
        timer.start()

    def every(self, seconds: float, action: Callable[[], object]) -> None:
        """Acts at whole multiples of the clock, as cron would."""

        def loop() -> None:
            while not self.over.wait(seconds - time.time() % seconds):
                action()

        threading.Thread(target=loop, daemon=True).start()

    def send(self, topic: str, records: int) -> None:
        for _ in range(records):
            self.produced[topic] += 1
            self.producer.send(self.jvm.org.apache.kafka.clients.producer.ProducerRecord(topic, str(self.produced[topic]), "x"))

    def topic(self, name: str, per_second: Callable[[], int], partitions: int = 1, **options: object) -> DataFrame:
        """A topic for the stream of the same name."""
        java = self.jvm.java.util
        new = self.jvm.org.apache.kafka.clients.admin.NewTopic(name, java.Optional.of(partitions), java.Optional.empty())
        self.admin.createTopics(java.Collections.singleton(new)).all().get()
        self.produced[name] = 0
        self.every(1, lambda: self.send(name, per_second()))
        reader = self.spark.readStream.format("kafka").options(subscribe=name, startingOffsets="earliest", **SERVERS, **options)
        return reader.load().select("timestamp")

    def rate(self, per_second: int) -> DataFrame:
        return self.spark.readStream.format("rate").options(rowsPerSecond=per_second, numPartitions=1).load()

    def folder(self, name: str, **options: object) -> DataFrame:
        Path(name).mkdir()
        self.produced[name] = 0
        return self.spark.readStream.schema("timestamp timestamp").options(**options).csv(name)

    def drop_file(self, name: str, rows: int, at: float | None = None) -> None:
        stamp = time.strftime("%Y-%m-%dT%H:%M:%SZ\n", time.gmtime(at))
        self.produced[name] += rows
        draft = Path(f"tmp/{name}-{self.produced[name]:08}.csv")
        draft.write_text(stamp * rows)
        draft.rename(Path(name) / draft.name)

    def start(self, truth: Truth, frame: DataFrame, delay: Callable[[int, int], float] | None = None, mode: str = "append") -> Any:
        """Starts or restarts a stream. Its sink sleeps for delay(batch, rows) seconds; with no delay, it discards the rows."""
        self.truths[truth.name] = truth
        consumed = self.consumed.setdefault(truth.name, {})

        def sink(batch: DataFrame, batch_id: int) -> None:
            seen = {"batch": batch_id, "at": int(time.time() * 1000)}
            produced = self.produced.get(truth.name)
            seen["rows"] = consumed[batch_id] = len(batch.collect())
            if produced is not None:
                seen["waiting"] = produced - sum(consumed.values())
            assert delay
            time.sleep(delay(batch_id, seen["rows"]))
            truth.batches.append(seen)

        writer = frame.writeStream.queryName(truth.name).outputMode(mode).option("checkpointLocation", f"checkpoints/{truth.name}")
        if truth.trigger_seconds:
            writer = writer.trigger(processingTime=f"{int(truth.trigger_seconds * 1000)} milliseconds")
        query = (writer.foreachBatch(sink) if delay else writer.format("noop")).start()
        self.queries.append((truth, query))
        return query

    def stop_all(self) -> None:
        # Side by side, since each waits for its sink to wake.
        stops = [threading.Thread(target=query.stop) for _, query in self.queries]
        for stop in stops:
            stop.start()
        for stop in stops:
            stop.join()


@contextmanager
def rig(name: str, seconds: float, stop_streams: bool = True) -> Iterator[Rig]:
    with broker():
        r = Rig(name)
        yield r
        time.sleep(seconds - r.age())
        if stop_streams:
            r.stop_all()
        r.over.set()
        for truth, query in r.queries:
            truth.progress += [json.loads(progress.json()) for progress in query._jsq.recentProgress()]
        Path("record.json").write_text(json.dumps([asdict(truth) for truth in r.truths.values()]))
        r.spark.stop()
