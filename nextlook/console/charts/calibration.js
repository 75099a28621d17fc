// What was claimed against what came true. Points on the diagonal are well calibrated.

import { el, svg } from "../lib/dom.js";
import { percent } from "../lib/format.js";
import { across, chart, line, text } from "./scale.js";

const [HEIGHT, TOP] = [200, 22];
const LEVELS = [0, 0.25, 0.5, 0.75, 1];

/** A point is `{ claimed, observed, of }`, with `low` and `high` if they are known. Its size follows `of`. */
export function calibration(points, claimed, observed) {
  const y = (share) => TOP + HEIGHT * (1 - share);
  const largest = Math.max(...points.map((point) => point.of));
  const links = points.slice(1).map((to, index) => line("link", points[index].claimed, y(points[index].observed), to.claimed, y(to.observed)));
  const mark = (point) => [
    "low" in point && line("spread", point.claimed, y(point.low), point.claimed, y(point.high)),
    svg(
      "circle.point",
      { cx: across(point.claimed), cy: y(point.observed), r: 3 + 4 * Math.sqrt(point.of / largest) },
      svg("title", `${percent(point.claimed)} claimed, ${percent(point.observed)} observed, of ${point.of}`),
    ),
  ];
  const grid = LEVELS.map((level) => [
    line("grid", 0, y(level), 1, y(level)),
    text(0, y(level) + 3.5, "end", percent(level), -8),
    text(level, y(0) + 16, "middle", percent(level)),
  ]);
  const captions = [text(0, 8, "start", observed, -34), text(0.5, y(0) + 32, "middle", claimed)];
  return el("div.plot", chart("large", TOP + HEIGHT + 36, `${observed} against ${claimed}`, grid, captions, line("ideal", 0, y(0), 1, y(1)), links, points.map(mark)));
}
