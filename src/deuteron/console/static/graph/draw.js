// Draws a topology as SVG. Each node is a link, so the keyboard and screen readers reach it.

import { svg } from "../lib/dom.js";
import { isFault } from "../lib/findings.js";
import { nameOf } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { href } from "../lib/links.js";
import { projectName, seesAll } from "../lib/session.js";
import { colouring } from "./colours.js";
import { NODE_HEIGHT, NODE_WIDTH, curve, layOut } from "./layout.js";
import { viewport } from "./viewport.js";

const shortened = (text, most) =>
  [...text].length > most ? `${[...text].slice(0, most - 1).join("")}…` : text;

function target({ kind, id, host }) {
  if (kind === "ports") return href("topology", { network_id: id.split("/")[0] });
  if (kind === "gateway") return href("hosts", { host });
  return href([{ external_network: "network", balancer: "port" }[kind] ?? kind, id]);
}

/** `path`: the ids of the nodes that a packet visits, in order. */
export function drawGraph(topology, { colourBy, path = [], view = {} }) {
  const { width, height, centre } = layOut(topology);
  const colours = colouring(topology.nodes, colourBy);
  const isLeg = (from, to) => path.some((id, at) => id === from && path[at + 1] === to);
  const edges = topology.edges.map(({ source, target: to }) => {
    const [isForwards, isBackwards] = [isLeg(source, to), isLeg(to, source)];
    const classes = ["edge", (isForwards || isBackwards) && "on-path", isBackwards && "backwards"];
    return svg("path", { class: classes, d: curve(centre(source), centre(to)) });
  });
  const nodes = topology.nodes
    .toSorted((a, b) => centre(a.id).x - centre(b.id).x || centre(a.id).y - centre(b.id).y)
    .map((node) => drawNode(node, centre(node.id), colours, path));
  const drawing = svg(
    "svg",
    { viewBox: `0 0 ${width} ${height}`, class: path.length > 0 && "has-path" },
    edges,
    nodes,
  );
  return [viewport(drawing, width, height, view), colours.legend];
}

function drawNode(node, { x, y }, colours, path) {
  const owner = seesAll() && projectName(node.project_id);
  // Many projects give their routers the same name.
  const name = node.kind === "router" && owner ? `${nameOf(node)} · ${owner}` : nameOf(node);
  const title = `${node.kind.replace("_", " ")} ${nameOf(node)}: ${node.text}`;
  const classes = [
    ...[
      "node",
      colours.tone(node),
      isFault(node) && "is-faulty",
      node.kind === "ports" && "is-group",
    ],
    ...[path.includes(node.id) && "on-path", path.at(-1) === node.id && "is-end"],
  ];
  const size = { width: 18, height: 18 };
  return svg(
    "a",
    {
      href: target(node),
      class: classes,
      "aria-label": title,
      transform: `translate(${x - NODE_WIDTH / 2} ${y - NODE_HEIGHT / 2})`,
    },
    svg("title", {}, [title, ...node.addresses, owner, node.host].filter(Boolean).join("\n")),
    svg("rect", { class: "box", width: NODE_WIDTH, height: NODE_HEIGHT, rx: 9 }),
    svg("rect", { class: "plate", x: 8, y: 8, width: 32, height: 32, rx: 7 }),
    icon(node.kind, { x: 15, y: 15, ...size }),
    svg("text", { class: "name", x: 48, y: 21 }, shortened(name, 18)),
    svg("text", { x: 48, y: 37 }, shortened(colours.caption(node), 24)),
    svg(
      "g",
      { class: ["mark", node.state], transform: `translate(${NODE_WIDTH - 4} 3)` },
      svg("circle", { r: 10 }),
      icon(node.state, { x: -8, y: -8, width: 16, height: 16 }),
    ),
  );
}
