// Keyboard shortcuts. Each is declared once, with the words that the ? overlay shows for it.

import { el } from "./dom.js";
import { preference } from "./preferences.js";

const TYPING = "textarea, select, input:not([type=radio], [type=checkbox])";
const sections = new Set();

/** Until `signal` aborts. A binding is `{ keys, label, run(key, index) }`; `shown` replaces its keys in the overlay. */
export function bindKeys(title, bindings, signal) {
  if (signal?.aborted) return;
  const section = { title, bindings: bindings.filter(Boolean) };
  sections.add(section);
  signal?.addEventListener("abort", () => sections.delete(section));
}

export const boundKeys = () => [...sections].reverse();

export function kbd(key) {
  const names = { ArrowDown: "↓", ArrowUp: "↑", Escape: "Esc", " ": "Space" };
  return el("kbd", names[key] ?? (/^[A-Z]$/.test(key) ? `Shift ${key}` : key.length === 1 ? key.toUpperCase() : key));
}

/** A key beside the control that it works. Screen readers have the overlay instead. */
export const hint = (key) => key && el("span.hint", { "aria-hidden": "true" }, kbd(key));

addEventListener("keydown", (event) => {
  const { target } = event;
  const chord = event.ctrlKey || event.metaKey;
  if (event.isComposing || event.altKey) return;
  if (chord && event.key !== "Enter") return;
  if (!chord && target.matches(TYPING)) return event.key === "Escape" && target.blur();
  if (!chord && event.key === "Enter" && target.matches("a, button, summary")) return;
  if (event.key.length === 1 && event.key !== "?" && !preference("shortcuts", true)) return;

  const dialog = [...document.querySelectorAll("dialog[open]")].at(-1); // which has its own keys, or none
  const bindings = dialog ? (dialog.bindings ?? []) : boundKeys().flatMap((section) => section.bindings);
  const letter = event.shiftKey ? event.key.toUpperCase() : event.key.toLowerCase(); // whatever Caps Lock says
  const key = event.key.length === 1 ? letter : event.key;
  const binding = bindings.find(({ keys }) => keys.includes(key));
  if (!binding) return;
  event.preventDefault();
  if (!event.repeat || binding.repeats) binding.run(key, binding.keys.indexOf(key));
});
