// Fields, forms and dialogs.

import { el, fill } from "./dom.js";
import { icon } from "./icons.js";

export const field = (label, control, help) => el("label.field", el("span", label), control, help && el("small", help));

/** `options` is a list of `[value, text]`. */
export function select(attributes, options, chosen) {
  const option = ([value, text]) => el("option", { value, selected: String(value) === String(chosen ?? "") }, text);
  return el("select", attributes, options.map(option));
}

export function segments(label, options, chosen, choose) {
  const button = ([value, text]) =>
    el("button", { type: "button", "aria-pressed": String(value === chosen), onclick: () => choose(value) }, text);
  return el("div.segments", { role: "group", "aria-label": label }, options.map(button));
}

/** Calls `submit` with the named values. If that fails, the form keeps what was typed and says why. */
export function form(fields, action, submit) {
  const problem = el("p.problem", { role: "alert" });
  const button = el("button.primary", action);
  let busy = false;
  async function onsubmit(event) {
    event.preventDefault();
    if (busy) return;
    button.ariaBusy = busy = true;
    fill(problem);
    try {
      await submit(Object.fromEntries(new FormData(event.target)));
    } catch (error) {
      fill(problem, error.message);
    }
    button.ariaBusy = busy = false;
  }
  return el("form.stack", { onsubmit }, fields, problem, button);
}

export function dialog(title, content, { wide = false } = {}) {
  const close = el("button.quiet.square", { "aria-label": "Close", onclick: () => box.close() }, icon("close"));
  const attributes = { "aria-label": title, class: wide && "wide", onclose: () => box.remove() };
  const box = el("dialog", attributes, el("h2", title), content, close);
  document.body.append(box);
  box.showModal();
  return box;
}

/** A dialog around a form, which closes once `submit` has succeeded. */
export function ask(title, fields, action, submit) {
  const box = dialog(title, form(fields, action, async (values) => (await submit(values), box.close())));
  return box;
}
