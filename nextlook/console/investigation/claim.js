// Holds an event for as long as the analyst is working on it. Left alone, the claim runs out.

import { route, send } from "../lib/api.js";

const RENEW_MS = 60_000;
let releasing = Promise.resolve();

/** Calls `report(error)` after each try, with null if the event is ours. Leaving the page gives it up. Returns what takes it over. */
export function holdEvent(id, report, signal) {
  const path = route`claims/${id}`;
  let [tried, pending] = [-Infinity, null];

  function take(query = "") {
    tried = performance.now();
    pending = Promise.all([releasing, pending]).then(() => send("PUT", path + query)).then(() => report(null), report);
  }
  const renew = () => performance.now() - tried >= RENEW_MS && take();
  const release = () => send("DELETE", path).catch(() => {}); // a claim that stays behind expires by itself

  renew();
  for (const activity of ["keydown", "pointerdown", "wheel"]) addEventListener(activity, renew, { signal, passive: true });
  addEventListener("pagehide", release, { signal });
  signal.addEventListener("abort", () => (releasing = pending.then(release)));
  return () => take("?take_over=true");
}
