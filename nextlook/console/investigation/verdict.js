// The bar at the foot of an investigation, where the verdict is given.

import { send, session } from "../lib/api.js";
import { el, fill } from "../lib/dom.js";
import { titleOf } from "../lib/events.js";
import { words } from "../lib/format.js";
import { bindKeys, hint } from "../lib/keys.js";
import { toastFailure } from "../lib/toast.js";
import { choice, verdictChoices } from "./choices.js";
import { offerUndo, reversalOf } from "./undo.js";

const SOURCES = { features: "Features", evidence: "Evidence", similar_cases: "Similar cases", timeline: "Timeline", knowledge: "Own knowledge" };

/** `trace` is the investigation's; `page` is where an undo returns to; `done` is called once everything is saved. */
export function verdictBar(found, { trace, page, done, signal }) {
  const { id } = found.event;
  const problem = el("p.problem", { role: "alert" });
  const note = el("input", { name: "note", maxlength: 4000, autocomplete: "off", "aria-label": "Note", placeholder: "Add a note" });
  const sources = Object.entries(SOURCES).filter(([name]) => name !== "evidence" || found.assistance);
  const choices = verdictChoices(found.classes);
  const relied = sources.map(([name, text]) => choice("checkbox", "relied_on", name, false, text));
  const escalate = el("button", { type: "button", onclick: () => save("escalate") }, "Escalate", hint("x"));
  const fields = el(
    "fieldset.verdict-fields",
    el("div.verdict-line", choices.fields),
    el(
      "div.verdict-line",
      el("div.note", note, hint("c")),
      el("fieldset.relied", el("legend", "Relied on"), el("div.choices", relied)),
      el("div.row.actions", escalate, el("button.primary", "Save", hint("Enter"))),
    ),
  );
  const onsubmit = (event) => (event.preventDefault(), save("label"));
  const bar = el("form.verdict", { "aria-label": "Verdict", onsubmit }, problem, fields);

  let busy = false;
  async function save(action) {
    if (busy || fields.disabled) return;
    const values = new FormData(bar);
    const [label, confidence] = [values.get("label"), values.get("confidence")];
    if (action === "label" && (label === null || confidence === null)) {
      bar.addEventListener("change", () => fill(problem), { once: true });
      return fill(problem, label === null ? "Choose a verdict first." : "Say how confident you are, from 0 to 10.");
    }
    const mode = found.model && trace.mode; // work from before the first model has no place in the comparison of modes
    const verdict = { id, action, label, confidence: confidence && Number(confidence), note: note.value, mode, opened: found.opened };
    let failed = "Not saved.";
    bar.ariaBusy = busy = true;
    try {
      // The service stores a repeat of either only once, so trying again is safe.
      await send("POST", "verdicts?unless_taken=true", [{ ...verdict, relied_on: values.getAll("relied_on") }]);
      failed = "The verdict is saved, but not the groups that you opened.";
      await send("POST", "traces", [{ id, model: found.model, mode: trace.mode, steps: trace.steps }]);
    } catch (error) {
      bar.ariaBusy = busy = false;
      const text = `${failed} ${error.message}${error.status === 409 ? "" : " Try again."}`;
      return signal.aborted ? toastFailure(`${titleOf(found.event)}: ${text}`) : fill(problem, text);
    }
    const earlier = found.verdicts.findLast((entry) => entry.analyst === session.me.name);
    offerUndo(action === "label" ? `Saved: ${words(label)}.` : "Escalated to an investigator.", reversalOf(id, earlier), page);
    if (!signal.aborted) done();
  }

  bindKeys("Verdict", [
    ...choices.bindings,
    { keys: ["c"], label: "Add a note", run: () => note.focus() },
    { keys: ["Enter"], label: "Save, and go on to the next", run: () => save("label") },
    { keys: ["x"], label: "Escalate to an investigator", run: () => save("escalate") },
  ], signal);

  return Object.assign(bar, { lock: (locked) => (fields.disabled = locked) });
}
