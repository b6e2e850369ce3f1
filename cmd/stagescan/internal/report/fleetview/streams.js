
// The streams, for the overview and for a job's page.
/** @param {object[]} list @param {boolean} withJob @returns {Array|false} */
const streamsOf = (list, withJob) => {
  const tones = { keeping_up: "good", on_time: "good", catching_up: "warn", falling_behind: "bad", slower: "bad", more_input: "warn" };
  const tag = (name) => badge(name.replaceAll("_", " "), tones[name]);
  const dead = (s) => s.status === "died";
  const name = (s) => (withJob ? `${s.label} (${s.job_key})` : s.label);
  return list.length > 0 && [
    table("streams", list, [
      { label: "Stream", className: "name", value: name, show: (s) => [runLink(s.app_key, "#streams", s.label), withJob && small(jobLink(s.job_key))] },
      {
        label: "How it stands", className: "wide", value: (s) => `${dead(s) ? "died" : words(s.pace)} ${s.pace_evidence} ${s.state_evidence} ${s.error_signature}`,
        show: (s) => [
          dead(s) ? badge("died", "bad") : tag(s.pace), s.state_evidence !== "" && [" ", badge("state unbounded", "bad")],
          small(dead(s) ? s.error_signature : s.pace_evidence), small(s.state_evidence),
        ],
      },
      { label: "Against its past", className: "prose", value: (s) => `${words(s.past.change)} ${s.past.text}`, show: (s) => [tag(s.past.change), small(s.past.text)] },
      numeric("Trigger", "millis", "trigger_ms"),
      numeric("Runs", "count", "runs", (s) => [format("count", s.runs), s.failed_runs > 0 && small(`${format("count", s.failed_runs)} failed`)]),
      { ...moment("Last seen (UTC)", "seen_at"), show: (s) => [format("time", Date.parse(s.seen_at)), small(s.status)] },
    ]),
    ui.streamCharts(list.map((s) => ({ ...s, label: name(s) }))),
  ];
};
