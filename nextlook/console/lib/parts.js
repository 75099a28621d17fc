// The pieces that pages are made of.

import { el, fill } from "./dom.js";
import { ago, instant, words } from "./format.js";
import { icon } from "./icons.js";

export const pageHead = (title, lede, ...controls) =>
  el("div.page-head", el("div", el("h1", title), lede && el("p.muted", lede)), el("div.row", controls));

export function card(title, content, { note, action, flush = false } = {}) {
  const head = el("div.card-head", el("div", el("h2", title), note && el("p.muted", note)), action);
  return el("section.card", head, el("div.card-body", { class: flush && "flush" }, content));
}

export const empty = (title, advice, action) =>
  el("div.empty", icon("inbox"), el("strong", title), el("p.muted", advice), action);

export function failure(error, retry) {
  const again = el("button", { onclick: retry }, "Try again");
  return el("div.empty", { role: "alert" }, icon("warning"), el("strong", "This did not load"), el("p.muted", error.message), again);
}

export const skeleton = () => el("div.skeleton", { role: "status", "aria-label": "Loading" }, el("i"), el("i"), el("i"));

/** A place that shows `render(await fetch())`, and until then that it is loading or why it could not. It can `reload`. */
export function loaded(fetch, render) {
  const place = el("div.loaded", skeleton());
  let latest = 0;
  place.reload = async () => {
    const mine = ++latest;
    try {
      const answer = await fetch();
      if (mine === latest) fill(place, render(answer)); // a page keeps what it renders, and acts on it
    } catch (error) {
      if (mine === latest) fill(place, failure(error, place.reload));
    }
  };
  place.reload();
  return place;
}

/** `columns` is a list of `[heading, cell(row), class]`. */
export function table(label, columns, rows) {
  const heading = ([text, , kind]) => el("th", { scope: "col", class: kind }, text || el("span.unseen", "Actions"));
  const line = (row) => el("tr", columns.map(([, cell, kind]) => el("td", { class: kind }, cell(row))));
  const content = el("table", el("thead", el("tr", columns.map(heading))), el("tbody", rows.map(line)));
  return el("div.scrolls", { tabindex: 0, role: "group", "aria-label": label }, content);
}

export const stat = (label, value, note) => el("div.card.stat", el("span.muted", label), el("strong", value), el("small.muted", note));
export const badge = (text, tone) => el("span.badge", { class: tone }, text);
export const when = (ms) => el("time", { title: instant(ms) }, ago(ms));
export const notice = (tone, symbol, ...content) => el("div.notice", { class: tone }, icon(symbol), el("div", content));

/** The CSS class that gives a class of event its colour. */
export const colour = (index) => (index < 0 ? null : `c${index % 10}`);
export const className = (name, classes = []) => el("span.class-name", { class: colour(classes.indexOf(name)) }, words(name));

/** Never 100: no model is certain. */
export function riskMeter(risk) {
  const level = risk >= 0.7 ? "high" : risk >= 0.3 ? "middling" : "low";
  return el("span.risk", { class: level, "--share": risk }, el("b", Math.min(Math.round(risk * 100), 99)), el("i"));
}

export const seriesKey = (series) => el("div.series", series.map(({ name, tint }) => el("span.class-name", { class: tint }, name)));
