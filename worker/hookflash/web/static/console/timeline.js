// Charts of a recorded call: a timeline of its handlers and handoffs, and the response latency of each turn.

import { h } from "../shared/dom.js";
import { formatDuration, QUEUE_SPEAKER, formatName, getHueStyle } from "../shared/format.js";
import { createAgentPill, formatMilliseconds, createEmptyState } from "./ui.js";

const LATENCY_STAGES = [
  ["listenMs", "Hearing", "From the end of speech to the transcript"],
  ["thinkMs", "Deciding", "Rules, tools and the LLM"],
  ["voiceMs", "Voicing", "From the first words to the first sound"],
];
const QUEUE_HANDLER = "in queue";
const AXIS_TICKS = [0, 0.25, 0.5, 0.75, 1];

/** `scrollToEvent(seq)` is called when a marker is clicked. */
export function createTimeline(call, events, scrollToEvent) {
  const end = Math.max(call.endedAt ?? 0, events.at(-1)?.at ?? 0, call.startedAt + 1);
  const durationSeconds = end - call.startedAt;
  const toPercentage = (seconds) => `${(100 * seconds) / durationSeconds}%`;
  const segments = computeSegments(call, events);
  const blocks = segments.map(({ handler, at }, index) => {
    const seconds = (segments[index + 1]?.at ?? end) - at;
    const style = {
      left: toPercentage(at - call.startedAt),
      width: toPercentage(seconds),
      ...(handler === QUEUE_HANDLER ? { "--hue": 70 } : getHueStyle(handler)),
    };
    return h(
      "span.stay.hued",
      { style, title: `${formatName(handler)}: ${formatDuration(seconds)}` },
      formatName(handler),
    );
  });
  const createMarkers = (eventTypes, describeEvent) =>
    events
      .filter((event) => eventTypes.includes(event.event))
      .map((event) =>
        h("button.mark", {
          class: event.event,
          title: describeEvent(event),
          style: { left: toPercentage(event.at - call.startedAt) },
          onclick: () => scrollToEvent(event.seq),
        }),
      );
  const describeHandoff = ({ event, from, to, kind, seq }) => {
    const completion =
      event === "handoff" &&
      events.find((later) => later.seq > seq && later.event === "handoff_completed" && later.to === to);
    const details =
      event === "handoff"
        ? [kind, completion?.outcome, completion && formatMilliseconds(completion.durationMs)]
            .filter(Boolean)
            .join(", ")
        : "return";
    return `${formatName(from)} to ${formatName(to)}: ${details}`;
  };
  const createLane = (name, content) => [h("span", {}, name), h("div.lane", {}, content)];
  return h(
    "div.timeline",
    {},
    createLane("With", blocks),
    createLane("Handoffs", createMarkers(["handoff", "handoff_return_handler"], describeHandoff)),
    createLane(
      "Turns",
      createMarkers(
        ["user", "tool", "error"],
        (event) => event.text ?? event.name ?? event.message ?? event.event,
      ),
    ),
    h("span"),
    h(
      "div.axis.number",
      {},
      AXIS_TICKS.map((fraction) => h("span", {}, formatDuration(fraction * durationSeconds))),
    ),
  );
}

function computeSegments(call, events) {
  let agent = call.path[0] ?? call.agent;
  let lastSayEvent = null;
  const segments = [{ handler: agent, at: call.startedAt }];
  const startSegment = (handler, at) =>
    handler && handler !== segments.at(-1).handler && segments.push({ handler, at });
  for (const event of events) {
    if (event.event === "agent") startSegment((agent = event.agent), event.at);
    if (event.event === "escalation") startSegment(getEscalationHandler(event, agent), event.at);
    if (event.event !== "say") continue;
    // No event marks the end of a callback offer, so infer it from the agent's next utterance.
    if (
      event.agent === agent &&
      lastSayEvent?.agent === QUEUE_SPEAKER &&
      segments.at(-1).handler === QUEUE_HANDLER
    )
      startSegment(agent, lastSayEvent.at);
    lastSayEvent = event;
  }
  return segments;
}

function getEscalationHandler({ status, detail }, agent) {
  if (status === "queued" || status === "requeued") return QUEUE_HANDLER;
  if (status === "connected" || status === "taken_over")
    return `human:${detail?.human ?? detail?.user ?? "a person"}`;
  return ["handed_back", "failed"].includes(status) && agent;
}

export function createLatencyChart(events, startedAt, scrollToEvent) {
  const turns = events.filter((event) => event.event === "timing");
  if (!turns.length) return createEmptyState("No turn was answered by voice.");
  const maxLatencyMs = Math.max(1000, ...turns.map((turn) => turn.totalMs));
  const createTurnRow = (turn) => {
    const userEvent = events.findLast((event) => event.event === "user" && event.seq < turn.seq);
    const breakdown = LATENCY_STAGES.map(([key, label]) => `${label} ${formatMilliseconds(turn[key])}`).join(
      ", ",
    );
    const bar = LATENCY_STAGES.map(([key]) =>
      h("i", { class: key, style: { width: `${(100 * turn[key]) / maxLatencyMs}%` } }),
    );
    return h(
      "button.turn",
      { title: breakdown, onclick: () => userEvent && scrollToEvent(userEvent.seq) },
      h("span.number", {}, formatDuration(turn.at - startedAt)),
      createAgentPill(turn.agent),
      h("span.bar", { role: "img", "aria-label": breakdown }, bar),
      h("b.number", {}, formatMilliseconds(turn.totalMs)),
    );
  };
  return [
    h(
      "p.legend",
      {},
      LATENCY_STAGES.map(([key, label, description]) =>
        h("span", { title: description }, h("i", { class: key }), label),
      ),
    ),
    turns.map(createTurnRow),
  ];
}
