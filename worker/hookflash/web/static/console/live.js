// The live screen: waiting and active calls on the left, and the selected call or the overview on the right.

import { h, setChildren } from "../shared/dom.js";
import { createIcon } from "../shared/icons.js";
import { formatName } from "../shared/format.js";
import { buildPath } from "./api.js";
import { LiveCallView, createStatePill } from "./live-call.js";
import { Overview } from "./overview.js";
import {
  createButton,
  formatCallerName,
  createEmptyState,
  createPill,
  renderKeyedList,
  createElapsedTimer,
} from "./ui.js";

export class LiveScreen {
  #waiting = createCallList("Waiting", "Nobody is waiting.");
  #calls = createCallList("In progress", "No calls right now.");
  #filter = h("input", {
    type: "search",
    placeholder: "Filter by caller or agent",
    "aria-label": "Filter live calls",
    oninput: () => this.#render(),
  });
  #pane = h("div.pane");
  #selectedCallId = null;
  #subscription = new AbortController();

  constructor(context) {
    this.context = context;
    this.overview = new Overview(context);
    this.home = h("a.home", { href: "#/live" }, createIcon("wave"), "Overview");
    this.element = h(
      "div.live",
      {},
      h(
        "aside.calls",
        {},
        h("div.tools", {}, this.home, this.#filter),
        this.#waiting.element,
        this.#calls.element,
      ),
      this.#pane,
    );
    context.stream.subscribe(({ type }) => type === "board" && this.#render());
  }

  selectCall(id) {
    this.#selectedCallId = id || null;
    this.#subscription.abort();
    this.#subscription = new AbortController();
    this.home.ariaCurrent = id ? null : "page";
    this.element.classList.toggle("opened", Boolean(id));
    setChildren(
      this.#pane,
      id ? new LiveCallView(this.context, id, this.#subscription.signal).element : this.overview.element,
    );
    this.context.stream.watchCall(this.#selectedCallId);
    this.#render();
  }

  #render() {
    const { dashboard } = this.context.stream;
    if (!dashboard) return;
    const filterText = this.#filter.value.trim().toLowerCase();
    const matchesFilter = (call) =>
      [formatCallerName(call), call.number, formatName(call.agent), call.human, call.queue]
        .join(" ")
        .toLowerCase()
        .includes(filterText);
    const filterCalls = (calls) =>
      calls.filter(matchesFilter).map((call) => ({ ...call, selected: call.id === this.#selectedCallId }));
    this.#waiting.renderCalls(filterCalls(dashboard.waiting), dashboard.waiting.length, (call) =>
      this.#createWaitingRow(call),
    );
    this.#calls.renderCalls(
      filterCalls(dashboard.calls),
      this.context.isSupervisor ? dashboard.liveCalls - dashboard.waiting.length : dashboard.calls.length,
      createLiveRow,
    );
  }

  #createWaitingRow(call) {
    const acceptCall = async () => {
      await this.context.audioLeg.join(call, "accept");
      location.hash = `/${buildPath("live", call.id)}`;
    };
    const note = call.ringing ? `Ringing ${call.ringing}` : call.reason;
    return [
      createRowLink(
        call,
        h(
          "span.head",
          {},
          h("bdi.name", {}, formatCallerName(call)),
          call.priority < 0 && createPill("Priority", "bad"),
        ),
        h(
          "span.note",
          {},
          h("b.wait", {}, createElapsedTimer(call.queuedAt)),
          ` ${formatName(call.queue)}`,
          note && " · ",
          h("bdi", {}, note),
        ),
      ),
      createButton("Accept", acceptCall, {
        variant: "accept",
        disabled: !call.canAccept,
        title: call.canAccept
          ? null
          : `Not among your queues and skills: ${[call.queue, ...call.skills].join(", ")}`,
      }),
    ];
  }
}

function createLiveRow(call) {
  const name = h("bdi.name", {}, formatCallerName(call));
  return createRowLink(
    call,
    h(
      "span.head",
      {},
      name,
      call.supervisors.length > 0 && createIcon("listen"),
      createStatePill(call),
      createElapsedTimer(call.startedAt),
    ),
  );
}

function createRowLink(call, ...content) {
  return h(
    "a",
    { href: `#/${buildPath("live", call.id)}`, "aria-current": call.selected ? "true" : null },
    content,
  );
}

function createCallList(title, emptyText) {
  const [count, list, empty] = [h("span.count"), h("ul"), createEmptyState(emptyText)];
  return {
    element: h("section", { "aria-label": title }, h("h2", {}, title, count), list, empty),
    renderCalls(calls, total, renderItem) {
      count.textContent = total;
      empty.hidden = total > 0;
      renderKeyedList(list, calls, renderItem);
    },
  };
}
