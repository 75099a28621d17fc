// The event itself, whether or not there is a model, and what people have said about it.

import { hasRole, route, send } from "../lib/api.js";
import { el, externalLink, fill, sideLink } from "../lib/dom.js";
import { searchFor } from "../lib/events.js";
import { instant, words } from "../lib/format.js";
import { dialog } from "../lib/forms.js";
import { icon } from "../lib/icons.js";
import { bindKeys, hint } from "../lib/keys.js";
import { badge, card, className, when } from "../lib/parts.js";
import { attempt } from "../lib/toast.js";

const LONG = 60; // characters, beyond which a field gets the card's whole width

export function alertCard({ event, kind, details, raw, time_in_future }, signal) {
  const fact = (name, value) => el("div", el("dt", name), el("dd", { dir: "auto" }, value));
  const longFact = (name, text) => el("div.long", el("dt", name), el("dd", el("pre.raw", { tabindex: 0 }, text)));
  const techniques = Object.entries(details.techniques).map(([id, address]) => [externalLink(address, id), " "]);
  const said = [event.title, ...Object.values(event.entities)];
  const fields = Object.entries(details.fields).filter(([, text]) => !said.includes(text));
  const list = el(
    "dl.fields",
    fact("Time", [instant(event.time), " ", time_in_future && badge("In the future", "warn")]),
    event.rule && fact("Rule", sideLink(searchFor({ rule: event.rule }), event.rule)),
    Object.entries(event.entities).map(([role, value]) => fact(words(role), sideLink(searchFor({ search: `${role}:${value}` }), value))),
    techniques.length > 0 && fact("ATT&CK", techniques),
    fields.map(([name, text]) => text.length <= LONG && fact(name, text)),
    fields.map(([name, text]) => text.length > LONG && longFact(name, text)),
  );

  const original = el("div.revealed", { "aria-live": "polite" });
  const mayReveal = kind === "email" && hasRole("investigator");
  const reveal = attempt("The email was not revealed.", async () => {
    const answer = await send("POST", route`reveal/${event.id}`);
    const shown = Object.entries(answer).map(([name, value]) => [words(name), [value ?? []].flat().join(", ")]);
    fill(original, el("div.row", el("h3", "Original"), badge("Recorded in the audit log", "warn")), el("dl.fields", shown.map(([name, text]) => text !== "" && fact(name, text))));
  });
  const showRaw = () => dialog("Raw event", el("pre.raw", { tabindex: 0 }, indented(raw)), { wide: true });
  bindKeys("The event", [
    { keys: ["R"], label: "Raw event", run: showRaw },
    details.link && { keys: ["L"], label: "Open in the SIEM", run: () => siem.click() },
    mayReveal && { keys: ["v"], label: "Reveal the original", run: reveal },
  ], signal);

  const siem = details.link && externalLink(details.link, "Open in the SIEM", icon("external"));
  siem?.classList.add("button", "small");
  const action = el("div.row", mayReveal && el("button.small", { onclick: reveal }, "Reveal", hint("v")), el("button.small", { onclick: showRaw }, "Raw event"), siem);
  return card(words(kind), [list, original], { action });
}

/** Numbers keep their own digits: a 64-bit flow id does not survive as a JavaScript number. */
function indented(raw) {
  const exact = (_, value, { source } = {}) => (typeof value === "number" && source ? JSON.rawJSON(source) : value);
  return JSON.stringify(JSON.parse(raw, exact), null, 2);
}

export function historyCard({ verdicts, classes }) {
  const said = ({ action, label, confidence, ground_truth }) => [
    { withdraw: "Withdrew their verdict", escalate: badge("Escalated", "warn") }[action],
    label && className(label, classes),
    confidence !== null && el("span.muted", `confidence ${confidence}`),
    ground_truth && badge("Ground truth", "good"),
  ];
  const entry = (verdict) =>
    el(
      "li",
      el("div.line", el("b.clipped.grows", verdict.analyst), el("small.muted", when(verdict.recorded))),
      el("div.row", said(verdict)),
      verdict.note && el("p.said", { dir: "auto" }, verdict.note),
    );
  return verdicts.length > 0 && card("Verdicts so far", el("ol.related", verdicts.toReversed().map(entry)), { flush: true });
}
