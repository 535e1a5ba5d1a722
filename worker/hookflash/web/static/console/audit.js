// The audit log screen.

import { h } from "../shared/dom.js";
import { formatName } from "../shared/format.js";
import { buildPath } from "./api.js";
import { PagedTable } from "./paged-table.js";
import { formatDateTime, formatValue, createTableRow } from "./ui.js";

export async function createAuditScreen() {
  const entries = new PagedTable(
    ["When", "Who", "Did", "Call", "Detail"],
    "entries",
    createEntryRow,
    "Nothing yet.",
  );
  await entries.load("audit?limit=50");
  return h("div.page", {}, h("header", {}, h("h1", {}, "Audit")), entries.element);
}

function createEntryRow({ at, user, action, callId, detail }) {
  const callLink =
    callId && h("a", { href: `#/${buildPath("history", callId)}` }, h("code", {}, callId.slice(0, 12)));
  const details = Object.entries(detail ?? {}).map(([name, value]) => `${name}: ${formatValue(value)}`);
  return createTableRow([
    formatDateTime(at),
    h("b", {}, user),
    formatName(action),
    callLink,
    details.join(", "),
  ]);
}
