import { svg } from "./dom.js";

const HANDSET_PATH =
  "M6 3.5h2.6L10.4 8 8.2 9.8a12.5 12.5 0 0 0 6 6l1.8-2.2 4.5 1.8V18a2.4 2.4 0 0 1-2.6 2.5C10.2 20 4 13.8 3.5 6.1A2.4 2.4 0 0 1 6 3.5z";
const MICROPHONE_PATH = "M9 6a3 3 0 0 1 6 0v5a3 3 0 0 1-6 0zM5.5 11a6.5 6.5 0 0 0 13 0M12 17.5V21";
const CIRCLE_PATH = "M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18z";

const ICON_PATHS = {
  phone: HANDSET_PATH,
  "hang-up": HANDSET_PATH,
  microphone: MICROPHONE_PATH,
  muted: `${MICROPHONE_PATH}M4 3l16 18`,
  keypad: [5, 12, 19]
    .flatMap((y) => [5, 12, 19].map((x) => `M${x - 1} ${y}a1 1 0 1 0 2 0 1 1 0 1 0-2 0`))
    .join(""),
  send: "M12 19V5M6 11l6-6 6 6",
  down: "M6 9l6 6 6-6",
  back: "M15 6l-6 6 6 6",
  next: "M9 6l6 6-6 6",
  close: "M6 6l12 12M18 6L6 18",
  check: "M5 12.5l4.5 4.5L19 7.5",
  alert: `${CIRCLE_PATH}M12 7.5V13M12 16.5v.01`,
  clock: `${CIRCLE_PATH}M12 7v5l3 2`,
  search: "M10.5 4a6.5 6.5 0 1 0 0 13 6.5 6.5 0 0 0 0-13zM15.5 15.5L20 20",
  listen: "M4 15v-3a8 8 0 0 1 16 0v3M4 14h3.5v6H6a2 2 0 0 1-2-2zM20 14h-3.5v6H18a2 2 0 0 0 2-2z",
  whisper: "M6 4h12a2 2 0 0 1 2 2v8a2 2 0 0 1-2 2h-7l-5 4v-4a2 2 0 0 1-2-2V6a2 2 0 0 1 2-2z",
  person: "M12 4a4 4 0 1 0 0 8 4 4 0 0 0 0-8zM4.5 20.5c.8-3.3 3.7-5 7.5-5s6.7 1.7 7.5 5",
  swap: "M4 8h15M15 4l4 4-4 4M20 16H5M9 12l-4 4 4 4",
  return: "M9 5L4 10l5 5M4 10h10a5 5 0 0 1 0 10h-3",
  tool: "M8 7l-5 5 5 5M16 7l5 5-5 5",
  download: "M12 4v11M7 11l5 5 5-5M5 20h14",
  wave: "M4 10v4M8 7v10M12 4v16M16 8v8M20 10.5v3",
};

export function createIcon(name) {
  return svg(
    "svg.icon",
    { class: name === "hang-up" && name, viewBox: "0 0 24 24", "aria-hidden": true },
    svg("path", { d: ICON_PATHS[name] }),
  );
}
