// One feature's evidence about one class: a bar to the right for it, or to the left against it.

import { chart, line, span, text } from "./scale.js";

const NEGLIGIBLE = 0.005;

export const signed = (value) => (Math.abs(value) < NEGLIGIBLE ? "0" : `${value < 0 ? "−" : "+"}${Math.abs(value).toFixed(2)}`);

/** `largest` is the size that fills half the width. The figure stands on the side that the bar leaves free. */
export function evidenceBar(value, largest, name, withFigure) {
  const [length, against] = [Math.abs(value) / largest / 2, value < 0];
  return chart(
    "evidence",
    22,
    `${signed(value)}, ${against ? "against" : "for"} ${name}`,
    against ? span("against", 0.5 - length, 0.5, 4, 14) : span("bar", 0.5, 0.5 + length, 4, 14),
    line("zero", 0.5, 0, 0.5, 22),
    withFigure && text(0.5, 15, against ? "start" : "end", signed(value), against ? 6 : -6),
  );
}
