// Who is signed in, what policy lets them see, and the names of projects.

import { request } from "./api.js";

export const session = { rules: [] };
let projects = {};

export async function loadSession() {
  Object.assign(session, await request("GET", "session"));
  // Without names, ids will do.
  projects = (await request("GET", "projects").catch(() => ({ projects: {} }))).projects;
}

export const may = (rule) => session.rules.includes(rule);
export const seesAll = () => may("get_topology:all_projects");
export const projectName = (id) => (Object.hasOwn(projects, id) ? projects[id] : id || "");
