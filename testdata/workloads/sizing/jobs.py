"""Jobs whose run time is predicted, sized and explained.

Task time comes mostly from sleeping, so that a small machine can stand for many cores.

Usage: spark-submit jobs.py JOB DATA_DIR
"""

import math
import os
import random
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from pyspark.sql import Column, DataFrame, SparkSession, Window
from pyspark.sql import functions as F
from pyspark.streaming import StreamingContext

Job = Callable[[SparkSession, str], None]
JOBS: dict[str, Job] = {}

# A kilobyte that does not compress, for stages whose tasks Spark counts by their bytes.
PAYLOAD = "concat(" + ", ".join(f"unhex(sha2(concat(id, '-{i}'), 512))" for i in range(16)) + ") AS payload"


def job(function: Job) -> Job:
    JOBS[function.__name__] = function
    return function


def sleep(millis: int | str) -> Column:
    return F.expr(f"java_method('java.lang.Thread', 'sleep', CAST({millis} AS BIGINT))")


def work(rows: DataFrame, millis: int | str) -> DataFrame:
    """Spend some time on each row, in a filter that the optimizer can neither drop nor move."""
    return rows.where(sleep(millis) != "never")


def finish(rows: DataFrame) -> None:
    rows.write.format("noop").mode("overwrite").save()


@job
def prepare(spark: SparkSession, data: str) -> None:
    spark.range(0, 64_000, 1, 64).selectExpr("id", "id % 8000 AS customer", PAYLOAD).write.parquet(f"{data}/orders")
    spark.range(0, 8000, 1, 1).selectExpr("id AS customer", "id % 7 AS region").write.parquet(f"{data}/customers")
    text = spark.range(0, 20_000, 1, 1).selectExpr("id", PAYLOAD).selectExpr("id", "hex(payload)")
    text.write.option("compression", "gzip").csv(f"{data}/gzipped")
    for day in range(8):
        rows = spark.range(0, 300 if day == 3 else 10, 1, 1).selectExpr("id", PAYLOAD)
        rows.write.mode("append").parquet(f"{data}/uneven")


# The jobs on which the model was tuned.


@job
def etl(spark: SparkSession, data: str) -> None:
    """Default settings, under which the number of tasks follows the number of cores."""
    orders = work(spark.read.parquet(f"{data}/orders"), "IF(id % 40 = 0, 50, 0)")
    joined = orders.join(spark.read.parquet(f"{data}/customers"), "customer")
    ranked = joined.withColumn("rank", F.row_number().over(Window.partitionBy("customer").orderBy("id")))
    finish(work(ranked, "IF(rank = 1, 10, 0)"))


@job
def long_tail(spark: SparkSession, _: str) -> None:
    """Tasks of very different lengths, in no order."""

    def lengths(tasks: int, seed: int) -> str:
        draw = random.Random(seed)
        millis = ", ".join(str(int(1000 * draw.lognormvariate(-0.6, 0.9))) for _ in range(tasks))
        return f"array({millis})[CAST(id AS INT)]"

    finish(work(spark.range(0, 150, 1, 150), lengths(150, 1)))
    finish(work(spark.range(0, 24, 1, 24), lengths(24, 2)))


@job
def threads(spark: SparkSession, _: str) -> None:
    """A pool of three threads works through tables of different sizes."""

    def load(tasks: int) -> None:
        finish(work(spark.range(0, tasks, 1, tasks), 900))
        finish(work(spark.range(0, 2, 1, 2), 700))

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(load, [60, 6, 10, 30, 4, 20, 12]))
    finish(work(spark.range(0, 20, 1, 20), 600))


@job
def iterate(spark: SparkSession, _: str) -> None:
    """Rounds over cached data, with work on the driver between them."""
    points = work(spark.range(0, 48, 1, 48), 800).cache()
    points.count()
    for round_number in range(8):
        work(points, 300).agg(F.sum(F.col("id") * round_number)).collect()
        time.sleep(0.4)


@job
def branches(spark: SparkSession, _: str) -> None:
    """Stages that run side by side in one job, and then one that cannot use many cores."""
    spark.conf.set("spark.sql.adaptive.enabled", "false")
    spark.conf.set("spark.sql.autoBroadcastJoinThreshold", "-1")
    spark.conf.set("spark.sql.shuffle.partitions", "12")
    wide = work(spark.range(0, 600, 1, 100), 140)
    narrow = work(spark.range(0, 600, 1, 5), 50)
    middle = work(spark.range(0, 600, 1, 20), 40)
    finish(work(wide.join(narrow, "id").join(middle, "id"), 50))


# The jobs that were written after the model, and kept out of its tuning.


@job
def star(spark: SparkSession, data: str) -> None:
    """A broadcast that takes time to build, a join, a sort that samples its input, and a write."""
    regions = work(spark.range(0, 200, 1, 10), 60).selectExpr("id AS region", "id % 9 AS zone")
    sales = work(spark.range(0, 3500, 1, 70), "10 + (id DIV 50) % 5 * 12").selectExpr("id", "id % 200 AS region")
    totals = sales.join(F.broadcast(regions), "region").repartition(24, "id")
    work(totals, 6).orderBy("zone", "id").write.mode("overwrite").parquet(f"{data}/star")


@job
def backfill(spark: SparkSession, _: str) -> None:
    """Days of growing size, each with a hot key, while another thread checks the day before."""

    def check(day: int) -> None:
        finish(work(spark.range(day, day + 6, 1, 6), 1500))

    with ThreadPoolExecutor(1) as checker:
        for day in range(4):
            tasks = 14 + 9 * day
            rows = work(spark.range(0, 10 * tasks, 1, tasks), 90)
            keyed = rows.repartition(16, F.when(F.col("id") % 5 == 0, -1).otherwise(F.col("id")))
            finish(work(keyed, 40))
            checker.submit(check, day)


# The jobs that are run again as advised.


@job
def too_many_cores(spark: SparkSession, _: str) -> None:
    for step in range(5):
        finish(work(spark.range(step, step + 6, 1, 6), 7000))
    finish(work(spark.range(0, 24, 1, 24), 800))


@job
def too_few_partitions(spark: SparkSession, data: str) -> None:
    orders = spark.read.parquet(f"{data}/orders")
    ranked = orders.withColumn("rank", F.row_number().over(Window.partitionBy("customer").orderBy("id")))
    finish(work(ranked, "IF(rank = 1, 20, 0)"))


@job
def too_much_memory(spark: SparkSession, data: str) -> None:
    orders = work(spark.read.parquet(f"{data}/orders"), "IF(id % 10 = 0, 50, 0)")
    finish(orders.groupBy("customer").agg(F.max("payload")))


@job
def single_task(spark: SparkSession, data: str) -> None:
    rows = spark.range(0, 800, 1, 16)
    if not os.environ.get("MENDED"):
        rows = rows.repartition(1)
    work(rows, 50).write.mode("overwrite").parquet(f"{data}/single")


# The jobs with one planted cause in each query, which its description names.


@job
def few_tasks(spark: SparkSession, data: str) -> None:
    rows = spark.range(0, 200, 1, 8)
    database = f"jdbc:derby:memory:{os.getpid()};create=true"
    rows.coalesce(1).write.jdbc(database, "items")
    queries = {
        "repartition": rows.repartition(1),
        "repartition_2": rows.repartition(2),
        "coalesce": rows.coalesce(1),
        "window": rows.withColumn("rank", F.row_number().over(Window.orderBy(F.desc("id")))),
        "gzip": spark.read.schema("id BIGINT, text STRING").csv(f"{data}/gzipped").where("id % 100 = 0"),
        "jdbc": spark.read.jdbc(database, "items"),
        "adaptive": rows.groupBy((F.col("id") % 200).alias("key")).count(),
        "limit": spark.range(0, 2000, 1, 8).limit(200),
        "healthy": spark.range(0, 1600, 1, 8),
    }
    for name, query in queries.items():
        spark.sparkContext.setJobDescription(name)
        finish(work(query, 120 if name == "repartition_2" else 60))


@job
def data_shapes(spark: SparkSession, data: str) -> None:
    describe = spark.sparkContext.setJobDescription
    spark.conf.set("spark.sql.autoBroadcastJoinThreshold", "-1")
    spark.conf.set("spark.sql.adaptive.coalescePartitions.enabled", "false")
    spark.conf.set("spark.sql.shuffle.partitions", "8")

    describe("scan_skew")
    finish(work(spark.read.parquet(f"{data}/uneven"), 50))

    hot = spark.range(0, 400, 1, 8).selectExpr("id", "IF(id < 300, 0, id) AS key")
    describe("join_skew")
    finish(work(hot.join(spark.range(0, 400, 1, 8).selectExpr("id AS key"), "key"), 50))
    describe("window_skew")
    finish(work(hot.withColumn("rank", F.row_number().over(Window.partitionBy("key").orderBy("id"))), 50))

    describe("exploding_join")
    left = spark.range(0, 64_000, 1, 8).selectExpr("id", "id % 200 AS key")
    right = spark.range(0, 64_000, 1, 8).selectExpr("id AS other", "id % 200 AS key")
    finish(left.join(right, "key").select(F.sha2(F.concat("id", "other"), 512)))

    totals = work(spark.range(0, 4000, 1, 8), 10).groupBy((F.col("id") % 2000).alias("key")).count()
    describe("repeated")
    for _ in range(3):
        finish(totals)

    describe("cached")
    kept = work(spark.range(0, 4000, 1, 8), 11).groupBy((F.col("id") % 1500).alias("key")).count().cache()
    for _ in range(3):
        finish(kept)


@job
def slow_commit(spark: SparkSession, _: str) -> None:
    """After the write's last task the driver adds thousands of partitions to a Hive metastore."""
    spark.sql("DROP TABLE IF EXISTS parts")
    spark.sql("CREATE TABLE parts (id BIGINT, part BIGINT) USING csv PARTITIONED BY (part)")
    spark.range(0, 4000, 1, 8).selectExpr("id", "id AS part").write.insertInto("parts")


@job
def dstream(spark: SparkSession, _: str) -> None:
    context = StreamingContext(spark.sparkContext, 10)
    batches = [spark.sparkContext.parallelize(range(8), 2) for _ in range(3)]
    context.queueStream(batches).foreachRDD(lambda batch: batch.foreach(math.sqrt))
    context.start()
    context.awaitTerminationOrTimeout(32)
    context.stop(stopSparkContext=False)


@job
def slow_host(spark: SparkSession, _: str) -> None:
    """Tasks take three times as long where the worker has SLOW set."""
    slow = "java_method('java.lang.System', 'getenv', 'SLOW') = '1'"
    for step in range(4):
        finish(work(spark.range(step, step + 64, 1, 64), f"IF({slow}, 3000, 1000)"))


if __name__ == "__main__":
    session = SparkSession.builder.appName(sys.argv[1]).getOrCreate()
    JOBS[sys.argv[1]](session, sys.argv[2])
    session.stop()
