// Small charts that sit in a table's cell.

import { el, svg } from "../lib/dom.js";
import { across, chart, line, span } from "./scale.js";

/** A bar for `share` of the width, with its figure. */
export const meter = (share, figure) => el("div.meter", chart("small", 8, figure, span("track", 0, 1, 0, 8), span("bar", 0, share, 0, 8)), el("span", figure));

/** Bars end to end. `parts` is a list of `{ tint, share }`. */
export function stacked(parts, label, figure) {
  let end = 0;
  const bars = parts.map(({ tint, share }) => svg("g", { class: tint }, span("bar", end, (end += share), 0, 10)));
  return el("div.meter", chart("small", 10, label, bars), el("span", figure));
}

/** An estimate as a dot on its 95% interval, on a scale from 0 to `most`. `show` writes a value. */
export function interval({ value, low, high, of }, most, show) {
  const range = low === null ? "too few for an interval" : `${show(low)} to ${show(high)}`;
  const x = (at) => Math.min(at / most, 1);
  const marks = [line("grid", 0, 7, 1, 7), low !== null && span("range", x(low), x(high), 4, 6), svg("circle.point", { cx: across(x(value)), cy: 7, r: 4.5 })];
  return el("div.interval", el("div", el("b", show(value)), el("small.muted", ` ${range} · n = ${of}`)), chart("small", 14, `${show(value)}, ${range}`, marks));
}
