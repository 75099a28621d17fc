// One verdict for several rows of the queue.

import { get, route, send, session } from "../lib/api.js";
import { el } from "../lib/dom.js";
import { count, sum, words } from "../lib/format.js";
import { ask, field } from "../lib/forms.js";
import { attempt } from "../lib/toast.js";
import { verdictChoices } from "./choices.js";
import { offerUndo, reversalOf } from "./undo.js";

/** `opened` is when the rows were read: repeats that came later are not covered. */
export const askBulkVerdict = attempt("The verdict cannot be given.", async (events, opened, done) => {
  const ids = events.map((event) => event.id);
  const profiles = [...new Set(events.map((event) => event.profile))];
  const lists = await Promise.all(profiles.map((profile) => get(route`profiles/${profile}/classes`)));
  const classes = lists.reduce((shared, list) => shared.filter((name) => list.includes(name)));
  if (!classes.length) throw new Error("These feeds have no class in common: select rows of one feed.");

  const covered = sum(events.map((event) => event.repeats));
  const choices = verdictChoices(classes, { required: true });
  const fields = [
    el("p.muted", { tabindex: -1, autofocus: true }, `This covers ${count(covered, "event")}.`),
    choices.fields,
    field("Note (optional)", el("input", { name: "note", maxlength: 4000, autocomplete: "off" })),
  ];
  const box = ask(`One verdict for ${count(ids.length, "row")}`, fields, "Save", async ({ label, confidence, note }) => {
    const decided = events.filter((event) => event.status !== "open");
    const cases = await Promise.all(decided.map((event) => get(route`investigations/${event.id}`)));
    const own = new Map(cases.map(({ event, verdicts }) => [event.id, verdicts.findLast((v) => v.analyst === session.me.name)]));
    await send("POST", "verdicts?unless_taken=true", ids.map((id) => ({ id, label, confidence: Number(confidence), note, opened })));
    offerUndo(`${count(ids.length, "row")} judged: ${words(label)}.`, ids.flatMap((id) => reversalOf(id, own.get(id))), location.hash);
    done();
  });
  box.bindings = [...choices.bindings, { keys: ["Enter"], run: () => box.querySelector("form").requestSubmit() }];
});
