import { get } from "../lib/api.js";
import { badge, card, empty, footnote, heading, muted, table } from "../lib/components.js";
import { fill, h } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { href, link } from "../lib/links.js";
import { live } from "../lib/live.js";
import { may, projectName } from "../lib/session.js";
import { askToDrain } from "./drain.js";

const SECONDS = 20;
const trouble = (host) =>
  2 * !host.alive + Boolean(host.down_tunnels?.length || host.agents.some((agent) => !agent.alive));

export function hosts({ query }) {
  const routers = h("div");
  let routerList;
  const list = live(() => get("hosts"), render, { seconds: SECONDS, className: "stack" });
  const refresh = () => [list, routerList].forEach((each) => each?.refresh());

  function render({ hosts: all }) {
    const sorted = all.toSorted((a, b) => trouble(b) - trouble(a));
    const [gateways, others] = [true, false].map((wanted) =>
      sorted.filter((host) => host.is_gateway === wanted),
    );
    const chosen = (gateways.find((host) => host.host === query.host) ?? gateways[0])?.host;
    if (chosen && !routerList) {
      routerList = live(() => get(["hosts", chosen, "routers"]), routerTable, { seconds: SECONDS });
      fill(routers, card(`Routers on ${chosen}`, routerList, "Each with its hosts, by priority"));
    }
    return [
      card(
        "Gateways",
        gateways.length ? gatewayTable(gateways, refresh) : empty("No host is a gateway."),
      ),
      query.host && routerList && routers,
      card(
        "Compute hosts",
        others.length ? computeTable(others) : empty("No other host has registered in OVN."),
      ),
      !query.host && routerList && routers,
    ];
  }

  return [heading("Hosts", "Liveness, tunnels, and the routers that each gateway carries"), list];
}

const liveness = (host) => (host.alive ? badge("ok", "alive") : badge("broken", "dead"));

function tunnels({ down_tunnels: down }) {
  if (down === null) return muted("not reported");
  if (!down.length) return badge("ok", "none down");
  return down.map(({ host, reason }) =>
    h("p", {}, badge("broken", `to ${host}`), " ", muted(reason)),
  );
}

function gatewayTable(gateways, onChange) {
  function action({ host, drained }) {
    const verb = drained ? "Undrain" : "Drain";
    const onclick = () => askToDrain(host, verb, onChange);
    return (
      may(`${verb.toLowerCase()}_host`) &&
      h("button", { "aria-label": `${verb} ${host}`, onclick }, `${verb}…`)
    );
  }
  const columns = {
    Host: ({ host }) => h("a", { href: href("hosts", { host }) }, host),
    State: (host) => [liveness(host), " ", host.drained && badge("warning", "drained")],
    Tunnels: tunnels,
    "Primary for": (host) => count(host.primary, "router"),
    "Standby for": (host) => count(host.standby, "router"),
    Maintenance: action,
  };
  return table(columns, gateways);
}

function computeTable(others) {
  const agents = (host) => host.agents.filter((agent) => !agent.agent_type.includes("Controller"));
  const columns = {
    Host: ({ host }) => h("a", { href: href("topology", { host }) }, host),
    State: liveness,
    Tunnels: tunnels,
    Agent: (host) => agents(host).map((agent) => [liveness(agent), " ", muted(agent.agent_type)]),
    Ports: (host) => host.ports,
    "Last answer, UTC": (host) => muted(host.agents[0]?.heartbeat_timestamp),
  };
  return table(columns, others);
}

function routerTable({ routers, truncated }) {
  const chip = ({ host, priority }, at) =>
    h("span", { class: "chip", title: `Priority ${priority}` }, `${at + 1}. ${host}`);
  const columns = {
    Router: (router) => link("router", router),
    Project: (router) => projectName(router.project_id),
    "Active on": (router) =>
      router.active_host ? badge("ok", router.active_host) : badge("broken", "no host"),
    "Hosts, best first": (router) => h("div", { class: "row" }, router.hosts.map(chip)),
  };
  if (!routers.length) return empty("It carries no router.");
  return [
    table(columns, routers),
    truncated && footnote("There are more. The command deuteron gateways list shows all."),
  ];
}
