// Signing in, and passwords.

import { address, get, send, session } from "../lib/api.js";
import { el, fill } from "../lib/dom.js";
import { ask, field, form } from "../lib/forms.js";
import { notice } from "../lib/parts.js";
import { toast } from "../lib/toast.js";

export const REFUSALS = {
  provider: "Signing in through the identity provider failed. Try again; the service's log has the cause.",
  access: "Your account has no access to Nextlook. Ask an admin to add you to one of its groups.",
  name: "Another Nextlook account already has your name. Ask an admin for help.",
};

export const brand = () => [el("img", { src: "console/icon.svg", alt: "" }), "Nextlook"];

export const siteNotice = () => session.site.notice && el("span.badge.warn.site-notice", session.site.notice);

const input = (name, type, autocomplete, more) => el("input", { name, type, autocomplete, required: true, ...more });
const newPassword = () =>
  field("New password", input("password", "password", "new-password", { minlength: 12 }), "At least 12 characters.");

function gate(app, title, ...content) {
  document.title = `${title} · Nextlook`;
  fill(app, el("main.gate", el("div.brand", brand()), el("div.card.stack", el("h1", title), content), siteNotice()));
  app.querySelector("input:not([readonly])").focus();
}

export function signIn(app, problem) {
  const { oidc } = session.site;
  const { promise, resolve } = Promise.withResolvers();
  const fields = [
    field("Name", input("name", "text", "username", { autocapitalize: "off" })),
    field("Password", input("password", "password", "current-password")),
  ];
  const remember = () => sessionStorage.setItem("nextlook.destination", location.hash);
  gate(
    app,
    "Sign in",
    problem && notice("warn", "warning", problem),
    form(fields, "Sign in", async (values) => resolve((session.me = await send("POST", "session", values)))),
    oidc && el("a.button", { href: address("oidc/start"), onclick: remember }, `Sign in with ${oidc}`),
    el("small.muted", "No account, or lost your password? An admin can send you a one-time link."),
  );
  return promise;
}

/** The page that was asked for before the round trip to the identity provider. */
export function resumeDestination() {
  const destination = sessionStorage.getItem("nextlook.destination");
  sessionStorage.removeItem("nextlook.destination");
  if (destination && !location.hash) history.replaceState(null, "", destination);
}

export function choosePassword(app) {
  const { promise, resolve } = Promise.withResolvers();
  const name = field("Name", el("input", { value: session.me.name, readonly: true, autocomplete: "username" }));
  const save = async (values) => resolve((session.me = await send("PUT", "session/password", values)));
  gate(app, "Choose a password", form([name, newPassword()], "Save and continue", save));
  return promise;
}

export function changePassword() {
  const fields = [field("Current password", input("current", "password", "current-password")), newPassword()];
  ask("Change password", fields, "Change password", async (values) => {
    session.me = await send("PUT", "session/password", values);
    toast("Your password is changed, and your other browsers are signed out.");
  });
}

let renewal = null;

/** Over the page, so that a half-written verdict outlives the session. */
export function signInAgain() {
  const before = session.me;
  const { name, has_password } = before;
  const elsewhere = el("p", el("a", { href: "./", target: "_blank" }, "Sign in again in a new tab"), ", then come back and continue.");
  const how = has_password ? field(`Password for ${name}`, input("password", "password", "current-password")) : elsewhere;

  async function renew(values) {
    const me = await (has_password ? send("POST", "session", { name, ...values }) : get("session"));
    if (me.name !== name) throw new Error(`This page belongs to ${name}. Reload it to carry on as ${me.name}.`);
    session.me = me;
  }

  return (renewal ??= new Promise((resolve, reject) => {
    const box = ask("Your session has ended", [el("p.muted", "Nothing on this page is lost."), how], "Continue", renew);
    box.addEventListener("close", () => {
      renewal = null;
      if (session.me === before) reject(new Error("Your session has ended. Sign in again."));
      else resolve();
    });
  }));
}
