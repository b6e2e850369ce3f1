
// ui.chart({title, unit, times, series, ...}) makes a chart over time, in UTC.
// A series is {name, color, values}, with one value or null for each of times,
// which ascend. The series are lines unless one of these says otherwise:
//   barMillis   stack them in bars this wide that start at times
//   marked      indexes of the points to stress, explained by markLabel
//   level       {name, value} for a dashed horizontal line
//   notes       a line of text for each point's tooltip
{
  const { el, svg } = ui;
  const [minute, hour, day] = [6e4, 36e5, 864e5];
  const [height, top, bottom, left, right] = [190, 10, 22, 44, 10];
  const months = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec".split(" ");

  const valueTicks = (largest, least) => {
    const power = 10 ** Math.floor(Math.log10(largest / 5));
    const step = Math.max(least, power * [1, 2, 5, 10].find((m) => 5.001 * m * power >= largest));
    return Array.from({ length: Math.ceil(largest / step - 1e-6) + 1 }, (_, i) => i * step);
  };

  const timeTicks = (from, to, most, least) => {
    const steps = [1e3, 5e3, 1e4, 3e4, minute, 5 * minute, 15 * minute, hour, 3 * hour, 6 * hour, 12 * hour, day, 2 * day, 7 * day, 14 * day];
    const step = steps.find((s) => s >= least && (to - from) / s <= most) ?? Math.ceil((to - from) / most / day) * day;
    const ticks = [];
    for (let t = Math.ceil(from / step) * step; t < to; t += step) {
      const date = new Date(t);
      ticks.push([t, t % day ? date.toISOString().slice(11, step < minute ? 19 : 16) : `${months[date.getUTCMonth()]} ${date.getUTCDate()}`]);
    }
    return ticks;
  };

  const bars = ({ times, series, barMillis }, x, y) => times.map((time, i) => {
    const slot = x(time + barMillis) - x(time);
    const width = Math.min(0.8 * slot, 48);
    let sum = 0;
    return series.filter((s) => s.values[i] > 0).map((s) => {
      const base = y(sum);
      sum += s.values[i];
      return svg("rect", { x: x(time) + (slot - width) / 2, width, y: y(sum), height: base - y(sum), style: `fill:${s.color}` });
    });
  });

  const lines = ({ times, series, marked }, x, y) => series.map((s) => {
    const known = [...times.keys()].filter((i) => s.values[i] != null);
    const dot = (i, r, color) => svg("circle", { cx: x(times[i]), cy: y(s.values[i]), r, style: `fill:${color}` });
    return [
      svg("polyline", {
        points: known.map((i) => `${x(times[i])},${y(s.values[i])}`).join(" "),
        style: `fill:none;stroke:${s.color};stroke-width:1.6;stroke-linejoin:round`,
      }),
      known.length <= 100 && known.map((i) => dot(i, 2.4, s.color)),
      (marked ?? []).filter((i) => s.values[i] != null).map((i) => dot(i, 4.5, "var(--mark);stroke:var(--card);stroke-width:1.5")),
    ];
  });

  const swatch = (color) => el("i", { class: "swatch", style: `background:${color}` });

  ui.chart = (chart) => {
    const { title, unit, times, series, barMillis = 0, level, notes } = chart;
    const heights = times.map((_, i) =>
      series.reduce((h, s) => (barMillis ? h + (s.values[i] ?? 0) : Math.max(h, s.values[i] ?? 0)), 0));
    const largest = heights.reduce((a, b) => Math.max(a, b), level?.value ?? 0) || 1;
    const [unitName, size] = ui.scale(unit, largest);
    const ticks = valueTicks(largest / size, unit === "count" && size === 1 ? 1 : 0.01);
    const margin = barMillis ? 0 : Math.max((times.at(-1) - times[0]) / 50, 1e3);
    const [from, to] = [times[0] - margin, times.at(-1) + barMillis + margin];

    const plot = svg("svg", { role: "img", tabindex: 0, "aria-label": `${title}. The arrow keys read its values.` });
    const cursor = svg("line", { class: "cursor", y1: top, y2: height - bottom, visibility: "hidden" });
    const tip = el("div", { class: "tip", role: "status", hidden: true });
    let width = 0;
    const x = (t) => left + ((t - from) / (to - from)) * (width - left - right);
    const y = (v) => height - bottom - (v / size / ticks.at(-1)) * (height - top - bottom);
    const rule = (value, attributes) => svg("line", { x1: left, x2: width - right, y1: y(value), y2: y(value), ...attributes });

    new ResizeObserver(([entry]) => {
      width = entry.contentRect.width;
      if (width <= left + right) return;
      plot.replaceChildren(svg("g", null,
        ticks.map((tick) => [
          rule(tick * size, { class: "grid" }),
          svg("text", { x: left - 6, y: y(tick * size) + 4, "text-anchor": "end" }, ui.format("count", tick)),
        ]),
        timeTicks(from, to, width / 75, barMillis).map(([t, label]) => {
          const at = x(t + barMillis / 2);
          return at < width - 3.4 * label.length && svg("text", { x: at, y: height - 6, "text-anchor": "middle" }, label);
        }),
        level && rule(level.value, { style: "stroke:var(--neutral);stroke-width:1.5;stroke-dasharray:5 4" }),
        (barMillis ? bars : lines)(chart, x, y),
        cursor));
    }).observe(plot);

    const middle = (i) => x(times[i] + barMillis / 2);
    let current = times.length - 1;
    /** @param {number} i the point to tell of */
    const show = (i) => {
      current = i;
      for (const end of ["x1", "x2"]) cursor.setAttribute(end, middle(i));
      cursor.setAttribute("visibility", "visible");
      tip.replaceChildren(el("div", null,
        el("b", null, barMillis >= day ? ui.format("day", times[i]) : `${ui.format("time", times[i])} UTC`),
        notes?.[i] && el("div", { class: "muted" }, notes[i]),
        series.filter((s) => s.values[i] != null)
          .map((s) => el("div", null, swatch(s.color), `${s.name}: ${ui.format(unit, s.values[i])}`))));
      tip.style.cssText = middle(i) < width / 2 ? "right:0" : `left:${left}px`;
      tip.hidden = false;
    };
    const hide = () => {
      cursor.setAttribute("visibility", "hidden");
      tip.hidden = true;
    };
    /** @param {PointerEvent} event */
    const showNearest = (event) => {
      const pointer = event.clientX - plot.getBoundingClientRect().left;
      show([...times.keys()].reduce((a, b) => (Math.abs(middle(b) - pointer) < Math.abs(middle(a) - pointer) ? b : a)));
    };
    plot.addEventListener("pointermove", showNearest);
    plot.addEventListener("pointerdown", showNearest);
    // A finger leaves as soon as it is lifted, so its tip stays until the chart loses the focus.
    plot.addEventListener("pointerleave", (event) => event.pointerType === "mouse" && hide());
    plot.addEventListener("focus", () => show(current));
    plot.addEventListener("blur", hide);
    plot.addEventListener("keydown", (event) => {
      const to = { ArrowLeft: current - 1, ArrowRight: current + 1, Home: 0, End: times.length - 1 }[event.key];
      if (to == null || event.altKey || event.metaKey) return;
      event.preventDefault();
      show(Math.min(Math.max(to, 0), times.length - 1));
    });

    const legend = series.length > 1 ? series.map((s) => [s.color, s.name]) : [];
    if (chart.marked?.length) legend.push(["var(--mark)", chart.markLabel]);
    if (level) legend.push(["var(--neutral)", `${level.name}: ${ui.format(unit, level.value)}`]);
    return el("figure", { class: "chart" },
      el("figcaption", null, title, unitName && el("span", null, ` (${unitName})`)),
      plot, tip,
      el("div", { class: "legend" }, legend.map(([color, name]) => el("span", null, swatch(color), name))));
  };
}
