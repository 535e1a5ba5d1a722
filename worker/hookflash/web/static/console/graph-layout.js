// Layered top-down layout of the route graph. Each agent is one row below the first agent that routes to it,
// and queues are in the last row. A link that spans several rows gets a dummy node in each row between its
// ends, so that it never passes behind a real node.

export const NODE_SIZE = { width: 108, height: 34 };
const GAP = { x: 24, y: 36 };
const MARGIN = 12;
const MAX_NODES_PER_ROW = 6;
const SWEEP_COUNT = 3;

/**
 * Returns the center of each node in `positions`, and one link with an SVG `path` for each connected pair.
 */
export function computeLayout(graph) {
  const rows = assignRows(graph);
  const getDepth = (id) => rows.findIndex((row) => row.includes(id));
  const links = groupEdgesIntoLinks(
    graph.edges.filter(({ from, to }) => from !== to && getDepth(from) >= 0 && getDepth(to) >= 0),
  );
  const dummyIds = new Set();
  for (const link of links) {
    const [start, end] = [getDepth(link.from), getDepth(link.to)];
    const step = Math.sign(end - start);
    link.nodeIds = [link.from];
    for (let depth = start + step; depth !== end; depth += step) {
      // Links that share an end node share their dummy nodes, which bundles them.
      const dummyId = `${depth} ${step} ${step > 0 ? link.to : link.from}`;
      if (!dummyIds.has(dummyId)) rows[depth].push(dummyId);
      dummyIds.add(dummyId);
      link.nodeIds.push(dummyId);
    }
    link.nodeIds.push(link.to);
  }
  reduceCrossings(rows, links);

  const getNodeWidth = (id) => (dummyIds.has(id) ? -GAP.x / 3 : NODE_SIZE.width);
  const getRowWidth = (row) => row.reduce((sum, id) => sum + getNodeWidth(id) + GAP.x, -GAP.x);
  const width = Math.max(...rows.map(getRowWidth)) + 2 * MARGIN;
  const positions = new Map();
  rows.forEach((row, depth) => {
    let left = (width - getRowWidth(row)) / 2;
    for (const id of row) {
      positions.set(id, {
        x: left + getNodeWidth(id) / 2,
        y: MARGIN + depth * (NODE_SIZE.height + GAP.y) + NODE_SIZE.height / 2,
      });
      left += getNodeWidth(id) + GAP.x;
    }
  });
  for (const link of links) link.path = buildLinkPath(link.nodeIds.map((id) => positions.get(id)));
  return { positions, links, width, height: rows.length * (NODE_SIZE.height + GAP.y) - GAP.y + 2 * MARGIN };
}

export function assignRows({ entry, nodes, edges }) {
  const rows = [];
  const getNodeIds = (kind) => nodes.filter((node) => node.kind === kind).map((node) => node.id);
  const unplaced = new Set(getNodeIds("agent"));
  const addRow = (row) => {
    for (const id of row) unplaced.delete(id);
    for (let start = 0; start < row.length; start += MAX_NODES_PER_ROW)
      rows.push(row.slice(start, start + MAX_NODES_PER_ROW));
  };
  const getUnplacedTargets = (row) => {
    const targets = edges.filter((edge) => row.includes(edge.from)).map((edge) => edge.to);
    return [...new Set(targets)].filter((id) => unplaced.has(id));
  };
  for (let row = [entry]; row.length; row = getUnplacedTargets(row)) addRow(row);
  addRow([...unplaced]);
  addRow([...getNodeIds("queue"), ...getNodeIds("any")]);
  return rows;
}

function groupEdgesIntoLinks(edges) {
  const pairs = Map.groupBy(edges, ({ from, to }) => [from, to].sort().join("\n"));
  return [...pairs.values()].map((edges) => {
    const [{ from, to }] = edges;
    return { from, to, edges, twoWay: edges.some((edge) => edge.from === to || edge.returns) };
  });
}

/** Barycenter heuristic: sorts each row by the mean position of its nodes' neighbors in the adjacent row. */
function reduceCrossings(rows, links) {
  const segments = links.flatMap(({ nodeIds }) =>
    nodeIds.slice(1).map((nodeId, index) => [nodeIds[index], nodeId]),
  );
  const getRelativePosition = (row, id) => (row.indexOf(id) + 0.5) / row.length;
  const sweepRows = (orderedRows) =>
    orderedRows.slice(1).forEach((row, index) => {
      const previousRow = orderedRows[index];
      const getBarycenter = (id) => {
        const neighbors = segments
          .filter((segment) => segment.includes(id))
          .flatMap((segment) => segment.filter((end) => previousRow.includes(end)));
        const sum = neighbors.reduce((total, end) => total + getRelativePosition(previousRow, end), 0);
        return neighbors.length ? sum / neighbors.length : getRelativePosition(row, id);
      };
      const barycenters = new Map(row.map((id) => [id, getBarycenter(id)]));
      row.sort((first, second) => barycenters.get(first) - barycenters.get(second));
    });
  for (let count = 0; count < SWEEP_COUNT; count++) {
    sweepRows(rows.toReversed());
    sweepRows(rows);
  }
}

function buildLinkPath(points) {
  const [from, to] = [points[0], points.at(-1)];
  const direction = Math.sign(to.y - from.y);
  if (!direction) return buildSameRowPath(from, to);
  const halfExtent = (direction * NODE_SIZE.height) / 2;
  const getAnchorX = (node, toward) =>
    node.x + Math.max(-0.4, Math.min(0.4, (toward.x - node.x) / 400)) * NODE_SIZE.width;
  let [x, y] = [getAnchorX(from, points[1]), from.y + halfExtent];
  let path = `M${x} ${y}`;
  for (const point of points.slice(1)) {
    const [nextX, nextY] = [point === to ? getAnchorX(to, points.at(-2)) : point.x, point.y - halfExtent];
    path += `C${x} ${(y + nextY) / 2} ${nextX} ${(y + nextY) / 2} ${nextX} ${nextY}`;
    [x, y] = [nextX, point.y + halfExtent];
    if (point !== to) path += `V${y}`;
  }
  return path;
}

function buildSameRowPath(from, to) {
  const halfExtent = (Math.sign(to.x - from.x) * NODE_SIZE.width) / 2;
  if (Math.abs(to.x - from.x) < 2 * NODE_SIZE.width)
    return `M${from.x + halfExtent} ${from.y}H${to.x - halfExtent}`;
  const top = from.y - NODE_SIZE.height / 2;
  return `M${from.x} ${top}C${from.x} ${top - GAP.y / 2} ${to.x} ${top - GAP.y / 2} ${to.x} ${top}`;
}
