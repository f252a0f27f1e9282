// Every view has a URL. It is in the fragment, so the server needs to know none of them.

import { pathOf, queryString } from "./api.js";
import { h } from "./dom.js";
import { nameOf } from "./format.js";

export const href = (steps, query = {}) => `#/${pathOf(steps)}${queryString(query)}`;
export const link = (kind, item) => h("a", { href: href([kind, item.id]) }, nameOf(item));

export function go(steps, query) {
  if (location.hash === href(steps, query)) dispatchEvent(new Event("hashchange"));
  else location.hash = href(steps, query);
}

/** Throws if the fragment is not well encoded. */
export function currentPlace() {
  const [path, ...query] = location.hash.replace(/^#\/?/, "").split("?");
  const [view, id] = path.split("/").map(decodeURIComponent);
  return {
    view: view || "health",
    id,
    query: Object.fromEntries(new URLSearchParams(query.join("?"))),
  };
}
