// The lead's page: volume, speed, noise, and what the assistance is worth.

import { columns } from "../charts/columns.js";
import { interval, meter } from "../charts/marks.js";
import { get, queryString } from "../lib/api.js";
import { el } from "../lib/dom.js";
import { searchFor } from "../lib/events.js";
import { count, duration, NONE, number, percent, sum } from "../lib/format.js";
import { segments, select } from "../lib/forms.js";
import { card, colour, empty, loaded, notice, pageHead, seriesKey, stat, table } from "../lib/parts.js";

const PERIODS = [[1, "24 hours"], [7, "7 days"], [30, "30 days"], [90, "90 days"]];
const STEPS = { 1: "hour", 6: "six hours", 24: "day" };
const MODES = { unassisted: "Unassisted", one_time: "One-time", iterative: "Iterative" };

export function overviewPage({ query }) {
  const filters = { profile: query.profile, days: Number(query.days ?? 7) };
  const change = (changes) => (location.hash = `#/overview${queryString({ ...filters, ...changes })}`);
  return loaded(
    () => Promise.all([get("overview", filters), get("feeds")]),
    ([figures, feeds]) => {
      const options = [["", "All feeds"], ...feeds.map(({ profile }) => [profile, profile])];
      const feed = select({ "aria-label": "Feed", onchange: ({ target }) => change({ profile: target.value }) }, options, filters.profile);
      return [
        pageHead("Overview", "What arrived, and how the team dealt with it.", feed, segments("Period", PERIODS, filters.days, (days) => change({ days }))),
        figures.sampled && notice(null, "info", "Times, benign shares and the comparison of modes rest on the period's latest 10,000 verdicts."),
        headlines(figures),
        volume(figures.volume),
        modes(figures.modes),
        rules(figures.rules),
      ];
    },
  );
}

function headlines({ volume, open, escalated, time_to_verdict: waiting }) {
  return el(
    "div.stats",
    stat("Events received", number(sum(Object.values(volume.received).flat())), `from ${count(Object.keys(volume.received).length, "feed")}`),
    stat("Verdicts", number(sum(volume.verdicts)), "one may cover a whole stack"),
    stat("Time to verdict", duration(waiting?.median), waiting ? `median; nine in ten within ${duration(waiting.slowest_tenth)}` : "no verdicts in this period"),
    stat("Open now", number(open), `and ${number(escalated)} escalated`),
  );
}

function volume({ start, step, received, verdicts }) {
  const series = Object.entries(received).map(([name, counts], index) => ({ name, counts, tint: colour((index + 2) % 10) }));
  const per = { note: `A column for every ${STEPS[step / 3_600_000]}, in UTC.` };
  const silence = empty("Nothing arrived in this period", "Choose a longer one, or look at the pipeline.");
  return el(
    "div.columns",
    card("Events received", series.length ? columns("Events received", series, start, step) : silence, { ...per, action: seriesKey(series) }),
    card("Verdicts given", columns("Verdicts given", [{ name: "Verdicts", counts: verdicts, tint: colour(1) }], start, step), per),
  );
}

function modes(results) {
  const slowest = Math.max(1, ...results.map(({ seconds }) => seconds?.high ?? seconds?.value ?? 0));
  const cell = (estimate, most, show) => (estimate ? interval(estimate, most, show) : el("span.muted", NONE));
  const content = table("Modes compared", [
    ["Mode", ({ mode }) => el("b", MODES[mode]), "tight"],
    ["Verdicts", ({ verdicts }) => number(verdicts), "figure tight"],
    ["Median time on an event", ({ seconds }) => cell(seconds, slowest, duration), "third"],
    ["Mean confidence", ({ confidence }) => cell(confidence, 10, (value) => value.toFixed(1)), "third"],
    ["Accuracy", ({ accuracy }) => cell(accuracy && { ...accuracy, value: accuracy.share }, 1, percent), "third"],
  ], results);
  const caveat =
    "Chance decides which events open unassisted, but analysts choose iterative mode themselves, perhaps for harder events. " +
    "Accuracy counts the verdicts that an investigator or a colleague also judged.";
  return card("Does the assistance help?", [content, el("p.card-foot", caveat)], { note: "Each estimate with its 95% interval.", flush: true });
}

function rules(noisiest) {
  const content = table("Noisiest rules", [
    ["Rule", ({ profile, rule, title }) => [el("a", { href: searchFor({ profile, rule }) }, title ?? rule), el("div", el("small.muted", `${profile} · ${rule}`))]],
    ["Alerts", ({ alerts }) => meter(alerts / noisiest[0].alerts, number(alerts)), "third"],
    ["Judged", ({ judged }) => number(judged), "figure"],
    ["Judged benign", ({ judged, benign }) => (judged ? meter(benign / judged, percent(benign / judged)) : el("span.muted", NONE)), "third"],
  ], noisiest);
  const note = "A rule that fires often and is nearly always benign is worth tuning.";
  return card("Noisiest rules", noisiest.length ? content : empty("No rules fired", "Events in this period name no rule."), { note, flush: true });
}
