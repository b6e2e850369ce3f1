{
  const { el } = ui;
  const phaseColumn = 2;
  const columns = [
    { label: "Stage" },
    { label: "Work", className: "work", text: (parts) => parts.join(" "), render: ([label, description]) => [label, el("small", null, description)] },
    { label: "Phase" },
    { label: "Status", render: (status) => el("span", { class: `badge ${{ FAILED: "bad", ACTIVE: "warn" }[status] ?? ""}` }, status.toLowerCase()) },
    { label: "Duration", unit: "millis" },
    { label: "Tasks", unit: "count" },
    { label: "Task time", unit: "millis" },
    { label: "Skew", unit: "ratio" },
    { label: "Read", unit: "bytes" },
    { label: "Shuffle write", unit: "bytes" },
    { label: "Disk spill", unit: "bytes" },
  ];
  const shown = (cells) => cells.filter((_, i) => ui.data.hudi || i !== phaseColumn);
  document.getElementById("stages").append(ui.table({ label: "stages", columns: shown(columns), rows: ui.data.stages.map(shown), pageSize: 15 }));

  document.getElementById("zoom")?.addEventListener("change", (event) => {
    document.querySelector(".timeline").style.setProperty("--zoom", event.target.value);
  });
}
