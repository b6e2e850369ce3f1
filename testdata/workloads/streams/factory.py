"""Harder streams than shop.py's, written after the rules. The application shuts down under them."""

import os
import shutil
import time

from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from rig import Rig, Truth, rig

BEHIND, FINE = "falling_behind", "keeping_up"


def from_kafka(r: Rig) -> None:
    # 200 records come in 20 seconds of each minute, in which it may take 300.
    bursts = r.topic("bursts", lambda: 10 if r.age() % 60 < 20 else 0, 3, maxOffsetsPerTrigger=35)
    r.start(Truth("bursts", FINE, 7), bursts, lambda batch, rows: 0.5)
    r.start(Truth("barely_short", BEHIND, 10), r.topic("barely_short", lambda: 8, maxOffsetsPerTrigger=72), lambda batch, rows: 0)
    rush = r.topic("rush", lambda: 3 if r.age() < 220 else 10, 2, maxOffsetsPerTrigger=48)
    r.start(Truth("rush", BEHIND, 8), rush, lambda batch, rows: 2)
    r.start(Truth("hiccup", FINE, 12.5), r.topic("hiccup", lambda: 2), lambda batch, rows: 22 if 14 <= batch < 18 else 1)
    r.start(Truth("never_fed", "idle", 5), r.topic("never_fed", lambda: 0), lambda batch, rows: 0)

    # With no limit on a batch, it catches up by batches that shrink: a second's rows take 0.88 seconds.
    truth, frame = Truth("shrinks", "catching_up"), r.topic("shrinks", lambda: 4)
    r.at(110, r.start(truth, frame, lambda batch, rows: 8).stop)
    r.at(150, lambda: r.start(truth, frame, lambda batch, rows: rows * 0.22))


def from_files(r: Rig) -> None:
    # Files come by the clock, so its batches look as if it had a trigger.
    r.start(Truth("cron_fed", FINE), r.folder("cron_fed"), lambda batch, rows: 1)
    r.every(15, lambda: r.drop_file("cron_fed", 5))
    # Each batch outlasts the trigger, and then it rests.
    r.start(Truth("slow_but_rare", FINE, 3), r.folder("slow_but_rare"), lambda batch, rows: 9)
    r.every(31, lambda: r.drop_file("slow_but_rare", 5))

    one_by_one = r.folder("one_by_one", maxFilesPerTrigger=1).withWatermark("timestamp", "1 minute")
    r.start(Truth("one_by_one", BEHIND), one_by_one, lambda batch, rows: 11)
    r.every(7, lambda: r.drop_file("one_by_one", 5))
    backfill = r.folder("backfill", maxFilesPerTrigger=1).withWatermark("timestamp", "1 minute")
    for age in range(50, 0, -1):
        r.drop_file("backfill", 5, time.time() - 30 * age)
        time.sleep(0.01)  # files are taken in the order of their times
    r.start(Truth("backfill", "catching_up", 5), backfill, lambda batch, rows: 10)
    r.every(30, lambda: r.drop_file("backfill", 5))


def from_the_clock(r: Rig) -> None:
    r.start(Truth("always_late", BEHIND, 5), r.rate(3), lambda batch, rows: 13)
    r.start(Truth("hangs", BEHIND, 9), r.rate(3), lambda batch, rows: 0 if r.age() < 170 else 10_000)


def states(r: Rig) -> None:
    def start(name: str, leaks: bool, frame: DataFrame) -> None:
        r.start(Truth(name, FINE, 30, leaks=leaks), frame, mode="append" if name == "open_join" else "update")

    start("count_by_id", True, r.rate(400).groupBy("value").count())
    start("known_keys", False, r.rate(700).groupBy(F.col("value") % 140_000).count())
    start("long_window", False, r.rate(400).withWatermark("timestamp", "10 seconds").groupBy(F.window("timestamp", "1 day"), "value").count())
    start("key_lacks_time", True, r.rate(400).withWatermark("timestamp", "30 seconds").dropDuplicates(["value"]))
    start("open_join", True, r.rate(200).join(r.rate(200).select("value"), "value"))
    silent = r.folder("silent").withColumn("value", F.lit(0).cast("long")).withWatermark("timestamp", "10 seconds")
    r.drop_file("silent", 1)
    both = r.rate(400).withWatermark("timestamp", "10 seconds").union(silent)
    start("idle_partner", True, both.groupBy(F.window("timestamp", "10 seconds"), "value").count())


def endings(r: Rig) -> None:
    def fail(batch: int, rows: int) -> float:
        raise ConnectionError("the warehouse refuses connections")

    r.start(Truth("stillborn", "", dies=True), r.rate(1), fail)

    flaps, frame = Truth("flaps", "", 20, dies=True), r.rate(1)
    for at in (60, 130, 200):
        r.at(at, lambda: r.start(flaps, frame, lambda batch, rows: fail(batch, rows) if batch > 1 else 0))

    afresh = Truth("afresh", FINE, 20)
    r.start(afresh, frame, lambda batch, rows: fail(batch, rows) if batch else 0)

    def without_checkpoint() -> None:
        shutil.rmtree("checkpoints/afresh")
        r.start(afresh, frame, lambda batch, rows: 0)

    r.at(110, without_checkpoint)


if __name__ == "__main__":
    with rig("factory-streams", 420, stop_streams=False) as r:
        for part in (from_kafka, from_files, from_the_clock, states, endings):
            part(r)
    os._exit(0)  # one sink is still asleep
