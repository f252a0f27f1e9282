import { get } from "../lib/api.js";
import { card, empty, heading, muted, table } from "../lib/components.js";
import { h } from "../lib/dom.js";
import { href, link } from "../lib/links.js";
import { live } from "../lib/live.js";
import { projectName, seesAll } from "../lib/session.js";
import { KINDS } from "./resource.js";

const MATCHES = {
  id: "id",
  name: "name",
  address: "address",
  mac_address: "MAC",
  device_id: "device's id",
};

export function search({ query: { q } }) {
  const hint = "Type the start of a name, or a whole id, address or MAC.";
  const columns = {
    Name: (item) =>
      item.kind === "host"
        ? h("a", { href: href("topology", { host: item.id }) }, item.name)
        : link(item.kind, item),
    Kind: (item) => KINDS[item.kind]?.title ?? "Host",
    Project: seesAll() && ((item) => projectName(item.project_id)),
    "Found by": (item) => MATCHES[item.match],
    Id: (item) => h("span", { class: "mono" }, muted(item.id)),
  };
  const render = ({ results }) =>
    results.length ? table(columns, results) : empty(`Nothing matches. ${hint}`);
  return [
    heading("Search", q),
    card(
      "Results",
      q ? live(() => get("search", { q }), render) : empty(hint),
      "Up to 20 of a kind",
    ),
  ];
}
