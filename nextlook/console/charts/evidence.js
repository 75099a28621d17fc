// One feature's evidence about one class: a bar to the right for it, or to the left against it.

import { set } from "../lib/dom.js";
import { across, chart, line, span, text } from "./scale.js";

const NEGLIGIBLE = 0.005;

export const signed = (value) => (Math.abs(value) < NEGLIGIBLE ? "0" : `${value < 0 ? "−" : "+"}${Math.abs(value).toFixed(2)}`);

/** It has a `show(value, largest)`, where `largest` fills half the width. The figure takes the side that is free. */
export function evidenceBar(name, withFigure) {
  const [bar, figure] = [span("bar", 0, 0, 4, 14), withFigure && text(0.5, 15, "end", "")];
  const picture = chart("evidence", 22, "", bar, line("zero", 0.5, 0, 0.5, 22), figure);
  let drawn = null;
  picture.show = (value, largest) => {
    if (drawn === `${value} ${largest}`) return;
    drawn = `${value} ${largest}`;
    const [length, against] = [Math.abs(value) / largest / 2, value < 0];
    picture.firstChild.textContent = `${signed(value)}, ${against ? "against" : "for"} ${name}`;
    set(bar, { class: against ? "against" : "bar", x: across(against ? 0.5 - length : 0.5), width: across(length) });
    if (figure) set(figure, { "text-anchor": against ? "start" : "end", dx: against ? 6 : -6 }).textContent = signed(value);
  };
  return picture;
}
