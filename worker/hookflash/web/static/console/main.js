// Entry point: signs in, renders the page layout, and shows the screen that the URL fragment selects.

import { h, setChildren } from "../shared/dom.js";
import { getHueStyle } from "../shared/format.js";
import { requestApi } from "./api.js";
import { createAuditScreen } from "./audit.js";
import { createDutySwitch } from "./duty.js";
import { assignRows } from "./graph-layout.js";
import { AudioLeg } from "./audio-leg.js";
import { createHistoryScreen } from "./history.js";
import { LiveScreen } from "./live.js";
import { createRecordScreen } from "./record.js";
import { signIn } from "./sign-in.js";
import { DashboardStream } from "./dashboard-stream.js";
import { createUsersScreen } from "./users.js";
import { createButton, createEmptyState, setServerTime } from "./ui.js";

const SUPERVISOR_SCREENS = {
  history: (context, id, query) =>
    id ? createRecordScreen(context, id) : createHistoryScreen(context, query),
  team: createUsersScreen,
  audit: createAuditScreen,
};

const me = await signIn();
addEventListener("signedout", () => location.reload());

const graph = await requestApi("live/graph");
const agents = graph.nodes.filter((node) => node.kind === "agent").map((node) => node.id);
// Assign hues in layout order, so that an agent has the same color on every screen.
assignRows(graph)
  .flat()
  .filter((id) => agents.includes(id))
  .forEach(getHueStyle);

const stream = new DashboardStream();
/** Shared state that is passed to every screen. */
const context = {
  me,
  isSupervisor: me.role === "supervisor",
  graph,
  agents,
  stream,
  audioLeg: new AudioLeg(me, stream),
};

const screens = context.isSupervisor ? SUPERVISOR_SCREENS : {};
const links = ["live", ...Object.keys(screens)].map((name) => h("a", { href: `#/${name}` }, name));
const offlineBanner = h(
  "p.offline",
  { role: "alert", hidden: true },
  "The connection to the server is lost, so this screen is out of date. Reconnecting…",
);
const main = h("main");
const signOut = () => requestApi("logout", "POST").then(() => location.reload());

setChildren(
  document.body,
  h(
    "header.top",
    {},
    h("span.brand", {}, h("img", { src: "/static/logo.svg", alt: "", width: 26, height: 26 }), "hookflash"),
    h("nav", {}, links),
    createDutySwitch(stream),
    h("span.me", {}, h("b", {}, me.name), me.role),
    createButton("Sign out", signOut, { variant: "plain" }),
  ),
  offlineBanner,
  main,
  context.audioLeg.element,
);

stream.subscribe((message) => {
  offlineBanner.hidden = stream.connected;
  if (message.type !== "board") return;
  setServerTime(message.now);
  document.title = `${message.waiting.length ? `(${message.waiting.length} waiting) ` : ""}hookflash console`;
});

const liveScreen = new LiveScreen(context);

async function showScreen() {
  const fragment = location.hash;
  if (fragment.startsWith("#login=")) return location.reload();
  const [path, query] = fragment.slice(2).split("?");
  const [requestedName, id] = path.split("/").map(decodeURIComponent);
  const name = Object.hasOwn(screens, requestedName) ? requestedName : "live";
  for (const link of links) link.ariaCurrent = link.textContent === name ? "page" : null;
  liveScreen.selectCall(requestedName === "live" ? id : null);
  const screen =
    name === "live"
      ? liveScreen.element
      : await screens[name](context, id, query).catch((error) => createEmptyState(error.message));
  if (fragment === location.hash && screen !== main.firstChild) setChildren(main, screen);
}

addEventListener("hashchange", showScreen);
showScreen();
