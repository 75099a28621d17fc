// One value against each class's history: a thin box plot to a class for a number, and a share for a category.

import { svg } from "../lib/dom.js";
import { percent, short, words } from "../lib/format.js";
import { across, chart, line, scale, span, text } from "./scale.js";

const SKEWED = 12; // a range this many times the typical value is drawn logarithmically

const mean = (x, y) => svg("circle.mean", { cx: across(x), cy: y, r: 2.2 });
const mode = (x, y) => svg("circle.mode", { cx: across(x), cy: y, r: 2 });
const key = (...marks) => () => svg("svg.chart.key", { "aria-hidden": "true" }, marks.map((mark) => mark()));

export const MARKS = {
  "this event": key(() => line("here", 0.5, 0, 0.5, 12)),
  "middle half": key(() => line("whisker", 0, 6, 1, 6), () => span("box", 0.2, 0.8, 3, 6)),
  median: key(() => line("median", 0.5, 2, 0.5, 10)),
  mean: key(() => mean(0.5, 6)),
  mode: key(() => mode(0.5, 6)),
};

/** `tint(name)` is the CSS class with a class's colour. */
export function historyPlot(feature, classes, tint) {
  const rows = classes.map((name, index) => ({ name, index, past: feature.history[name] })).filter(({ past }) => past);
  if (!rows.length || (feature.type === "category" && feature.value === null)) return null;
  const pitch = classes.length <= 4 ? 10 : 6;
  const draw = feature.type === "category" ? shares : boxes;
  return draw(feature.value, rows, pitch, pitch * classes.length, tint);
}

function boxes(value, rows, pitch, height, tint) {
  const marked = rows.flatMap(({ past }) => [past.quantiles[5], past.quantiles[95], past.mean, past.mode]).concat(value ?? []);
  const [low, high] = [Math.min(...marked), Math.max(...marked)];
  const typical = Math.min(...rows.flatMap(({ past }) => [past.median, past.mean]).map(Math.abs).filter(Boolean));
  const logarithmic = high - low > SKEWED * Math.max(typical, -low); // not scores that lie around zero
  const x = scale(low, high, logarithmic ? (v) => Math.asinh(v / typical) : undefined);

  function box({ name, index, past }) {
    const [y, half, q] = [pitch * (index + 0.5), pitch * 0.33, past.quantiles];
    return svg(
      "g",
      { class: tint(name) },
      line("whisker", x(q[5]), y, x(q[95]), y),
      span("box", x(q[25]), x(q[75]), y - half, 2 * half),
      line("median", x(past.median), y - half - 0.5, x(past.median), y + half + 0.5),
      mode(x(past.mode), y),
      mean(x(past.mean), y),
    );
  }
  const said = rows.map(({ name, past }) => `${words(name)}: mean ${short(past.mean)}, median ${short(past.median)}, mode ${short(past.mode)}`);
  const axis = [text(0, height + 10, "start", short(low)), logarithmic && text(0.5, height + 10, "middle", "log"), text(1, height + 10, "end", short(high))];
  return chart("history", height + 11, said.join("\n"), rows.map(box), value !== null && line("here", x(value), -2, x(value), height + 1), axis);
}

function shares(_, rows, pitch, height, tint) {
  const share = ({ share, at_most }) => (at_most ? `≤${percent(Math.max(share, 0.01))}` : percent(share));
  const room = pitch >= 10 ? 0.84 : 1;

  function bar({ name, index, past }) {
    const [y, thick] = [pitch * (index + 0.5), pitch * 0.6];
    return svg(
      "g",
      { class: tint(name) },
      span("track", 0, room, y - thick / 2, thick),
      !past.at_most && span("bar", 0, room * past.share, y - thick / 2, thick),
      room < 1 && text(1, y + 3.2, "end", share(past)),
    );
  }
  const said = rows.map(({ name, past }) => `${words(name)}: ${share(past)} had this value; mode ${past.mode}`);
  return chart("history", height, said.join("\n"), rows.map(bar));
}
