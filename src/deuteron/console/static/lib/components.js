import { h } from "./dom.js";
import { icon } from "./icons.js";

export const badge = (state, text) => h("span", { class: ["badge", state] }, icon(state), text);
export const muted = (...text) => h("span", { class: "muted" }, text);
export const empty = (text) => h("p", { class: "notice empty" }, text);
export const footnote = (text) => h("p", { class: "footnote" }, text);
export const button = (url, text) => h("a", { class: "button", href: url }, text);
export const field = (text, input) => h("label", {}, text, input);

export const heading = (title, subtitle, ...controls) =>
  h(
    "div",
    { class: "heading" },
    h("div", {}, h("h1", {}, title), h("p", { class: "muted" }, subtitle)),
    controls,
  );

export const card = (title, body, note) =>
  h(
    "section",
    { class: "card", "aria-label": title },
    h("header", {}, h("h2", {}, title), muted(note)),
    body,
  );

export const tile = (title, figure, note, state) =>
  h(
    "div",
    { class: ["card", "tile", state] },
    muted(title),
    h("span", { class: "figure" }, state && icon(state), figure),
    h("small", { class: "muted" }, note),
  );

/** `columns` maps a title to what makes its cell. A column that is false is left out. */
export function table(columns, items) {
  const shown = Object.entries(columns).filter(([, cell]) => cell);
  const head = h(
    "tr",
    {},
    shown.map(([title]) => h("th", { scope: "col" }, title)),
  );
  const rows = items.map((item) =>
    h(
      "tr",
      {},
      shown.map(([, cell]) => h("td", {}, cell(item))),
    ),
  );
  return h("div", { class: "scroll" }, h("table", {}, h("thead", {}, head), h("tbody", {}, rows)));
}

export const facts = (pairs) =>
  h(
    "dl",
    { class: "facts" },
    pairs.map(([name, value]) => [h("dt", {}, name), h("dd", {}, value)]),
  );

/** Links, of which one is the current choice. Each option is its text, its URL and whether it is. */
export const choices = (title, options) =>
  h(
    "div",
    { class: "choices", role: "group", "aria-label": title },
    muted(title),
    options.map(([text, url, isCurrent]) =>
      h("a", { href: url, "aria-current": String(isCurrent) }, text),
    ),
  );
