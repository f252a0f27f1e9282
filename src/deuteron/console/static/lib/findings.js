// The findings of doctor, explain and trace.

import { h } from "./dom.js";
import { clock, dateTime } from "./format.js";
import { icon } from "./icons.js";

const WORST_FIRST = ["broken", "warning", "not_reached", "ok", "skipped"];
const UUID = /([0-9a-f]{8})(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}/g;

export const isFault = (item) => item.state === "broken" || item.state === "warning";
export const worstFirst = (items) =>
  items.toSorted((a, b) => WORST_FIRST.indexOf(a.state) - WORST_FIRST.indexOf(b.state));

/** Commands stand between backticks. They keep their ids whole, so that they can be copied. */
export const prose = (text) =>
  text.split("`").map((part, at) => (at % 2 ? h("code", {}, part) : part.replace(UUID, "$1")));

export const findings = (items) => h("ol", { class: "findings" }, items.map(finding));

function finding({ name, state, text, time, advice }) {
  return h(
    "li",
    { class: state },
    icon(state, { role: "img", "aria-label": state.replace("_", " ") }),
    h("strong", {}, name),
    h(
      "div",
      {},
      time && h("time", { datetime: time, title: dateTime(time) }, clock(time)),
      h("p", { title: text }, prose(text || "not reached")),
      advice && h("p", { class: "remedy" }, h("strong", {}, "Remedy: "), prose(advice)),
    ),
  );
}

export const verdict = (state, title, ...lines) =>
  h(
    "div",
    { class: ["card", "verdict", state], role: "status" },
    icon(state),
    h(
      "div",
      {},
      h("strong", {}, title),
      lines.filter(Boolean).map((line) => h("p", {}, prose(line))),
    ),
  );
