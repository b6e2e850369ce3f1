-- The DuckDB SQL that the report shows under each section. Columns are named as in
-- the report's JSON, and TestSQLGivesTheReportsFigures holds the two equal.

{{define "_runs" -}}
WITH runs AS (
  SELECT *, coalesce(started_at, first_event_at) AS began_at,
         failed_job_count > 0 OR coalesce(exit_code, 0) <> 0 AS failed
  FROM apps
  WHERE last_event_at >= {{.Since}} AND last_event_at < {{.Until}}
{{- with .Job}}
    AND {{.}}
{{- end}}
)
{{- end}}

{{define "_history" -}}
WITH history AS (
  SELECT *, coalesce(started_at, first_event_at) AS began_at,
         failed_job_count > 0 OR coalesce(exit_code, 0) <> 0 AS failed,
         last_event_at >= {{.Since}} AS in_window
  FROM apps
  WHERE last_event_at >= {{.HistoryFrom}} AND last_event_at < {{.Until}}
{{- with .Job}}
    AND {{.}}
{{- end}}
)
{{- end}}

{{define "_outliers" -}}
baselines AS (
  SELECT *, count(*) OVER earlier AS earlier_count, median(ln(value_ms)) OVER earlier AS centre,
         greatest(ln({{.MinRatio}}), {{.MinDeviations}} * mad(ln(value_ms)) OVER earlier) AS margin,
         lead(value_ms) OVER (PARTITION BY series ORDER BY place) AS next_ms
  FROM samples
  WINDOW earlier AS (PARTITION BY series ORDER BY place ROWS BETWEEN {{.BaselineRuns}} PRECEDING AND 1 PRECEDING)
), slow AS (
  SELECT *, exp(centre) AS baseline_ms, greatest(exp(centre + margin), exp(centre) + min_increase_ms) AS limit_ms
  FROM baselines
  WHERE in_window AND earlier_count >= {{.MinRuns}} AND value_ms > limit_ms
    AND (next_ms IS NULL OR next_ms > limit_ms OR ln(value_ms) - centre > {{.AloneFactor}} * margin)
)
{{- end}}

{{define "_slow_runs" -}}
{{template "_history" .}}, samples AS (
  SELECT job_key, app_id, app_key, input_bytes, in_window, m.*, [job_key, m.metric] AS series, (began_at, app_key) AS place
  FROM history, (VALUES ('wall_time', duration_ms, {{.MinWall}}), ('core_time', allocated_core_ms, {{.MinCore}})) m(metric, value_ms, min_increase_ms)
  WHERE job_key_source <> 'ungrouped' AND NOT failed AND (completed OR job_key_source = 'databricks') AND m.value_ms > 0
), {{template "_outliers" .}}
{{- end}}

{{define "slow_runs"}}
-- Runs that were slow against their job's history. The report groups them by cause.
{{template "_slow_runs" .}}
SELECT job_key, app_id, app_key, metric, value_ms, round(baseline_ms) AS baseline_ms, round(limit_ms) AS limit_ms
FROM slow ORDER BY job_key, place, metric DESC;
{{end}}

{{define "slow_commits"}}
-- Hudi commits and table services that were slow against the earlier ones of their application.
{{template "_runs" .}}, samples AS (
  SELECT r.job_key, r.app_id, app_key, span_id, s.duration_ms AS value_ms, {{.MinWall}} AS min_increase_ms,
         s.started_at >= {{.Since}} AS in_window,
         [app_key, hudi_table, operation, write_type] AS series, span_id AS place
  FROM runs r JOIN hudi_spans s USING (app_key)
  WHERE NOT s.failed AND operation <> 'UNKNOWN' AND s.duration_ms > 0
), {{template "_outliers" .}}
SELECT job_key, app_id, app_key, span_id, value_ms, round(baseline_ms) AS baseline_ms, round(limit_ms) AS limit_ms
FROM slow ORDER BY job_key, app_key, span_id;
{{end}}

{{define "creep"}}
{{template "_slow_runs" .}}, ranked AS (
  SELECT *, count(*) OVER (PARTITION BY series) AS n,
         row_number() OVER (PARTITION BY series ORDER BY place) AS by_time,
         row_number() OVER (PARTITION BY series ORDER BY value_ms, place DESC) AS by_value
  FROM samples WHERE in_window AND job_key NOT IN (SELECT job_key FROM slow)
), thirds AS (
  SELECT job_key, metric, count(*) AS runs,
         round(median(value_ms) FILTER (by_time <= n // 3)) AS early_ms,
         round(median(value_ms) FILTER (by_time > n - n // 3)) AS late_ms,
         late_ms / early_ms AS ratio,
         round(median(input_bytes) FILTER (by_time > n - n // 3))
           / nullif(round(median(input_bytes) FILTER (by_time <= n // 3)), 0) AS input_ratio
  FROM ranked GROUP BY job_key, metric, min_increase_ms
  HAVING runs >= {{.CreepRuns}} AND ratio >= {{.CreepRatio}} AND late_ms - early_ms > min_increase_ms AND corr(by_time, by_value) >= {{.CreepTrend}}
)
SELECT * FROM thirds QUALIFY metric = max(metric) OVER (PARTITION BY job_key) ORDER BY ratio DESC, job_key;
{{end}}

{{define "stopped"}}
{{template "_history" .}}, starts AS (
  SELECT *, epoch_ms(began_at) - lag(epoch_ms(began_at)) OVER (PARTITION BY job_key ORDER BY began_at) AS gap_ms
  FROM history WHERE job_key_source <> 'ungrouped'
)
SELECT job_key, count(*) AS runs, max(last_event_at) AS last_event_at, round(median(gap_ms)) AS usual_gap_ms,
       (SELECT epoch_ms(max(a.last_event_at)) FROM apps a WHERE a.last_event_at < {{.Until}})
         - epoch_ms(max(starts.last_event_at)) AS silent_ms
FROM starts GROUP BY job_key
HAVING bool_or(in_window) AND runs >= greatest({{.MinRuns}}, 2)
   AND silent_ms > greatest({{.UsualGaps}} * median(gap_ms), {{.LongestGaps}} * max(gap_ms), {{.Silence}})
ORDER BY silent_ms, job_key;
{{end}}

{{define "failures"}}
{{template "_history" .}}, signatures AS (
  SELECT coalesce(signature, '') AS signature,
         count(DISTINCT app_key) FILTER (in_window) AS apps, count(DISTINCT job_key) FILTER (in_window) AS jobs,
         count(DISTINCT host) FILTER (in_window) AS hosts, sum(occurrences) FILTER (in_window) AS occurrences,
         min(coalesce(first_at, last_event_at)) AS first_at, max(coalesce(last_at, last_event_at)) FILTER (in_window) AS last_at,
         last(history.app_id ORDER BY began_at, app_key) FILTER (in_window) AS app_id
  FROM history JOIN failures USING (app_key) WHERE NOT consequent GROUP BY 1
)
SELECT *, first_at >= {{.NewFrom}}
          AND (SELECT count(*) FROM history WHERE last_event_at < first_at) >= {{.MinRuns}} AS "new"
FROM signatures WHERE apps > 0 ORDER BY "new" DESC, apps DESC, signature LIMIT {{.Limit}};
{{end}}

{{define "waste"}}
{{template "_runs" .}}
SELECT r.job_key, kind, count(DISTINCT app_key) AS apps, sum(recoverable_core_ms) AS recoverable_core_ms,
       last(r.app_id ORDER BY began_at, app_key) AS app_id
FROM runs r JOIN findings f USING (app_key) GROUP BY r.job_key, kind
ORDER BY coalesce(sum(f.recoverable_core_ms), 0) DESC, r.job_key, kind LIMIT {{.Limit}};
{{end}}

{{define "_usage" -}}
count(*) AS apps, count(DISTINCT job_key) AS jobs, count(*) FILTER (failed) AS failed_apps,
       sum(allocated_core_ms) AS allocated_core_ms, coalesce(sum(busy_core_ms), 0) AS busy_core_ms, sum(idle_core_ms) AS idle_core_ms,
       {{.Cost}} AS cost
{{- end}}

{{define "totals"}}
{{template "_runs" .}}
SELECT {{template "_usage" .}}
FROM runs;
{{end}}

{{define "days"}}
{{template "_runs" .}}
SELECT strftime(epoch_ms(epoch_ms(last_event_at)), '%Y-%m-%d') AS day, -- in UTC, whatever the session's zone
       {{template "_usage" .}}
FROM runs GROUP BY 1 ORDER BY 1;
{{end}}

{{define "users"}}
{{template "_runs" .}}
SELECT coalesce(user_name, '') AS name,
       {{template "_usage" .}}
FROM runs GROUP BY 1 ORDER BY coalesce(sum(runs.allocated_core_ms), 0) DESC, 1;
{{end}}

{{define "queues"}}
{{template "_runs" .}}
SELECT coalesce(queue, '') AS name,
       {{template "_usage" .}}
FROM runs GROUP BY 1 ORDER BY coalesce(sum(runs.allocated_core_ms), 0) DESC, 1;
{{end}}

{{define "jobs"}}
{{template "_runs" .}}
SELECT job_key, max(last_event_at) AS last_event_at, round(median(duration_ms)) AS median_wall_ms,
       {{template "_usage" .}}
FROM runs GROUP BY 1 ORDER BY coalesce(sum(runs.allocated_core_ms), 0) DESC, 1;
{{end}}

{{define "_logs" -}}
FROM logs WHERE (day BETWEEN '{{.FirstDay}}' AND '{{.LastDay}}' OR day = '1970-01-01')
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
{{if .Job}}{{template "_runs" .}}, {{else}}WITH {{end}}commits AS (
  SELECT *, operation = 'WRITE_OPERATION' AS is_write, num_inserts + num_update_writes + num_deletes AS changed,
         coalesce(requested_at, (day || ' 00:00:00+00')::TIMESTAMPTZ) AS placed_at
  FROM hudi_commits
  WHERE placed_at >= {{.Since}} AND placed_at < {{.Until}}
{{- if .Job}}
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
