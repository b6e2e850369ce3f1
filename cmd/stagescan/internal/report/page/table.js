
// ui.table({label, columns, rows, pageSize}) makes a table that sorts, filters
// and shows one page of rows at a time. A row is an array of values. A column
// is {label, unit, className, render(value, row), text(value)}: with a unit it
// holds numbers, and text gives what sorting and filtering see of other values.
//
// A <table class="sortable"> in the page's own HTML sorts too, by each cell's
// data-sort number or else by its text.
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

  const sortOnClick = (heading, sort) => {
    const click = () => {
      const before = heading.getAttribute("aria-sort");
      const descending = before ? before === "ascending" : heading.classList.contains("num");
      for (const other of heading.parentNode.children) other.removeAttribute("aria-sort");
      heading.setAttribute("aria-sort", descending ? "descending" : "ascending");
      sort(descending);
    };
    heading.append(el("button", { type: "button", click }, [...heading.childNodes]));
    return heading;
  };

  ui.table = ({ label, columns, rows, pageSize = 10 }) => {
    const sorted = [...rows];
    const key = (i) => (row) => (columns[i].text ? columns[i].text(row[i]) : row[i]);
    const searchable = columns.flatMap((column, i) => (column.unit ? [] : [key(i)]));
    const className = (column) => column.className ?? (column.unit ? "num" : null);
    let shown = sorted;
    let first = 0;

    const cell = (column, value, row) =>
      el("td", { class: className(column), "data-label": column.label },
        column.render ? column.render(value, row) : ui.format(column.unit, value));
    const draw = () => {
      const page = shown.slice(first, first + pageSize);
      body.replaceChildren(...page.map((row) => el("tr", null, columns.map((column, i) => cell(column, row[i], row)))));
      status.textContent = page.length
        ? `${first + 1}–${first + page.length} of ${ui.format("count", shown.length)}`
        : "No row matches";
      previous.disabled = first === 0;
      next.disabled = first + pageSize >= shown.length;
    };
    const refilter = () => {
      const words = filter.value.toLowerCase().split(/\s+/).filter(Boolean);
      shown = !words.length ? sorted : sorted.filter((row) => {
        const text = searchable.map((value) => value(row)).join(" ").toLowerCase();
        return words.every((word) => text.includes(word));
      });
      first = 0;
      draw();
    };
    const turn = (text, pages) =>
      el("button", { type: "button", class: "button", click: () => { first += pages * pageSize; draw(); } }, text);

    const filter = el("input", { type: "search", placeholder: "Filter", "aria-label": `Filter ${label}`, input: refilter });
    const status = el("span", { role: "status" });
    const [previous, next] = [turn("Previous", -1), turn("Next", 1)];
    const body = el("tbody");
    const headings = columns.map((column, i) =>
      sortOnClick(el("th", { scope: "col", class: className(column) }, column.label), (descending) => {
        sorted.sort(ordering(key(i), descending));
        refilter();
      }));
    draw();
    return el("div", null,
      rows.length > Math.min(pageSize, 5) && el("div", { class: "controls" }, filter, status, rows.length > pageSize && [previous, next]),
      el("div", { class: "scroll" }, el("table", { "aria-label": label }, el("thead", null, el("tr", null, headings)), body)));
  };

  for (const heading of document.querySelectorAll("table.sortable thead th")) {
    const body = heading.closest("table").tBodies[0];
    const key = (row) => {
      const cell = row.cells[heading.cellIndex];
      if (cell?.dataset.sort == null) return heading.classList.contains("num") ? null : cell?.textContent;
      return cell.dataset.sort === "" ? null : Number(cell.dataset.sort);
    };
    sortOnClick(heading, (descending) => {
      for (const row of [...body.rows].sort(ordering(key, descending))) body.append(row);
    });
  }
}
