// A trace names the ports and routers that a packet meets. This adds what lies between them.

/** The nodes after `from`, up to the nearest that is wanted. No other router is crossed. */
function between({ nodes, edges }, from, isWanted) {
  const byId = new Map(nodes.map((node) => [node.id, node]));
  const ways = new Map([[from, []]]);
  for (const [id, way] of ways) {
    if (isWanted(byId.get(id))) return way;
    if (id !== from && byId.get(id).kind === "router") continue;
    for (const { source, target } of edges) {
      const next = source === id ? target : target === id && source;
      if (next && !ways.has(next)) ways.set(next, [...way, next]);
    }
  }
  return null;
}

const isOutside = (node) => node.kind === "external_network";

export function pathOf(topology, steps) {
  const drawn = new Set(topology.nodes.map((node) => node.id));
  const path = [];
  let branchesAt;
  for (const { name, state, resource_id: id } of steps) {
    // What follows the arrival is about the reply, or about the ends.
    if (["reply", "status", "tunnel", "probe"].includes(name)) continue;
    // The way to each member of a load balancer starts from the same place.
    if (name === "member" && path.length) path.push((branchesAt ??= path.at(-1)));
    if (drawn.has(id) && !path.length) {
      const wayIn = steps[0].resource_id ? null : between(topology, id, isOutside);
      path.push(...(wayIn ?? []).reverse(), id);
    } else if (drawn.has(id)) {
      path.push(...(between(topology, path.at(-1), (node) => node.id === id) ?? [id]));
    } else if (name === "to" && state === "ok" && path.length) {
      path.push(...(between(topology, path.at(-1), isOutside) ?? []));
    }
  }
  return path;
}
