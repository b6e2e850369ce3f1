#!/usr/bin/env python3
"""Runs real Delta Lake, Iceberg, Hudi, Hive, Derby and Kafka on real Spark, and rewrites testdata/lakehouse.

    python3 testdata/workloads/lakehouse/regenerate.py [NAME...]

Needs Linux, Java 17, mvn, zstd, ip and unshare. Each application has a network of its own with loopback only.
"""

import json
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
OUT = HERE.parent.parent / "lakehouse"
# Its name enters the logs.
SCRATCH = Path("/tmp/stagescan-fixtures/lakehouse")

PYSPARK = {"3.3": "3.3.4", "3.5": "3.5.7", "4.0": "4.0.1", "4.1": "4.1.0"}
LIBRARIES = {
    "3.3": {"delta": ["io.delta:delta-core_2.12:2.3.0"], "iceberg": ["org.apache.iceberg:iceberg-spark-runtime-3.3_2.12:1.6.1"]},
    "4.0": {"delta": ["io.delta:delta-spark_2.13:4.0.1"], "iceberg": ["org.apache.iceberg:iceberg-spark-runtime-4.0_2.13:1.12.0"]},
    "3.5": {
        "delta": ["io.delta:delta-spark_2.12:3.3.3"],
        "iceberg": ["org.apache.iceberg:iceberg-spark-runtime-3.5_2.12:1.10.0"],
        "hudi": ["org.apache.hudi:hudi-spark3.5-bundle_2.12:1.0.2"],
        "kafka": ["org.apache.spark:spark-sql-kafka-0-10_2.12:3.5.7"],
    },
    "4.1": {
        "delta": ["io.delta:delta-spark_4.1_2.13:4.1.0"],
        "iceberg": ["org.apache.iceberg:iceberg-spark-runtime-4.1_2.13:1.11.0"],
        "kafka": ["org.apache.spark:spark-sql-kafka-0-10_2.13:4.1.1"],
    },
}
BROKER = ["org.apache.kafka:kafka_2.13:3.9.1"]
EVERYTHING = ("delta", "iceberg", "hudi", "kafka", "hive")
NEEDS = {"delta": ("delta",), "iceberg": ("iceberg",), "lineage": EVERYTHING, "troubles": ("delta", "iceberg"), "warehouse": ("delta", "iceberg", "hive")}
SCRIPTS = {"delta": "delta_writes.py", "iceberg": "iceberg_writes.py"}
FIXTURES = [f"{spark}-{workload}" for workload in NEEDS for spark in ("3.5", "4.1")] + ["3.3-nightly", "4.0-nightly"]
EXTENSIONS = {
    "delta": "io.delta.sql.DeltaSparkSessionExtension",
    "iceberg": "org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions",
}


def fetch(folder: Path, artifacts: list[str]) -> list[Path]:
    """Returns the artifacts' jars with those that they need, but for what Spark has."""
    if not (folder / "jars").exists():
        folder.mkdir(parents=True, exist_ok=True)
        spark_has = "".join(
            f"<exclusion><groupId>{group}</groupId><artifactId>*</artifactId></exclusion>"
            for group in ([] if artifacts is BROKER else ["org.apache.hadoop", "org.scala-lang*", "org.slf4j", "org.antlr"])
        )
        dependencies = "".join(
            "<dependency><groupId>{}</groupId><artifactId>{}</artifactId><version>{}</version>".format(*artifact.split(":"))
            + f"<exclusions>{spark_has}</exclusions></dependency>"
            for artifact in artifacts
        )
        (folder / "pom.xml").write_text(
            "<project><modelVersion>4.0.0</modelVersion><groupId>g</groupId><artifactId>a</artifactId><version>1</version>"
            f"<dependencies>{dependencies}</dependencies></project>"
        )
        bundle = any("bundle" in artifact or "runtime" in artifact for artifact in artifacts)
        copy = ["mvn", "-q", "dependency:copy-dependencies", "-DoutputDirectory=jars", f"-DexcludeTransitive={str(bundle).lower()}"]
        subprocess.run(copy, cwd=folder, check=True)
    return sorted((folder / "jars").iterdir())


def install_spark(spark: str) -> Path:
    venv = SCRATCH / f"venv-{spark}"
    if not venv.exists():
        subprocess.run([sys.executable, "-m", "venv", venv], check=True)
        subprocess.run([venv / "bin/pip", "install", "-q", f"pyspark=={PYSPARK[spark]}"], check=True)
    jars = next(venv.glob("lib/*/site-packages/pyspark/jars"))
    subprocess.run(["javac", "-proc:none", "-cp", f"{jars}/*", "-d", venv / "classes", HERE / "SlowFiles.java"], check=True)
    return venv


def settings(run: Path, venv: Path, needs: list[str]) -> dict[str, object]:
    chosen: dict[str, object] = {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.extraClassPath": venv / "classes",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.eventLog.enabled": "true",
        "spark.eventLog.dir": f"file://{run}/events",
        "spark.eventLog.compress": "false",
        "spark.eventLog.rolling.enabled": "false",
        "spark.hadoop.fs.file.impl": "plant.SlowFiles",
        "spark.sql.shuffle.partitions": 2,
        "spark.sql.sources.parallelPartitionDiscovery.parallelism": 4,
        "spark.sql.warehouse.dir": run / "data/warehouse",
        "spark.sql.extensions": ",".join(EXTENSIONS[need] for need in needs if need in EXTENSIONS),
    }
    if "delta" in needs:
        chosen["spark.sql.catalog.spark_catalog"] = "org.apache.spark.sql.delta.catalog.DeltaCatalog"
        chosen["spark.databricks.delta.snapshotPartitions"] = 2
        chosen["spark.databricks.delta.retentionDurationCheck.enabled"] = "false"
    if "iceberg" in needs:
        chosen["spark.sql.catalog.lake"] = "org.apache.iceberg.spark.SparkCatalog"
        chosen["spark.sql.catalog.lake.type"] = "hadoop"
        chosen["spark.sql.catalog.lake.warehouse"] = run / "data/lake"
    if "hudi" in needs:
        chosen["spark.serializer"] = "org.apache.spark.serializer.KryoSerializer"
    if "hive" in needs:
        chosen["spark.sql.catalogImplementation"] = "hive"
    return chosen


def regenerate(fixture: str) -> None:
    spark, workload = fixture.split("-", 1)
    needs = [need for need in NEEDS.get(workload, ("delta", "iceberg")) if need in LIBRARIES[spark] or need == "hive"]
    venv, run = install_spark(spark), SCRATCH / fixture
    shutil.rmtree(run, ignore_errors=True)
    shutil.copytree(HERE, run)
    for folder in ("events", "tmp", "data"):
        (run / folder).mkdir()
    jars = [jar for need in needs if need != "hive" for jar in fetch(SCRATCH / f"{need}-{spark}", LIBRARIES[spark][need])]
    java = (
        f"-Duser.name=spark -Duser.home={run} -Djava.io.tmpdir={run}/tmp -Duser.timezone=UTC -XX:TieredStopAtLevel=1 "
        "-XX:+UseSerialGC -XX:-UsePerfData -XX:ReservedCodeCacheSize=256m -Xms2g -Djol.skipHotspotSAAttach=true"
    )
    submit = ["--master", "local[2]", "--driver-memory", "2g", "--driver-java-options", java, "--jars", ",".join(map(str, jars))]
    submit += [part for key, value in settings(run, venv, needs).items() for part in ("--conf", f"{key}={value}")]
    environment = {
        "PATH": f"{venv}/bin:/usr/bin:/bin:/usr/sbin:/sbin",
        "LANG": "C.UTF-8",
        "HOME": str(run),
        "SPARK_USER": "spark",
        "SPARK_LOCAL_IP": "127.0.0.1",
        "SPARK_LOCAL_HOSTNAME": "127.0.0.1",
        "PYSPARK_SUBMIT_ARGS": shlex.join([*submit, "pyspark-shell"]),
        "DATA_DIR": str(run / "data"),
        "BROKER_CLASSPATH": ":".join(map(str, fetch(SCRATCH / "broker", BROKER))) if "kafka" in needs else "",
    }
    isolate = ["unshare", "--map-root-user", "--net", "--uts", "sh", "-ec", 'hostname localhost; ip link set lo up; exec "$@"', "-"]
    with (run / "stderr.txt").open("wb") as stderr:
        if subprocess.run([*isolate, "python3", SCRIPTS.get(workload, f"{workload}.py")], cwd=run, env=environment, stderr=stderr).returncode:
            sys.exit(f"{fixture} failed: see {run / 'stderr.txt'}")

    (log,) = (file for file in (run / "events").iterdir() if file.suffix != ".crc")
    if f"{Path.home()}/" in log.read_text():
        sys.exit(f"{log} names {Path.home()}")
    OUT.mkdir(exist_ok=True)
    subprocess.run(["zstd", "-qf", "-15", log, "-o", OUT / f"{fixture}.zstd"], check=True)
    (OUT / f"{fixture}.zstd").chmod(0o644)
    record = json.loads((run / "record.json").read_text())
    lines = ",\n".join(f"  {json.dumps(statement)}" for statement in record["statements"])
    (OUT / f"{fixture}.json").write_text(f'{{"tables": {json.dumps(record["tables"])},\n "statements": [\n{lines}\n]}}\n')


if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(FIXTURES):
        sys.exit(f"unknown fixture {', '.join(sorted(unknown))}; choose from {', '.join(FIXTURES)}")
    for name in sys.argv[1:] or FIXTURES:
        regenerate(name)
