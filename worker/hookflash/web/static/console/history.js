// The call history screen. Its filters are stored in the URL fragment, so the Back button restores them.

import { h, setChildren } from "../shared/dom.js";
import { createIcon } from "../shared/icons.js";
import { formatDuration, formatName } from "../shared/format.js";
import { buildPath } from "./api.js";
import { PagedTable } from "./paged-table.js";
import {
  createAgentPath,
  formatCallerName,
  formatDateTime,
  formatLineName,
  createPill,
  createTableRow,
  createSelect,
} from "./ui.js";

const SEARCH_DEBOUNCE_MS = 200;
const MAX_PATH_AGENTS = 4;
const STATUSES = [
  ["", "Any status"],
  ["live", "Live"],
  ["ended", "Ended"],
  ["cut", "Cut off"],
];

export async function createHistoryScreen({ agents }, query) {
  const initialFilters = Object.fromEntries(new URLSearchParams(query));
  const calls = new PagedTable(
    ["Caller", "Started", "Length", "Agents", "Turns", "Outcome"],
    "calls",
    createCallRow,
    "No calls match.",
  );
  const exportLinks = h("span.exports");
  let debounceTimer;

  const runSearch = () => {
    const { from, to, ...filters } = Object.fromEntries(new FormData(form));
    const toSearchParams = (values) =>
      new URLSearchParams(Object.entries(values).filter(([, value]) => value));
    const toUnixSeconds = (day, time) => day && new Date(`${day}T${time}`).getTime() / 1000;
    const searchParams = toSearchParams({
      ...filters,
      since: toUnixSeconds(from, "00:00"),
      until: toUnixSeconds(to, "24:00"),
    });
    if (form.isConnected)
      history.replaceState(null, "", `#/history?${toSearchParams({ ...filters, from, to })}`);
    const createExportLink = (format) =>
      h(
        "a.button",
        { href: `/api/calls/export?format=${format}&${searchParams}`, download: true },
        createIcon("download"),
        format.toUpperCase(),
      );
    setChildren(exportLinks, createExportLink("csv"), createExportLink("jsonl"));
    return calls.load(`calls?${searchParams}`);
  };
  const scheduleSearch = () => {
    clearTimeout(debounceTimer);
    debounceTimer = setTimeout(runSearch, SEARCH_DEBOUNCE_MS);
  };
  const form = h(
    "form.filters",
    { role: "search", oninput: scheduleSearch, onsubmit: (event) => event.preventDefault() },
    h("input", {
      type: "search",
      name: "q",
      value: initialFilters.q,
      maxlength: 200,
      "aria-label": "Search calls",
      placeholder: "Search words, numbers, names or ids",
    }),
    createSelect(
      { name: "agent", "aria-label": "Agent" },
      [["", "Any agent"], ...agents.map((agent) => [agent, formatName(agent)])],
      initialFilters.agent,
    ),
    createSelect({ name: "status", "aria-label": "Status" }, STATUSES, initialFilters.status),
    h("input", { type: "date", name: "from", value: initialFilters.from, "aria-label": "From" }),
    h("input", { type: "date", name: "to", value: initialFilters.to, "aria-label": "To" }),
    h(
      "label.choice",
      {},
      h("input", {
        type: "checkbox",
        name: "escalated",
        value: "true",
        checked: Boolean(initialFilters.escalated),
      }),
      "Escalated",
    ),
  );
  await runSearch();
  return h("div.page", {}, h("header", {}, h("h1", {}, "History"), exportLinks), form, calls.element);
}

export function createOutcomePills({ status, endReason, queue, errors }) {
  const state =
    { live: createPill("Live", "good"), cut: createPill("Cut off", "bad") }[status] ??
    createPill(formatName(endReason ?? "ended"));
  return h(
    "span.path",
    {},
    state,
    queue && createPill("Escalated", "warn"),
    errors > 0 && createPill(`${errors} error${errors > 1 ? "s" : ""}`, "bad"),
  );
}

function createCallRow(call) {
  const omittedCount = call.path.length - MAX_PATH_AGENTS;
  return createTableRow(
    [
      [
        h(
          "a.whole-row",
          { href: `#/${buildPath("history", call.id)}` },
          h("bdi", {}, formatCallerName(call)),
        ),
        h("small", {}, formatLineName(call.line)),
      ],
      formatDateTime(call.startedAt),
      h("span.number", {}, call.durationMs == null ? "–" : formatDuration(call.durationMs / 1000)),
      [
        createAgentPath(call.path.slice(0, MAX_PATH_AGENTS)),
        omittedCount > 0 && h("small", {}, `+${omittedCount}`),
      ],
      call.turns,
      createOutcomePills(call),
    ],
    { class: "linked" },
  );
}
