// What the reader has set, such as a table's filter, sort and page, is kept with the entry
// in the browser's history. So it outlasts Back and a reload, and stays out of the address.
// The browser then restores the scroll position by itself, since the page is as long as it was.
{
  /** @type {Record<string, unknown>} */
  const kept = history.state ?? {};
  const store = () => history.replaceState(kept, "");
  const arrive = () => {
    ui.firstVisit = history.state === null;
    store();
  };
  arrive();
  addEventListener("hashchange", arrive);

  ui.scope = "";

  /**
   * @template {object} T
   * @param {string} name tells the state from others in the same ui.scope
   * @param {T} initial
   * @returns {[T, () => void]} the state, and a function to call when it has changed
   */
  ui.keep = (name, initial) => {
    const key = `${ui.scope}\n${name}`;
    const state = Object.assign(initial, kept[key]);
    return [state, () => {
      kept[key] = state;
      store();
    }];
  };

  for (const details of document.querySelectorAll("details[id]")) {
    const [state, save] = ui.keep(details.id, { open: details.hasAttribute("open") });
    details.toggleAttribute("open", state.open);
    details.addEventListener("toggle", () => {
      state.open = details.hasAttribute("open");
      save();
    });
  }
}
