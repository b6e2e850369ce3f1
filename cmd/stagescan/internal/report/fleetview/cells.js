
// Columns and cells that the overview and the job pages share.
const { el, svg, format, data } = ui;
const jobs = new Map(data.jobs.map((job) => [job.job_key, job]));
const phases = new Map(data.phases.map((phase) => [phase.phase, phase]));
const metricNames = { wall_time: "Wall time", core_time: "Core time" };
const metricUnits = { wall_time: "millis", core_time: "coreMillis" };

const words = (name) => (name ? name[0].toUpperCase() + name.slice(1).toLowerCase().replaceAll("_", " ") : "");
const plural = (n, noun) => `${format("count", n)} ${noun}${n === 1 ? "" : "s"}`;
const ratio = (part, whole) => (part != null && whole > 0 ? part / whole : null);
const small = (...text) => el("small", null, text);
const badge = (text, tone = "") => el("span", { class: `badge ${tone}` }, text);
const breakable = (path) => path.split(/(?<=\/)/).map((part) => [part, el("wbr")]);

// A served page links to other pages, at the addresses that site.go gives. A file has only its jobs' pages.
/** @param {string} key @returns {string} the job's page, for the same window as this one */
const jobAddress = (key) => {
  if (!data.site) return `#job=${encodeURIComponent(key)}`;
  const window = [...new URLSearchParams(location.search)].filter(([name, value]) => value && ["since", "until"].includes(name));
  return `${data.site.root}job?${new URLSearchParams([["key", key], ...window])}`;
};
const jobLink = (key) => (data.site || jobs.has(key) ? el("a", { href: jobAddress(key) }, breakable(key)) : key);
/** @param {string} key a run's app_key @param {string} below @param {Node|string} text @returns {Node|string} */
const runLink = (key, below, text) => (data.site && key ? el("a", { href: `${data.site.root}runs/${encodeURIComponent(key)}${below}` }, text) : text);

// table lists items. A column's value(item) is what it sorts and filters by, and show(item) what it shows.
const table = (label, items, columns, pageSize = 10) => items.length > 0 && ui.table({
  label,
  pageSize,
  columns: columns.filter(Boolean).map((c) => ({ ...c, render: c.show && ((_, row) => c.show(row.at(-1))) })),
  rows: items.map((item) => [...columns.filter(Boolean).map((c) => c.value(item)), item]),
});
const titled = (title, content) => content && el("div", null, el("h3", null, title), content);

const numeric = (label, unit, field, show) =>
  ({ label, unit, value: typeof field === "string" ? (item) => item[field] : field, show });
const moment = (label, field) => ({ label, unit: "time", className: "tight", value: (item) => Date.parse(item[field]) });
const jobColumn = { label: "Job", className: "name", value: (item) => item.job_key, show: (item) => jobLink(item.job_key) };

const changeCell = (metric, factor, from, to) => [
  el("b", { class: "worse" }, format("ratio", factor)), ` ${metricNames[metric].toLowerCase()}`,
  small(`${format(metricUnits[metric], from)} → ${format(metricUnits[metric], to)}`),
];

// A trend's points are [start, value, slow]. A sparkline's scale starts at zero, like a chart's.
const sparkline = (trend) => {
  const highest = Math.max(...trend.map(([, value]) => value));
  const points = trend.map(([, value, slow], i) => [2 + (106 * i) / (trend.length - 1), 33 - (30 * value) / highest, slow]);
  const line = points.map(([x, y]) => `${x},${y}`).join(" ");
  return svg("svg", { class: "spark", viewBox: "0 0 110 34", role: "img", "aria-label": "Trend" },
    svg("polygon", { points: `2,33 ${line} 108,33`, style: "fill:var(--c0);opacity:.12" }),
    svg("polyline", { points: line, style: "fill:none;stroke:var(--c0);stroke-width:1.3" }),
    points.map(([cx, cy, slow]) => slow && svg("circle", { cx, cy, r: 2.2, style: "fill:var(--mark)" })));
};

const shareBar = (parts) => el("div", { class: "shares" }, parts.map(({ share, color, name }) =>
  el("i", { style: `width:${100 * share}%;background:${color}`, title: `${name}: ${format("share", share)}` })));

const commitsOf = (r) => (r.operation ? `${words(r.operation)} of ${r.table_name ?? "a table"}` : "");
/** @param {{new: boolean, muted: boolean}} item @returns {(Node|string)[]} */
const standingBadges = (item) => [item.new && [" ", badge("new", "warn")], item.muted && [" ", badge("muted")]];
/** @param {{ongoing: boolean, kind: string, new: boolean, muted: boolean}} r @returns {(Node|string)[]} */
const statusBadge = (r) => [
  r.kind === "spike" ? badge(r.ongoing ? "newest run" : "spike", r.ongoing ? "bad" : "") : badge(r.ongoing ? "ongoing" : "past", r.ongoing ? "bad" : ""),
  standingBadges(r),
];
/** @param {string} line @returns {Node} */
const command = (line) => el("code", { class: "command" }, line);
/** @param {?number} cost @returns {string|false} */
const money = (cost) => cost != null && `${format("money", cost)} ${data.currency ?? ""}`;

const incidentColumns = [
  {
    label: "What", className: "tight", value: (i) => `${i.kind}${i.new ? " new" : ""}${i.muted ? " muted" : ""}`,
    show: (i) => [badge(i.kind.replaceAll("_", " "), i.alerts ? "bad" : ""), standingBadges(i), i.runs > 1 && small(plural(i.runs, "run")), i.recovered && small("ran well since")],
  },
  moment("When (UTC)", "at"),
  {
    label: "Evidence", className: "wide", value: (i) => `${i.signature ?? ""} ${i.reason} ${i.app_id}`,
    show: (i) => [i.new_error && [badge("new to this job", "warn"), " "], i.signature ?? i.reason, i.signature && small(i.reason), 
      small(data.site ? runLink(i.app_key, "", i.app_id) : command(i.command))],
  },
];

const adviceColumn = {
  label: "Advice", className: "prose",
  value: (f) => `${f.advice} ${f.setting}`,
  show: (f) => [f.advice, el("details", null,
    el("summary", null, "Basis"),
    [["Setting", f.setting], ["Threshold", f.threshold], ["Assumption", f.assumption], ["Evidence from", f.app_id]]
      .map(([name, text]) => (text ? el("p", null, `${name}: ${text}`) : null)))],
};

const wasteColumns = [
  { label: "Finding", className: "prose", value: (w) => `${w.title} ${w.kind} ${w.evidence}`, show: (w) => [el("b", null, w.title), small(w.evidence)] },
  adviceColumn,
  numeric("Recoverable", "coreMillis", "recoverable_core_ms",
    (w) => [format("coreMillis", w.recoverable_core_ms), small(`in ${plural(w.apps, "run")}`), w.recoverable_cost != null && small(money(w.recoverable_cost))]),
];

/** @param {string} summary @param {string[]} [texts] @returns {Node|undefined|false} */
const folded = (summary, texts) => texts?.length > 0 && el("details", null, el("summary", null, summary), texts.map((text) => el("p", null, text)));
/** @param {{withdrawn?: boolean, lines?: string, reasons?: string[], outlook?: string}} a @returns {Array} */
const settingsCell = (a) => [
  a.withdrawn && el("p", null, badge("withdrawn", "bad"), " Earlier advice hurt. Set these back:"),
  a.lines ? el("code", { class: "command lines" }, a.lines.split(/(?= --conf)/).map((line) => el("span", null, line))) : a.reasons?.[0],
  small(a.outlook),
];
/** @param {{work: ?{title: string, text: string, app_key: string}}} a @returns {Array|null} */
const workCell = ({ work }) => work && [el("b", null, runLink(work.app_key, "", work.title)), small(work.text)];

/** @param {string} label @param {string} unit @param {string} suffix of the trial's fields @returns {object} */
const trialColumn = (label, unit, suffix) => numeric(label, unit, `actual${suffix}`, (t) => [
  format(unit, t[`actual${suffix}`]),
  ["predicted", "before"].map((name) => t[name + suffix] != null && small(`${name} ${format(unit, t[name + suffix])}`)),
]);
const trialColumns = [
  { label: "Verdict", className: "tight", value: (t) => t.verdict, show: (t) => [badge(t.verdict, t.verdict === "hurt" ? "bad" : "good"), small(plural(t.runs, "run"))] },
  { label: "Change", className: "wide", value: (t) => `${t.changes} ${t.text}`, show: (t) => [runLink(t.app_key, "", t.changes), t.verdict === "hurt" && small(t.text)] },
  moment("Since (UTC)", "first_run_at"), trialColumn("Wall time", "millis", "_ms"), trialColumn("Core time", "coreMillis", "_core_ms"),
];

const errorColumn = {
  label: "Error", className: "wide",
  value: (f) => `${f.signature} ${f.job_key}${f.new ? " new" : ""}`,
  show: (f) => [f.new && [badge("new", "bad"), " "], (f.cancelled || f.fatal_apps === 0) && [badge(f.cancelled ? "cancelled" : "overcome"), " "],
    f.signature || "No message",
    small("Last in ", jobLink(f.job_key), ", ", runLink(f.app_key, "", f.app_id),
      f.stage_id != null && [", ", runLink(f.app_key, `/stages/${f.stage_id}`, `stage ${f.stage_id}`)],
      f.executor_id ? `, on executor ${f.executor_id}${f.host ? ` at ${f.host}` : ""}` : null),
    f.message && el("details", null, el("summary", null, "Message"), el("p", null, f.message))],
};

const usageColumns = [
  numeric("Runs", "count", "apps"),
  numeric("Allocated", "coreMillis", "allocated_core_ms"),
  numeric("Idle", "share", (u) => ratio(u.idle_core_ms, u.allocated_core_ms)),
  data.totals.cost != null && numeric(data.currency ? `Cost (${data.currency})` : "Cost", "money", "cost"),
];

/** @param {string} name @param {string} [path] @returns {Node|Array} */
const tableLink = (name, path) => (data.site && name
  ? el("a", { href: `${data.site.root}table?${new URLSearchParams({ name: path || name })}` }, breakable(name))
  : breakable(name || "Unnamed table"));
const tableColumn = {
  label: "Table", className: "name", value: (t) => `${t.table_name} ${t.table_path} ${t.format}`,
  show: (t) => [tableLink(t.table_name, t.table_path), " ", t.format !== "" && badge(t.format), t.table_path !== t.table_name && small(breakable(t.table_path))],
};
/** @param {string} label @param {string} field @param {string} count @returns {object} */
const jobsColumn = (label, field, count) => ({
  label, className: "name", value: (t) => t[field].join(" ") || null,
  show: (t) => [t[field].slice(0, 3).map((key) => el("div", null, jobLink(key))), t[count] > 3 && small(`and ${format("count", t[count] - 3)} more`)],
});
const userColumns = [jobsColumn("Written by", "writers", "writer_jobs"), jobsColumn("Read by", "readers", "reader_jobs")];
const writingColumn = numeric("Writing", "millis", "write_task_time_ms",
  (t) => t.writes > 0 && [format("millis", t.write_task_time_ms), small(plural(t.writes, "statement")), t.bytes_written != null && small(format("bytes", t.bytes_written))]);
const tableUseColumns = [
  writingColumn,
  numeric("Reading", "millis", "read_task_time_ms",
    (t) => t.reads > 0 && [format("millis", t.read_task_time_ms), small(plural(t.reads, "statement")), t.bytes_read != null && small(format("bytes", t.bytes_read))]),
];
const queryColumns = [
  {
    label: "Statement", className: "wide", value: (q) => `${q.operation} ${q.target} ${q.sources.join(" ")}`,
    show: (q) => [
      runLink(q.app_key, q.query_id == null ? "" : `/queries/${q.query_id}`, q.target ? [`${words(q.operation)} of `, breakable(q.target)] : "Query"),
      q.sources.length > 0 && small("reads ", breakable(q.sources.slice(0, 5).join(", ")), q.sources.length > 5 && ` and ${q.sources.length - 5} more`),
    ],
  },
  numeric("Executions", "count", "executions"), numeric("Task time", "millis", "task_time_ms"),
];
