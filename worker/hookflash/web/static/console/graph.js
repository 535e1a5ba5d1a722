// Renders the route graph as SVG, with one call's path or the number of calls at each node.

import { svg } from "../shared/dom.js";
import { formatName, getHueStyle } from "../shared/format.js";
import { computeLayout, NODE_SIZE } from "./graph-layout.js";

const MAX_LABEL_LENGTH = 14;

/** Returns the ID of the graph node that a live call is at. */
export function getCallNodeId(call) {
  return call.state !== "agent" && call.queue ? `queue:${call.queue}` : call.agent;
}

export function createRouteGraph(graph, { active = null, path = [], counts = {} }) {
  const { positions, links, width, height } = computeLayout(graph);
  const steps = [...path, active];
  const isTraversed = ({ from, to }) => steps.some((id, index) => id === from && steps[index + 1] === to);

  const createLink = ({ edges, path: d, twoWay }) => {
    const describeEdge = ({ from, to, kind, label }) =>
      `${from} → ${to}: ${kind}${label && ` when ${label}`}`;
    return svg(
      "path.edge",
      {
        class: edges.some(isTraversed) ? "taken" : edges[0].kind,
        d,
        "marker-start": twoWay && "url(#arrow)",
        "marker-end": "url(#arrow)",
      },
      svg("title", {}, edges.map(describeEdge).join("\n")),
    );
  };
  const createNode = ({ id, kind, description }) => {
    const { x, y } = positions.get(id);
    const label =
      kind === "any" ? "Any agent" : formatName(kind === "queue" ? `${id.slice("queue:".length)} queue` : id);
    const state = id === active ? "active" : path.includes(id) || counts[id] ? "visited" : "idle";
    return svg(
      "g.node.hued",
      {
        class: kind,
        "data-node": id,
        "data-state": state,
        transform: `translate(${x} ${y})`,
        style: kind === "agent" ? getHueStyle(id) : { "--hue": 70 },
      },
      svg("title", {}, [label, description].filter(Boolean).join("\n")),
      svg("rect", {
        x: -NODE_SIZE.width / 2,
        y: -NODE_SIZE.height / 2,
        ...NODE_SIZE,
        rx: kind === "agent" ? 9 : NODE_SIZE.height / 2,
      }),
      svg("text", {}, label.length > MAX_LABEL_LENGTH ? `${label.slice(0, MAX_LABEL_LENGTH - 1)}…` : label),
      counts[id] > 0 &&
        svg(
          "g.badge",
          { transform: `translate(${NODE_SIZE.width / 2 - 6} ${-NODE_SIZE.height / 2})` },
          svg("circle", { r: 11 }),
          svg("text", {}, counts[id]),
        ),
    );
  };
  const arrow = svg(
    "marker",
    {
      id: "arrow",
      viewBox: "0 0 8 8",
      refX: 8,
      refY: 4,
      markerWidth: 8,
      markerHeight: 8,
      markerUnits: "userSpaceOnUse",
      orient: "auto-start-reverse",
    },
    svg("path", { d: "M0 0.5L8 4 0 7.5z" }),
  );
  const description = active
    ? `Routes. The call is at ${formatName(active.replace("queue:", "the queue "))}.`
    : "Routes between agents";
  return svg(
    "svg.graph",
    {
      viewBox: `0 0 ${width} ${height}`,
      role: "img",
      "aria-label": description,
      style: { "--width": `${width}px` },
    },
    arrow,
    links.map(createLink),
    graph.nodes.filter(({ id }) => positions.has(id)).map(createNode),
  );
}
