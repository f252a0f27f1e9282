// One resource: why it works or does not, its fields, its traffic, its rows and its history.

import { get } from "../lib/api.js";
import { button, card, empty, facts, heading } from "../lib/components.js";
import { h } from "../lib/dom.js";
import { findings, verdict } from "../lib/findings.js";
import { nameOf, plain } from "../lib/format.js";
import { href } from "../lib/links.js";
import { live } from "../lib/live.js";
import { trafficPlot } from "../lib/plot.js";
import { may, projectName } from "../lib/session.js";
import { drops } from "./drops.js";
import { history } from "./history.js";
import { ovnRows } from "./ovn-rows.js";

export const KINDS = {
  port: { title: "Port", path: "ports", carriesTraffic: true },
  router: { title: "Router", path: "routers", carriesTraffic: true },
  floatingip: { title: "Floating IP", path: "floatingips", carriesTraffic: true },
  network: { title: "Network", path: "networks" },
  subnet: { title: "Subnet", path: "subnets" },
  security_group: { title: "Security group", path: "security-groups" },
};
// The fields that name resources with a page of their own.
const REFERENCES = {
  network_id: "network",
  floating_network_id: "network",
  port_id: "port",
  router_id: "router",
  subnets: "subnet",
  security_groups: "security_group",
};
const FIRST = [
  "status",
  "admin_state_up",
  "fixed_ips",
  "mac_address",
  "cidr",
  "binding:host_id",
  ...Object.keys(REFERENCES),
];
const MOST_NAMED = 8;
const LEFT_OUT = ["id", "name", "tenant_id", "project_id"];

export function resource({ view: kind, id }) {
  const render = (reply) => page(kind, reply[kind]);
  return live(() => get([KINDS[kind].path, id]), render, { className: "stack" });
}

function page(kind, item) {
  const { title, path, carriesTraffic } = KINDS[kind];
  const { id, project_id } = item;
  const network_id = kind === "network" ? id : item.network_id;
  const counted = (what, render) =>
    live(
      () =>
        get([path, id, what]).catch((error) =>
          error.type === "TrafficNotCounted" ? null : Promise.reject(error),
        ),
      (reply) => (reply ? render(reply) : empty("This cloud does not count traffic.")),
      { seconds: 15 },
    );
  const main = [
    carriesTraffic &&
      live(() => get(["explanations", kind, id]), explanation, { seconds: 30, className: "stack" }),
    kind === "port" && card("Recent drops", counted("flows", drops)),
    may("get_ovn_rows") &&
      card(
        "OVN rows",
        live(() => get(["ovn-rows", kind, id]), ovnRows),
      ),
    card(
      "History",
      live(() => get("history", { kind, resource: id, limit: 30 }), history),
      "Newest first",
    ),
  ];
  const side = [
    carriesTraffic && card("Traffic", counted("traffic", traffic)),
    card("State", fields(item)),
  ];
  document.title = `${nameOf(item)} · Deuteron`;
  return [
    heading(
      nameOf(item),
      [title, projectName(project_id), id].filter(Boolean).join(" · "),
      kind === "port" && [
        button(href("trace", { source: id }), "Trace from here"),
        button(href("trace", { target: id }), "Trace to here"),
      ],
      button(href("topology", network_id ? { network_id } : { project_id }), "Show in topology"),
    ),
    h(
      "div",
      { class: "columns" },
      h("div", { class: "stack" }, main),
      h("div", { class: "stack" }, side),
    ),
  ];
}

const traffic = (reply) =>
  reply.traffic.recent.length
    ? trafficPlot(reply.traffic)
    : empty("No traffic has been counted yet.");

function explanation({ explanation: { chains } }) {
  const fault = chains.flatMap((chain) => chain.links).find((step) => step.state === "broken");
  const steps = chains.map((chain) => [
    chains.length > 1 && h("p", { class: "subheading" }, `${chain.kind} ${nameOf(chain)}`),
    findings(chain.links),
  ]);
  return [
    fault
      ? verdict("broken", `It fails at the step ${fault.name}`, fault.text)
      : verdict("ok", "Every step works"),
    card("Explanation", steps, "Times are UTC"),
  ];
}

function fields(item) {
  const rank = (name) => (FIRST.includes(name) ? FIRST.indexOf(name) : FIRST.length);
  const names = Object.keys(item).filter((name) => !LEFT_OUT.includes(name) && plain(item[name]));
  return facts(
    names.sort((a, b) => rank(a) - rank(b)).map((name) => [name, value(name, item[name])]),
  );
}

/** Without a text, it shows the id until the name has arrived. The user may not be able to read that. */
function linkTo(kind, id, text) {
  const anchor = h("a", { href: href([kind, id]) }, text || id);
  const rename = (reply) => (anchor.textContent = reply[kind].name || id);
  if (!text) get([KINDS[kind].path, id], { fields: "name" }).then(rename, () => {});
  return h("p", {}, anchor);
}

function value(name, given) {
  if (name === "fixed_ips")
    return given.map((each) => linkTo("subnet", each.subnet_id, each.ip_address));
  if (name === "security_group_rules") return given.map(rule).join("\n");
  return Object.hasOwn(REFERENCES, name)
    ? [given].flat().map((id, at) => linkTo(REFERENCES[name], id, at >= MOST_NAMED && id))
    : plain(given);
}

function rule({
  direction,
  ethertype,
  protocol,
  port_range_min: low,
  port_range_max: high,
  ...more
}) {
  const remote =
    more.remote_ip_prefix ?? more.remote_group_id ?? more.remote_address_group_id ?? "anywhere";
  const ports = [...new Set([low, high])].filter((port) => port !== null).join("-");
  return [
    direction,
    ethertype,
    protocol ?? "any",
    ports,
    direction === "ingress" ? "from" : "to",
    remote,
  ]
    .filter(Boolean)
    .join(" ");
}
