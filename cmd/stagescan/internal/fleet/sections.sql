-- The DuckDB SQL that the report shows under each section. Columns are named as in
-- the report's JSON, and TestSQLGivesTheReportsFigures holds the two equal.
-- Where a verdict is made in Go, the query is given it and fetches the rows behind it.

{{define "_apps" -}}
SELECT *, coalesce(started_at, first_event_at) AS began_at,
         coalesce(outcome IN ('failed', 'killed'), failed_job_count > 0 OR coalesce(exit_code, 0) <> 0) AS failed
  FROM apps WHERE {{with .Filter}}{{.}} AND {{end}}
{{- end}}

{{define "_runs" -}}
WITH runs AS (
  {{template "_apps" .}}last_event_at >= {{.Since}} AND last_event_at < {{.Until}}
)
{{- end}}

{{define "_whole_runs" -}}
WITH attempts AS (
  {{template "_apps" .}}last_event_at <= {{.AsOf}}
), whole_runs AS ( /* the attempts of an application add up, and the last stands for them */
  SELECT *, duration_ms + epoch_ms(began_at) - min(epoch_ms(began_at)) OVER application AS wall_time,
         if(allocated_core_ms IS NULL, NULL, sum(allocated_core_ms) OVER application) AS core_time
  FROM attempts WINDOW application AS (PARTITION BY if(app_attempt IS NULL, app_key, app_id))
  QUALIFY began_at = max(began_at) OVER application
)
{{- end}}

{{define "incidents"}}
WITH verdicts(place, app_key, kind) AS (VALUES
  {{.Incidents}})
SELECT kind, job_key, app_id, app_key, outcome, outcome_reason, started_at, last_event_at
FROM verdicts JOIN apps USING (app_key) ORDER BY place;
{{end}}

{{define "streams"}}
WITH verdicts(place, app_key, stream_run_id, seen_ms) AS (VALUES
  {{.Streams}})
SELECT job_key, app_id, app_key, stream_id, stream_run_id, stream_name, status, error_signature, seen_at,
       pace AS last_day_pace, pace_evidence AS last_day_evidence, state_evidence AS last_day_state
FROM verdicts JOIN streams USING (app_key, stream_run_id) WHERE coalesce(epoch_ms(seen_at), 0) = seen_ms ORDER BY place;
{{end}}

{{define "slow_runs"}}
{{template "_whole_runs" .}}, verdicts(app_key, metric, baseline_ms, limit_ms) AS (VALUES
  {{.SlowRuns}})
SELECT job_key, app_id, app_key, metric, if(metric = 'wall_time', wall_time, core_time) AS value_ms, baseline_ms, limit_ms
FROM verdicts JOIN whole_runs USING (app_key) ORDER BY job_key, began_at, metric DESC;
{{end}}

{{define "slow_commits"}}
WITH verdicts(app_key, span_id, baseline_ms, limit_ms) AS (VALUES
  {{.SlowCommits}})
SELECT a.job_key, a.app_id, app_key, span_id, s.duration_ms AS value_ms, baseline_ms, limit_ms
FROM verdicts JOIN hudi_spans s USING (app_key, span_id) JOIN apps a USING (app_key) ORDER BY a.job_key, app_key, span_id;
{{end}}

{{define "slow_writes"}}
WITH verdicts(app_key, write_id, baseline_ms, limit_ms) AS (VALUES
  {{.SlowWrites}})
SELECT job_key, app_id, app_key, write_id, duration_ms AS value_ms, baseline_ms, limit_ms
FROM verdicts JOIN writes USING (app_key, write_id) ORDER BY job_key, app_key, write_id;
{{end}}

{{define "creep"}}
{{template "_whole_runs" .}}, verdicts(job_key, series, metric, runs) AS (VALUES
  {{.Creep}}
), samples AS (
  SELECT job_key, series, metric, runs, input_bytes, if(metric = 'wall_time', wall_time, core_time) AS value_ms,
         row_number() OVER (PARTITION BY job_key, series ORDER BY began_at DESC) AS age
  FROM verdicts JOIN whole_runs USING (job_key)
  WHERE series IN ('', arguments) AND value_ms > 0 AND NOT failed AND outcome IS DISTINCT FROM 'running'
    AND (completed OR vendor_spark_version IS NOT NULL OR job_key_source = 'databricks')
  QUALIFY age <= runs
)
SELECT job_key, metric, runs,
       round(median(value_ms) FILTER (age > runs - runs // 3)) AS early_ms,
       round(median(value_ms) FILTER (age <= runs // 3)) AS late_ms, late_ms / early_ms AS ratio,
       round(median(input_bytes) FILTER (age <= runs // 3))
         / nullif(round(median(input_bytes) FILTER (age > runs - runs // 3)), 0) AS input_ratio
FROM samples GROUP BY job_key, series, metric, runs ORDER BY ratio DESC, job_key, series;
{{end}}

{{define "stopped"}}
{{template "_whole_runs" .}}, verdicts(job_key) AS (VALUES
  {{.Stopped}}
), recent AS (
  SELECT job_key, last_event_at, epoch_ms(began_at) AS began_ms FROM verdicts JOIN whole_runs USING (job_key)
  QUALIFY row_number() OVER (PARTITION BY job_key ORDER BY began_ms DESC) <= {{.ScheduleRuns}}
       OR began_ms >= max(began_ms) OVER (PARTITION BY job_key) - {{.ScheduleMillis}}
), starts AS (
  SELECT *, began_ms - lag(began_ms) OVER (PARTITION BY job_key ORDER BY began_ms) AS gap_ms FROM recent
)
SELECT job_key, count(*) AS runs, max(last_event_at) AS last_event_at, round(median(gap_ms)) AS usual_gap_ms,
       epoch_ms({{.AsOf}}) - epoch_ms(max(starts.last_event_at)) AS silent_ms
FROM starts GROUP BY job_key ORDER BY silent_ms, job_key;
{{end}}

{{define "failures"}}
WITH attempts AS (
  {{template "_apps" .}}last_event_at >= least({{.Horizon}}, {{.Since}}) AND last_event_at <= {{.AsOf}}
), history AS (
  SELECT *, last_event_at >= {{.Since}} AS in_window, min(last_event_at) OVER (PARTITION BY job_key) AS first_end,
         failed AND arg_max(failed, began_at) OVER (PARTITION BY if(app_attempt IS NULL, app_key, app_id)) AS ended
  FROM attempts
), errors AS (
  SELECT *, history.app_id AS id, coalesce(first_at, last_event_at) AS seen_at,
         min(seen_at) FILTER (last_event_at >= {{.Horizon}}) OVER (PARTITION BY job_key, signature) AS first_in_job
  FROM history JOIN failures USING (app_key) WHERE NOT consequent
), signatures AS (
  SELECT coalesce(signature, '') AS signature,
         count(DISTINCT app_key) FILTER (in_window) AS apps, count(DISTINCT job_key) FILTER (in_window) AS jobs,
         count(DISTINCT job_key) FILTER (in_window AND first_in_job >= {{.NewFrom}} AND first_end < first_in_job) AS new_to_jobs,
         count(DISTINCT app_key) FILTER (in_window AND ended AND coalesce(outcome_signature = signature, true)) AS fatal_apps,
         coalesce(bool_or(cancelled) FILTER (in_window), false) AS cancelled,
         count(DISTINCT host) FILTER (in_window) AS hosts, sum(occurrences) FILTER (in_window) AS occurrences,
         min(seen_at) AS first_at, max(coalesce(last_at, last_event_at)) FILTER (in_window) AS last_at,
         last(id ORDER BY began_at, app_key) FILTER (in_window) AS app_id
  FROM errors GROUP BY 1
)
SELECT *, new_to_jobs > 0 AS new FROM signatures WHERE apps > 0
ORDER BY cancelled, NOT cancelled AND fatal_apps = 0, new_to_jobs = 0, apps DESC, signature LIMIT {{.Limit}};
{{end}}

{{define "_reaches_window" -}}
/* of a long application, only the segments that reach into the window */
  day::VARCHAR >= coalesce((SELECT list_max([d FOR d IN segment_days IF d <= '{{.FirstDay}}']) FROM logs WHERE logs.log = t.log), '')
{{- end}}

{{define "hosts"}}
{{template "_runs" .}}, verdicts(host) AS (VALUES
  {{.Hosts}}
), standings AS (
  SELECT host, job_key, sum(compared_stages) AS stages, sum(slow_stages) AS slow_in, sum(lone_failures) AS lone,
         sum(compared_task_ms) AS own, sum(peer_task_ms) AS peers,
         slow_in >= {{.MinSlowStages}} AND 2 * slow_in > stages AND own > {{.SlowRatio}} * peers AS slow
  FROM verdicts JOIN (FROM executors t WHERE {{template "_reaches_window" .}}) USING (host)
  JOIN runs USING (app_key) WHERE tasks > 0 GROUP BY host, job_key, app_key
)
SELECT host, count(*) AS apps, count(*) FILTER (stages >= {{.MinSlowStages}}) AS compared_apps,
       count(*) FILTER (slow) AS slow_apps, count(DISTINCT job_key) FILTER (slow) AS slow_jobs,
       coalesce(sum(own) FILTER (slow), 0) AS task_ms, coalesce(sum(peers) FILTER (slow), 0) AS peer_ms,
       count(*) FILTER (lone > 0) AS failing_apps, count(DISTINCT job_key) FILTER (lone > 0) AS failing_jobs, coalesce(sum(lone), 0) AS lone_failures
FROM standings GROUP BY host ORDER BY slow_apps + failing_apps DESC, host;
{{end}}

{{define "advice"}}
WITH verdicts(place, app_key) AS (VALUES
  {{.Advice}})
SELECT job_key, a.app_id, app_key, nullif(duration_ms, 0) AS duration_ms, nullif(allocated_core_ms, 0) AS core_ms,
       s.* EXCLUDE (log, app_id, app_attempt, app_key, day, bucket)
FROM verdicts JOIN apps a USING (app_key) LEFT JOIN sizing s USING (app_key) ORDER BY place;
{{end}}

{{define "waste"}}
{{template "_runs" .}}
SELECT r.job_key, kind, count(DISTINCT app_key) AS apps, sum(recoverable_core_ms) AS recoverable_core_ms,
       last(r.app_id ORDER BY began_at, app_key) AS app_id
FROM runs r JOIN (FROM findings t WHERE {{template "_reaches_window" .}}) f USING (app_key)
GROUP BY r.job_key, kind
ORDER BY coalesce(sum(f.recoverable_core_ms), 0) DESC, r.job_key, kind LIMIT {{.Limit}};
{{end}}

{{define "_held" -}}
WITH active AS (
  {{template "_apps" .}}last_event_at >= {{.Since}} AND began_at < {{.Until}}
), holdings AS ( /* rows that are older than the usage table have their figures in apps */
  SELECT app_key, a.job_key, a.team, user_name, queue, failed, last_event_at, duration_ms,
         epoch_ms(began_at) + coalesce(duration_ms, 0) AS end_ms,
         epoch_ms(coalesce(from_at, began_at)) AS from_ms, coalesce(epoch_ms(to_at), end_ms) AS to_ms,
         coalesce(u.allocated_core_ms, a.allocated_core_ms) AS allocated, coalesce(u.busy_core_ms, a.busy_core_ms) AS busy,
         coalesce(u.idle_core_ms, a.idle_core_ms) AS idle, coalesce(driver_core_ms, 0) AS driver,
         coalesce(if(from_at IS NULL, allocated_memory_mib_ms, heap_mib_ms + overhead_mib_ms + off_heap_mib_ms + python_mib_ms), 0)
           + coalesce(driver_mib_ms, 0) AS memory
  FROM active a LEFT JOIN usage u USING (app_key)
), parts AS ( /* each side of a cut by the window or a day gets its share by time */
  SELECT *, greatest(from_ms, {{.SinceMillis}}, d * 86400000) AS part_from, least(to_ms, {{.UntilMillis}}, (d + 1) * 86400000) AS part_to,
         if(from_ms = to_ms, 1, (part_to - part_from) / (to_ms - from_ms)) AS share
  FROM holdings, range(greatest(from_ms, {{.SinceMillis}}) // 86400000, least(to_ms, {{.UntilMillis}}) // 86400000 + 1) days(d)
  WHERE part_from < part_to OR from_ms = to_ms AND from_ms >= {{.SinceMillis}}
), held AS (
  SELECT * REPLACE (round(allocated * share) AS allocated, round(busy * share) AS busy, round(idle * share) AS idle,
                    round(driver * share) AS driver, round(memory * share) AS memory),
         epoch_ms(part_from) AS held_at, part_from = min(part_from) OVER (PARTITION BY app_key) AS is_first
  FROM parts
)
{{- end}}

{{define "_usage" -}}
count(DISTINCT app_key) AS apps, count(DISTINCT job_key) AS jobs, count(*) FILTER (failed AND part_to = end_ms) AS failed_apps,
       sum(allocated) AS allocated_core_ms, sum(busy) AS busy_core_ms, sum(idle) AS idle_core_ms,
       coalesce(sum(driver), 0) AS driver_core_ms, coalesce(sum(memory), 0) / 1024 / 3600000 AS memory_gib_hours,
       {{if .Priced}}sum(round(({{.CoreHour}}::DOUBLE * (allocated + driver) + {{.MemoryGiBHour}}::DOUBLE * memory / 1024) / 3600000 * 1048576) / 1048576){{else}}NULL{{end}} AS cost
{{- end}}

{{define "_by_name" -}}
{{template "_usage" .}}
FROM held GROUP BY 1 ORDER BY coalesce(sum(allocated), 0) DESC, 1;
{{- end}}

{{define "totals"}}
{{template "_held" .}}
SELECT {{template "_usage" .}}
FROM held;
{{end}}

{{define "days"}}
{{template "_held" .}}
SELECT strftime(held_at, '%Y-%m-%d') AS day,
       {{template "_usage" .}}
FROM held GROUP BY 1 ORDER BY 1;
{{end}}

{{define "months"}}
{{template "_held" .}}
SELECT strftime(held_at, '%Y-%m') AS month, coalesce(team, '') AS team,
       {{template "_usage" .}}
FROM held GROUP BY 1, 2 ORDER BY 1, 2;
{{end}}

{{define "teams"}}
{{template "_held" .}}
SELECT coalesce(team, '') AS name,
       {{template "_by_name" .}}
{{end}}

{{define "users"}}
{{template "_held" .}}
SELECT coalesce(user_name, '') AS name,
       {{template "_by_name" .}}
{{end}}

{{define "queues"}}
{{template "_held" .}}
SELECT coalesce(queue, '') AS name,
       {{template "_by_name" .}}
{{end}}

{{define "jobs"}}
{{template "_held" .}}
SELECT job_key, max(last_event_at) AS last_event_at, round(median(duration_ms) FILTER (is_first)) AS median_wall_ms,
       {{template "_by_name" .}}
{{end}}

{{define "_logs" -}}
FROM logs WHERE day <= '{{.LastDay}}' AND (day >= '{{.FirstDay}}' OR day = '1970-01-01' OR has_rows AND last_event_at >= {{.Since}})
{{- end}}

{{define "coverage"}}
SELECT status, count(*) AS logs, coalesce(sum(bad_lines), 0) AS bad_lines
{{template "_logs" .}}
GROUP BY status ORDER BY 2 DESC, status;
{{end}}

{{define "problem_logs"}}
SELECT log, status, reason
{{template "_logs" .}} AND status IN ('failed', 'partial')
ORDER BY status, log LIMIT {{.Limit}};
{{end}}

{{define "_accesses" -}}
WITH runs AS (
  {{template "_apps" .}}true
), paths AS ( /* an application may know a table's name alone */
  SELECT table_name, min(table_path) AS only_path FROM table_access GROUP BY ALL HAVING count(DISTINCT table_path) = 1
), accesses AS (
  SELECT *, if(format IN ('jdbc', 'kafka'), format || ':' || table_name, coalesce(table_path, only_path, table_name)) AS table_key,
         direction = 'read' AND NOT for_write AS is_read, direction = 'write' AS is_write,
         started_at >= {{.Since}} AND started_at < {{.Until}} AS in_window
  FROM table_access LEFT JOIN paths USING (table_name)
), own AS (
  SELECT * FROM accesses WHERE in_window AND app_key IN (SELECT app_key FROM runs)
)
{{- end}}

{{define "_tables" -}}
{{template "_accesses" .}}, names AS (
  SELECT table_key, coalesce(min(table_name) FILTER (table_name IS DISTINCT FROM table_path), table_key) AS table_name,
         coalesce(min(table_path), '') AS table_path, coalesce(min(format), '') AS format
  FROM accesses GROUP BY table_key
), last_uses AS (
  SELECT table_key, job_key, is_read, max(started_at) AS last_at FROM accesses
  WHERE in_window AND (is_read OR NOT failed AND operation IN ({{.RowOperations}})) GROUP BY ALL
), users AS (
  SELECT table_key, list(job_key ORDER BY last_at DESC, job_key) FILTER (is_read) AS readers,
         list(job_key ORDER BY last_at DESC, job_key) FILTER (NOT is_read) AS writers
  FROM last_uses GROUP BY table_key
), uses AS (
  SELECT table_key, count(*) FILTER (is_read) AS reads, count(*) FILTER (is_write) AS writes, coalesce(sum(task_time_ms), 0) AS task_time_ms,
         coalesce(sum(task_time_ms) FILTER (is_read), 0) AS read_task_time_ms, coalesce(sum(task_time_ms) FILTER (NOT is_read), 0) AS write_task_time_ms,
         sum(bytes) FILTER (is_read) AS bytes_read, sum(bytes) FILTER (is_write) AS bytes_written
  FROM own GROUP BY table_key
)
SELECT names.* EXCLUDE (table_key), uses.* EXCLUDE (table_key),
       coalesce(readers, [])[:{{.MostUsers}}] AS readers, coalesce(writers, [])[:{{.MostUsers}}] AS writers,
       coalesce(len(users.readers), 0) AS reader_jobs, coalesce(len(users.writers), 0) AS writer_jobs
FROM uses JOIN names USING (table_key) LEFT JOIN users USING (table_key)
{{- end}}

{{define "tables"}}
{{template "_tables" .}}
ORDER BY task_time_ms DESC, table_key LIMIT {{.Limit}};
{{end}}

{{define "unread_tables"}}
{{template "_tables" .}}
WHERE table_key IN (VALUES
  {{.Unread}})
ORDER BY task_time_ms DESC, table_key;
{{end}}

{{define "queries"}}
{{template "_accesses" .}}, statements AS (
  SELECT job_key, coalesce(query_key, '') AS query_key, query_task_time_ms,
         coalesce(arg_min(operation, table_name) FILTER (is_write), '') AS operation, coalesce(min(table_name) FILTER (is_write), '') AS target,
         coalesce(list(DISTINCT table_name ORDER BY table_name) FILTER (is_read), []) AS sources
  FROM own GROUP BY job_key, query_key, query_task_time_ms, app_key, query_id, started_at
)
SELECT job_key, query_key, operation, target, sources, count(*) AS executions, sum(query_task_time_ms) AS task_time_ms
FROM statements GROUP BY ALL ORDER BY task_time_ms DESC, 1, 2, 3, 4, 5 LIMIT {{.Limit}};
{{end}}

{{define "table_writers"}}
{{template "_runs" .}}, done AS (
  SELECT w.*, coalesce(table_path, table_name, '') AS table_key, rows_inserted + rows_updated + rows_deleted AS changed
  FROM runs JOIN writes w USING (app_key) WHERE w.started_at >= {{.Since}} AND w.duration_ms IS NOT NULL AND format <> 'hudi'
), phases AS (
  SELECT format, table_key, phase.key AS name, sum(phase.value) AS ms
  FROM done, unnest(map_entries(map_concat(phases_ms, MAP {'DRIVER': driver_ms}))) p(phase) GROUP BY ALL
)
SELECT coalesce(min(table_name) FILTER (table_name IS DISTINCT FROM table_path), table_key) AS table_name, coalesce(min(table_path), '') AS table_path,
       format, count(DISTINCT job_key) AS jobs, count(*) AS operations, count(*) FILTER (operation IN ({{.RowOperations}})) AS writes,
       sum(duration_ms) AS duration_ms, sum(changed) FILTER (rows_copied IS NOT NULL) AS rows_changed, sum(rows_copied) FILTER (changed IS NOT NULL) AS rows_copied,
       (SELECT map_from_entries(list((name, ms) ORDER BY name)) FROM phases p WHERE p.format = done.format AND p.table_key = done.table_key) AS phases_ms
FROM done GROUP BY format, table_key ORDER BY 7 DESC, 1, 2, 3 LIMIT {{.HudiLimit}};
{{end}}

{{define "hudi_writers"}}
{{template "_runs" .}}, spans AS (
  SELECT s.* REPLACE (coalesce(hudi_table, '') AS hudi_table, coalesce(base_path, '') AS base_path)
  FROM runs JOIN hudi_spans s USING (app_key) WHERE s.started_at >= {{.Since}}
), phases AS (
  SELECT hudi_table, base_path, phase.key AS name, sum(phase.value) AS ms
  FROM spans, unnest(map_entries(map_concat(phases_ms, MAP {'DRIVER': driver_ms}))) p(phase) GROUP BY ALL
)
SELECT hudi_table AS table_name, base_path, count(DISTINCT job_key) AS jobs, count(*) AS operations,
       count(*) FILTER (operation = 'WRITE_OPERATION') AS writes, coalesce(sum(duration_ms), 0) AS duration_ms,
       (SELECT map_from_entries(list((name, ms) ORDER BY name)) FROM phases p
        WHERE p.hudi_table = spans.hudi_table AND p.base_path = spans.base_path) AS phases_ms
FROM spans GROUP BY hudi_table, base_path ORDER BY 6 DESC, 1, 2 LIMIT {{.HudiLimit}};
{{end}}

{{define "_commits" -}}
{{if .Filter}}{{template "_runs" .}}, {{else}}WITH {{end}}commits AS (
  SELECT *, operation = 'WRITE_OPERATION' AS is_write, num_inserts + num_update_writes + num_deletes AS changed,
         coalesce(requested_at, (day || ' 00:00:00+00')::TIMESTAMPTZ) AS placed_at
  FROM hudi_commits
  WHERE placed_at >= {{.Since}} AND placed_at < {{.Until}}
{{- if .Filter}}
    AND app_key IN (SELECT app_key FROM runs)
{{- end}}
)
{{- end}}

{{define "hudi_tables"}}
{{template "_commits" .}}
SELECT table_path, count(*) AS instants, count(*) FILTER (is_write) AS writes,
       count(*) FILTER (operation = 'ROLLBACK') AS rollbacks, count(*) FILTER (operation = 'COMPACTION') AS compactions,
       sum(total_write_bytes) FILTER (is_write) AS total_write_bytes,
       sum(files_written) FILTER (is_write) AS files_written, sum(small_files) FILTER (is_write) AS small_files,
       sum(num_writes) FILTER (is_write AND changed IS NOT NULL)
         / nullif(sum(changed) FILTER (is_write AND num_writes IS NOT NULL), 0) AS write_amplification,
       sum(rli_hits) FILTER (rli_misses IS NOT NULL) AS rli_hits, sum(rli_misses) FILTER (rli_hits IS NOT NULL) AS rli_misses,
       1e6 * sum(rli_time_ms) FILTER (rli_records_looked_up IS NOT NULL)
         / nullif(sum(rli_records_looked_up) FILTER (rli_time_ms IS NOT NULL), 0) AS rli_ms_per_million,
       max(rli_source) AS rli_source
FROM commits GROUP BY table_path
ORDER BY coalesce(sum(commits.total_write_bytes) FILTER (is_write), 0) DESC, table_path LIMIT {{.HudiLimit}};
{{end}}

{{define "hudi_findings"}}
{{template "_commits" .}}
SELECT table_path, kind, title, evidence, threshold, advice, setting
FROM hudi_table_findings WHERE table_path IN (SELECT table_path FROM commits)
ORDER BY table_path, kind, evidence LIMIT {{.Limit}};
{{end}}

{{define "gluten_jobs"}}
{{template "_runs" .}}, jobs AS (
  SELECT r.job_key, count(*) AS apps, sum(g.task_time_ms) AS task_time_ms, sum(supported_ms) AS supported_ms,
         sum(assumed_saving_ms) AS assumed_saving_ms, last(assumed_gain ORDER BY NOT failed, began_at, app_key) AS assumed_gain,
         last(verdict ORDER BY NOT failed, began_at, app_key) AS verdict,
         last(top_blocker ORDER BY NOT failed, began_at, app_key) AS top_blocker
  FROM runs r JOIN gluten_apps g USING (app_key) GROUP BY r.job_key
)
SELECT * FROM jobs WHERE assumed_saving_ms > 0 AND verdict <> 'already_native'
ORDER BY assumed_saving_ms DESC, job_key LIMIT {{.Limit}};
{{end}}

{{define "gluten_blockers"}}
{{template "_runs" .}}
SELECT blocker, count(DISTINCT r.job_key) AS jobs, bool_or(unsure) AS unsure,
       sum(unlocked_ms) AS unlocked_ms, sum(blocked_ms) AS blocked_ms
FROM runs r JOIN gluten_blockers b USING (app_key) GROUP BY blocker
ORDER BY coalesce(sum(b.unlocked_ms), 0) DESC, sum(b.blocked_ms) DESC, blocker LIMIT {{.Limit}};
{{end}}
