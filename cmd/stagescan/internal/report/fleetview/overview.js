
// Each function fills in the section with its id.
const dayMillis = 864e5;

const incidents = () => table("incidents", data.incidents, [
  { ...jobColumn, value: (i) => `${i.job_key} ${i.team ?? ""}`, show: (i) => [jobLink(i.job_key), small(i.team)] }, ...incidentColumns,
], 5);

const unjudged = () => table("jobs that were not judged", data.unjudged, [
  { ...jobColumn, show: (u) => [jobLink(u.job_key), small(u.arguments)] }, { label: "Why", className: "wide", value: (u) => u.reason },
], 5);

const regressions = () => table("regressions", data.regressions, [
  {
    ...jobColumn,
    value: (r) => `${r.job_key} ${commitsOf(r)} ${r.app_id} ${r.ongoing ? "ongoing" : "past"}`,
    show: (r) => [jobLink(r.job_key), small(statusBadge(r), " ", commitsOf(r) || r.arguments)],
  },
  { ...numeric("Change", "ratio", "ratio", (r) => changeCell(r.metric, r.ratio, r.baseline_ms, r.value_ms)), className: "tight" },
  { ...numeric("Trend", "count", "slow_runs", (r) => sparkline(r.trend)), className: "tight" },
  { ...moment("Since", "started_at"), show: (r) => [format("day", r.started_at), small(`${format("time", r.started_at).slice(-5)} UTC`)] },
  {
    label: "Where", className: "name", value: (r) => r.where,
    show: (r) => (r.where.startsWith("Stage")
      ? [runLink(r.app_key, `/stages/${r.stages[0].stage_id}`, r.where), small(`${format("share", r.stages[0].share)} of the increase`)]
      : runLink(r.app_key, "", r.where)),
  },
  {
    label: "Why", className: "prose",
    value: (r) => `${data.cause_names[r.cause]} ${r.evidence[0]?.text ?? ""}`,
    show: (r) => [el("b", null, data.cause_names[r.cause]), small(r.evidence[0]?.text)],
  },
  numeric("Extra per run", "coreMillis", "extra_core_ms", (r) => [format("coreMillis", r.extra_core_ms), small(money(r.extra_cost))]),
]);

const failures = () => table("failures", data.failures, [
  errorColumn,
  numeric("Runs", "count", "apps"), numeric("Jobs", "count", "jobs"), numeric("Hosts", "count", "hosts"),
  numeric("Times", "count", "occurrences"), moment("First (UTC)", "first_at"), moment("Last (UTC)", "last_at"),
], 5);

const creep = () => table("creeping jobs", data.creep, [
  { ...jobColumn, show: (c) => [jobLink(c.job_key), small(c.arguments)] },
  { ...numeric("First third to last", "ratio", "ratio", (c) => changeCell(c.metric, c.ratio, c.early_ms, c.late_ms)), className: "tight" },
  { ...numeric("Trend", "count", "runs", (c) => sparkline(c.trend)), className: "tight" },
  numeric("Input meanwhile", "ratio", "input_ratio"),
], 5);

const stopped = () => table("stopped jobs", data.stopped, [
  { ...jobColumn, show: (s) => [jobLink(s.job_key), standingBadges(s)] }, moment("Last seen (UTC)", "last_event_at"),
  numeric("Silent for", "millis", "silent_ms"), numeric("Usually every", "millis", "usual_gap_ms"), numeric("Runs before", "count", "runs"),
], 5);

/** @returns {Array} */
const advice = () => [
  table("advice", data.advice.filter((a) => a.actionable), [
    { ...jobColumn, show: (a) => [jobLink(a.job_key), small(a.arguments)] },
    { label: "Set", className: "prose", value: (a) => a.lines ?? null, show: (a) => [settingsCell(a), folded("Why", a.reasons && [...a.reasons, a.flags_note ?? []].flat())] },
    { label: "Look into", className: "prose", value: (a) => a.work && `${a.work.title} ${a.work.text}`, show: workCell },
    numeric("Could save", "coreMillis", "saving_core_ms", (a) => [
      format("coreMillis", a.saving_core_ms), a.saving_memory_gib_hours >= 1 && small(`${format("count", Math.round(a.saving_memory_gib_hours))} GiB-h`),
      small(`in ${plural(a.apps, "run")}`), small(money(a.saving_cost)),
    ]),
  ]),
  titled("Advice that was tried", table("advice that was tried", data.trials, [jobColumn, ...trialColumns], 5)),
];

/** @returns {Node|false} */
const hosts = () => table("hosts", data.hosts, [
  { label: "Host", className: "name", value: (h) => h.host, show: (h) => [h.host, small(h.slow && badge("slow", "warn"), " ", h.failing && badge("failing", "bad"))] },
  numeric("Runs", "count", "apps"),
  numeric("Slow in", "count", "slow_apps", (h) => [plural(h.slow_apps, "run"), small(`of ${plural(h.slow_jobs, "job")}`)]),
  numeric("Task time then, against its peers", "ratio", (h) => ratio(h.task_ms, h.peer_ms)),
  numeric("Failed alone in", "count", "failing_apps", (h) => [plural(h.failing_apps, "run"), small(`of ${plural(h.failing_jobs, "job")}`)]),
  { ...moment("Last (UTC)", "last_at"), show: (h) => [format("time", Date.parse(h.last_at)), small(runLink(h.app_key, "", h.app_id))] },
], 5);

const waste = () => table("findings", data.waste, [jobColumn, ...wasteColumns]);

const usage = () => {
  const daily = (title, unit, series) => ui.chart({
    title, unit, barMillis: dayMillis, times: data.days.map((d) => Date.parse(d.day)),
    series: series.map(([name, color, value]) => ({ name, color, values: data.days.map(value) })),
  });
  const by = (label, items) => titled(`By ${label.toLowerCase()}`, table(`usage by ${label.toLowerCase()}`, items, [
    { label, className: "name", value: (u) => u.name || "Not logged" }, ...usageColumns,
  ]));
  return [
    el("div", { class: "charts" },
      daily("Core time per day", "coreMillis", [["Busy", "var(--c0)", (d) => d.busy_core_ms], ["Idle", "var(--neutral)", (d) => d.idle_core_ms]]),
      daily("Applications per day", "count", [["Others", "var(--c2)", (d) => d.apps - d.failed_apps], ["Failed or killed", "var(--bad)", (d) => d.failed_apps]])),
    titled("By month and team", table("usage by month and team", data.months, [
      { label: "Month", className: "tight", value: (m) => m.month, show: (m) => [m.month, m.partial && small("in part")] },
      { label: "Team", className: "name", value: (m) => m.team || "No team" }, ...usageColumns,
    ])),
    el("div", { class: "pair" }, by("User", data.users), by("Queue", data.queues)),
  ];
};

// perTable shows the charts of the table that the reader picks.
const perTable = (items, name, charts) => {
  const holder = el("div", { class: "charts" });
  const draw = () => holder.replaceChildren(...charts(items[select.selectedIndex]).filter(Boolean));
  const select = el("select", { change: draw }, items.map((t) => el("option", null, name(t))));
  draw();
  return [el("label", { class: "picker" }, "Over time for", select), holder];
};

/** @returns {Array} */
const tables = () => [
  table("tables", data.tables, [tableColumn, ...userColumns, ...tableUseColumns]),
  titled("The dearest queries", table("queries", data.queries, [jobColumn, ...queryColumns])),
  data.unread_tables.length > 0 && titled("Written, but never read in these logs", [
    el("p", { class: "muted" }, "Other engines may read them, and so may Spark where it logs no plan, as for RDDs and for a path that feeds a write to Hudi or Kafka."),
    table("tables that are never read", data.unread_tables, [tableColumn, userColumns[0], writingColumn], 5),
  ]),
];

/** @param {string} label @param {object[]} writers @param {object} nameColumn @param {object[]} more columns @returns {Array} */
const phasesByTable = (label, writers, nameColumn, more) => {
  const shared = (w) => writers.some((other) => other !== w && other.table_name === w.table_name);
  const name = (w) => (!shared(w) && w.table_name) || w.table_path || w.base_path || w.table_name || "Unnamed table";
  const used = (w) => data.phases.filter((p) => w.phases_ms[p.phase] > 0);
  const total = (step) => Object.values(step.phases_ms).reduce((a, b) => a + b, 0);
  const stacked = (w, title, unit, value) => ui.chart({
    title, unit, barMillis: w.step_ms, times: w.steps.map((s) => Date.parse(s.at)),
    series: used(w).map((p) => ({ ...p, values: w.steps.map((s) => value(s.phases_ms[p.phase] ?? 0, s)) })),
  });
  return [
    table(label, writers, [
      nameColumn,
      {
        label: "Phase shares", className: "prose", value: (w) => phases.get(w.top_phase)?.name,
        show: (w) => [
          shareBar(used(w).map((p) => ({ ...p, share: w.phases_ms[p.phase] / w.duration_ms }))),
          small(`${phases.get(w.top_phase)?.name ?? ""}: ${format("share", ratio(w.phases_ms[w.top_phase], w.duration_ms))}`),
        ],
      },
      numeric("Time", "millis", "duration_ms"), numeric("Operations", "count", "operations"),
      numeric("Writes", "count", "writes"), numeric("Jobs", "count", "jobs"), ...more,
    ], 5),
    perTable(writers, name, (w) => [
      stacked(w, "Share of each phase", "share", (millis, step) => ratio(millis, total(step))),
      stacked(w, "Time in each phase", "millis", (millis) => millis),
    ]),
  ];
};

const hudiPhases = () => phasesByTable("Hudi phases", data.hudi_writers, {
  label: "Table", className: "name", value: (w) => `${w.table_name} ${w.base_path}`,
  show: (w) => [w.table_name || w.base_path || "Unnamed table", small(breakable(w.base_path))],
}, []);

/** @returns {Array} */
const tablePhases = () => phasesByTable("Delta and Iceberg phases", data.table_writers, tableColumn, [
  numeric("Copied per row changed", "ratio", (w) => ratio(w.rows_copied, w.rows_changed)),
]);

const hudiCommits = () => {
  const name = (t) => t.table_path.split("/").at(-1);
  const timelineColumn = { label: "Table", className: "name", value: (t) => t.table_path, show: (t) => [name(t), small(breakable(t.table_path))] };
  const hitRate = (c) => ratio(c.rli_hits, c.rli_hits + c.rli_misses);
  const chart = (t, title, unit, bars, ...series) => series.some(([, value]) => t.steps.some((s) => value(s) != null)) && ui.chart({
    title, unit, barMillis: bars ? t.step_ms : 0, times: t.steps.map((s) => Date.parse(s.at)),
    series: series.map(([name, value], i) => ({ name, color: `var(--c${i})`, values: t.steps.map(value) })),
  });
  return [
    table("Hudi tables", data.hudi_tables, [
      timelineColumn, numeric("Writes", "count", "writes"), numeric("Rollbacks", "count", "rollbacks"),
      numeric("Written", "bytes", "total_write_bytes"), numeric("Small files", "count", "small_files"),
      numeric("Write amplification", "ratio", "write_amplification"),
      numeric("Index hit rate", "share", hitRate, (t) => [format("share", hitRate(t)), small(t.rli_source)]),
      numeric("Look-up per million keys", "millis", "rli_ms_per_million"),
    ], 5),
    titled("Findings", table("Hudi table findings", data.hudi_findings, [
      timelineColumn,
      { label: "Finding", className: "prose", value: (f) => `${f.title} ${f.kind} ${f.evidence}`, show: (f) => [el("b", null, f.title), small(f.evidence)] },
      adviceColumn,
    ], 5)),
    perTable(data.hudi_tables, (t) => t.table_path, (t) => [
      chart(t, "Instants", "count", true, ["Writes", (s) => s.writes], ["Rollbacks", (s) => s.rollbacks],
        ["Compactions", (s) => s.compactions], ["Other services", (s) => s.instants - s.writes - s.rollbacks - s.compactions]),
      chart(t, "Bytes written", "bytes", true, ["Written", (s) => s.total_write_bytes]),
      chart(t, "Files written", "count", true, ["Small base files", (s) => s.small_files],
        ["Other files", (s) => (s.files_written == null ? null : s.files_written - s.small_files)]),
      chart(t, "Write amplification", "ratio", false, ["Records written per record changed", (s) => s.write_amplification]),
      chart(t, "Record index hit rate", "share", false, ["Hit rate", hitRate]),
      chart(t, "Record index task time per million keys", "millis", false, ["Look-up time", (s) => s.rli_ms_per_million]),
    ]),
  ];
};

const gluten = () => {
  const supported = (g) => ratio(g.supported_ms, g.task_time_ms);
  return [
    table("Gluten candidates", data.gluten_jobs, [
      jobColumn,
      { label: "Verdict", value: (g) => words(g.verdict), show: (g) => badge(words(g.verdict), g.verdict === "recommended" ? "good" : "") },
      { label: "Top blocker", className: "name", value: (g) => g.top_blocker || null },
      numeric("Task time", "coreMillis", "task_time_ms"), numeric("Supported", "share", supported),
      numeric("Assumed saving", "coreMillis", "assumed_saving_ms",
        (g) => [format("coreMillis", g.assumed_saving_ms), small(`at a gain of ${format("share", g.assumed_gain)}`)]),
    ], 5),
    titled("Blockers, by the task time that removing each would unlock", table("Gluten blockers", data.gluten_blockers, [
      { label: "Blocker", className: "wide", value: (b) => `${b.blocker} ${b.reason}`, show: (b) => [`${b.blocker} `, b.unsure && badge("unsure", "warn"), small(b.reason)] },
      numeric("Jobs", "count", "jobs"), numeric("Blocks", "coreMillis", "blocked_ms"), numeric("Would unlock", "coreMillis", "unlocked_ms"),
    ], 5)),
  ];
};

const allJobs = () => table("jobs", data.jobs, [
  { ...jobColumn, value: (j) => `${j.job_key} ${j.app_name}` },
  { label: "User", value: (j) => j.user_name || null }, { label: "Queue", value: (j) => j.queue || null },
  moment("Last seen (UTC)", "last_event_at"), numeric("Median wall time", "millis", "median_wall_ms"),
  numeric("Failed", "count", "failed_apps"), ...usageColumns,
]);

const coverage = () => [
  table("logs by status", data.coverage, [
    { label: "Status", value: (c) => c.status, show: (c) => badge(c.status, { ok: "good", partial: "warn", failed: "bad" }[c.status]) },
    numeric("Logs", "count", "logs"), numeric("Bad lines", "count", "bad_lines"),
  ]),
  titled("Logs that failed or were read in part", table("problem logs", data.problem_logs, [
    { label: "Log", className: "prose", value: (p) => p.log }, { label: "Status", className: "tight", value: (p) => p.status },
    { label: "Reason", className: "wide", value: (p) => p.reason },
  ], 5)),
];

for (const [id, content] of Object.entries({
  incidents, unjudged, regressions, failures, creep, stopped, advice, waste, hosts, usage, tables, gluten, coverage,
  streams: () => streamsOf(data.streams, true), "table-phases": tablePhases, "hudi-phases": hudiPhases, "hudi-commits": hudiCommits, jobs: allJobs,
})) {
  document.querySelector(`#${id} .content`)?.append(el("div", null, content()));
}
