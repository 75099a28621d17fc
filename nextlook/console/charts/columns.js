// Counts over time, as stacked columns.

import { el, svg } from "../lib/dom.js";
import { instant, number, short, sum } from "../lib/format.js";
import { chart, line, span, text, ticks } from "./scale.js";

const [HEIGHT, TOP] = [130, 8];
const DAY_MS = 86_400_000;

/** `series` is a list of `{ name, tint, counts }`, with one count for each `step` from `start`. */
export function columns(label, series, start, step) {
  const totals = series[0].counts.map((_, index) => sum(series.map(({ counts }) => counts[index])));
  const levels = ticks(Math.max(4, ...totals));
  const y = (value) => TOP + HEIGHT * (1 - value / levels.at(-1));
  const x = (index) => index / totals.length;
  const every = step < DAY_MS && totals.length * step > 2 * DAY_MS ? DAY_MS / step : Math.ceil(totals.length / 7);

  function column(_, index) {
    const time = start + index * step;
    let below = 0;
    const part = ({ tint, counts }) =>
      counts[index] > 0 && svg("g", { class: tint }, span("bar", x(index + 0.14), x(index + 0.86), y((below += counts[index])), Math.max(y(0) - y(counts[index]), 1)));
    const said = [instant(time), ...series.map(({ name, counts }) => `${name}: ${number(counts[index])}`)];
    const caption = every * step < DAY_MS ? { hour: "2-digit", minute: "2-digit" } : { day: "numeric", month: "short" };
    return [
      svg("g.column", svg("title", said.join("\n")), span("reach", x(index), x(index + 1), TOP, HEIGHT), series.map(part)),
      (time / step) % every === 0 && text(x(index + 0.5), y(0) + 16, "middle", new Date(time).toLocaleString("en-GB", { ...caption, timeZone: "UTC" })),
    ];
  }
  const grid = levels.map((level) => [line("grid", 0, y(level), 1, y(level)), text(0, y(level) + 3.5, "end", short(level), -8)]);
  return el("div.plot", chart("large", TOP + HEIGHT + 20, label, grid, totals.map(column)));
}
