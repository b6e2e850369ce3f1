#!/bin/bash
# Usage: SPARK_HOME=... [JARS=...] WORK=scratch-dir [PYTHON=python3] run.sh NAME...
# Writes testdata/gluten/NAME.zstd. JARS is a comma-separated list.
#   core, edges    Spark 3.5
#   lake           Spark 3.5, with iceberg-spark-runtime-3.5_2.12 1.9.2, delta-spark_2.12 3.3.2 and delta-storage 3.3.2
#   spark4, comet  Spark 4.1, with comet-spark-spark4.1_2.13 1.2.0
set -eu
here=$(cd "$(dirname "$0")" && pwd)
for log in "$@"; do
  d=${WORK:?}/$log
  rm -rf "$d"
  mkdir -p "$d"/{events,tmp,classes}
  cp "$here"/{queries.py,cases.tsv} "$d"
  if [ "$log" = core ]; then
    javac -proc:none -cp "$SPARK_HOME/jars/*" -d "$d/classes" "$here/Shout.java"
  elif [ "$log" != edges ]; then
    tr , '\n' <<<"$JARS" | xargs cp -t "$d/classes"
  fi
  opts="-Duser.name=spark -Duser.home=$d -Djava.io.tmpdir=$d/tmp -XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:-UsePerfData"
  (cd "$d" && env -i PATH=/usr/bin:/bin LANG=C.UTF-8 TZ=UTC HOME="$d" SPARK_HOME="$SPARK_HOME" \
    SPARK_USER=spark HADOOP_USER_NAME=spark SPARK_LOCAL_IP=127.0.0.1 SPARK_LOCAL_HOSTNAME=127.0.0.1 \
    PYSPARK_PYTHON="${PYTHON:-python3}" \
    "$SPARK_HOME/bin/spark-submit" --master 'local[1]' --driver-memory 1g --driver-java-options "$opts" \
    --driver-class-path "$d/classes:$d/classes/*" --conf spark.driver.host=127.0.0.1 \
    --conf spark.ui.enabled=false --conf spark.ui.showConsoleProgress=false \
    --conf spark.eventLog.compress=false --conf spark.eventLog.rolling.enabled=false \
    --conf spark.eventLog.enabled=true --conf spark.eventLog.dir="file://$d/events" queries.py "$log")
  zstd -q -f -15 "$d"/events/local-* -o "$here/../../gluten/$log.zstd"
  chmod 644 "$here/../../gluten/$log.zstd"
done
