// How an event is named and described in every list.

import { queryString, route, session } from "./api.js";
import { el } from "./dom.js";
import { number, words } from "./format.js";
import { icon } from "./icons.js";
import { badge } from "./parts.js";

export const titleOf = (event) => event.title ?? event.rule ?? `${event.profile} event ${event.source_id ?? event.id.slice(0, 8)}`;
export const pageOf = (id) => route`#/event/${id}`;
export const searchFor = (filters) => `#/queue${queryString(filters)}`;
export const heldByOther = (event) => event.claimed_by !== null && event.claimed_by !== session.me.name;
export const repeats = (event) => event.repeats > 1 && badge(`×${number(event.repeats)}`);

export const entity = ([role, value]) => el("span.entity", { title: value }, el("span", role), el("span", value));

/** An open event needs no badge, unless someone has it. */
export function statusBadge(event) {
  if (event.status === "escalated") return badge("Escalated", "warn");
  if (event.status === "judged") return badge([icon("check"), words(event.verdict)]);
  return event.claimed_by && badge([icon("lock"), heldByOther(event) ? event.claimed_by : "You"], "accent");
}
