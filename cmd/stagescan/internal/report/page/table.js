
// ui.table({label, columns, rows, pageSize, fixed}) makes a table that sorts, filters
// and shows one page of rows at a time. A row is an array of values. A column
// is {label, unit, className, render(value, row), text(value)}: with a unit it
// holds numbers, and text gives what sorting and filtering see of other values.
//
// A fixed table shows all its rows as they are. Its headings are links where a
// column has an href, and its sorted says how the rows are sorted by it.
{
  const { el } = ui;
  const collator = new Intl.Collator("en", { numeric: true });

  // Unknown values come last in either direction.
  const ordering = (key, descending) => (a, b) => {
    const [x, y] = [key(a), key(b)];
    if (x == null || y == null) return (x == null) - (y == null);
    const order = typeof x === "number" && typeof y === "number" ? x - y : collator.compare(x, y);
    return descending ? -order : order;
  };

  const className = (column) => column.className ?? (column.unit ? "num" : null);
  const rowOf = (columns, row) => el("tr", null, columns.map((column, i) =>
    el("td", { class: className(column), "data-label": column.label },
      column.render ? column.render(row[i], row) : ui.format(column.unit, row[i]))));
  const frame = (label, headings, body) =>
    el("div", { class: "scroll" }, el("table", { "aria-label": label }, el("thead", null, el("tr", null, headings)), body));

  const fixedTable = ({ label, columns, rows }) => frame(label,
    columns.map((column) => el("th", { scope: "col", class: className(column), "aria-sort": column.sorted },
      column.href ? el("a", { href: column.href }, column.label) : column.label)),
    el("tbody", null, rows.map((row) => rowOf(columns, row))));

  ui.table = (table) => {
    if (table.fixed) return fixedTable(table);
    const { label, columns, rows } = table;
    const pageSize = matchMedia("(max-width: 640px)").matches ? 5 : table.pageSize ?? 10;
    const key = (i) => (row) => (columns[i].text ? columns[i].text(row[i]) : row[i]);
    const searchable = columns.flatMap((column, i) => (column.unit ? [] : [key(i)]));
    const [state, save] = ui.keep(label, { words: "", column: null, descending: false, first: 0 });
    let shown;

    const choose = () => {
      const words = state.words.toLowerCase().split(/\s+/).filter(Boolean);
      shown = !words.length ? [...rows] : rows.filter((row) => {
        const text = searchable.map((value) => value(row)).join(" ").toLowerCase();
        return words.every((word) => text.includes(word));
      });
      if (columns[state.column]) shown.sort(ordering(key(state.column), state.descending));
    };
    const draw = () => {
      const first = state.first < shown.length ? state.first - (state.first % pageSize) : 0;
      const page = shown.slice(first, first + pageSize);
      body.replaceChildren(...page.map((row) => rowOf(columns, row)));
      status.textContent = page.length
        ? `${first + 1}–${first + page.length} of ${ui.format("count", shown.length)}`
        : "No row matches";
      previous.disabled = first === 0;
      next.disabled = first + pageSize >= shown.length;
      headings.forEach((heading, i) => {
        if (i === state.column) heading.setAttribute("aria-sort", state.descending ? "descending" : "ascending");
        else heading.removeAttribute("aria-sort");
      });
      state.first = first;
    };
    const change = (changes) => {
      Object.assign(state, changes);
      if (!("first" in changes)) {
        state.first = 0;
        choose();
      }
      draw();
      save();
    };
    const turn = (text, pages) =>
      el("button", { type: "button", class: "button", click: () => change({ first: state.first + pages * pageSize }) }, text);

    const filter = el("input", {
      type: "search", placeholder: "Filter", "aria-label": `Filter ${label}`, value: state.words, input: () => change({ words: filter.value }),
    });
    const status = el("span", { role: "status" });
    const [previous, next] = [turn("Previous", -1), turn("Next", 1)];
    const body = el("tbody");
    const headings = columns.map((column, i) => {
      const click = () => change({ column: i, descending: i === state.column ? !state.descending : className(column) === "num" });
      return el("th", { scope: "col", class: className(column) }, el("button", { type: "button", click }, column.label));
    });
    choose();
    draw();
    return el("div", null,
      (rows.length > 5 || state.words !== "") && el("div", { class: "controls" }, filter, status, rows.length > pageSize && [previous, next]),
      frame(label, headings, body));
  };
}
