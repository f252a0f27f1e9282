import { empty, facts, footnote, muted } from "../lib/components.js";
import { h } from "../lib/dom.js";
import { dateTime, plain } from "../lib/format.js";

const MOST_NAMED = 3;

function entry({ time, action, kind, actor, changes }) {
  const names = Object.keys(changes);
  const more = names.length > MOST_NAMED ? ` and ${names.length - MOST_NAMED} more` : "";
  const updated = names.slice(0, MOST_NAMED).join(", ") + more;
  const what = { update: updated, status: plain(changes.status?.new) }[action] || kind;
  const who = actor?.user_name ?? actor?.user_id;
  const change = ({ old, new: now }) =>
    plain(old) ? `${plain(old)} → ${plain(now) || "nothing"}` : plain(now);
  return h(
    "details",
    {},
    h(
      "summary",
      {},
      muted(dateTime(time)),
      " ",
      h("strong", {}, action),
      ` ${what}`,
      who && muted(` by ${who}`),
    ),
    facts(names.map((name) => [name, change(changes[name])])),
  );
}

export function history({ history: entries, next_marker: more }) {
  if (!entries.length) return empty("No change is recorded.");
  return [
    entries.map(entry),
    more && footnote("The command deuteron history shows the older entries."),
  ];
}
