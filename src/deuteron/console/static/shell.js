// What surrounds every view: the navigation, the search box and the user.

import { request } from "./lib/api.js";
import { muted } from "./lib/components.js";
import { fill, h } from "./lib/dom.js";
import { icon } from "./lib/icons.js";
import { go, href } from "./lib/links.js";
import { failure } from "./lib/live.js";
import { may, session } from "./lib/session.js";

const THEME = "deuteron-theme";
const TITLES = {
  health: "Health",
  boots: "Boots",
  topology: "Topology",
  trace: "Trace",
  hosts: "Hosts",
};

export function applyTheme() {
  document.documentElement.dataset.theme = localStorage.getItem(THEME) ?? "";
}

function switchTheme() {
  const ofTheSystem = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  localStorage.setItem(
    THEME,
    (localStorage.getItem(THEME) ?? ofTheSystem) === "dark" ? "light" : "dark",
  );
  applyTheme();
}

function searchBox() {
  const placeholder = "Search by name, id, address or MAC";
  const input = h("input", {
    name: "q",
    placeholder,
    "aria-label": placeholder,
    maxlength: 255,
    autocomplete: "off",
  });
  function onsubmit(event) {
    event.preventDefault();
    go("search", { q: input.value.trim() });
  }
  return h("form", { role: "search", onsubmit }, icon("search"), input, h("kbd", {}, "/"));
}

addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target.matches("input, select")) return;
  event.preventDefault();
  document.querySelector("[name=q]")?.select();
});

export function shell(onSignedOut) {
  const main = h("main", { tabindex: -1 });
  const links = Object.entries(TITLES)
    .filter(([view]) => view !== "hosts" || may("get_hosts"))
    .map(([view, title]) => h("a", { href: href(view) }, icon(view), title));
  const signOut = () =>
    request("DELETE", "session").then(onSignedOut, (error) =>
      fill(main, failure(error.message, signOut)),
    );
  const element = h(
    "div",
    { class: "shell" },
    h("button", { class: "skip", onclick: () => main.focus() }, "Skip to the content"),
    h(
      "aside",
      { class: "side" },
      h("div", { class: "brand" }, h("img", { src: "static/logo.svg", alt: "" }), "Deuteron"),
      h("nav", { "aria-label": "Views" }, links),
    ),
    h(
      "header",
      { class: "top" },
      searchBox(),
      muted(
        session.has_sign_in
          ? `${session.user_name} in ${session.project_name}`
          : "No authentication",
      ),
      h(
        "button",
        { "aria-label": "Switch between light and dark", onclick: switchTheme },
        icon("theme"),
      ),
      session.has_sign_in && h("button", { onclick: signOut }, "Sign out"),
    ),
    main,
  );

  function show(view, content) {
    for (const each of links) each.ariaCurrent = each.hash === href(view ?? "") ? "page" : null;
    fill(main, content).focus({ preventScroll: true });
    scrollTo(0, 0);
    document.title = `${main.querySelector("h1")?.textContent ?? view} · Deuteron`;
  }
  return { element, show };
}
