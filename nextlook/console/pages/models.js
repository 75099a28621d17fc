// A profile's model versions: which is live, what the gate found, and each one's card.

import { get, route, send } from "../lib/api.js";
import { el } from "../lib/dom.js";
import { feedPage } from "../lib/feeds.js";
import { NONE, number, words } from "../lib/format.js";
import { ask } from "../lib/forms.js";
import { badge, card, empty, loaded, notice, table, when } from "../lib/parts.js";
import { attempt, toast } from "../lib/toast.js";
import { modelCard } from "./model-card.js";

const RULINGS = { passed: "good", refused: "bad", waiting: "warn" };

export function modelsPage({ subject, query }) {
  return feedPage("models", "Models", "A new version goes live only if it passes the gate.", subject, (profile) => {
    const content = loaded(() => get(route`models/${profile}`), (models) => render(models, query.version, content.reload));
    return content;
  });
}

function render(models, wanted, reload) {
  const { profile, versions } = models;
  const chosen = versions.find(({ version }) => version === wanted) ?? versions.find(({ live }) => live) ?? versions[0];
  if (!chosen) {
    const advice = ["Label some batches and the first one trains itself, or run ", el("code", `nextlook train FILE --profile ${profile}`), "."];
    return [state(models, reload), el("div.card", empty("This feed has no model yet", advice))];
  }
  return [
    state(models, reload),
    versionList(models, chosen, reload),
    el("h2.section", "Model card ", el("span.mono.muted", chosen.version)),
    gate(chosen.summary),
    loaded(() => get(route`models/${profile}/${chosen.version}`), modelCard),
  ];
}

function state({ profile, paused, attempt: latest, drift }, reload) {
  const resume = attempt("Promotion is still paused.", async () => (await send("POST", route`models/${profile}/resume`), reload()));
  const failed = latest?.outcome === "failed";
  const outcome = latest?.outcome === "running" ? "It is still running." : latest?.message;
  return [
    paused && notice("warn", "warning", el("b", "Paused since a rollback. "), "Nothing goes live by itself. ", el("button.small", { onclick: resume }, "Resume")),
    drift && notice("warn", "warning", el("b", "Drift: "), drift),
    latest && notice(failed && "warn", failed ? "warning" : "info", el("b", "The last training began ", when(latest.started)), ` (${latest.reason}). `, outcome),
  ];
}

function versionList({ profile, versions, rollback_to }, chosen, reload) {
  const confirm = (question, consequence, action, path, result) => () =>
    ask(question, el("p", consequence), action, async () => {
      await send("POST", path);
      toast(result);
      reload();
    });
  const rollBack = confirm("Roll back?", `${rollback_to} serves again, and nothing goes live by itself until you resume.`, "Roll back", route`models/${profile}/rollback`, `${rollback_to} is live.`);
  const promote = ({ version }) =>
    confirm("Make this version live?", `${version} scores every new event, whatever the gate said of it.`, "Make it live", route`models/${profile}/${version}/promote`, `${version} is live.`);
  const ruling = (part) => ({ summary: { parent, [part]: decision } }) =>
    parent && decision ? el("span", { title: decision.why }, badge(words(decision.ruling), RULINGS[decision.ruling])) : parent ? NONE : badge("First");
  const name = ({ version, live }) =>
    el("div.row", el("a.mono", { href: route`#/models/${profile}?version=${version}`, "aria-current": version === chosen.version && "true" }, version), live && badge("Live", "accent"));
  const content = table("Versions", [
    ["Version", name],
    ["Made", ({ created, summary }) => [when(created), el("span.muted", summary.source === "train" ? " from files" : " from feedback")]],
    ["Verdicts learned", ({ summary }) => number(summary.verdicts), "figure"],
    ["Classifier", ruling("classifier")],
    ["Policy", ruling("policy")],
    ["", (version) => !version.live && el("button.small", { onclick: promote(version) }, "Make live"), "tight"],
  ], versions);
  content.classList.add("bounded");
  return card("Versions", content, { action: rollback_to && el("button", { onclick: rollBack }, "Roll back"), flush: true });
}

function gate(summary) {
  const parts = ["classifier", "policy"].filter((part) => summary.parent && summary[part]);
  const checks = parts.flatMap((part) => summary[part].checks);
  const result = ({ low, high, margin }) => (high <= margin ? badge("Passed", "good") : low > margin ? badge("Failed", "bad") : badge("Undecided"));
  const figure = (value) => value.toFixed(3);
  const findings = el("div.card-body", parts.map((part) => el("p", el("b", `${words(part)}: ${summary[part].ruling}. `), summary[part].why)));
  const details = table("The gate's checks", [
    ["Measure", ({ measure, on }) => [words(measure), el("span.muted", ` on ${on}`)]],
    ["Against", ({ against }) => against],
    ["Cases", ({ cases }) => number(cases), "figure"],
    ["Baseline", ({ baseline }) => figure(baseline), "figure"],
    ["This version", ({ candidate }) => figure(candidate), "figure"],
    ["Harm, 95% bounds", ({ low, high }) => `${figure(low)} to ${figure(high)}`, "figure"],
    ["Allowed", ({ margin }) => figure(margin), "figure"],
    ["Result", result, "tight"],
  ], checks);
  return parts.length > 0 && card("What the gate found", [findings, checks.length > 0 && details], { action: summary.forced && badge("Forced live", "warn"), flush: true });
}
