import { empty, facts, footnote, muted } from "../lib/components.js";
import { h } from "../lib/dom.js";
import { plain } from "../lib/format.js";

function row({ database, table, uuid, columns }) {
  const pairs = Object.entries({ _uuid: uuid, ...columns }).filter(([, value]) => plain(value));
  return h(
    "details",
    {},
    h(
      "summary",
      {},
      h("span", { class: "chip" }, database),
      " ",
      h("strong", {}, table),
      " ",
      muted(uuid.slice(0, 8)),
    ),
    facts(pairs.map(([name, value]) => [name, h("span", { class: "mono" }, plain(value))])),
  );
}

export function ovnRows({ rows, truncated }) {
  return rows.length
    ? [rows.map(row), truncated && footnote("It has more rows.")]
    : empty("It has no row in OVN.");
}
