// A plan that is wider than the window starts with its result in view, which stands above its middle.
for (const plan of document.querySelectorAll(".plan")) {
  const scroller = plan.parentElement ?? plan;
  // One within a closed <details> has no width until it is opened.
  const observer = new ResizeObserver(() => {
    if (scroller.clientWidth > 0) {
      scroller.scrollLeft = (scroller.scrollWidth - scroller.clientWidth) / 2;
      observer.disconnect();
    }
  });
  observer.observe(scroller);
}
