import { badge, button, empty, muted, table } from "../lib/components.js";
import { h } from "../lib/dom.js";
import { clock, count } from "../lib/format.js";
import { href } from "../lib/links.js";

const MOST = 20;

function traceLink(flow) {
  if (!["tcp", "udp", "icmp"].includes(flow.protocol)) return null;
  const ends = {
    source: flow.source_port_id ?? flow.source_ip,
    target: flow.destination_port_id ?? flow.destination_ip,
  };
  return button(
    href("trace", { ...ends, protocol: flow.protocol, port: flow.destination_port }),
    "Trace",
  );
}

export function drops({ flows }) {
  const dropped = flows.filter((flow) => flow.verdict === "dropped");
  if (!dropped.length)
    return empty("None is recorded. That takes a network log, and traffic counting.");
  const columns = {
    Flow: (flow) => [
      h("p", {}, flow.text.replace(/^dropped, /, "")),
      h(
        "small",
        {},
        muted(`${count(flow.packets, "packet")}, the last at ${clock(flow.last_seen)} UTC`),
      ),
    ],
    Verdict: () => badge("broken", "dropped"),
    Path: traceLink,
  };
  return table(
    columns,
    dropped.toSorted((a, b) => b.last_seen.localeCompare(a.last_seen)).slice(0, MOST),
  );
}
