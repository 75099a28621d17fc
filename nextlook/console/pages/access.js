// Accounts, tokens and the audit log.

import { get, route, send, session } from "../lib/api.js";
import { el } from "../lib/dom.js";
import { instant, words } from "../lib/format.js";
import { ask, dialog, field, select } from "../lib/forms.js";
import { badge, card, empty, loaded, pageHead, table, when } from "../lib/parts.js";
import { attempt, toast } from "../lib/toast.js";

const AUDIT_PAGE = 25;
const PERSONAL = ["analyst", "investigator", "admin"].map((role) => [role, words(role)]);
const SIGN_IN = { password: "Password", oidc: "Single sign-on", invited: "No password yet" };
const LIFETIMES = [["", "Never"], [30, "In 30 days"], [90, "In 90 days"], [365, "In a year"]];

const nameField = (help) => field("Name", el("input", { name: "name", required: true, maxlength: 100, autocomplete: "off" }), help);
const never = () => el("span.muted", "Never");

export function accessPage() {
  const parts = [accounts(changed), tokens(changed), auditLog()];
  function changed() {
    parts.forEach(({ list }) => list.reload());
  }
  return el("div.page", pageHead("Access", "Who may do what, and who did."), parts.map(({ element }) => element));
}

function showSecret(title, advice, secret) {
  const copy = attempt("It was not copied: select it and copy it by hand.", async ({ target }) => {
    await navigator.clipboard.writeText(secret);
    target.textContent = "Copied";
  });
  dialog(title, el("div.stack", el("p", advice), el("pre.secret", secret), isSecureContext && el("button.primary", { onclick: copy }, "Copy")));
}

function accounts(changed) {
  const showLink = ({ name, link }) => showSecret(`A link for ${name}`, "It works once, within 24 hours, and lets them choose a password.", link);
  const add = () =>
    ask("Add an account", [nameField(), field("Role", select({ name: "role" }, PERSONAL))], "Add, and make a link", async (values) => {
      showLink(await send("POST", "users", values));
      changed();
    });
  const newLink = attempt("No link was made.", async ({ name }) => (showLink(await send("POST", route`users/${name}/link`)), changed()));
  const change = ({ name }, changes) => send("PATCH", route`users/${name}`, changes).then(() => toast(`The account ${name} is changed.`)).finally(changed);
  const changeNow = attempt("The account is unchanged.", change);
  const disable = (user) =>
    ask(`Disable ${user.name}?`, el("p", "This signs them out and revokes the tokens in their name. Their verdicts stay."), "Disable", () => change(user, { disabled: true }));

  const own = (user) => user.name === session.me.name;
  const role = (user) =>
    own(user) || user.sign_in === "oidc"
      ? words(user.role)
      : select({ "aria-label": `Role of ${user.name}`, onchange: ({ target }) => changeNow(user, { role: target.value }) }, PERSONAL, user.role);
  const actions = (user) =>
    el(
      "div.row",
      !user.disabled && user.sign_in !== "oidc" && el("button.small", { onclick: () => newLink(user) }, "New link"),
      user.disabled && el("button.small", { onclick: () => changeNow(user, { disabled: false }) }, "Enable"),
      !user.disabled && !own(user) && el("button.small", { onclick: () => disable(user) }, "Disable"),
    );
  const columns = [
    ["Name", (user) => el("div.row", el("b", user.name), own(user) && badge("You", "accent"), user.disabled && badge("Disabled", "bad"))],
    ["Role", role],
    ["Signs in with", (user) => SIGN_IN[user.sign_in]],
    ["Last sign-in", (user) => (user.signed_in ? when(user.signed_in) : never())],
    ["", actions, "tight"],
  ];
  const list = loaded(() => get("users"), (users) => table("Accounts", columns, users));
  const note = "An investigator also settles escalations and reveals emails. An admin may do everything.";
  return { list, element: card("Accounts", list, { note, action: el("button", { onclick: add }, "Add an account"), flush: true }) };
}

function tokens(changed) {
  const fields = () => [
    nameField("Verdicts are recorded under this name."),
    field("Role", select({ name: "role" }, [["ingest", "Ingest: only sends events"], ...PERSONAL])),
    field("Expires", select({ name: "days" }, LIFETIMES)),
  ];
  const create = () =>
    ask("Create a token", fields(), "Create", async (values) => {
      const { token } = await send("POST", "tokens", { ...values, days: Number(values.days) || null });
      showSecret(`A token for ${values.name}`, "Copy it now. Only its hash is stored, so it cannot be shown again.", token);
      changed();
    });
  const revoke = ({ id, name }) =>
    ask(`Revoke the token of ${name}?`, el("p", "Whatever uses it is refused from its next request."), "Revoke", async () => {
      await send("DELETE", route`tokens/${id}`);
      changed();
    });
  const columns = [
    ["Name", (token) => el("b", token.name)],
    ["Role", (token) => words(token.role)],
    ["Id", (token) => el("span.mono", token.id)],
    ["Created", (token) => when(token.created)],
    ["Expires", (token) => (token.expires ? instant(token.expires) : never())],
    ["", (token) => el("button.small", { onclick: () => revoke(token) }, "Revoke"), "tight"],
  ];
  const list = loaded(() => get("tokens"), (found) => (found.length ? table("Tokens", columns, found) : empty("No tokens", "A shipper needs one with the role ingest.")));
  return { list, element: card("Tokens", list, { note: "For shippers, scripts and other systems.", action: el("button", { onclick: create }, "Create a token"), flush: true }) };
}

function auditLog() {
  const pages = []; // the id before which each later page begins
  const turn = (move) => () => (move(), list.reload());
  const actor = el("input", { type: "search", placeholder: "Filter by name", "aria-label": "Filter by name", onchange: turn(() => (pages.length = 0)) });
  const columns = [
    ["Time", ({ time }) => instant(time), "tight"],
    ["Who", ({ actor }) => el("b", actor)],
    ["Action", ({ action }) => el("span.mono", action)],
    ["Subject", ({ subject }) => subject],
  ];

  function render(entries) {
    const shown = entries.slice(0, AUDIT_PAGE);
    const newer = pages.length > 0 && el("button.small", { onclick: turn(() => pages.pop()) }, "Newer");
    const older = entries.length > AUDIT_PAGE && el("button.small", { onclick: turn(() => pages.push(shown.at(-1).id)) }, "Older");
    if (!shown.length) return empty("No entries", "Check the spelling of the name.");
    return el("div", table("Audit log", columns, shown), (newer || older) && el("div.card-foot.row", newer, older));
  }
  const list = loaded(() => get("audit", { actor: actor.value.trim(), before: pages.at(-1), limit: AUDIT_PAGE + 1 }), render);
  return { list, element: card("Audit log", list, { note: "Sign-ins, changes to access and models, reveals and exports.", action: actor, flush: true }) };
}
