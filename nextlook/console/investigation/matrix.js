// A row for each open feature: its value, its place in each class's history, and its evidence about each class.
// The classes keep their order and look alike whichever is likeliest, so that the table recommends nothing.

import { evidenceBar, signed } from "../charts/evidence.js";
import { historyPlot, MARKS } from "../charts/history.js";
import { el, fill } from "../lib/dom.js";
import { NONE, number, short, sum, words } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { hint } from "../lib/keys.js";
import { badge, className, colour } from "../lib/parts.js";

const ROOMY = 4; // classes that fit with a figure beside each bar
const FITTING = 10;
const OPENED_BY = { policy: "Suggested", check: "Added by the check" };
const UNWEIGHED = "One-time mode keeps its evidence fixed. Iterative mode weighs this group too.";

/** The table, with a `show(state)`. Rows are built once and then changed in place, so that opening a group is quick. */
export function matrix(found, groups, toggle) {
  const classes = found.classes.filter((name) => found.model_classes.includes(name));
  const tint = (name) => colour(found.classes.indexOf(name));
  const roomy = classes.length <= ROOMY;

  function featureRow(feature) {
    const cells = classes.map((name) => ({ name, cell: el("td.by-class", { class: tint(name) }), bar: evidenceBar(words(name), roomy) }));
    const row = el(
      "tr",
      el("th.feature", { scope: "row", title: feature.name }, feature.description || words(feature.name)),
      valueCell(feature),
      classes.length > 0 && el("td.history", historyPlot(feature, classes, tint)),
      cells.map(({ cell }) => cell),
    );
    let drawn = null;
    row.show = ({ shown, evidence, largest, numbers, fixed }) => {
      const column = shown?.features.indexOf(feature.name) ?? -1;
      const [weighed, figures] = [column >= 0, numbers || (column < 0 && (fixed || !found.assistance))];
      for (const { name, cell, bar } of cells) {
        if (weighed) bar.show(evidence[name][column], largest);
        if (drawn !== `${weighed} ${figures}`) fill(cell, weighed && bar, figures && usual(feature.history[name], roomy));
      }
      drawn = `${weighed} ${figures}`;
    };
    return row;
  }

  function groupSection({ name, title, description, features, key }) {
    const [mark, about] = [el("span.mark"), el("span.muted.clipped.grows")];
    const button = el("button.group", { id: `group-${name}`, onclick: () => toggle(name) }, icon("chevron"), el("b", title), mark, about, hint(key));
    const section = el("tbody", el("tr.heading", el("th", { colspan: head.cells.length, scope: "rowgroup" }, button)));
    let rows = [];
    section.show = (state) => {
      const by = state.open.get(name);
      const label = by ? OPENED_BY[by] : name === state.next?.group && "Suggested next";
      button.ariaExpanded = Boolean(by);
      fill(mark, label && badge(label, "accent"));
      fill(about, by && state.fixed && !state.shown.features.includes(features[0].name) ? UNWEIGHED : description);
      if (!by) rows.splice(0).forEach((row) => row.remove());
      else if (!rows.length) section.append(...(rows = features.map(featureRow)));
      rows.forEach((row) => row.show(state));
    };
    return section;
  }

  const estimates = classes.map(() => el("small"));
  const totals = classes.map(() => el("td.by-class"));
  const head = el(
    "tr",
    el("th.feature", { scope: "col" }, "Feature"),
    el("th.value", { scope: "col" }, "Value"),
    classes.length > 0 && el("th.history", { scope: "col" }, "History by class"),
    classes.map((name, index) => el("th.by-class", { scope: "col", title: words(name) }, el("div.clipped", className(name, found.classes)), estimates[index])),
  );
  const foot = el("tfoot", el("tr", el("th", { colspan: 3, scope: "row" }, "All evidence against, and for"), totals));
  const [initial, sections] = [found.context.initial.map(featureRow), groups.map(groupSection)];
  const table = el("table.matrix", { class: !roomy && "crowded", "--classes": classes.length }, el("thead", head), el("tbody", initial), sections, found.assistance && foot);

  /** `open` maps groups to who opened them. `fixed` says that `shown` will not follow what is open. */
  function show({ shown, ...rest }) {
    const evidence = shown ? twoSided(shown.evidence) : {};
    const largest = Math.max(0.5, ...Object.values(evidence).flat().map(Math.abs));
    [...initial, ...sections].forEach((part) => part.show({ shown, evidence, largest, ...rest }));
    classes.forEach((name, index) => {
      const total = (sign) => el("span", signed(sum(evidence[name].filter((value) => value * sign > 0))));
      fill(estimates[index], shown && inHundred(shown.probabilities[name]));
      fill(totals[index], shown && [total(-1), " ", total(1)]);
    });
  }
  return Object.assign(el("div.scrolls", { class: classes.length <= FITTING && "fits" }, table), { show });
}

function inHundred(probability) {
  const chance = Math.round(probability * 100);
  return `${chance < 1 ? "<1" : chance > 99 ? ">99" : chance} in 100`;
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

/** Where there is no room for their names, the figures stand in the order that the legend gives. */
function usual(history, roomy) {
  if (!history) return el("small.usual", NONE);
  const named = "mean" in history ? ["mean", "median", "mode"].map((name) => [name, short(history[name])]) : [["mode", history.mode]];
  if (!roomy) return el("small.usual.bare", { title: named.map((pair) => pair.join(" ")).join(", ") }, named.map(([, value]) => value).join("\n"));
  return el("dl.usual", named.map(([name, value]) => el("div", el("dt", name), el("dd.clipped", { title: value }, value))));
}

export function legend({ assistance, model_classes }) {
  const entries = Object.entries(MARKS).map(([text, mark]) => el("span", mark(), text));
  const evidence = "Evidence bars point right for a class and left against it. “In 100” is the model's estimate from that evidence.";
  const figures = model_classes.length > ROOMY && el("span", "Three figures in a cell are the class's mean, median and mode.");
  return el("div.card-foot.legend", entries, assistance && el("span", evidence), figures);
}
