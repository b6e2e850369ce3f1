
// ui.streamCharts(streams) shows the charts of the stream that the reader picks. Package flow makes the steps.
/** @param {ChartedStream[]} streams @returns {Content} */
ui.streamCharts = (streams) => {
  const { el } = ui;
  const charted = streams.filter((s) => s.steps.length > 0);
  if (charted.length === 0) return null;

  /** @param {ChartedStream} stream @returns {HTMLElement[]} */
  const charts = ({ steps, trigger_ms: trigger, past }) => {
    const times = steps.map((s) => Date.parse(s.at));
    /** @param {string} title @param {string} unit @param {Record<string, StepFigure>} figures @param {object} [more] */
    const chart = (title, unit, figures, more) => {
      const series = Object.entries(figures)
        .map(([name, figure], i) => ({ name, color: `var(--c${i})`, values: steps.map((s) => s[figure]) }))
        .filter(({ values }) => values.some((value) => value != null));
      return series.length > 0 ? [ui.chart({ title, unit, times, series, ...more })] : [];
    };
    const usual = past.usual_batch_ms != null && { name: "Usual", value: past.usual_batch_ms };
    const merged = steps.some((s) => s.batches > 1);
    return [
      chart("Batch time", "millis", merged ? { Mean: "batch_ms", Longest: "longest_batch_ms" } : { Batch: "batch_ms" }, {
        level: trigger != null ? { name: "Trigger", value: trigger } : usual || undefined,
        marked: [...steps.keys()].filter((i) => 2 * steps[i].overruns > steps[i].batches), markLabel: "Outlasted the trigger",
        notes: merged ? steps.map((s) => `${s.batches} ${s.batches === 1 ? "batch" : "batches"}`) : undefined,
      }),
      chart("Rows a second", "count", { "Read": "input_rows_per_second", "While a batch ran": "processed_rows_per_second" }),
      chart("Backlog in records", "count", { Backlog: "backlog_records" }),
      chart("Backlog", "bytes", { Backlog: "backlog_bytes" }),
      chart("Watermark behind the clock", "millis", { Lag: "watermark_lag_ms" }),
      chart("Rows of state", "count", { State: "state_rows" }),
    ].flat();
  };

  const holder = el("div", { class: "charts" });
  const select = /** @type {HTMLSelectElement} */ (el("select", null, charted.map((s) => el("option", null, s.label))));
  const draw = () => holder.replaceChildren(...charts(charted[select.selectedIndex]));
  select.addEventListener("change", draw);
  draw();
  return [el("label", { class: "picker" }, "Over time for", select), holder];
};
