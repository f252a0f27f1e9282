// dagre places the nodes in columns, from the outside on the left to the ports on the right.

export const [NODE_WIDTH, NODE_HEIGHT] = [184, 48];

export function layOut({ nodes, edges }) {
  const graph = new dagre.graphlib.Graph();
  graph.setGraph({ rankdir: "LR", nodesep: 24, ranksep: 52, marginx: 24, marginy: 24 });
  for (const node of nodes) graph.setNode(node.id, { width: NODE_WIDTH, height: NODE_HEIGHT });
  for (const edge of edges) graph.setEdge(edge.source, edge.target, {});
  dagre.layout(graph);
  const { width, height } = graph.graph();
  return { width, height, centre: (id) => graph.node(id) };
}

export function curve(from, to) {
  const [start, end] = [from.x + NODE_WIDTH / 2, to.x - NODE_WIDTH / 2];
  const middle = (start + end) / 2;
  return `M${start} ${from.y}C${middle} ${from.y} ${middle} ${to.y} ${end} ${to.y}`;
}
