// The console's only change to the cloud. It shows a dry run, and asks first.

import { send } from "../lib/api.js";
import { badge, table } from "../lib/components.js";
import { fill, h } from "../lib/dom.js";
import { count, nameOf } from "../lib/format.js";
import { failure, live } from "../lib/live.js";
import { projectName } from "../lib/session.js";

export function askToDrain(host, verb, onDone) {
  const path = ["hosts", host, verb.toLowerCase()];
  const problem = h("div");
  const confirm = h("button", { class: "primary", disabled: "", onclick: act }, verb);
  let isPartial = false;

  async function act() {
    confirm.disabled = true;
    try {
      await send("PUT", path, isPartial ? { partial: true } : {});
      dialog.close();
      onDone();
    } catch (error) {
      fill(problem, failure(error.message));
      await preview.refresh();
      confirm.disabled = false;
    }
  }

  function render({ drain }) {
    isPartial = drain.stranded.length > 0;
    fill(confirm, isPartial ? "Drain, and leave those" : verb).disabled = false;
    return plan(host, verb, drain);
  }

  const preview = live(() => send("PUT", path, { dry_run: true }), render);
  const dialog = h(
    "dialog",
    { class: "card", "aria-label": `${verb} ${host}?`, onclose: () => dialog.remove() },
    h("header", {}, h("h2", {}, `${verb} ${host}?`)),
    preview,
    problem,
    h(
      "footer",
      {},
      h("button", { autofocus: "", onclick: () => dialog.close() }, "Cancel"),
      confirm,
    ),
  );
  addEventListener("hashchange", () => dialog.close(), { once: true });
  document.body.append(dialog);
  dialog.showModal();
}

function plan(host, verb, { moves, stranded }) {
  const effect =
    verb === "Drain"
      ? `${host} will take no new router. Moving a router ends the connections that this host was translating.`
      : `${host} will become a standby again, and may take new routers.`;
  const columns = {
    Router: (move) => nameOf({ ...move, id: move.router_id }),
    Project: (move) => projectName(move.project_id),
    Part: (move) => move.what,
    From: (move) => move.source,
    To: (move) =>
      move.what
        ? (move.target ?? "nowhere")
        : badge("warning", "stays: no other host can carry it"),
  };
  const moving = new Set(moves.map((move) => move.router_id)).size;
  return [
    h(
      "p",
      { class: "text" },
      h("strong", {}, `${moving ? count(moving, "router") : "No router"} will move. `),
      effect,
    ),
    moves.length + stranded.length > 0 && table(columns, [...stranded, ...moves]),
  ];
}
