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
import { findings, isFault, worstFirst } from "../lib/findings.js";
import { count, duration } from "../lib/format.js";
import { href, link } from "../lib/links.js";
import { live } from "../lib/live.js";
import { may, projectName, seesAll } from "../lib/session.js";
import { drops } from "./drops.js";

// Flows are kept on the hosts, and each port costs a question to one.
const PORTS_ASKED_FOR_DROPS = 8;
const LATE_AFTER = 10;

export function health() {
  const status = (render, className) =>
    live(() => get("status"), render, { seconds: 15, className });
  const ports = card(
    "Ports that need attention",
    live(() => get("faulty-ports"), faultyPorts, { seconds: 15 }),
  );
  const dropped = card(
    "Recent drops",
    live(latestDrops, drops, { seconds: 60 }),
    `Of the ${PORTS_ASKED_FOR_DROPS} latest boots`,
  );
  const checks =
    may("get_checks") &&
    card(
      "Checks",
      live(() => get("checks"), doctor, { seconds: 60 }),
      "Worst first",
    );
  const main = h(
    "div",
    { class: "stack" },
    ports,
    dropped,
    may("get_status") && card("Workers", status(workers)),
  );
  return [
    heading(
      "Health",
      seesAll()
        ? "What is wrong in the cloud, and what to do about it"
        : "What is wrong in your project",
    ),
    may("get_status") && status(backlog, "tiles few"),
    checks ? h("div", { class: "columns even" }, checks, main) : main,
  ];
}

async function latestDrops() {
  const { boots } = await get("boots");
  const latest = boots
    .filter((boot) => boot.is_done)
    .toSorted((a, b) => b.bound_at.localeCompare(a.bound_at));
  const asked = latest
    .slice(0, PORTS_ASKED_FOR_DROPS)
    .map((port) => get(["ports", port.id, "flows"]));
  // The agent of a dead host takes its time to fail, and must not hold up the others.
  const patience = new Promise((resolve, reject) =>
    setTimeout(reject, 4000, new Error("No agent has answered.")),
  );
  patience.catch(() => {});
  const answers = await Promise.allSettled(asked.map((each) => Promise.race([each, patience])));
  const given = answers.filter((answer) => answer.value);
  if (answers.length && !given.length && answers[0].reason.status !== 409) throw answers[0].reason;
  return { flows: given.flatMap((answer) => answer.value.flows) };
}

function backlog({ status }) {
  const waiting = Object.values(status.outbox);
  const outbox = {
    size: waiting.reduce((sum, each) => sum + each.size, 0),
    age: Math.max(0, ...waiting.map((each) => each.age)),
  };
  const queue = (title, { size, age }) =>
    tile(
      title,
      size,
      size ? `The oldest has waited ${duration(age)}` : "Nothing waits",
      age > LATE_AFTER ? "broken" : "ok",
    );
  const releases = [...new Set(status.workers.map((worker) => worker.release ?? "unknown"))];
  const areWell = releases.length === 1 && status.workers.every((worker) => worker.reaches_ovn);
  return [
    queue("Changes on their way to OVN", status.pending),
    queue("Messages for other services", outbox),
    tile(
      "Frozen resources",
      status.frozen,
      status.frozen ? "OVN is ahead of SQL" : "SQL is not behind OVN",
      status.frozen ? "broken" : "ok",
    ),
    tile(
      "Workers",
      status.workers.length,
      `Release ${releases.join(", ")}`,
      areWell ? "ok" : "warning",
    ),
  ];
}

function doctor({ checks }) {
  const [faults, others] = [
    worstFirst(checks.filter(isFault)),
    worstFirst(checks.filter((each) => !isFault(each))),
  ];
  const title = count(others.length, faults.length ? "other check" : "check");
  return [
    findings(faults),
    h("details", { open: "" }, h("summary", { class: "subheading" }, title), findings(others)),
  ];
}

function workers({ status }) {
  const columns = {
    Host: (worker) => [worker.host, " ", muted(`pid ${worker.pid}`)],
    Roles: (worker) => worker.roles.join(", "),
    Release: (worker) => worker.release ?? muted("unknown"),
    OVN: (worker) => (worker.reaches_ovn ? badge("ok", "connected") : badge("broken", "cut off")),
  };
  return status.workers.length
    ? table(columns, status.workers)
    : empty("No worker has reported yet.");
}

function faultyPorts({ faulty_ports: ports, truncated }) {
  const columns = {
    Port: (port) => link("port", port),
    Project: seesAll() && ((port) => projectName(port.project_id)),
    Host: seesAll() && ((port) => port.host),
    State: (port) => badge(port.state, port.text),
    Cause: (port) => button(href(["port", port.id]), "Explain"),
  };
  if (!ports.length) return empty("No port is stuck, failed or on a dead host.");
  return [
    table(columns, ports),
    truncated && footnote("There are more. The topology counts them all."),
  ];
}
