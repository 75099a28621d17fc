// Other events beside this one: similar past cases, the timeline, and the rest of its stack.

import { get, route, send } from "../lib/api.js";
import { el, sideLink } from "../lib/dom.js";
import { entity, pageOf, repeats, statusBadge, titleOf } from "../lib/events.js";
import { count, duration, instant, percent } from "../lib/format.js";
import { ask } from "../lib/forms.js";
import { card, className, loaded } from "../lib/parts.js";
import { attempt, toast } from "../lib/toast.js";

const NEAREST = 6;

const link = (event) => el("span.clipped", { dir: "auto" }, sideLink(pageOf(event.id), titleOf(event)));
const none = (text) => el("p.none.muted", text);

export function similarCard({ event, classes }) {
  const entry = ({ event: other, similarity, note }) =>
    el(
      "li",
      el("div.line", link(other), el("small.muted.grows.end", `${percent(similarity)} alike`)),
      el("div.line", className(other.verdict, classes), el("small.muted.clipped.grows.end", Object.values(other.entities)[0])),
      note && el("p.said", { dir: "auto" }, note),
    );
  const render = (cases) => (cases.length ? el("ol.related", cases.map(entry)) : none("No judged event of this feed is much like it yet."));
  return card("Similar past cases", loaded(() => get(route`investigations/${event.id}/similar`), render), { flush: true });
}

export function timelineCard({ event }) {
  const own = Object.values(event.entities);
  const apart = (other) => Math.abs(other.time - event.time);

  function entry(other) {
    if (other === event) return el("li.here", el("b", "This event"));
    const offset = `${duration(apart(other) / 1000)} ${other.time < event.time ? "before" : "after"}`;
    const shared = Object.entries(other.entities).find(([, value]) => own.includes(value));
    return el(
      "li",
      el("div.line", link(other), repeats(other), el("small.muted.grows.end", { title: instant(other.time) }, offset)),
      el("div.line", el("small.clipped.grows", shared && entity(shared)), statusBadge(other)),
    );
  }

  function render(others, most = NEAREST) {
    if (!others.length) return none("No other alert within a week shares one of its entities.");
    const nearest = others.toSorted((a, b) => apart(a) - apart(b)).slice(0, most);
    const all = el("button.small", { onclick: () => shown.replaceWith(render(others, Infinity)) }, `Show all ${others.length}`);
    const lines = [event, ...nearest].sort((a, b) => b.time - a.time).map(entry);
    const shown = el("div", el("ol.related.timeline", lines), others.length > most && el("div.card-foot", all));
    return shown;
  }
  return card("Timeline", loaded(() => get(route`investigations/${event.id}/timeline`), render), { flush: true });
}

/** Lists the stack, and lets the analyst part the alerts that do not belong in it. */
export const showStack = attempt("The stack did not load.", async (event, reload) => {
  const members = await get(route`investigations/${event.id}/stack`);
  const entry = (member) =>
    el(
      "li.line",
      el("input", { type: "checkbox", name: member.id, "aria-label": `Select the alert of ${instant(member.time)}` }),
      sideLink(pageOf(member.id), instant(member.time)),
      el("span.clipped.grows", Object.entries(member.entities).map(entity)),
      statusBadge(member),
    );
  const about = `A verdict on the first alert covers them all.${members.length < event.repeats ? ` These are the latest ${members.length}.` : ""}`;
  const content = [el("p.muted", about), el("ol.related.members", members.map(entry))];
  const box = ask(`A stack of ${count(event.repeats, "alert")}`, content, "Split off the selected alerts", async (chosen) => {
    await send("POST", route`stacks/${event.stack}/split`, { events: Object.keys(chosen) });
    toast("They now have a row of their own in the queue.");
    reload();
  });
  box.classList.add("wide");
});
