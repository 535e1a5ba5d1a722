// The screen for one stored call record.

import { h } from "../shared/dom.js";
import { createIcon } from "../shared/icons.js";
import { formatDuration } from "../shared/format.js";
import { requestApi, buildPath } from "./api.js";
import { createRouteGraph } from "./graph.js";
import { createOutcomePills } from "./history.js";
import { createCallHeading } from "./live-call.js";
import { createTimeline, createLatencyChart } from "./timeline.js";
import { createTranscriptRows } from "./transcript.js";
import {
  showFormDialog,
  createSection,
  createButton,
  formatDateTime,
  createDefinitionList,
  createEmptyState,
  showToast,
} from "./ui.js";

export async function createRecordScreen({ graph }, id) {
  const { call, events } = await fetchCallRecord(id);
  const transcript = h(
    "ol.transcript",
    { "aria-label": "Transcript", tabindex: 0 },
    createTranscriptRows(events, call.startedAt),
  );
  const scrollToEvent = (seq) => {
    const row = transcript.querySelector(`[data-seq="${seq}"]`);
    row?.scrollIntoView({ block: "nearest" });
    row?.animate({ background: ["#f5b34a66", "transparent"] }, 1500);
  };
  const fields = Object.fromEntries(
    events.filter((event) => event.event === "field").map(({ name, value }) => [name, value]),
  );
  const title = createCallHeading(
    call,
    createOutcomePills(call),
    formatDateTime(call.startedAt),
    call.durationMs != null && formatDuration(call.durationMs / 1000),
    call.id,
  );
  return h(
    "article.call.record",
    {},
    h(
      "header",
      {},
      h("a.back", { href: "#/history", "aria-label": "Back to the history" }, createIcon("back")),
      h("div.title", {}, title),
      h("div.actions", {}, createRecordActions(call)),
    ),
    h("section.box.wide", {}, h("h3", {}, "Timeline"), createTimeline(call, events, scrollToEvent)),
    h("div.box.conversation", {}, transcript),
    h(
      "div.column",
      {},
      call.recorded && createSection("Recording", createAudioPlayer(buildPath("calls", id, "recording"))),
      createSection("Silence before each answer", createLatencyChart(events, call.startedAt, scrollToEvent)),
      createSection("Fields", createDefinitionList(fields, "None were gathered.")),
      createSection("Route", h("div.routes", {}, createRouteGraph(graph, { path: call.path }))),
    ),
  );
}

/** Creates an audio element that does not preload, because the server audits each request for a recording. */
function createAudioPlayer(path) {
  // An audio element does not expose the response body, so repeat the request to get the error message.
  const showError = async ({ target }) => {
    const response = await fetch(target.src).catch(() => null);
    const errorBody = await response?.json().catch(() => null);
    target.replaceWith(createEmptyState(errorBody?.error ?? "The recording cannot be played."));
  };
  return h("audio", { controls: true, preload: "none", src: `/api/${path}`, onerror: showError });
}

async function fetchCallRecord(id) {
  const events = [];
  for (let after = 0; ;) {
    const page = await requestApi(`${buildPath("calls", id)}?after=${after}`);
    events.push(...page.events);
    if (!page.more) return { call: page.call, events };
    after = page.seq;
  }
}

function createRecordActions({ id, number, status }) {
  const createDeleteHandler = (title, text, sendRequest) => async () => {
    if (!(await showFormDialog(title, h("p", {}, text), { confirmLabel: "Delete", variant: "danger" })))
      return;
    const { calls, live } = await sendRequest();
    if (live)
      showToast(`${live} live call(s) from this number were kept. Erase the caller again when they end.`);
    else showToast(calls === 1 ? "Deleted 1 call." : `Deleted ${calls} calls.`, "check");
    location.hash = "/history";
  };
  const deleteCall = createDeleteHandler(
    "Delete this call?",
    "Its events and recording are deleted for good.",
    () => requestApi(buildPath("calls", id), "DELETE"),
  );
  const eraseCaller = createDeleteHandler(
    "Erase this caller?",
    `Every call and callback from ${number} is deleted for good.`,
    () => requestApi("callers/erase", "POST", { number }),
  );
  if (status === "live")
    return h("a.button.primary", { href: `#/${buildPath("live", id)}` }, createIcon("wave"), "Watch it live");
  return [
    h(
      "a.button",
      { href: `/api/calls/export?${new URLSearchParams({ format: "jsonl", id })}`, download: true },
      createIcon("download"),
      "Export",
    ),
    createButton("Delete", deleteCall, { variant: "ending" }),
    number && createButton("Erase caller", eraseCaller, { variant: "ending" }),
  ];
}
