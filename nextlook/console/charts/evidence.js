// One feature's evidence about one class: a bar to the right for it, or to the left against it.
// A table holds hundreds of these, so each is a single element, and the style sheet draws it.

import { el, set } from "../lib/dom.js";

const NEGLIGIBLE = 0.005;

export const signed = (value) => (Math.abs(value) < NEGLIGIBLE ? "0" : `${value < 0 ? "−" : "+"}${Math.abs(value).toFixed(2)}`);

/** It has a `show(value, largest)`, where `largest` fills half the width. */
export function evidenceBar(name, withFigure) {
  const bar = el("div.evidence", { role: "img" });
  let drawn = null;
  bar.show = (value, largest) => {
    if (drawn === `${value} ${largest}`) return;
    drawn = `${value} ${largest}`;
    const [length, against] = [(50 * Math.abs(value)) / largest, value < 0];
    const [from, to] = against ? [50 - length, 50] : [50, 50 + length];
    bar.classList.toggle("against", against);
    set(bar, { title: `${signed(value)}, ${against ? "against" : "for"} ${name}`, "--from": `${from}%`, "--to": `${to}%` });
    if (withFigure) bar.textContent = signed(value);
  };
  return bar;
}
