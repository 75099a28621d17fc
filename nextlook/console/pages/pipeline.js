// Whether events are getting through, and those that did not.

import { get, queryString, send } from "../lib/api.js";
import { el } from "../lib/dom.js";
import { count, duration, NONE, number, sum, words } from "../lib/format.js";
import { dialog } from "../lib/forms.js";
import { badge, card, empty, loaded, notice, pageHead, stat, table, when } from "../lib/parts.js";
import { attempt, toast, toastFailure } from "../lib/toast.js";

const STATES = { flowing: "good", lagging: "warn", silent: "bad" };

export function pipelinePage() {
  const content = loaded(
    () => Promise.all([get("pipeline"), get("feeds")]),
    ([health, feeds]) => [
      health.troubles.map((trouble) => notice("warn", "warning", trouble)),
      health.gaps.map(({ topic, lost, found }) => notice("warn", "warning", `Kafka deleted ${count(lost, "message")} of ${topic} before they were read, `, when(found), ".")),
      headlines(health, feeds),
      card("Feeds", feeds.length ? feedTable(feeds) : empty("No events yet", "A feed appears here with its first event."), { flush: true }),
      health.pollers.length > 0 && card("Pollers", pollerTable(health.pollers), { flush: true }),
      health.lag && card("Kafka", table("Kafka lag", [["Topic", ([topic]) => topic], ["Unfinished messages", ([, lag]) => number(lag), "figure"]], Object.entries(health.lag)), { flush: true }),
      deadLetters(health, content.reload),
    ],
  );
  return el("div.page", pageHead("Pipeline", "Whether events are getting through.", el("button", { onclick: content.reload }, "Refresh")), content);
}

function headlines({ troubles, store, lag, dead_letters }, feeds) {
  const flowing = feeds.filter(({ state }) => state === "flowing").length;
  return el(
    "div.stats",
    stat("Service", troubles.length ? count(troubles.length, "trouble") : "Healthy", `on ${store}${lag ? " and Kafka" : ""}`),
    stat("Feeds flowing", `${flowing} of ${feeds.length}`, "neither silent nor lagging"),
    lag && stat("Kafka lag", number(sum(Object.values(lag))), "messages not yet stored"),
    stat("Dead letters", number(sum(Object.values(dead_letters))), "events that could not be read"),
  );
}

function feedTable(feeds) {
  return table("Feeds", [
    ["Feed", ({ profile, description }) => [el("b", profile), el("div", el("small.muted", description))]],
    ["State", ({ state }) => badge(words(state), STATES[state])],
    ["Last event", ({ last_received }) => when(last_received), "figure"],
    ["Age on arrival", ({ delay_seconds }) => duration(delay_seconds), "figure"],
    ["Live model", ({ profile, model }) => (model ? el("a.mono", { href: `#/models/${profile}` }, model) : NONE), "figure"],
  ], feeds);
}

function pollerTable(pollers) {
  return table("Pollers", [
    ["Poller", ({ id }) => el("b", id)],
    ["Feed", ({ profile }) => profile],
    ["State", ({ error }) => (error ? [badge("Failing", "bad"), " ", error] : badge("Polling", "good"))],
    ["Last poll", ({ polled }) => (polled ? when(polled) : NONE), "figure"],
    ["Read up to", ({ cursor }) => (cursor ? when(cursor) : NONE), "figure"],
  ], pollers);
}

function deadLetters({ dead_letters, latest_dead_letters: letters }, reload) {
  if (!letters.length) return card("Dead letters", empty("No dead letters", "An event that cannot be read is kept here, with the cause."));
  const resend = attempt("They may not all have been sent again.", async (profile) => {
    const { recovered, failed, hopeless } = await send("POST", `dead-letters/resend${queryString({ profile })}`);
    const text = `${number(recovered)} went through, ${number(failed)} failed again, and ${number(hopeless)} cannot be sent.`;
    (recovered ? toast : toastFailure)(text);
    reload();
  });
  const view = ({ place, body }) => dialog(place, el("pre.raw", { tabindex: 0 }, body), { wide: true });
  const content = table("Dead letters", [
    ["Received", ({ received }) => when(received), "tight"],
    ["Feed", ({ profile }) => profile, "tight"],
    ["Place", ({ place }) => el("span.mono", place)],
    ["Cause", ({ cause }) => cause],
    ["", (letter) => letter.body && el("button.small", { onclick: () => view(letter) }, "View"), "tight"],
  ], letters);
  const buttons = Object.entries(dead_letters).map(([profile, size]) => el("button", { onclick: () => resend(profile) }, `Resend ${number(size)} of ${profile}`));
  return card("Dead letters", content, { note: `The latest ${letters.length}. Mend the cause, then send them through again.`, action: el("div.row", buttons), flush: true });
}
