#!/usr/bin/env python3
"""Runs real streams on real Spark and Kafka, and rewrites testdata/streams. Each fixture takes seven minutes.

    python3 testdata/workloads/streams/regenerate.py [NAME...]

It installs Spark and the broker as the lakehouse workloads do, and needs what they need.
"""

import runpy
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
OUT = HERE.parent.parent / "streams"
# Its name enters the logs.
SCRATCH = Path("/tmp/stagescan-fixtures/streams")
LAKEHOUSE = runpy.run_path(str(HERE.parent / "lakehouse/regenerate.py"))

CONNECTORS = {"3.3": "2.12:3.3.4", "3.5": "2.12:3.5.7", "4.1": "2.13:4.1.1"}
FIXTURES = ["3.5-shop", "4.1-shop", "3.3-factory", "4.1-factory"]


def class_path(folder: str, artifacts: list[str]) -> str:
    jars = LAKEHOUSE["fetch"](LAKEHOUSE["SCRATCH"] / folder, artifacts)
    # The connector brings an older Scala, which would hide Spark's.
    return ":".join(str(jar) for jar in jars if folder == "broker" or not jar.name.startswith("scala-"))


def regenerate(fixture: str) -> None:
    spark, workload = fixture.split("-", 1)
    venv, run = LAKEHOUSE["install_spark"](spark), SCRATCH / fixture
    shutil.rmtree(run, ignore_errors=True)
    shutil.copytree(HERE, run)
    shutil.copy(HERE.parent / "lakehouse/broker.py", run)
    for folder in ("events", "tmp"):
        (run / folder).mkdir()
    settings = {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.extraClassPath": class_path(f"kafka-{spark}", [f"org.apache.spark:spark-sql-kafka-0-10_{CONNECTORS[spark]}"]),
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.eventLog.enabled": "true",
        "spark.eventLog.dir": f"file://{run}/events",
        "spark.eventLog.compress": "false",
        "spark.eventLog.rolling.enabled": "false",
        "spark.sql.shuffle.partitions": 1,
        "spark.sql.streaming.numRecentProgressUpdates": 1000,
        "spark.sql.streaming.pollingDelay": "100ms",
    }
    java = f"-Duser.name=spark -Duser.home={run} -Djava.io.tmpdir={run}/tmp -Duser.timezone=UTC -XX:TieredStopAtLevel=1 -XX:-UsePerfData"
    submit = ["--master", "local[4]", "--driver-memory", "2g", "--driver-java-options", f"{java} -XX:ReservedCodeCacheSize=256m"]
    submit += [part for key, value in settings.items() for part in ("--conf", f"{key}={value}")]
    environment = {
        "PATH": f"{venv}/bin:/usr/bin:/bin:/usr/sbin:/sbin",
        "LANG": "C.UTF-8",
        "HOME": str(run),
        "SPARK_USER": "spark",
        "SPARK_LOCAL_IP": "127.0.0.1",
        "SPARK_LOCAL_HOSTNAME": "127.0.0.1",
        "PYSPARK_SUBMIT_ARGS": shlex.join([*submit, "pyspark-shell"]),
        "BROKER_CLASSPATH": class_path("broker", LAKEHOUSE["BROKER"]),
    }
    isolate = ["unshare", "--map-root-user", "--net", "--uts", "sh", "-ec", 'hostname localhost; ip link set lo up; exec "$@"', "-"]
    with (run / "output.txt").open("wb") as output:
        if subprocess.run([*isolate, "python3", f"{workload}.py"], cwd=run, env=environment, stdout=output, stderr=output).returncode:
            sys.exit(f"{fixture} failed: see {run / 'output.txt'}")

    (log,) = (file for file in (run / "events").iterdir() if file.suffix != ".crc")
    if f"{Path.home()}/" in log.read_text():
        sys.exit(f"{log} names {Path.home()}")
    OUT.mkdir(exist_ok=True)
    for source, name in ((log, f"{fixture}.zstd"), (run / "record.json", f"{fixture}.json.zst")):
        subprocess.run(["zstd", "-qf", "-17", source, "-o", OUT / name], check=True)
        (OUT / name).chmod(0o644)


if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(FIXTURES):
        sys.exit(f"unknown fixture {', '.join(sorted(unknown))}; choose from {', '.join(FIXTURES)}")
    for name in sys.argv[1:] or FIXTURES:
        regenerate(name)
