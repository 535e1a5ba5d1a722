// UI components and formatters that the console's screens share.

import { h, setChildren } from "../shared/dom.js";
import { createIcon } from "../shared/icons.js";
import { formatDuration, formatName, getHueStyle } from "../shared/format.js";

const TOAST_DURATION_MS = 6000;
const LINE_LABELS = { websocket: "Web", room: "Web", sip: "Phone", text: "Text" };
const renderedSignatures = new WeakMap();
let serverClockOffsetSeconds = 0;

/** Renders `element` only if `data` has changed, so that stream updates preserve focus, input and clicks. */
export function renderIfChanged(element, data, render) {
  const signature = JSON.stringify(data);
  if (renderedSignatures.get(element) !== signature) setChildren(element, render(data));
  renderedSignatures.set(element, signature);
  return element;
}

/** Renders one `li` per item, reusing the existing element with the same `id`. */
export function renderKeyedList(list, items, render) {
  const elementsById = new Map([...list.children].map((element) => [element.dataset.id, element]));
  const itemIds = new Set(items.map((item) => String(item.id)));
  for (const [id, element] of elementsById) if (!itemIds.has(id)) element.remove();
  items.forEach((item, index) => {
    const element = elementsById.get(String(item.id)) ?? h("li", { "data-id": item.id });
    const hadFocus = element.contains(document.activeElement);
    renderIfChanged(element, item, render);
    if (list.children[index] !== element) list.insertBefore(element, list.children[index]);
    if (hadFocus && !element.contains(document.activeElement)) element.querySelector("a, button")?.focus();
  });
}

export function setServerTime(now) {
  serverClockOffsetSeconds = now - Date.now() / 1000;
}

function getElapsedSeconds(time) {
  return Date.now() / 1000 + serverClockOffsetSeconds - time;
}

/**
 * Creates a self-updating display of the time elapsed since `time`, in Unix seconds on the server's clock.
 */
export function createElapsedTimer(time) {
  return h("span.number", { "data-since": time }, formatDuration(getElapsedSeconds(time)));
}

setInterval(() => {
  for (const element of document.querySelectorAll("[data-since]"))
    element.textContent = formatDuration(getElapsedSeconds(element.dataset.since));
}, 1000);

export function showToast(message, iconName = "alert") {
  const element = h("p.toast", { role: "alert" }, createIcon(iconName), message);
  document.querySelector(".toast")?.remove();
  document.body.append(element);
  setTimeout(() => element.remove(), TOAST_DURATION_MS);
}

/** Wraps `callback` in an event handler that ignores events while it runs and shows errors in a toast. */
export function createAsyncHandler(callback) {
  let isRunning = false;
  return async (event) => {
    if (event?.type === "submit") event.preventDefault();
    if (isRunning) return;
    isRunning = true;
    try {
      await callback(event);
    } catch (error) {
      showToast(error.message);
    } finally {
      isRunning = false;
    }
  };
}

export function createButton(label, callback, { variant, iconName, ...attributes } = {}) {
  return h(
    "button.button",
    { type: "button", class: variant, onclick: createAsyncHandler(callback), ...attributes },
    iconName && createIcon(iconName),
    label,
  );
}

/** Shows a modal form. Resolves to its values, or to null if it is canceled. */
export function showFormDialog(title, body, { confirmLabel, variant = "primary" }) {
  const cancel = h("button.button", { type: "button", onclick: () => dialog.close() }, "Cancel");
  const form = h(
    "form",
    { method: "dialog" },
    h("h2", {}, title),
    body,
    h("footer", {}, cancel, h("button.button", { class: variant, value: "yes" }, confirmLabel)),
  );
  const dialog = h("dialog", { "aria-label": title }, form);
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) =>
    dialog.addEventListener("close", () => {
      dialog.remove();
      resolve(dialog.returnValue ? Object.fromEntries(new FormData(form)) : null);
    }),
  );
}

export function createField(label, control) {
  return h("label.field", {}, label, control);
}

/** `choices` is a list of [value, label] pairs. */
export function createSelect(attributes, choices, selectedValue) {
  return h(
    "select",
    attributes,
    choices.map(([value, label]) => h("option", { value, selected: value === selectedValue }, label)),
  );
}

export function createTable(headings, body) {
  return h(
    "table",
    {},
    h(
      "thead",
      {},
      h(
        "tr",
        {},
        headings.map((heading) => h("th", { scope: "col" }, heading)),
      ),
    ),
    body,
  );
}

export function createTableRow(cells, attributes = {}) {
  return h(
    "tr",
    attributes,
    cells.map((cell) => h("td", {}, cell)),
  );
}

export function createSection(title, ...body) {
  return h("section.box", {}, h("h3", {}, title), body);
}

export function createEmptyState(text) {
  return h("p.nothing", {}, text);
}

export function createPill(text, severity) {
  return h("span.pill", { class: severity }, text);
}

export function createAgentPill(agent) {
  return h("span.pill.hued", { style: getHueStyle(agent) }, formatName(agent));
}

export function createAgentPath(path) {
  return h(
    "span.path",
    {},
    path.map((agent, index) => [index > 0 && createIcon("next"), createAgentPill(agent)]),
  );
}

export function createDefinitionList(values, emptyText = "Nothing yet.") {
  const entries = Object.entries(values ?? {});
  if (!entries.length) return createEmptyState(emptyText);
  return h(
    "dl.facts",
    {},
    entries.map(([name, value]) => [
      h("dt", {}, formatName(name)),
      h("dd", { dir: "auto" }, formatValue(value)),
    ]),
  );
}

export function formatValue(value) {
  return typeof value === "string" ? value : (JSON.stringify(value) ?? "");
}

export function formatLineName(line) {
  return LINE_LABELS[line] ?? formatName(line);
}

export function formatCallerName({ name, number, line, id }) {
  return name ?? number ?? `${formatLineName(line)} caller ${id.slice(-4)}`;
}

export function formatDateTime(time) {
  return time
    ? new Date(time * 1000).toLocaleString([], { dateStyle: "medium", timeStyle: "short" })
    : "Never";
}

export function formatMilliseconds(duration) {
  return duration < 1000 ? `${Math.round(duration)} ms` : `${(duration / 1000).toFixed(1)} s`;
}
