#!/usr/bin/env bash
# Usage: run.sh WORK_DIR STEP [JOB...]
# Writes the logs of testdata/sizing. Needs PySpark 4.1's spark-submit on PATH.
#   cores JOB...    runs each job on 4, 8, 16 and 32 cores
#   causes JOB...   runs each job on 8 cores
#   before JOB...   runs each job on a standalone cluster of four workers
#   after JOB...    runs it there again with the lines of `stagescan advise`, which must be on PATH
set -euo pipefail

mkdir -p "${1:?usage: run.sh WORK_DIR STEP [JOB...]}"
work=$(realpath "$1") step=$2
shift 2
here=$(cd "$(dirname "$0")" && pwd)
out=$here/../../sizing
bin=$(dirname "$(command -v spark-submit)")
java_options="-Duser.name=spark -Duser.home=$work -XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:-UsePerfData"
clean=(env -i -C "$work" PATH="$bin:/usr/bin:/bin" LANG=C.UTF-8 TZ=UTC HOME="$work" ${JAVA_HOME:+JAVA_HOME="$JAVA_HOME"}
  SPARK_USER=spark SPARK_LOCAL_IP=127.0.0.1 SPARK_LOCAL_HOSTNAME=localhost SPARK_DAEMON_JAVA_OPTS="$java_options")
cp "$here/jobs.py" "$work"

# Runs the job $1 with the other arguments but $2, and keeps its log as $2 unless that is empty.
submit() {
  local job=$1 log=$2
  shift 2
  rm -rf "$work/events" && mkdir "$work/events"
  "${clean[@]}" MENDED="${mended:-}" spark-submit --driver-memory 2g --driver-java-options "$java_options" \
    --conf spark.executor.extraJavaOptions="$java_options" --conf spark.driver.bindAddress=127.0.0.1 --conf spark.ui.enabled=false \
    --conf spark.eventLog.enabled=true --conf spark.eventLog.dir="file://$work/events" --conf spark.eventLog.rolling.enabled=false \
    "$@" jobs.py "$job" "$work/data" </dev/null >"$work/$job.txt" 2>&1
  if [ -n "$log" ]; then install -D -m 644 "$work"/events/*.zstd "$out/$log.zstd"; fi
  echo "$job: $log"
}

daemons=()
trap 'if ((${#daemons[@]})); then kill "${daemons[@]}"; fi' EXIT

# Each worker has a loopback address of its own, and so counts as a host.
start_cluster() {
  "${clean[@]}" SPARK_MASTER_OPTS=-Dspark.master.rest.enabled=false spark-class org.apache.spark.deploy.master.Master \
    --host 127.0.0.1 --port 17077 --webui-port 0 >"$work/master.txt" 2>&1 &
  daemons+=($!)
  for n in 2 3 4 5; do
    "${clean[@]}" SPARK_LOCAL_IP=127.0.0.$n SPARK_LOCAL_HOSTNAME=127.0.0.$n SLOW=$((n == 4)) spark-class org.apache.spark.deploy.worker.Worker \
      --cores 4 --memory 8g --webui-port 0 --work-dir "$work/worker$n" spark://127.0.0.1:17077 >"$work/worker$n.txt" 2>&1 &
    daemons+=($!)
  done
  local deadline=$((SECONDS + 120))
  until (($(grep -c 'Registering worker' "$work/master.txt") == 4)); do
    if ((SECONDS > deadline)); then echo "the cluster did not start; see $work/master.txt" >&2 && exit 1; fi
    sleep 1
  done
}

declare -A faults=(
  [slow_commit]='--conf spark.sql.catalogImplementation=hive'
  [too_few_partitions]='--conf spark.sql.shuffle.partitions=4'
  [too_much_memory]='--conf spark.executor.memory=6g --conf spark.executor.metrics.pollingInterval=500'
)
cluster=(--master spark://127.0.0.1:17077 --conf spark.executor.cores=4 --conf spark.cores.max=16)

if [ ! -d "$work/data" ]; then submit prepare '' --master 'local[2]'; fi
if [ "$step" = before ] || [ "$step" = after ]; then start_cluster; fi
for job in "$@"; do
  read -ra fault <<<"${faults[$job]:-}"
  case $step in
    cores) for n in 4 8 16 32; do submit "$job" "cores/$job-$n" --master "local[$n]"; done ;;
    causes) submit "$job" "causes/$job" --master 'local[8]' "${fault[@]}" ;;
    before) submit "$job" "cluster/$job-before" "${cluster[@]}" "${fault[@]}" ;;
    after)
      read -ra lines < <(stagescan advise --format conf "$out/cluster/$job-before.zstd" | xargs)
      mended=1 submit "$job" "cluster/$job-after" "${cluster[@]}" "${fault[@]}" "${lines[@]}"
      ;;
    *) echo "unknown step $step" >&2 && exit 2 ;;
  esac
done
