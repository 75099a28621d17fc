// Charts place things across in percent and down in pixels, so they stretch to fit and their text does not.

import { svg } from "../lib/dom.js";

export const across = (share) => `${(share * 100).toFixed(2)}%`;

/** From values to shares of the way from `low` to `high`, through `warp`. */
export function scale(low, high, warp = (value) => value) {
  const [start, span] = [warp(low), warp(high) - warp(low)];
  return (value) => (span ? (warp(value) - start) / span : 0.5);
}

/** Round values from 0 to at least `most`, a handful of them. */
export function ticks(most, wanted = 4) {
  const rough = (most || 1) / wanted;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = [1, 2, 5, 10].find((multiple) => multiple * power >= rough) * power;
  return Array.from({ length: Math.ceil((most || 1) / step) + 1 }, (_, index) => index * step);
}

/** `label` says in words what the picture shows, to a screen reader and on hovering. */
export const chart = (kind, height, label, ...marks) => svg(`svg.chart.${kind}`, { height, role: "img" }, svg("title", label), marks);

export const line = (kind, x1, y1, x2, y2) => svg(`line.${kind}`, { x1: across(x1), x2: across(x2), y1, y2 });
export const span = (kind, from, to, y, height) => svg(`rect.${kind}`, { x: across(from), width: across(to - from), y, height, rx: Math.min(2, height / 2) });
export const text = (x, y, anchor, content, dx = 0) => svg("text", { x: across(x), y, dx, "text-anchor": anchor }, content);
