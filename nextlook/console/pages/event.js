// One event, opened from a list or a link.

import { investigation } from "../investigation/view.js";
import { listName, listPage, pageAfter } from "../investigation/worklist.js";
import { el } from "../lib/dom.js";
import { icon } from "../lib/icons.js";
import { bindKeys } from "../lib/keys.js";

export function eventPage({ subject: id, signal }) {
  const label = `Back to the ${listName()}`;
  async function next() {
    const page = await pageAfter(id);
    if (!signal.aborted) location.hash = page;
  }
  const leading = el("a.button.back", { href: listPage(), "aria-label": label, title: label }, icon("back"));
  const view = investigation(id, { leading, done: next, skip: next, signal });
  bindKeys("Moving on", [{ keys: ["Escape"], label, run: () => (location.hash = listPage()) }], signal);
  addEventListener("undone", view.reload, { signal });
  return view;
}
