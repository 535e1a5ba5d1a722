// The overview: summary metrics, calls per route node, queues, callbacks and on-duty agents.

import { h } from "../shared/dom.js";
import { formatName } from "../shared/format.js";
import { requestApi, buildPath } from "./api.js";
import { getCallNodeId, createRouteGraph } from "./graph.js";
import {
  showFormDialog,
  createSection,
  createButton,
  formatDateTime,
  createField,
  createEmptyState,
  createPill,
  renderIfChanged,
  renderKeyedList,
  createTableRow,
  createElapsedTimer,
  createTable,
} from "./ui.js";

const CALLBACK_REASON_LABELS = {
  closed: "Called out of hours",
  nobody_on_duty: "Nobody was on duty",
  wait_limit: "Waited too long",
  asked: "Asked for it",
};

export class Overview {
  #metrics = h("div.figures");
  #routes = h("div.routes");
  #queues = h("div");
  #duty = h("div");
  #callbacks = h("ul.callbacks");
  #noCallbacks = createEmptyState("Nobody is waiting to be called back.");

  constructor(context) {
    this.context = context;
    this.element = h(
      "div.overview",
      {},
      this.#metrics,
      h("div.column", {}, createSection("Where calls are", this.#routes)),
      h(
        "div.column",
        {},
        createSection("Queues", this.#queues),
        createSection("On duty", this.#duty),
        createSection("Callbacks", this.#callbacks, this.#noCallbacks),
      ),
    );
    context.stream.subscribe((message) => message.type === "board" && this.#render(message));
  }

  #render({ liveCalls, waiting, calls, queues, duty, callbacks }) {
    const counts = {};
    for (const node of [...waiting, ...calls].map(getCallNodeId)) counts[node] = (counts[node] ?? 0) + 1;
    const oldestQueuedAt = waiting.length ? Math.min(...waiting.map((call) => call.queuedAt)) : null;
    const freeCount = duty.filter((humanAgent) => !humanAgent.busy).length;
    renderIfChanged(
      this.#metrics,
      [liveCalls, waiting.length, oldestQueuedAt, freeCount, duty.length, callbacks.length],
      () => [
        createMetric("Live calls", liveCalls),
        createMetric("Waiting", waiting.length, waiting.length > 0 && "warn"),
        createMetric(
          "Longest wait",
          oldestQueuedAt ? createElapsedTimer(oldestQueuedAt) : "–",
          oldestQueuedAt && "warn",
        ),
        createMetric(
          "People free",
          [freeCount, h("small", {}, ` of ${duty.length}`)],
          waiting.length > 0 && !freeCount && "bad",
        ),
        createMetric("Callbacks", callbacks.length),
      ],
    );
    renderIfChanged(this.#routes, counts, () => createRouteGraph(this.context.graph, { counts }));
    renderIfChanged(this.#queues, queues, createQueueTable);
    renderIfChanged(this.#duty, duty, createDutyList);
    renderKeyedList(this.#callbacks, callbacks, (callback) => this.#createCallbackItem(callback));
    this.#noCallbacks.hidden = callbacks.length > 0;
  }

  #createCallbackItem({ id, callId, number, name, queue, reason, summary, why, createdAt }) {
    const closeCallback = async () => {
      const values = await showFormDialog(
        "Close this callback?",
        createField("Note (optional)", h("input", { name: "note", maxlength: 500 })),
        { confirmLabel: "Close callback" },
      );
      if (values) await requestApi(buildPath("live", "callbacks", id, "close"), "POST", values);
    };
    return [
      h(
        "div",
        {},
        h("b", {}, h("bdi", {}, number ?? "No number"), name && [" · ", h("bdi", {}, name)]),
        h("p.summary", { dir: "auto", title: summary }, summary || reason),
        h(
          "small",
          {},
          [formatName(queue), CALLBACK_REASON_LABELS[why], formatDateTime(createdAt)].join(" · "),
          this.context.isSupervisor && [
            " · ",
            h("a", { href: `#/${buildPath("history", callId)}` }, "Record"),
          ],
        ),
      ),
      createButton("Done", closeCallback, { iconName: "check" }),
    ];
  }
}

function createMetric(label, value, severity) {
  return h("p.box", { class: severity }, label, h("b.number", {}, value));
}

function createQueueTable(queues) {
  if (!queues.length) return createEmptyState("This project has no queues.");
  const createCells = (queue) => [
    h("b", {}, formatName(queue.name)),
    queue.open ? createPill("Open", "good") : createPill("Closed"),
    queue.waiting,
    queue.oldestQueuedAt ? createElapsedTimer(queue.oldestQueuedAt) : "–",
    queue.onDuty || (queue.open ? createPill("Nobody", "warn") : 0),
  ];
  return createTable(
    ["Queue", "Hours", "Waiting", "Longest", "On duty"],
    h(
      "tbody",
      {},
      queues.map((queue) => createTableRow(createCells(queue))),
    ),
  );
}

function createDutyList(humanAgents) {
  if (!humanAgents.length)
    return createEmptyState("Nobody is on duty. Turn on the switch at the top to take calls.");
  const createItem = ({ name, skills, queues, busy }) =>
    h(
      "li",
      {},
      h("b", {}, name),
      h("small", {}, [...queues, ...skills].join(", ")),
      busy ? createPill("On a call", "warn") : createPill("Free", "good"),
    );
  return h("ul.people", {}, humanAgents.map(createItem));
}
