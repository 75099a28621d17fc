// Batch review: a few chosen events, one after another, with progress.

import { investigation } from "../investigation/view.js";
import { get, route, send } from "../lib/api.js";
import { el, fill } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { select } from "../lib/forms.js";
import { icon } from "../lib/icons.js";
import { bindKeys, hint } from "../lib/keys.js";
import { badge, empty, failure, loaded, notice, pageHead, skeleton } from "../lib/parts.js";
import { prefer, preference } from "../lib/preferences.js";
import { attempt, toast } from "../lib/toast.js";

const SIZES = [5, 10, 20, 50];

export const batchPage = ({ subject, query, signal }) => (subject ? review(subject, query.at, signal) : chooser(signal));

const pageOf = (profile) => route`#/batch/${profile}`;
const mine = (profile) => get(route`batches/${profile}`).catch((error) => (error.status === 404 ? null : Promise.reject(error)));
const lease = (profile) => send("POST", "batches", { profile, size: preference("batch", 20) });
const progress = ({ done, size }) =>
  el("div.batch-progress", el("small", el("b", `${done} of ${size}`), " done"), el("progress", { value: done, max: size, "aria-label": "Progress" }));

function chooser(signal) {
  async function read() {
    const feeds = await get("feeds");
    return Promise.all(feeds.map(async (feed) => ({ ...feed, batch: await mine(feed.profile) })));
  }

  const unfinished = ({ batch }) => batch && batch.done < batch.size;
  const begin = attempt("No batch was made.", async (feed) => {
    if (!unfinished(feed) && !(await lease(feed.profile)).size) return toast(`Nothing in ${feed.profile} is waiting for a verdict.`);
    if (!signal.aborted) location.hash = pageOf(feed.profile);
  });
  const giveBack = attempt("The batch is still yours.", async ({ profile }) => (await send("DELETE", route`batches/${profile}`), list.reload()));

  let feeds = [];
  const entry = (feed, index) =>
    el(
      "li.card.feed",
      el("div.grows", el("div.row", el("h2", feed.profile), badge(`${feed.kind}s`), !feed.model && badge("No model yet", "warn")), el("p.muted", feed.description)),
      unfinished(feed) && [progress(feed.batch), el("button.quiet", { onclick: () => giveBack(feed) }, "Give back")],
      el("button.primary", { onclick: () => begin(feed) }, unfinished(feed) ? "Resume" : "Start a batch", hint(index < 9 && String(index + 1))),
    );
  const nothing = () => el("div.card", empty("No events yet", "Batches are chosen from the events that Nextlook has received."));
  const list = loaded(read, (answer) => ((feeds = answer).length ? el("ul.stack", feeds.map(entry)) : nothing()));

  bindKeys("Batch review", [{ keys: [..."123456789"], shown: ["1–9"], label: "Start or resume that feed's batch", run: (_, index) => feeds[index] && begin(feeds[index]) }], signal);
  const onchange = ({ target }) => prefer("batch", Number(target.value));
  const size = select({ "aria-label": "Batch size", onchange }, SIZES.map((n) => [n, `${n} to a batch`]), preference("batch", 20));
  return el("div.page.narrow", pageHead("Batch review", "The few events most worth a verdict. Your labels train the next model.", size), list);
}

/** `at` is the item to begin with, such as one whose verdict was just undone. */
function review(profile, at, outer) {
  const place = el("div", skeleton());
  let step = null;

  async function show(read, choose) {
    step?.abort();
    step = new AbortController();
    const signal = AbortSignal.any([outer, step.signal]);
    try {
      const batch = await read(profile);
      if (signal.aborted) return;
      const item = batch && choose(batch.items);
      fill(place, item ? reviewing(batch, item, signal) : finished(batch, signal));
    } catch (error) {
      fill(place, failure(error, () => show(read, choose)));
    }
    scrollTo(0, 0);
  }

  const waiting = (items) => items.find((item) => !item.judged);

  function reviewing(batch, item, signal) {
    const index = batch.items.indexOf(item);
    const next = () => show(mine, (items) => waiting([...items.slice(index + 1), ...items]));
    history.replaceState(null, "", `${pageOf(profile)}?at=${item.id}`); // where an undo comes back to
    const leading = el("a.button.back", { href: "#/batch", "aria-label": "Back to the batches" }, icon("back"));
    const trailing = [el("small.muted.why", item.why), progress(batch)];
    return investigation(item.id, { leading, trailing, done: next, skip: next, inBatch: true, signal });
  }

  function finished(batch, signal) {
    history.replaceState(null, "", pageOf(profile));
    const another = () => show(lease, waiting);
    bindKeys("Moving on", [{ keys: ["Enter"], label: "Start a batch", run: another }], signal);
    const button = el("button.primary", { onclick: another }, batch?.size ? "Start another" : "Start a batch", hint("Enter"));
    const [title, text] = !batch
      ? [`No batch of ${profile} is under way`, "A batch that is left idle goes back to the pool."]
      : batch.size
        ? ["Batch complete", `Your ${count(batch.size, "verdict")} will go into the next retraining.`]
        : ["Nothing is waiting", `Every event of ${profile} is judged, or is in a colleague's batch.`];
    return el("div.page.narrow", el("h1", "Batch review"), batch?.advice && notice("warn", "warning", batch.advice), el("div.card", empty(title, text, button)));
  }

  bindKeys("Moving on", [{ keys: ["Escape"], label: "Back to the batches", run: () => (location.hash = "#/batch") }], outer);
  show(mine, (items) => waiting([...items.filter((item) => item.id === at), ...items]));
  return place;
}
