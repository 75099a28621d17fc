// Taking back the last verdict.

import { send } from "../lib/api.js";
import { el } from "../lib/dom.js";
import { hint } from "../lib/keys.js";
import { attempt, toast } from "../lib/toast.js";

let last = null;

/** Says what was saved. `reversal` is the list of verdicts that would undo it, and `page` is where it was given. */
export function offerUndo(text, reversal, page) {
  last = { reversal, page };
  toast(text, el("button.quiet", { onclick: undoLast }, "Undo", hint("z")));
}

/** What puts an event back as it was, given the person's own last entry on it. */
export function reversalOf(id, earlier) {
  const withdrawal = { id, action: "withdraw" };
  if (!earlier || earlier.action === "withdraw") return [withdrawal];
  const { action, label, confidence, note, relied_on, mode, opened } = earlier;
  return [withdrawal, { id, action, label, confidence, note, relied_on, mode, opened }];
}

export const undoLast = attempt("The verdict was not undone.", async () => {
  if (!last) return toast("There is nothing to undo.");
  const { reversal, page } = last;
  await send("POST", "verdicts", reversal);
  last = null;
  toast("Undone.");
  if (location.hash === page) dispatchEvent(new Event("undone"));
  else location.hash = page;
});
