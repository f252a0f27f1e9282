// What a node's colour stands for. The node says the same in words.

import { h } from "../lib/dom.js";
import { isFault } from "../lib/findings.js";
import { icon } from "../lib/icons.js";
import { projectName } from "../lib/session.js";

const SERIES = 8;
const STATES = { ok: "Works", warning: "Needs a look", broken: "Broken", skipped: "Idle" };
const legend = (items) =>
  h(
    "ul",
    { class: "legend" },
    items.map(([tone, shape, text]) => h("li", { class: tone }, icon(shape), text)),
  );

export function colouring(nodes, by) {
  if (by !== "project" && by !== "host") {
    return {
      tone: (node) => node.state,
      caption: (node) =>
        isFault(node) ? node.text : node.addresses.slice(0, 2).join(", ") || node.text,
      legend: legend(Object.entries(STATES).map(([state, text]) => [state, state, text])),
    };
  }
  const caption = (node) => (by === "host" ? node.host : projectName(node.project_id));
  const names = [...new Set(nodes.map(caption).filter(Boolean))].sort();
  const toneOf = (name) => (name ? `series-${names.indexOf(name) % SERIES}` : "skipped");
  return {
    tone: (node) => toneOf(caption(node)),
    caption: (node) => caption(node) || node.addresses[0] || node.text,
    legend: legend(names.map((name) => [toneOf(name), "swatch", name])),
  };
}
