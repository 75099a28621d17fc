// One feature's evidence about one class: a bar to the right for it, or to the left against it.
// A table holds hundreds of these, so each is a single element, and the style sheet draws it.

import { el, set } from "../lib/dom.js";

const NEGLIGIBLE = 0.005;

export const signed = (value) => (Math.abs(value) < NEGLIGIBLE ? "0" : `${value < 0 ? "−" : "+"}${Math.abs(value).toFixed(2)}`);

/** It has a `show(value, largest)`, where `largest` fills half the width. */
export function evidenceBar(name, withFigure) {
  const bar = el("div.evidence", { role: "img" });
  let drawn = {};
  bar.show = (value, largest) => {
    const [figure, length] = [signed(value), Math.round((50 * value) / largest)];
    if (figure !== drawn.figure) {
      bar.title = figure === "0" ? `No evidence about ${name}` : `${figure}, ${value < 0 ? "against" : "for"} ${name}`;
      if (withFigure) bar.textContent = figure;
      bar.classList.toggle("against", figure !== "0" && value < 0);
    }
    // Most bars move by less than a pixel, and restyling is what takes the time.
    if (length !== drawn.length) set(bar, { "--from": `${50 + Math.min(length, 0)}%`, "--to": `${50 + Math.max(length, 0)}%` });
    drawn = { figure, length };
  };
  return bar;
}
