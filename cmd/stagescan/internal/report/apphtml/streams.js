// The page's data is the run's streams, if it has any.
document.querySelector("#streams")?.append(ui.el("div", null, ui.streamCharts(/** @type {ChartedStream[]} */ (ui.data))));
