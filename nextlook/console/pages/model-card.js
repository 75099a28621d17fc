// What was measured of one model, on rows that it was not fitted on.

import { calibration } from "../charts/calibration.js";
import { meter, stacked } from "../charts/marks.js";
import { el } from "../lib/dom.js";
import { count, number, percent, sum, words } from "../lib/format.js";
import { card, className, colour, empty, notice, seriesKey, stat, table } from "../lib/parts.js";

const FEATURES = 12;

const exact = (share) => `${(100 * share).toFixed(1)}%`;

export function modelCard({ report, importance }) {
  const { evaluation, classes } = report;
  const notes = report.notes.map((note) => notice(null, "info", note));
  if (!evaluation) {
    const nothing = empty("Nothing was measured", `Its ${count(report.rows, "row")} were too few to hold any out. More verdicts will change that.`);
    return [notes, el("div.columns", el("div.card", nothing), shap(importance, classes))];
  }
  const { all_context, checked } = evaluation.outcomes;
  const points = evaluation.calibration.map((band) => ({ claimed: band.predicted, observed: band.observed, of: band.rows }));
  return [
    notes,
    el(
      "div.stats",
      stat("Accuracy", exact(all_context.accuracy), `on ${count(evaluation.rows, "held-out row")}`),
      stat("Macro-F1", all_context.macro_f1.toFixed(3), `over ${count(classes.length, "class", "classes")}`),
      stat("Groups in a plan", checked.groups.toFixed(1), `of ${report.fixed_order.length}, on average`),
      stat("Trained on", number(report.rows), `rows, and ${count(report.traces, "real trace")}`),
    ),
    el("div.columns", outcomes(report), contextUse(evaluation.context_use)),
    el(
      "div.columns",
      card("Calibration", calibration(points, "Probability of the likeliest class", "How often it was right"), { note: "Larger points stand for more rows." }),
      confusion(evaluation.confusion, classes),
    ),
    shap(importance, classes),
  ];
}

function outcomes({ method, evaluation }) {
  const policy = method === "fixed" ? "Fixed policy" : `${method.toUpperCase()} policy`;
  const names = {
    no_context: "No context",
    random_groups: "Random groups",
    fixed_order: "Best fixed order",
    policy: `${policy} alone`,
    checked: `${policy} with the check`,
    all_context: "All context",
  };
  const rows = Object.entries(names).map(([key, name]) => ({ name, ...evaluation.outcomes[key] }));
  const content = table("Accuracy by context", [
    ["Context", ({ name }) => name],
    ["Groups", ({ groups }) => groups.toFixed(1), "figure"],
    ["Macro-F1", ({ macro_f1 }) => macro_f1.toFixed(3), "figure"],
    ["Accuracy", ({ accuracy }) => meter(accuracy, exact(accuracy)), "third"],
  ], rows);
  return card("Accuracy by context", content, { note: "The check makes a plan agree with all context, so judge the policy alone.", flush: true });
}

function contextUse(use) {
  const rows = Object.entries(use).sort(([, a], [, b]) => b - a);
  const content = table("Context use", [["Group", ([name]) => words(name), "third"], ["Plans that open it", ([, share]) => meter(share, percent(share))]], rows);
  return card("Context use", content, { note: "A group that no plan opens may not be worth collecting.", flush: true });
}

function confusion(counts, classes) {
  const head = el("tr", el("th", { scope: "col" }, "True class"), classes.map((name) => el("th", { scope: "col", title: words(name) }, el("span.clipped", words(name)))));
  const row = (cells, index) =>
    el("tr", el("th", { scope: "row" }, className(classes[index], classes)), cells.map((cell) => el("td", { "--share": cell / (sum(cells) || 1), class: !cell && "muted" }, number(cell))));
  const content = el("div.scrolls", { tabindex: 0, role: "group", "aria-label": "Confusion" }, el("table.confusion", el("thead", head), el("tbody", counts.map(row))));
  return card("Confusion", content, { note: "Held-out rows by their true class, and the class that the model favoured.", flush: true });
}

function shap(importance, classes) {
  const known = classes.filter((name) => importance[name]);
  if (!known.length) return null;
  const total = (feature) => sum(known.map((name) => importance[name][feature]));
  const features = Object.keys(importance[known[0]]).sort((a, b) => total(b) - total(a)).slice(0, FEATURES);
  const tint = (name) => colour(classes.indexOf(name));

  function bar(feature) {
    const parts = known.map((name) => ({ tint: tint(name), share: importance[name][feature] / (total(features[0]) || 1) }));
    return stacked(parts, known.map((name) => `${words(name)}: ${importance[name][feature].toFixed(2)}`).join("\n"), total(feature).toFixed(2));
  }
  const content = table("SHAP summary", [["Feature", (feature) => el("span.mono", feature), "tight"], ["Mean absolute SHAP value, by class", bar]], features);
  const action = seriesKey(known.map((name) => ({ name: words(name), tint: tint(name) })));
  return card("SHAP summary", content, { note: "The features that give most evidence, with all context open.", action, flush: true });
}
