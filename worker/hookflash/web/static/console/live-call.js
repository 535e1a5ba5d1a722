// The view of one live call: transcript, fields, briefing, route and action buttons.

import { updateWithAutoScroll, h, setChildren } from "../shared/dom.js";
import { createIcon } from "../shared/icons.js";
import { formatName } from "../shared/format.js";
import { createActionButtons } from "./actions.js";
import { requestApi, buildPath } from "./api.js";
import { getCallNodeId, createRouteGraph } from "./graph.js";
import { createTranscriptRows } from "./transcript.js";
import {
  createAgentPath,
  createAgentPill,
  createAsyncHandler,
  createSection,
  formatCallerName,
  createDefinitionList,
  formatLineName,
  createEmptyState,
  createPill,
  renderIfChanged,
  createElapsedTimer,
} from "./ui.js";

const COMPOSERS = {
  note: { placeholder: "Whisper to the AI. The caller does not see this.", label: "Whisper" },
  say: { placeholder: "Type to the caller", label: "Send" },
};

export function createStatePill(call) {
  if (call.state === "agent") return createAgentPill(call.agent);
  if (call.state === "human") return h("span.pill.person", {}, createIcon("person"), call.human);
  return createPill(
    { waiting: "Waiting", connecting: "Connecting", callback: "Leaving a number" }[call.state],
    "warn",
  );
}

export class LiveCallView {
  #title = h("div.title");
  #actions = h("div.actions", { role: "group", "aria-label": "Actions" });
  #transcript = h("ol.transcript", { "aria-label": "Transcript", "aria-live": "polite", tabindex: 0 });
  #briefing = h("div");
  #fields = h("div");
  #routes = h("div.routes");
  #textInput = h("input", { required: true, maxlength: 2000, autocomplete: "off" });
  #sendButton = h("button.button");
  #composer = h(
    "form.composer",
    { hidden: true, onsubmit: createAsyncHandler(() => this.#submitText()) },
    this.#textInput,
    this.#sendButton,
  );
  #composerAction = null;
  #lastSeq = 0;

  constructor(context, id, signal) {
    this.context = context;
    this.id = id;
    this.element = h(
      "article.call",
      { hidden: true },
      h(
        "header",
        {},
        h("a.back", { href: "#/live", "aria-label": "Back to the overview" }, createIcon("back")),
        this.#title,
        this.#actions,
      ),
      h("div.box.conversation", {}, this.#transcript, this.#composer),
      h(
        "div.column",
        {},
        this.#briefing,
        createSection("Fields", this.#fields),
        createSection("Route", this.#routes),
      ),
    );
    context.stream.subscribe((message) => {
      if (message.type === "call" && message.call.id === id) this.#update(message);
      else if (message.type === "gone" && message.id === id) this.#showUnavailable(message);
    }, signal);
  }

  #update({ call, fields, path, briefing, events }) {
    const { me, isSupervisor, graph } = this.context;
    this.element.hidden = false;
    this.call = call;
    renderIfChanged(this.#title, call, () =>
      createCallHeading(call, createStatePill(call), createElapsedTimer(call.startedAt)),
    );
    renderIfChanged(this.#actions, call, () => createActionButtons(this.context, call));
    renderIfChanged(this.#fields, fields, createDefinitionList);
    renderIfChanged(this.#briefing, briefing, createBriefingSection);
    renderIfChanged(this.#routes, { active: getCallNodeId(call), path }, (options) =>
      createRouteGraph(graph, options),
    );

    this.#composerAction =
      call.human === me.name && !call.audio ? "say" : isSupervisor && call.state === "agent" ? "note" : null;
    this.#composer.hidden = !this.#composerAction;
    if (this.#composerAction) {
      this.#textInput.placeholder = this.#textInput.ariaLabel = COMPOSERS[this.#composerAction].placeholder;
      this.#sendButton.textContent = COMPOSERS[this.#composerAction].label;
    }

    // After a reconnection the stream replays all events, so skip those that are already rendered.
    const newEvents = events.filter((event) => event.seq > this.#lastSeq);
    this.#lastSeq = newEvents.at(-1)?.seq ?? this.#lastSeq;
    updateWithAutoScroll(this.#transcript, () =>
      this.#transcript.append(...createTranscriptRows(newEvents, call.startedAt)),
    );
  }

  #showUnavailable({ error }) {
    const recordLink =
      this.context.isSupervisor &&
      h("a.button", { href: `#/${buildPath("history", this.id)}` }, createIcon("clock"), "Open its record");
    this.element.hidden = false;
    this.#composer.hidden = true;
    renderIfChanged(this.#actions, "gone", () => recordLink);
    if (this.call)
      renderIfChanged(this.#title, "gone", () => createCallHeading(this.call, createPill(formatName(error))));
    else setChildren(this.element, h("header", {}, createEmptyState(formatName(error)), this.#actions));
  }

  async #submitText() {
    await requestApi(buildPath("live", "calls", this.id, this.#composerAction), "POST", {
      text: this.#textInput.value,
    });
    this.#textInput.value = "";
  }
}

export function createCallHeading(call, state, ...details) {
  const supervisorLabels = (call.supervisors ?? []).map(({ name, mode }) => `${name}: ${mode}`);
  const parts = [
    formatLineName(call.line),
    call.name && call.number,
    call.dialled && `to ${call.dialled}`,
    ...details,
    ...supervisorLabels,
  ].filter(Boolean);
  return [
    h("h2", {}, h("bdi", {}, formatCallerName(call)), state),
    h(
      "p",
      {},
      parts.map((part, index) => [index > 0 && " · ", h("bdi", {}, part)]),
    ),
  ];
}

function createBriefingSection(briefing) {
  if (!briefing) return null;
  const summary = briefing.summary
    ? h("p", { dir: "auto" }, briefing.summary)
    : createEmptyState("No summary yet.");
  return h(
    "section.box.briefing",
    {},
    h("h3", {}, "Briefing"),
    h("b", { dir: "auto" }, formatName(briefing.reason)),
    summary,
    createAgentPath(briefing.path ?? []),
  );
}
