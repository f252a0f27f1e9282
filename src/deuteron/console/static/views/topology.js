import { drawGraph } from "../graph/draw.js";
import { get } from "../lib/api.js";
import { badge, button, choices, empty, footnote, heading, muted } from "../lib/components.js";
import { h } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { href } from "../lib/links.js";
import { live } from "../lib/live.js";
import { projectName, seesAll } from "../lib/session.js";

export function topology({ query }) {
  const { project_id, host, network_id, group_by, colour = "health" } = query;
  const scope = { project_id, host, network_id, group_by };
  const isNarrowed = Boolean(project_id || host || network_id);
  const view = {};

  function render({ topology: found }) {
    if (found.groups.length) return groups(found, colour);
    if (!found.nodes.length)
      return h("div", { class: "card" }, empty("There is nothing to draw here yet."));
    const note =
      found.truncated && footnote("Some networks or routers are left out. The search finds them.");
    return h("div", { class: "card full" }, drawGraph(found, { colourBy: colour, view }), note);
  }

  const options = (name, current, values, others) =>
    Object.entries(values).map(([text, value]) => [
      text,
      href("topology", { ...others, [name]: value }),
      value === current,
    ]);
  const colours = { Health: "health", Project: "project", ...(seesAll() && { Host: "host" }) };
  const groupings = { Auto: undefined, Project: "project", Host: "host" };
  return [
    heading(
      "Topology",
      subtitle(scope),
      isNarrowed && button(href("topology", { colour }), "Show all"),
      seesAll() &&
        !isNarrowed &&
        choices("Group by", options("group_by", group_by, groupings, { colour })),
      !group_by && choices("Colour by", options("colour", colour, colours, scope)),
    ),
    live(() => get("topology", scope), render, { seconds: 30 }),
  ];
}

function subtitle({ project_id, host, network_id }) {
  if (network_id) return "One network, with its routers and ports";
  if (host) return `The ports on ${host}`;
  if (project_id) return `The project ${projectName(project_id)}`;
  return "From the outside on the left to the ports on the right";
}

function groups({ groups: items, truncated }, colour) {
  const tiles = items.map(({ id, kind, state, ports, faulty_ports: faults }) =>
    h(
      "a",
      {
        class: "card tile",
        href: href("topology", { [kind === "host" ? "host" : "project_id"]: id, colour }),
      },
      h("strong", {}, kind === "host" ? id : projectName(id)),
      muted(count(ports, "port")),
      badge(state, faults ? count(faults, "fault") : state === "ok" ? "no fault" : "not counted"),
    ),
  );
  const note =
    truncated &&
    footnote(`These are the ${items.length} with the most faults, and then the most ports.`);
  return [h("div", { class: "tiles" }, tiles), note];
}
