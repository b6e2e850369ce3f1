"""Twelve streams in one application, each built to stand in one plain way."""

from rig import Rig, Truth, rig


def paces(r: Rig) -> None:
    r.start(Truth("keeps_up", "keeping_up", 15), r.topic("keeps_up", lambda: 5, partitions=2), lambda batch, rows: 1)
    r.start(Truth("back_to_back", "keeping_up"), r.topic("back_to_back", lambda: 5), lambda batch, rows: 12)
    # It may take 45 of the 75 records that come in each trigger.
    r.start(Truth("capped", "falling_behind", 15), r.topic("capped", lambda: 5, 2, maxOffsetsPerTrigger=45), lambda batch, rows: 1)
    r.start(Truth("overruns", "falling_behind", 10), r.rate(5), lambda batch, rows: 1 if batch < 8 else 14)
    # A second's rows take 1.1 seconds.
    r.start(Truth("spirals", "falling_behind"), r.rate(10), lambda batch, rows: 1 + rows * 0.11)

    r.start(Truth("idles", "idle", 10), r.folder("idles"), lambda batch, rows: 0)
    r.every(10, lambda: r.drop_file("idles", 20) if r.age() < 100 else None)


def catching_up(r: Rig) -> None:
    truth, frame = Truth("catches_up", "catching_up", 10), r.topic("catches_up", lambda: 5, maxOffsetsPerTrigger=120)
    first = r.start(truth, frame, lambda batch, rows: 0)

    def outage() -> None:
        first.stop()
        r.send("catches_up", 2000)
        r.at(r.age() + 20, lambda: r.start(truth, frame, lambda batch, rows: rows * 0.1))

    r.at(70, outage)


def states(r: Rig) -> None:
    r.start(Truth("leaks", "keeping_up", 20, leaks=True), r.rate(600).dropDuplicates(["value"]))
    r.start(Truth("plateaus", "keeping_up", 20), r.rate(900).withWatermark("timestamp", "2 minutes").dropDuplicates(["value", "timestamp"]))


def endings(r: Rig) -> None:
    def fail_at_third(batch: int, rows: int) -> float:
        if batch == 3:
            raise ValueError("no price for article 17")
        return 0

    r.start(Truth("dies", "", 10, dies=True), r.rate(5), fail_at_third)

    truth, frame = Truth("restarted", "keeping_up", 20), r.rate(5)
    failing = r.start(truth, frame, fail_at_third)

    def restart() -> None:
        if failing.exception() and not r.over.is_set() and truth.name not in (q.name for q in r.spark.streams.active) and r.age() < 200:
            r.start(truth, frame, lambda batch, rows: 0)

    r.every(5, restart)
    r.at(75, r.start(Truth("stopped", "", 10), r.rate(5), lambda batch, rows: 0).stop)


if __name__ == "__main__":
    with rig("shop-streams", 380) as r:
        for part in (paces, catching_up, states, endings):
            part(r)
