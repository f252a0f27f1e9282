// Starts the console, and shows the view that the URL names.

import { empty, heading } from "./lib/components.js";
import { fill } from "./lib/dom.js";
import { currentPlace } from "./lib/links.js";
import { failure } from "./lib/live.js";
import { loadSession } from "./lib/session.js";
import { applyTheme, shell } from "./shell.js";
import { boots } from "./views/boots.js";
import { health } from "./views/health.js";
import { hosts } from "./views/hosts.js";
import { KINDS, resource } from "./views/resource.js";
import { search } from "./views/search.js";
import { signIn } from "./views/sign-in.js";
import { topology } from "./views/topology.js";
import { trace } from "./views/trace.js";

const VIEWS = new Map(Object.entries({ health, boots, topology, trace, hosts, search }));
const notFound = () => [heading("Not found"), empty("The console has no such page.")];
let page;

function show() {
  let place = {};
  try {
    place = currentPlace();
  } catch {
    // A URL that cannot be decoded names no view.
  }
  const view =
    VIEWS.get(place.view) ?? (Object.hasOwn(KINDS, place.view) && place.id ? resource : notFound);
  page?.show(place.view, view(place));
}

function askToSignIn() {
  page = null;
  document.title = "Sign in · Deuteron";
  fill(document.body, signIn(start)).querySelector("input").focus();
}

async function start() {
  try {
    await loadSession();
  } catch (error) {
    return error.status === 401
      ? askToSignIn()
      : fill(document.body, failure(error.message, start));
  }
  page = shell(askToSignIn);
  fill(document.body, page.element);
  show();
}

addEventListener("hashchange", () => page && show());
addEventListener("signedout", () => page && askToSignIn());
applyTheme();
start();
