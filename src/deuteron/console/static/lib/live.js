// A part of a page that loads by itself, and has a loading and a failed state.

import { fill, h } from "./dom.js";
import { icon } from "./icons.js";

export const failure = (message, retry) =>
  h(
    "p",
    { class: "notice failed broken", role: "alert" },
    icon("broken"),
    message,
    retry && h("button", { onclick: retry }, "Try again"),
  );

/** With `seconds`, it loads again that often, for as long as it is on a page that is in sight. */
export function live(load, render, { seconds, className } = {}) {
  const loading = h("p", { class: "notice loading", role: "status" }, "Loading");
  const element = h("div", { class: className, "aria-busy": "true" }, loading);
  let shown, timer;

  async function refresh() {
    try {
      const data = await load();
      // Drawing the same again would only take the user's selection away.
      if (shown !== JSON.stringify(data)) keepingPlace(element, () => fill(element, render(data)));
      shown = JSON.stringify(data);
    } catch (error) {
      shown = undefined;
      fill(element, failure(error.message, refresh));
    }
    element.removeAttribute("aria-busy");
    clearTimeout(timer);
    if (seconds) timer = setTimeout(refreshIfSeen, seconds * 1000);
  }

  function refreshIfSeen() {
    if (document.hidden)
      document.addEventListener("visibilitychange", refreshIfSeen, { once: true });
    else if (element.isConnected) refresh();
  }

  refresh();
  return Object.assign(element, { refresh });
}

/** The focus returns to the control with the same target or name, and open details stay open. */
function keepingPlace(element, redraw) {
  const all = (selector) => [...element.querySelectorAll(selector)];
  const identity = (each) => [each.getAttribute("href"), each.ariaLabel ?? each.textContent].join();
  const focused = element.contains(document.activeElement) && identity(document.activeElement);
  const wasOpen = all("details").map((each) => each.open);
  redraw();
  all("details").forEach((each, at) => (each.open = wasOpen[at] ?? each.open));
  all("a, button, summary")
    .find((each) => identity(each) === focused)
    ?.focus({ preventScroll: true });
}
