// Zooms a drawing with buttons, and pans it by dragging, scrolling or the arrow keys.

import { h } from "../lib/dom.js";

// Below this, text cannot be read, and scrolling serves better.
const SMALLEST_FIT = 0.7;

/** `view` keeps the user's zoom and position from one drawing to the next. */
export function viewport(drawing, width, height, view) {
  const pane = h(
    "div",
    { class: "viewport", tabindex: 0, role: "group", "aria-label": "Topology" },
    drawing,
  );
  const fitting = () => Math.max(SMALLEST_FIT, Math.min(1.1, (pane.clientWidth - 16) / width));

  function resize() {
    const scale = view.scale ?? fitting();
    drawing.setAttribute("width", width * scale);
    drawing.setAttribute("height", height * scale);
  }

  function zoom(factor) {
    view.scale = factor && Math.max(0.15, Math.min(2.5, (view.scale ?? fitting()) * factor));
    resize();
  }

  new ResizeObserver(() => {
    resize();
    pane.scrollTo(view.left ?? 0, view.top ?? 0);
  }).observe(pane);
  pane.addEventListener("scroll", () =>
    Object.assign(view, { left: pane.scrollLeft, top: pane.scrollTop }),
  );
  pane.addEventListener("pointermove", (event) => {
    if (event.buttons === 1 && event.pointerType === "mouse")
      pane.scrollBy(-event.movementX, -event.movementY);
  });
  drawing.addEventListener("mousedown", (event) => event.preventDefault());
  const control = (text, label, factor) =>
    h("button", { "aria-label": label, onclick: () => zoom(factor) }, text);
  const controls = [
    control("+", "Zoom in", 1.25),
    control("−", "Zoom out", 0.8),
    control("Fit", "Fit", null),
  ];
  return h("div", { class: "canvas" }, pane, h("div", { class: "zoom" }, controls));
}
