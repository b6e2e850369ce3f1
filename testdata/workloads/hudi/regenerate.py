#!/usr/bin/env python3
"""Runs real Hudi on real Spark and rewrites testdata/hudi.

    python3 testdata/workloads/hudi/regenerate.py [NAME...]

Needs Linux, Java 17, mvn, zstd, ip and unshare. Each application runs in a network namespace of
its own that has loopback only, because Hudi's timeline server listens on every interface.
"""

import json
import shlex
import shutil
import socket
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
OUT = HERE.parent.parent / "hudi"
# Fixed and neutral, because its name enters the logs and the timelines.
SCRATCH = Path("/tmp/stagescan-fixtures")
JARS, RUNS, TABLES, CLASSES = (SCRATCH / name for name in ("jars", "runs", "tables", "classes"))

SPARK = {"0.14.0": "3.4", "0.15.0": "3.5", "1.0.2": "3.5", "1.1.1": "3.5", "1.2.0": "3.5"}
VENVS = {"3.4": SCRATCH / "venv-3.4", "3.5": SCRATCH / "venv"}
# Instants are in the writer's local time, so one release runs away from UTC.
ZONES = {"0.15.0": "Asia/Kolkata"}
BOTH = (
    *("record-index", "delays", "indexes", "services", "rarities"),
    *("structured-streaming", "foreach-batch", "namesakes", "log-first"),
)
FIXTURES = [
    *(f"{version}-{workload}" for version in ("1.2.0", "0.15.0") for workload in BOTH),
    "1.2.0-writer-a+writer-b",
    "1.1.1-streaming-writes",
    "0.14.0-streamer",
    "0.14.0-foreach-batch",
    *("0.15.0-stream-sql", "1.2.0-stream-sql", "1.0.2-fan-out", "1.1.1-fan-out"),
]


def jar(group: str, artifact: str, version: str) -> Path:
    file = JARS / f"{artifact}-{version}.jar"
    if not file.exists():
        coordinates = f"-Dartifact={group}:{artifact}:{version}"
        subprocess.run(["mvn", "-q", "dependency:copy", coordinates, f"-DoutputDirectory={JARS}"], cwd=SCRATCH, check=True)
    return file


def install_spark(spark: str) -> Path:
    venv = VENVS[spark]
    if not venv.exists():
        subprocess.run([sys.executable, "-m", "venv", venv], check=True)
        subprocess.run([venv / "bin/pip", "install", "-q", f"pyspark=={spark}.*"], check=True)
    plant = CLASSES / "plant/Plant.class"
    if not plant.exists() or plant.stat().st_mtime < (HERE / "Plant.java").stat().st_mtime:
        jars = next(venv.glob("lib/*/site-packages/pyspark/jars"))
        subprocess.run(["javac", "-proc:none", "-cp", f"{jars}/*", "-d", CLASSES, HERE / "Plant.java"], check=True)
    return venv


def submit_arguments(run: Path, version: str, jars: list[Path]) -> list[str]:
    java = (
        f"-Duser.name=spark -Duser.home={run} -Djava.io.tmpdir={run}/tmp -Duser.timezone={ZONES.get(version, 'UTC')} "
        "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:-UsePerfData -XX:ReservedCodeCacheSize=256m -Xms2g "
        "-Djol.skipHotspotSAAttach=true -Djol.skipDynamicAttach=true"
    )
    settings = {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.extraClassPath": CLASSES,
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.eventLog.enabled": "true",
        "spark.eventLog.dir": f"file://{run}/events",
        "spark.hadoop.fs.file.impl": "plant.Plant",
        "spark.serializer": "org.apache.spark.serializer.KryoSerializer",
        "spark.kryo.registrator": "org.apache.spark.HoodieSparkKryoRegistrar",
        "spark.sql.extensions": "org.apache.spark.sql.hudi.HoodieSparkSessionExtension",
        "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.hudi.catalog.HoodieCatalog",
        "spark.sql.shuffle.partitions": 2,
    }
    arguments = ["--master", "local[2]", "--driver-memory", "2g", "--driver-java-options", java]
    arguments += ["--jars", ",".join(map(str, jars))]
    return arguments + [part for key, value in settings.items() for part in ("--conf", f"{key}={value}")]


def start(run: Path, version: str, workload: str) -> "subprocess.Popen[bytes]":
    venv = install_spark(SPARK[version])
    for folder in ("events", "tmp"):
        (run / folder).mkdir(parents=True)
    for script in HERE.glob("*.py"):
        shutil.copy(script, run)
    jars = [jar("org.apache.hudi", f"hudi-spark{SPARK[version]}-bundle_2.12", version)]
    command = ["workloads.py", workload]
    if workload == "streamer":
        utilities = jar("org.apache.hudi", "hudi-utilities_2.12", version)
        # The plain utilities jar names a few classes that the bundle has only relocated.
        jars += [jar("com.beust", "jcommander", "1.78"), jar("org.apache.hudi", "hudi-spark-client", version)]
        command = ["streamer.py", str(utilities), *submit_arguments(run, version, jars)]
    environment = {
        "PATH": f"{venv}/bin:/usr/bin:/bin:/usr/sbin:/sbin",
        "LANG": "C.UTF-8",
        "HOME": str(run),
        "SPARK_USER": "spark",
        "HADOOP_USER_NAME": "spark",
        "SPARK_LOCAL_IP": "127.0.0.1",
        "SPARK_LOCAL_HOSTNAME": "127.0.0.1",
        "PYSPARK_SUBMIT_ARGS": shlex.join([*submit_arguments(run, version, jars), "pyspark-shell"]),
        "HUDI_VERSION": version,
        "TABLES_DIR": str(TABLES),
    }
    setup = 'hostname localhost; ip link set lo up; exec "$@"'
    isolate = ["unshare", "--map-root-user", "--net", "--uts", "sh", "-ec", setup, "-"]
    with (run / "stderr.txt").open("wb") as stderr:
        return subprocess.Popen([*isolate, "python3", *command], cwd=run, env=environment, stderr=stderr)


def copy_timeline(table: Path) -> None:
    """Keeps the table's properties and its active and archived timeline, without checksum files."""
    shutil.rmtree(OUT / "tables" / table.name, ignore_errors=True)
    for folder in ("", "archived", "timeline", "timeline/history"):
        for file in (table / ".hoodie" / folder).glob("*"):
            if file.is_file() and file.suffix != ".crc":
                copy = OUT / "tables" / file.relative_to(TABLES)
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(file, copy)


def collect(run: Path, version: str, name: str) -> None:
    (log,) = (file for file in (run / "events").iterdir() if file.suffix != ".crc")
    text = log.read_text()
    for private in (f"{Path.home()}/", f'"{socket.gethostname()}"'):
        if private in text:
            sys.exit(f"{log} contains {private}")
    for folder in ("logs", "records"):
        (OUT / folder).mkdir(parents=True, exist_ok=True)
    subprocess.run(["zstd", "-qf", "-12", log, "-o", OUT / "logs" / f"{name}.zstd"], check=True)
    (OUT / "logs" / f"{name}.zstd").chmod(0o644)
    record = {"app_id": log.name, "hudi_version": version, "time_zone": ZONES.get(version, "UTC")}
    recorded = json.loads((run / "record.json").read_text())
    (OUT / "records" / f"{name}.json").write_text(json.dumps(record | recorded, indent=1) + "\n")
    for table in recorded["tables"]:
        copy_timeline(Path(table["base_path"]))


def regenerate(fixture: str) -> None:
    version, together = fixture.split("-", 1)
    runs = {workload: RUNS / fixture / workload for workload in together.split("+")}
    shutil.rmtree(RUNS / fixture, ignore_errors=True)
    print(fixture, flush=True)
    processes = [start(run, version, workload) for workload, run in runs.items()]
    if any([process.wait() for process in processes]):
        sys.exit(f"{fixture} failed: see stderr.txt under {RUNS / fixture}")
    for workload, run in runs.items():
        collect(run, version, f"{version}-{workload}")


if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(FIXTURES):
        sys.exit(f"unknown fixture {', '.join(sorted(unknown))}; choose from {', '.join(FIXTURES)}")
    SCRATCH.mkdir(exist_ok=True)
    shutil.rmtree(TABLES, ignore_errors=True)
    for chosen in sys.argv[1:] or FIXTURES:
        regenerate(chosen)
