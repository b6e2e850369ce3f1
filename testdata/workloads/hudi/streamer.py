"""HoodieStreamer in continuous mode: five rounds beside an asynchronous compaction.

Run by regenerate.py as: streamer.py UTILITIES_JAR SPARK_SUBMIT_ARGUMENTS...
"""

import subprocess
import sys
from pathlib import Path

from record import Record
from session import MOR, new_table, write_batches

UTILITIES = "org.apache.hudi.utilities"


def main(jar: str, submit: list[str]) -> None:
    rides = new_table("rides", MOR, "RECORD_INDEX", {"hoodie.compact.inline.max.delta.commits": "3"})
    source = Path("source").absolute()
    batches = write_batches(source, "csv", rides, [range(n, n + 200) for n in (1000, 1050, 1170, 1190, 1380)])
    options = {
        **rides.options,
        "hoodie.streamer.source.dfs.root": str(source),
        "hoodie.streamer.csv.header": "true",
        "hoodie.deltastreamer.csv.header": "true",
    }
    command = [
        "spark-submit", *submit, "--conf", "spark.scheduler.mode=FAIR",
        "--class", f"{UTILITIES}.streamer.HoodieStreamer", jar,
        "--target-base-path", str(rides.base_path), "--target-table", rides.name, "--table-type", MOR,
        "--source-class", f"{UTILITIES}.sources.CsvDFSSource", "--source-ordering-field", "ts",
        # Room for one file a round but not for two.
        "--source-limit", str((source / "batch-0.csv").stat().st_size * 3 // 2),
        "--continuous", "--min-sync-interval-seconds", "3",
        "--post-write-termination-strategy-class", f"{UTILITIES}.streamer.NoNewDataTerminationStrategy",
    ]
    for key, value in options.items():
        command += ["--hoodie-conf", f"{key}={value}"]
    record = Record()
    with record.step("rounds", "streamer", rides) as step:
        subprocess.run(command, check=True)
        step["write"] = "upsert"
        step["batches"] = batches
    record.save(Path("record.json"))


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2:])
