"use strict";

const ui = { data: JSON.parse(document.getElementById("data").textContent) };

// ui.el and ui.svg make an element. Strings among the children become text,
// never markup. Absent attributes and children are left out.
{
  const fill = (node, attributes, children) => {
    for (const [name, value] of Object.entries(attributes ?? {})) {
      if (typeof value === "function") node.addEventListener(name, value);
      else if (value != null && value !== false) node.setAttribute(name, value);
    }
    node.append(...children.flat(Infinity).filter((child) => child != null && child !== false));
    return node;
  };
  ui.el = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
  ui.svg = (tag, attributes, ...children) =>
    fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

// ui.format(unit, value) writes a value for people. Unknown is a dash.
// ui.scale(unit, largest) picks one [name, size] of the unit for a whole axis.
{
  const scales = {
    millis: [["ms", 1], ["s", 1e3], ["min", 6e4], ["h", 36e5], ["d", 864e5]],
    coreMillis: [["core-s", 1e3], ["core-min", 6e4], ["core-h", 36e5]],
    bytes: ["B", "KiB", "MiB", "GiB", "TiB", "PiB"].map((name, i) => [name, 1024 ** i]),
    count: [["", 1], ["thousands", 1e3], ["millions", 1e6], ["billions", 1e9]],
    share: [["%", 0.01]],
    ratio: [["×", 1]],
  };
  ui.scale = (unit, largest) => scales[unit].findLast(([, size]) => largest >= 2 * size) ?? scales[unit][0];

  const digits = [0, 1, 2].map((n) => new Intl.NumberFormat("en-US", { maximumFractionDigits: n }));
  const number = (v) => digits[Math.abs(v) >= 100 ? 0 : Math.abs(v) >= 1 ? 1 : 2].format(v);
  const scaled = (unit) => (v) => {
    const [name, size] = ui.scale(unit, 2 * Math.abs(v)); // unlike an axis, a value takes a unit from 1 on
    return `${number(v / size)}\u00a0${name}`;
  };
  const formats = {
    millis: scaled("millis"),
    coreMillis: scaled("coreMillis"),
    bytes: scaled("bytes"),
    count: number,
    money: (v) => digits[Math.abs(v) >= 100 ? 0 : 2].format(v),
    share: (v) => `${digits[Math.abs(v) < 0.1 ? 1 : 0].format(100 * v)}%`,
    ratio: (v) => `${number(v)}×`,
    day: (v) => new Date(v).toISOString().slice(0, 10),
    time: (v) => new Date(v).toISOString().slice(0, 16).replace("T", " "),
    second: (v) => new Date(v).toISOString().slice(0, 19).replace("T", " "),
  };
  ui.format = (unit, value) => (value == null ? "–" : (formats[unit] ?? String)(value));
}
