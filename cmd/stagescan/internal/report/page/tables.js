// Draws the tables that tables.go has put into the page as data.
{
  const { el } = ui;

  /** @param {Link} link @returns {Node|string} */
  const linked = ({ text, href }) => (href ? el("a", { href }, text) : text);

  /** @param {Cell} cell @returns {Content} */
  const render = (cell) => [
    cell.color ? el("i", { class: "swatch", style: `background:${cell.color}` }) : null,
    cell.text || cell.badge || cell.links || cell.note ? linked(cell) : "–",
    cell.badge ? [" ", el("span", { class: `badge ${cell.tone ?? ""}` }, cell.badge)] : null,
    (cell.links ?? []).map((link, i) => [i > 0 ? ", " : " ", linked(link)]),
    cell.note ? el("small", null, cell.note) : null,
    cell.more ? el("details", null, el("summary", null, "In full"), el("pre", null, cell.more)) : null,
  ];

  /** @param {Cell} cell @returns {?string} */
  const words = (cell) => [cell.text, cell.badge, ...(cell.links ?? []).map((link) => link.text), cell.note].filter(Boolean).join(" ") || null;

  for (const holder of document.querySelectorAll("script.table")) {
    /** @type {Table} */
    const table = JSON.parse(holder.textContent ?? "");
    const columns = table.columns.map((column) => (column.unit ? column : { ...column, render, text: words }));
    holder.replaceWith(ui.table({ ...table, columns }));
  }
}
