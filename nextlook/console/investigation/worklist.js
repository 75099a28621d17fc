// The list that an investigation was opened from, and the next event on it.

import { get, queryString } from "../lib/api.js";
import { heldByOther, pageOf } from "../lib/events.js";

const LOOK_AHEAD = 30;
let origin = { page: "queue", filters: {}, seen: new Set() };

export function workFrom(page, filters) {
  origin = { page, filters: { ...filters }, seen: new Set() };
}

export const listName = () => origin.page;
export const listPage = () => `#/${origin.page}${queryString(origin.filters)}`;

/** The list is read afresh, since colleagues are working on it too and something riskier may have come. */
export async function pageAfter(id) {
  origin.seen.add(id);
  const limit = Math.min(origin.seen.size + LOOK_AHEAD, 500);
  const { items } = await get("queue", { ...origin.filters, limit }).catch(() => ({ items: [] })); // the list says why
  const next = items.find((event) => !origin.seen.has(event.id) && !heldByOther(event));
  return next ? pageOf(next.id) : listPage();
}
