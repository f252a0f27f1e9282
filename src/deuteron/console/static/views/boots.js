import { get } from "../lib/api.js";
import {
  badge,
  button,
  card,
  empty,
  footnote,
  heading,
  muted,
  table,
  tile,
} from "../lib/components.js";
import { h } from "../lib/dom.js";
import { count, dateTime, duration } from "../lib/format.js";
import { href, link } from "../lib/links.js";
import { live } from "../lib/live.js";
import { projectName, seesAll } from "../lib/session.js";

const SECONDS = 5;
const STEPS = [
  ["bound_at", "bound"],
  ["up_at", "up"],
  ["nova_answered_at", "Nova answered"],
];

export const boots = () => [
  heading("Boots", "Each port's way from its creation to Nova's answer"),
  live(() => get("boots"), render, { seconds: SECONDS, className: "stack" }),
];

function render({ boots: items, truncated }) {
  if (!items.length) return card("Latest boots", empty("No port has been bound yet."));
  const longest = Math.max(...items.map((boot) => widthOf(stretches(boot))));
  const columns = {
    Port: (boot) => link("port", boot),
    Project: seesAll() && ((boot) => projectName(boot.project_id)),
    Host: seesAll() && ((boot) => boot.host),
    State: (boot) => badge(boot.state, boot.text),
    Timeline: (boot) => timeline(boot, longest),
    "Since binding": (boot) => (boot.seconds === null ? null : duration(boot.seconds)),
    Cause: (boot) => button(href(["port", boot.id]), "Explain"),
  };
  const note = `Bars have a logarithmic scale.${truncated ? " Older boots are left out." : ""}`;
  return [
    summary(items),
    card(
      "Latest boots",
      [table(columns, items), footnote(note)],
      `Stuck and slow first, every ${SECONDS} s`,
    ),
  ];
}

function summary(items) {
  const times = items
    .filter((boot) => boot.is_done)
    .map((boot) => boot.seconds)
    .sort((a, b) => a - b);
  const counted = (title, state, note) => {
    const number = items.filter((boot) => boot.state === state).length;
    return tile(title, number, note, number ? state : "ok");
  };
  return h(
    "div",
    { class: "tiles few" },
    counted("Stuck or failed", "broken", "Not done after 2 minutes, or refused"),
    counted("Slow", "warning", "Over 10 seconds"),
    tile(
      "Median",
      times.length ? duration(times[times.length >> 1]) : "–",
      `From the binding, of ${count(times.length, "boot")}`,
    ),
  );
}

/** The steps that it has taken, and then the time for which it has waited for the next. */
function stretches(boot) {
  let last = Date.parse(boot.created_at);
  const found = STEPS.filter(([key]) => boot[key]).map(([key, text]) => {
    const seconds = Math.max(0, Date.parse(boot[key]) - last) / 1000;
    last = Date.parse(boot[key]);
    return { text, seconds, tone: `series-${STEPS.findIndex(([other]) => other === key)}` };
  });
  if (boot.is_done || !boot.bound_at) return found;
  const seconds = Math.max(0, boot.seconds - (last - Date.parse(boot.bound_at)) / 1000);
  return [
    ...found,
    { text: boot.up_at ? "no answer from Nova" : "not up", seconds, tone: `open ${boot.state}` },
  ];
}

// A boot takes milliseconds, and a stuck one may wait for days.
const widthOf = (parts) => parts.reduce((sum, part) => sum + Math.log10(2 + part.seconds * 20), 0);

function timeline(boot, longest) {
  const parts = stretches(boot);
  const bars = parts.map((part) =>
    h("span", { class: part.tone, style: { width: `${(100 * widthOf([part])) / longest}%` } }),
  );
  const words = ["created", ...parts.map((part) => `${part.text} +${duration(part.seconds)}`)];
  return h(
    "div",
    { class: "timeline", title: `Created ${dateTime(boot.created_at)}` },
    h("div", { class: "bar" }, bars),
    h("small", {}, muted(words.join(" › "))),
  );
}
