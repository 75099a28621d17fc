// One investigation, put together. The event page and batch review both show it.

import { get, hasRole, route } from "../lib/api.js";
import { el, fill } from "../lib/dom.js";
import { statusBadge, titleOf } from "../lib/events.js";
import { count } from "../lib/format.js";
import { bindKeys, hint } from "../lib/keys.js";
import { loaded, notice, when } from "../lib/parts.js";
import { alertCard, historyCard } from "./alert.js";
import { holdEvent } from "./claim.js";
import { contextCard } from "./context.js";
import { frequencyCard } from "./frequency.js";
import { showStack, similarCard, timelineCard } from "./related.js";
import { verdictBar } from "./verdict.js";

/**
 * `leading` goes before the title and `trailing` after it. `done` is called when a verdict is saved, and `skip` to move
 * on without one. An event in a batch is held by the batch, and needs no claim of its own.
 */
export function investigation(id, { leading, trailing, done, skip, inBatch = false, signal: outer }) {
  const page = location.hash;
  let current = null;

  function render(found) {
    current?.abort();
    current = new AbortController();
    const signal = AbortSignal.any([outer, current.signal]);
    if (signal.aborted) return null;
    const { event } = found;
    document.title = `${titleOf(event)} · Nextlook`;

    const alert = alertCard(found, signal);
    const context = contextCard(found, signal);
    const bar = verdictBar(found, { trace: context.trace, page, done, signal });
    const held = el("div", { role: "alert" });
    const waiting = event.status === "open" || (event.status === "escalated" && hasRole("investigator"));
    const takeOver = waiting && !inBatch && holdEvent(id, (error) => showClaim(held, bar, error, takeOver), signal);
    bindKeys("Moving on", [{ keys: ["."], label: "Skip to the next event", run: skip }], signal);

    const stack = event.repeats > 1 && el("button", { onclick: () => showStack(event, view.reload) }, `Stack of ${count(event.repeats, "alert")}`);
    const about = el("p.muted", [event.profile, event.source_id].filter(Boolean).join(" · "), " · received ", when(event.received));
    const title = el("div.grows", el("div.row", el("h1", { dir: "auto" }, titleOf(event)), event.status !== "open" && statusBadge(event)), about);
    const side = el("aside.stack", { "aria-label": "Beside this event" }, historyCard(found), frequencyCard(found), similarCard(found), timelineCard(found));
    return el(
      "div.investigation",
      el("div.case-head", leading, title, trailing, stack, el("button", { onclick: skip }, "Skip", hint("."))),
      el("div.case", el("div.stack", held, alert, context.element), side),
      bar,
    );
  }

  const view = loaded(() => get(route`investigations/${id}`), render);
  return view;
}

function showClaim(place, bar, error, takeOver) {
  const taken = error?.status === 409;
  bar.lock(taken);
  const advice = taken ? [" To judge it, take it from them. ", el("button.small", { onclick: takeOver }, "Take over")] : " A colleague may open it too.";
  fill(place, error && notice("warn", "lock", el("b", taken ? error.message : `This event could not be claimed. ${error.message}`), advice));
}
