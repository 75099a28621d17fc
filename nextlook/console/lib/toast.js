// Short messages. Good news fades; a failure stays until it is dismissed.

import { el } from "./dom.js";
import { icon } from "./icons.js";

const SHOWN_MS = 6000;
let latest = null;

export function toast(text, action) {
  latest?.remove();
  const shown = (latest = el("div.toast", icon("check"), el("span", text), action));
  document.getElementById("toasts").append(shown);
  setTimeout(() => shown.remove(), SHOWN_MS);
}

export function toastFailure(text) {
  const dismiss = el("button.quiet.square", { "aria-label": "Dismiss", onclick: () => shown.remove() }, icon("close"));
  const shown = el("div.toast.failure", { role: "alert" }, icon("warning"), el("span", text), dismiss);
  document.getElementById("toasts").append(shown);
}

/** An event handler for a change to the service. If it fails, the person is told `what` did not happen, and why. */
export function attempt(what, change) {
  return async (...parameters) => {
    try {
      await change(...parameters);
    } catch (error) {
      toastFailure(`${what} ${error.message}`);
    }
  };
}
