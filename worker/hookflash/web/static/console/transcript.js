// Renders live or stored call events as transcript rows. Events have no text if transcripts are disabled.

import { h } from "../shared/dom.js";
import { createIcon } from "../shared/icons.js";
import { formatDuration, QUEUE_SPEAKER, formatName, getHueStyle } from "../shared/format.js";
import { createAgentPill, formatMilliseconds, createPill, formatValue } from "./ui.js";

const ESCALATION_TITLES = {
  requested: ({ queue }) => `Asked for a person in ${formatName(queue)}`,
  queued: ({ queue }) => `Waiting in ${formatName(queue)}`,
  requeued: ({ queue }) => `Back in the ${formatName(queue)} queue`,
  connected: ({ detail }) =>
    `Connected to ${detail?.human ?? "a person"}${detail?.waitMs == null ? "" : ` after ${formatDuration(detail.waitMs / 1000)}`}`,
  abandoned: () => "Hung up while waiting",
  callback: () => "Left a callback request",
  listen: ({ detail }) => `${detail?.user ?? "A supervisor"} is listening`,
  whisper: ({ detail }) => `${detail?.user ?? "A supervisor"} is whispering`,
  barge: ({ detail }) => `${detail?.user ?? "A supervisor"} barged in`,
  left: ({ detail }) => `${detail?.user ?? "A supervisor"} left`,
  note: ({ detail }) => `${detail?.user ?? "A supervisor"} whispered to the AI`,
};

const ROW_RENDERERS = {
  user: ({ text, via }) =>
    createUtterance("caller", "Caller", text, { speech: "", text: "typed", keys: "keys" }[via]),
  say: ({ text, agent, interrupted }) =>
    agent === QUEUE_SPEAKER
      ? createEventRow("clock", text ?? "Hold message")
      : createUtterance("hued", formatName(agent), text, interrupted && "interrupted", getHueStyle(agent)),
  handoff: ({ from, to, kind, returnExpected }) =>
    createEventRow(
      "swap",
      kind === "hard" ? "Hard swap" : "Handoff",
      createAgentPill(from),
      createIcon("next"),
      createAgentPill(to),
      returnExpected && "and back",
    ),
  handoff_completed: ({ to, outcome }) =>
    outcome !== "success" &&
    createEventRow("alert", "Handoff to", createAgentPill(to), createPill(outcome, "bad")),
  handoff_return_handler: ({ from, to }) =>
    createEventRow("return", "Return", createAgentPill(from), createIcon("next"), createAgentPill(to)),
  delegate_complete: ({ to, outcome, durationMs }) =>
    createEventRow(
      "tool",
      "Delegate",
      createAgentPill(to),
      formatMilliseconds(durationMs),
      outcome !== "success" && createPill(outcome, "bad"),
    ),
  step: ({ step }) => createEventRow("next", "Step", h("b", {}, formatName(step))),
  field: ({ name, value }) =>
    createEventRow("check", formatName(name), h("bdi", {}, h("b", {}, formatValue(value)))),
  tool: createToolCallRow,
  escalation: (event) => {
    const quote = event.detail?.note ?? event.detail?.text ?? (event.status === "requested" && event.reason);
    const userName = event.detail?.user ?? event.detail?.human;
    const title =
      ESCALATION_TITLES[event.status]?.(event) ??
      `${formatName(event.status)}${userName ? ` by ${userName}` : ""}`;
    return createEventRow("person", title, quote && h("q", { dir: "auto" }, quote));
  },
  transfer: ({ to, outcome }) =>
    createEventRow(
      "phone",
      `Transfer to ${to}`,
      createPill(outcome, outcome === "transferred" ? "good" : "bad"),
    ),
  error: ({ source, message }) =>
    createEventRow("alert", createPill(`${source} error`, "bad"), h("bdi", {}, message)),
  close: ({ reason }) => createEventRow("hang-up", "Call ended", reason && createPill(formatName(reason))),
};

export function createTranscriptRows(events, startedAt) {
  return events.flatMap((event) => {
    const content = ROW_RENDERERS[event.event]?.(event);
    return content
      ? h(
          "li",
          { "data-seq": event.seq },
          h("span.number", {}, formatDuration(event.at - startedAt)),
          content,
        )
      : [];
  });
}

function createUtterance(className, speaker, text, annotation, style = {}) {
  const paragraph = text == null ? h("p.unstored", {}, "Not stored") : h("p", { dir: "auto" }, text);
  return h(
    "div.words",
    { class: className, style },
    h("b", {}, speaker, annotation && h("small", {}, annotation)),
    paragraph,
  );
}

function createEventRow(iconName, ...content) {
  return h(
    "div.aside",
    {},
    createIcon(iconName),
    content.map((part) => part && (typeof part === "string" ? h("span", {}, part) : part)),
  );
}

function createToolCallRow({ name, arguments: input, output, isError, durationMs }) {
  const summary = h(
    "summary.aside",
    {},
    createIcon("tool"),
    h("code", {}, name),
    h("span", {}, formatMilliseconds(durationMs)),
    isError && createPill("failed", "bad"),
    createIcon("down"),
  );
  return h("details.tool", {}, summary, h("pre", {}, `${formatValue(input)}\n→ ${formatValue(output)}`));
}
