
// A job's page is drawn when the address becomes #job=KEY, or at once if it is served by itself.
const card = (title, ...content) => content.some(Boolean) && el("section", { class: "card" }, el("h2", null, title), content);
const tile = (label, value, detail) => {
  const [number, ...unit] = value.split(/\s/);
  return el("div", { class: "tile" }, label, el("b", null, `${number} `, small(unit.join(" "))), detail);
};

/** @returns {Node} */
const allJobsLink = () => el("a", { href: `${data.site?.root ?? ""}#jobs` }, "← All jobs");
/** @returns {Node|undefined} */
const windowForm = () => document.getElementById("window")?.content.cloneNode(true);

const regressionCard = (r) => {
  const unit = metricUnits[r.metric];
  const changeColumns = [
    numeric("Usually", unit, "baseline_ms"), numeric("This time", unit, "value_ms"), numeric("Of the increase", "share", "share"),
  ];
  return card([`${commitsOf(r) || metricNames[r.metric]}: ${format("ratio", r.ratio)} the usual`, statusBadge(r)],
    el("p", { class: "muted" },
      `${format(unit, r.value_ms)} against ${format(unit, r.baseline_ms)}, first in ${r.app_id} at ${format("time", r.started_at)} UTC. `,
      `${plural(r.slow_runs, r.operation ? "commit" : "run")} slow in all. Set against ${r.baseline_runs.map((b) => (b.write_id == null ? b.instant ?? b.app_id : `write ${b.write_id}`)).join(", ")}.`),
    data.site
      ? el("p", null, runLink(r.app_key, "", "Open that run"), !r.operation && [" · ", runLink(r.app_key, "/compare", "Compare it with its usual runs")])
      : el("p", null, command(r.command)),
    el("ul", { class: "evidence" }, r.evidence.length
      ? r.evidence.map((e) => el("li", null, el("b", null, `${data.cause_names[e.cause]}. `), e.text))
      : el("li", null, `${data.cause_names[r.cause]}: no change in ${r.operation ? "input or skew" : "input, cores, settings or plans"} accounts for it.`)),
    r.operation && el("div", { class: "charts" }, ui.chart({
      title: "Time per commit", unit, times: r.trend.map(([at]) => at), level: { name: "Baseline", value: r.baseline_ms },
      series: [{ name: "Time", color: "var(--c0)", values: r.trend.map(([, value]) => value) }],
      marked: [...r.trend.keys()].filter((i) => r.trend[i][2]), markLabel: "Slow",
    })),
    table("phases that grew", r.phases, [{ label: "Phase", className: "wide", value: (p) => words(p.phase) }, ...changeColumns]),
    table("stages that grew", r.stages, [{
      label: "Stage", className: "wide", value: (s) => s.stage_id,
      show: (s) => [runLink(r.app_key, `/stages/${s.stage_id}`, `Stage ${s.stage_id}: ${s.label || s.name}`), " ", s.new && badge("new", "warn"), small(s.description || s.name)],
    }, ...changeColumns]));
};

/** @param {{arguments?: string, reasons?: string[], kept?: string[], flags_note?: string, work: ?object, command: string}} a @returns {Node} */
const adviceCard = (a) => card(a.arguments ? `Advice for ${a.arguments}` : "Advice",
  a.reasons ? el("div", null, settingsCell(a)) : el("p", null, "No setting to change."),
  el("ul", { class: "evidence" }, [a.reasons ?? [], a.flags_note ?? []].flat().map((text) => el("li", null, text))),
  a.work && el("p", null, workCell(a)),
  titled("Left as it is", a.kept && el("ul", { class: "evidence" }, a.kept.map((text) => el("li", null, text)))),
  el("p", { class: "muted" }, "For other numbers of cores: ", command(a.command)));

const jobPage = (job) => {
  const mine = (items) => items.filter((item) => item.job_key === job.job_key);
  const runs = job.runs.map(([id, seconds, wall, allocated, busy, input, state, key]) =>
    ({ id, at: 1000 * seconds, wall, allocated, busy, input, state, key }));
  const chart = (title, unit, metric, ...series) => {
    const baseline = mine(data.regressions).find((r) => r.metric === metric && !r.operation)?.baseline_ms;
    return ui.chart({
      title, unit, times: runs.map((r) => r.at), notes: runs.map((r) => `${r.id} ${r.state}`),
      series: series.map(([name, field], i) => ({ name, color: `var(--c${2 * i})`, values: runs.map((r) => r[field]) })),
      marked: metric === "wall_time" ? [...runs.keys()].filter((i) => ["slow", "failed", "killed"].includes(runs[i].state)) : null,
      markLabel: "Slow, failed or killed",
      level: baseline && { name: "Baseline", value: baseline },
    });
  };
  const note = (text) => el("p", { class: "note" }, text);
  const [gluten] = mine(data.gluten_jobs);

  return el("div", null,
    el("header", null,
      allJobsLink(),
      el("h1", null, job.job_key),
      el("p", { class: "muted" }, [
        job.app_name, job.team && `team ${job.team}`, job.user_name && `user ${job.user_name}`, job.queue && `queue ${job.queue}`,
        job.job_key_source === "ungrouped" ? "nothing ties this run to others" : `grouped by ${job.job_key_source}`, data.window,
      ].filter(Boolean).join(" · "))),
    windowForm(),
    mine(data.stopped).map((s) =>
      note(`It usually starts every ${format("millis", s.usual_gap_ms)}, but has been silent for ${format("millis", s.silent_ms)}.`)),
    mine(data.unjudged).map((u) => note(`Not judged. ${u.reason}`)),
    mine(data.creep).map((c) =>
      note(`${metricNames[c.metric]} crept up to ${format("ratio", c.ratio)} over ${plural(c.runs, "run")}.`)),
    el("div", { class: "tiles" },
      tile("Runs", format("count", job.apps), `${format("count", job.failed_apps)} failed`),
      tile("Wall time", format("millis", job.median_wall_ms), "median"),
      tile("Core time", format("coreMillis", job.allocated_core_ms), `${format("share", ratio(job.idle_core_ms, job.allocated_core_ms))} of it idle`),
      job.cost != null && tile("Cost", money(job.cost), "at your prices"),
      gluten && tile("Gluten supports", format("share", ratio(gluten.supported_ms, gluten.task_time_ms)), "of its task time")),
    card("Since yesterday", table("incidents", mine(data.incidents), incidentColumns)),
    card("Trends",
      runs.length < job.apps && el("p", { class: "muted" },
        `This page has ${runs.length} of ${plural(job.apps, "run")}, slow and failed ones first. ${data.site ? "A shorter window has all." : "A report with --job has room for more."}`),
      el("div", { class: "charts trends" },
        chart("Wall time", "millis", "wall_time", ["Wall time", "wall"]),
        chart("Core time", "coreMillis", "core_time", ["Allocated", "allocated"], ["Busy", "busy"]),
        chart("Input", "bytes", null, ["Input", "input"]))),
    mine(data.regressions).map(regressionCard),
    card("Streams", streamsOf(mine(data.streams), false)),
    mine(data.advice).map(adviceCard),
    card("Advice that was tried", table("advice that was tried", mine(data.trials), trialColumns)),
    card("Findings",
      data.waste.length >= data.list_limit && el("p", { class: "muted" },
        `Only those among the fleet's ${data.list_limit} largest. A report with --job has all.`),
      table("findings", mine(data.waste), wasteColumns)),
    // A served job's report has its own tables, and the fleet's says which jobs used each.
    card("Tables", data.job_page
      ? table("tables", data.tables, [tableColumn, ...tableUseColumns])
      : table("tables", data.tables.filter((t) => [...t.writers, ...t.readers].includes(job.job_key)), [tableColumn, ...userColumns])),
    card("Dearest queries", table("queries", mine(data.queries), queryColumns, 5)),
    card("Failures", table("failures", (job.failures ?? []).map(([i, apps]) => ({ ...data.failures[i], apps })),
      [errorColumn, numeric("Runs of this job", "count", "apps")])),
    card("Runs",
      el("p", { class: "muted" }, data.site
        ? el("a", { href: `${data.site.root}runs?${new URLSearchParams({ job: job.job_key })}` }, "All its runs, of any time")
        : ["For the newest run in full: ", command(job.command)]),
      table("runs", [...runs].reverse(), [
        {
          label: "Application", className: "prose", value: (r) => `${r.id} ${r.state}`,
          show: (r) => [runLink(r.key, "", r.id || "no id"), " ", r.state !== "" && badge(r.state, ["running", "unknown"].includes(r.state) ? "" : "bad")],
        },
        { label: "Started (UTC)", unit: "time", className: "tight", value: (r) => r.at },
        numeric("Wall time", "millis", "wall"), numeric("Allocated", "coreMillis", "allocated"),
        numeric("Busy", "coreMillis", "busy"), numeric("Input", "bytes", "input"),
        data.site && { label: "Against the usual", className: "tight", value: () => null, show: (r) => runLink(r.key, "/compare", "Compare") },
      ])));
};

/** @param {string} key @returns {Node} */
const unknownJobPage = (key) => el("div", null,
  el("header", null, allJobsLink(), el("h1", null, key)),
  windowForm(),
  el("p", { class: "note" }, data.site
    ? "This job has no run in this window."
    : "This report has no page for a job with that key. It may not have run in the report's window, or be too small for the page's limit."));

const reportTitle = document.title;
// The browser cannot restore a position in the overview, which is hidden when it tries.
const [left, saveLeft] = ui.keep("overview", { scrollY: 0 });
/** @param {Event} [event] is absent as the page loads */
const route = (event) => {
  const [overview, holder] = ["overview", "job"].map((id) => document.getElementById(id));
  const key = data.job_page ? data.job : new URLSearchParams(location.hash.slice(1)).get("job");
  if (key != null && key === ui.scope) return; // a link within a job's page
  const returning = overview.hidden;
  if (event && !returning && key != null) {
    left.scrollY = scrollY;
    saveLeft();
  }
  ui.scope = key ?? "";
  holder.replaceChildren(key == null ? "" : jobs.has(key) ? jobPage(jobs.get(key)) : unknownJobPage(key));
  overview.hidden = key != null;
  holder.hidden = key == null;
  document.title = key ?? reportTitle;
  if (key != null && ui.firstVisit) scrollTo(0, 0);
  if (key != null || !returning) return;
  if (ui.firstVisit) document.getElementById(location.hash.slice(1))?.scrollIntoView();
  else scrollTo(0, left.scrollY);
};
addEventListener("hashchange", route);
route();
