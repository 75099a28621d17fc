// The score as a frequency: what became of past events that were scored like this one.

import { across, chart } from "../charts/scale.js";
import { el, svg } from "../lib/dom.js";
import { count, list, number, words } from "../lib/format.js";
import { card } from "../lib/parts.js";

const ACROSS = 25;
const PITCH = 12;
const ENOUGH = 20; // fewer cases are given as they are, and not scaled up to 100
const TITLE = "How such scores turned out";

export function frequencyCard({ assistance, classes, benign, kind }) {
  if (!assistance?.frequency) return null;
  const { events, harmful, low, high } = assistance.frequency;
  if (!events) return card(TITLE, el("p.muted", `No held-out ${kind} was scored like this one, so the score is untested.`));
  const total = events < ENOUGH ? events : 100;
  const lit = Math.round((total * harmful) / events);
  const were = (n, names, otherwise) => [
    el("b", n),
    n === 1 ? " was " : " were ",
    names.length <= 2 ? list(names.map((name) => words(name).toLowerCase()), "disjunction") : otherwise,
  ];
  const bad = were(lit, classes.filter((name) => !benign.includes(name)), "harmful");
  const dot = (_, index) =>
    svg("circle", { class: index < lit && "lit", cx: across(((index % ACROSS) + 0.5) / ACROSS), cy: PITCH * (Math.floor(index / ACROSS) + 0.5), r: 4 });
  const basis = `${count(events, `held-out ${kind}`)} with a risk of ${number(low * 100)} to ${number(high * 100)}`;
  return card(TITLE, [
    el("p.frequency", `Of ${count(total, `past ${kind}`)} scored like this, `, bad, " and ", were(total - lit, benign, "benign"), "."),
    chart("dots", Math.ceil(total / ACROSS) * PITCH, `${lit} of ${total}`, Array.from({ length: total }, dot)),
    el("small.muted", events < ENOUGH ? `Only ${basis}: too few to rely on.` : `From ${basis}.`),
  ]);
}
