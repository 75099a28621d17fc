// The label and the confidence. Nothing is ever chosen in advance.

import { el } from "../lib/dom.js";
import { words } from "../lib/format.js";
import { hint } from "../lib/keys.js";
import { className } from "../lib/parts.js";

const LABEL_KEYS = [..."asdfghjkl;"];
const TEN_WITHIN_MS = 1000;

export const choice = (type, name, value, required, ...content) =>
  el("label.choice", el("input", { type, name, value, required }), content);

/** The two sets of radio buttons, and the bindings of the keys that work them. */
export function verdictChoices(classes, { required = false } = {}) {
  const names = classes.map((name, index) => choice("radio", "label", name, required, className(name, classes), hint(LABEL_KEYS[index])));
  const levels = Array.from({ length: 11 }, (_, value) => choice("radio", "confidence", value, required, value));

  function pick(label) {
    label.control.click();
    if (document.activeElement.matches("a, button")) document.activeElement.blur(); // or Enter would press it, not save
  }

  let oneAt = -Infinity;
  function confide(_, digit) {
    pick(levels[digit === 0 && performance.now() - oneAt < TEN_WITHIN_MS ? 10 : digit]);
    oneAt = digit === 1 ? performance.now() : -Infinity;
  }

  return {
    fields: [
      el("fieldset", el("legend", "Verdict"), el("div.choices", names)),
      el("fieldset", el("legend", "Confidence"), el("div.choices.scale", levels)),
    ],
    bindings: [
      ...LABEL_KEYS.slice(0, classes.length).map((key, index) => ({ keys: [key], label: words(classes[index]), run: () => pick(names[index]) })),
      { keys: [..."0123456789"], shown: ["0–9", "1 then 0"], label: "Confidence", run: confide },
    ],
  };
}
