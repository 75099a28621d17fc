// A row for each open feature: its value, its place in each class's history, and its evidence about each class.
// The classes keep their order and look alike whichever is likeliest, so that the table recommends nothing.

import { evidenceBar, signed } from "../charts/evidence.js";
import { historyPlot, MARKS } from "../charts/history.js";
import { el } from "../lib/dom.js";
import { number, short, sum, words } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { hint } from "../lib/keys.js";
import { badge, className, colour } from "../lib/parts.js";

const ROOMY = 4; // classes that fit with a figure beside each bar
const FITTING = 10;
const OPENED_BY = { policy: "Suggested", check: "Added by the check" };

export function matrix(found, { groups, open, shown, next, numbers, toggle, fixed }) {
  const classes = found.classes.filter((name) => found.model_classes.includes(name));
  const tint = (name) => colour(found.classes.indexOf(name));
  const roomy = classes.length <= ROOMY;
  const evidence = shown ? twoSided(shown.evidence) : {};
  const largest = Math.max(0.5, ...Object.values(evidence).flat().map(Math.abs));
  const width = 2 + (classes.length && classes.length + 1);

  function classHeading(name) {
    const chance = shown && Math.round(shown.probabilities[name] * 100);
    const estimate = shown && el("small", chance < 1 ? "<1" : chance > 99 ? ">99" : chance, " in 100");
    return el("th.by-class", { scope: "col", title: words(name) }, el("div.clipped", className(name, found.classes)), estimate);
  }

  function featureRow(feature) {
    const column = shown?.features.indexOf(feature.name) ?? -1;
    const cell = (name) =>
      el(
        "td.by-class",
        { class: tint(name) },
        column >= 0 && evidenceBar(evidence[name][column], largest, words(name), roomy),
        (numbers || (column < 0 && (fixed || !found.assistance))) && usual(feature.history[name]),
      );
    return el(
      "tr",
      el("th.feature", { scope: "row", title: feature.name }, feature.description || words(feature.name)),
      valueCell(feature),
      classes.length > 0 && el("td.history", historyPlot(feature, classes, tint)),
      classes.map(cell),
    );
  }

  function groupRows({ name, title, description, features, key }) {
    const by = open.get(name);
    const unweighed = by && fixed && !shown.features.includes(features[0].name);
    const button = el(
      "button.group",
      { id: `group-${name}`, "aria-expanded": String(Boolean(by)), onclick: () => toggle(name) },
      icon("chevron"),
      el("b", title),
      by in OPENED_BY && badge(OPENED_BY[by], "accent"),
      !by && name === next?.group && badge("Suggested next", "accent"),
      el("span.muted.clipped.grows", unweighed ? "One-time mode keeps its evidence fixed. Iterative mode weighs this group too." : description),
      hint(key),
    );
    return el("tbody", el("tr.heading", el("th", { colspan: width, scope: "rowgroup" }, button)), by && features.map(featureRow));
  }

  function totals() {
    const total = (name, sign) => signed(sum(evidence[name].filter((value) => value * sign > 0)));
    const cell = (name) => el("td.by-class", el("span", total(name, -1)), " ", el("span", total(name, 1)));
    return el("tfoot", el("tr", el("th", { colspan: 3, scope: "row" }, "All evidence against, and for"), classes.map(cell)));
  }

  const head = el(
    "tr",
    el("th.feature", { scope: "col" }, "Feature"),
    el("th.value", { scope: "col" }, "Value"),
    classes.length > 0 && el("th.history", { scope: "col" }, "History by class"),
    classes.map(classHeading),
  );
  const table = el(
    "table.matrix",
    { class: !roomy && (classes.length > FITTING ? "crowded vast" : "crowded"), "--classes": classes.length },
    el("thead", head),
    el("tbody", found.context.initial.map(featureRow)),
    groups.map(groupRows),
    shown && totals(),
  );
  return el("div.scrolls", table);
}

/** A model of two classes keeps all its evidence under one of them. What speaks against that one speaks for the other. */
function twoSided(evidence) {
  const [one, other, third] = Object.keys(evidence);
  if (third !== undefined || other === undefined) return evidence;
  const lead = evidence[one].map((value, index) => value - evidence[other][index]);
  return { [one]: lead, [other]: lead.map((value) => -value) };
}

function valueCell({ type, value }) {
  if (value === null) return el("td.value.muted", "unknown");
  const text = type === "category" ? value : (Math.abs(value) < 1e6 ? number : short)(value);
  return el("td.value", { title: value, dir: "auto" }, text);
}

function usual(history) {
  if (!history) return el("small.usual", "never known");
  const named = "mean" in history ? ["mean", "median", "mode"].map((name) => [name, short(history[name])]) : [["mode", history.mode]];
  return el("dl.usual", named.map(([name, value]) => el("div", el("dt", name), el("dd.clipped", { title: value }, value))));
}

export function legend(assisted) {
  const entries = Object.entries(MARKS).map(([text, mark]) => el("span", mark(), text));
  const evidence = "Evidence bars point right for a class and left against it. “In 100” is the model's estimate from that evidence.";
  return el("div.card-foot.legend", entries, assisted && el("span", evidence));
}
