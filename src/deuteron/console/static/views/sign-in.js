import { request } from "../lib/api.js";
import { field } from "../lib/components.js";
import { fill, h } from "../lib/dom.js";
import { failure } from "../lib/live.js";

export function signIn(onSignedIn) {
  const [problem, submit] = [h("div"), h("button", { class: "primary" }, "Sign in")];

  async function onsubmit(event) {
    event.preventDefault();
    submit.disabled = true;
    try {
      await request("POST", "session", Object.fromEntries(new FormData(event.target)));
      await onSignedIn();
    } catch (error) {
      fill(problem, failure(error.message));
    }
    submit.disabled = false;
  }

  return h(
    "form",
    { class: "card sign-in", method: "post", onsubmit },
    h("h1", { class: "brand" }, h("img", { src: "static/logo.svg", alt: "" }), "Deuteron"),
    h("p", { class: "muted" }, "Sign in with your OpenStack account."),
    field("User", h("input", { name: "user", required: "", autocomplete: "username" })),
    field(
      "Password",
      h("input", {
        name: "password",
        type: "password",
        required: "",
        autocomplete: "current-password",
      }),
    ),
    field("Domain", h("input", { name: "domain", placeholder: "Default" })),
    field("Project", h("input", { name: "project", placeholder: "Your default project" })),
    submit,
    problem,
  );
}
