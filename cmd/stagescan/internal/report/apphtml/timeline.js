// The timeline is laid out by the page. This zooms it, and lets pointer, tap and keyboard ask about a bar.
{
  const timeline = document.querySelector(".timeline");
  const zoom = document.querySelector("#zoom");
  const readout = document.querySelector(".readout");

  if (timeline instanceof HTMLElement && zoom instanceof HTMLSelectElement && readout) {
    const scroller = timeline.parentElement ?? timeline;
    const [state, save] = ui.keep("timeline", { zoom: "1", middle: 0.5 });
    const show = () => {
      zoom.value = timeline.dataset.zoom = state.zoom;
      timeline.style.setProperty("--zoom", state.zoom);
      scroller.scrollLeft = state.middle * scroller.scrollWidth - scroller.clientWidth / 2;
    };
    show();
    zoom.addEventListener("change", () => {
      state.zoom = zoom.value;
      show();
      save();
    });
    scroller.addEventListener("scrollend", () => {
      state.middle = (scroller.scrollLeft + scroller.clientWidth / 2) / scroller.scrollWidth;
      save();
    });

    /** @param {Event} event @returns {?HTMLElement} */
    const barOf = (event) => (event.target instanceof Element ? event.target.closest(".bar") : null);

    for (const name of ["pointerover", "focusin"]) {
      timeline.addEventListener(name, (event) => {
        readout.textContent = barOf(event)?.getAttribute("aria-label") ?? readout.textContent;
      });
    }

    // A track is one stop for Tab, however many bars it has. The arrow keys move along it.
    timeline.addEventListener("keydown", (event) => {
      const bar = barOf(event);
      /** @type {Record<string, Element|null|undefined>} */
      const moves = {
        ArrowLeft: bar?.previousElementSibling, ArrowRight: bar?.nextElementSibling,
        Home: bar?.parentElement?.firstElementChild, End: bar?.parentElement?.lastElementChild,
      };
      const next = moves[event.key];
      if (bar && next instanceof HTMLElement && !event.altKey && !event.metaKey) {
        event.preventDefault();
        bar.tabIndex = -1;
        next.tabIndex = 0;
        next.focus();
      }
    });
  }
}
