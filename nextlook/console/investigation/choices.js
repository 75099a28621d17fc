// The label and the confidence. Nothing is ever chosen in advance.

import { el } from "../lib/dom.js";
import { hint } from "../lib/keys.js";
import { className } from "../lib/parts.js";

export const choice = (type, name, value, required, ...content) =>
  el("label.choice", el("input", { type, name, value, required }), content);

export function labelChoices(classes, { keys = [], required = false }) {
  const choices = classes.map((name, index) => choice("radio", "label", name, required, className(name, classes), hint(keys[index])));
  return el("fieldset", el("legend", "Verdict"), el("div.choices", choices));
}

export function confidenceScale({ required = false }) {
  const choices = Array.from({ length: 11 }, (_, value) => choice("radio", "confidence", value, required, value));
  return el("fieldset", el("legend", "Confidence"), el("div.choices.scale", choices));
}
