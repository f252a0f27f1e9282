import { drawGraph } from "../graph/draw.js";
import { pathOf } from "../graph/path.js";
import { get, send } from "../lib/api.js";
import { card, empty, field, heading } from "../lib/components.js";
import { fill, h } from "../lib/dom.js";
import { findings, verdict } from "../lib/findings.js";
import { nameOf } from "../lib/format.js";
import { go } from "../lib/links.js";
import { live } from "../lib/live.js";

const MOST_PLACES = 64;

export function trace({ query }) {
  const result =
    query.source && query.target
      ? live(() => run(query), render, { className: "stack" })
      : h(
          "div",
          { class: "card" },
          empty("Pick two ends. Each is a port's name or id, or an address."),
        );
  return [
    heading("Trace", "The way of a connection's first packet through OVN. No packet is sent."),
    form(query),
    result,
  ];
}

async function run({ source, target, protocol = "icmp", port }) {
  const asked = { source, target, protocol, ...(protocol !== "icmp" && { port: Number(port) }) };
  const { trace: found } = await send("POST", "traces", { trace: asked });
  // The target is drawn even if the packet does not get that far.
  const { results } = await get("search", { q: target });
  const wanted = results.filter(
    (each) => each.kind === "port" && (each.match !== "name" || each.name === target),
  );
  const places = [
    ...found.steps.map((step) => step.resource_id),
    wanted.length === 1 && wanted[0].id,
  ];
  const around = [...new Set(places.filter(Boolean))].slice(0, MOST_PLACES);
  return {
    ...found,
    topology: around.length ? (await get("topology", { around })).topology : null,
  };
}

function render({ passes, steps, topology }) {
  const fault = steps.find((step) => step.state === "broken");
  const place = fault && topology?.nodes.find((node) => node.id === fault.resource_id);
  const outcome = passes
    ? verdict("ok", "The connection passes", steps.findLast((step) => step.name === "to")?.text)
    : verdict("broken", `It stops${place ? ` at ${nameOf(place)}` : ""}`, fault.text, fault.advice);
  const marked = (node) =>
    node === place ? { ...node, state: "broken", text: `stopped here: ${fault.name}` } : node;
  const drawing =
    topology?.nodes.length > 0 &&
    drawGraph(
      { ...topology, nodes: topology.nodes.map(marked) },
      { path: pathOf(topology, steps) },
    );
  return [outcome, drawing && card("Path", drawing), card("Steps", findings(steps))];
}

/** A text field that suggests ports. It shows a port's name, and stands for its id. */
function end(name, given = "") {
  const list = h("datalist", { id: `${name}-ports` });
  const input = h("input", {
    name,
    value: given,
    required: "",
    list: list.id,
    maxlength: 255,
    autocomplete: "off",
    placeholder: "Port or address",
  });
  const ports = async (q) =>
    (await get("search", { q }).catch(() => ({ results: [] }))).results.filter(
      (each) => each.kind === "port",
    );
  let timer,
    shown = given;

  async function suggest() {
    const found = input.value.trim() ? await ports(input.value) : [];
    const isUnique = (port) =>
      port.name && found.filter((other) => other.name === port.name).length === 1;
    fill(
      list,
      found.map((port) => h("option", { value: isUnique(port) ? port.name : port.id }, port.name)),
    );
  }

  input.addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(suggest, 200);
  });
  if (given) {
    ports(given).then(([port]) => {
      if (port?.match === "id" && port.name && input.value === given)
        input.value = shown = port.name;
    });
  }
  return {
    parts: [input, list],
    value: () => (input.value === shown ? given : input.value.trim()),
  };
}

function form(query) {
  const [source, target] = [end("source", query.source), end("target", query.target)];
  const chosen = query.protocol ?? (query.source && query.target ? "icmp" : "tcp");
  const options = ["tcp", "udp", "icmp"].map((name) =>
    h("option", { selected: name === chosen && "" }, name),
  );
  const port = h("input", {
    name: "port",
    type: "number",
    min: 1,
    max: 65535,
    required: "",
    value: query.port ?? 443,
  });
  const protocol = h(
    "select",
    { name: "protocol", onchange: () => (port.disabled = protocol.value === "icmp") },
    options,
  );
  port.disabled = chosen === "icmp";

  function onsubmit(event) {
    event.preventDefault();
    go("trace", {
      source: source.value(),
      target: target.value(),
      protocol: protocol.value,
      port: !port.disabled && port.value,
    });
  }

  return h(
    "form",
    { class: "card fields", onsubmit },
    [
      field("From", source.parts),
      field("To", target.parts),
      field("Protocol", protocol),
      field("Port", port),
    ],
    h("button", { class: "primary" }, "Trace"),
  );
}
