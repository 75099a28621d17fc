// The score as a frequency: what became of past events that were scored like this one.

import { across, chart } from "../charts/scale.js";
import { el, svg } from "../lib/dom.js";
import { count, list, number, words } from "../lib/format.js";
import { card } from "../lib/parts.js";

const ACROSS = 25;
const PITCH = 12;

export function frequencyCard({ assistance, classes, benign, kind }) {
  if (!assistance?.frequency) return null;
  const { events, harmful, low, high } = assistance.frequency;
  const share = Math.round((100 * harmful) / events);
  const named = (names, otherwise) => (names.length <= 2 ? list(names.map((name) => words(name).toLowerCase()), "disjunction") : otherwise);
  const [bad, good] = [named(classes.filter((name) => !benign.includes(name)), "harmful"), named(benign, "benign")];
  const dot = (_, index) =>
    svg("circle", { class: index < share && "lit", cx: across(((index % ACROSS) + 0.5) / ACROSS), cy: PITCH * (Math.floor(index / ACROSS) + 0.5), r: 4 });
  return card("How such scores turned out", [
    el("p.frequency", `Of 100 past ${kind}s scored like this, `, el("b", share), ` were ${bad} and `, el("b", 100 - share), ` were ${good}.`),
    chart("dots", (100 / ACROSS) * PITCH, `${share} of 100`, Array.from({ length: 100 }, dot)),
    el("small.muted", `From ${count(events, `held-out ${kind}`)} with a risk of ${number(low * 100)} to ${number(high * 100)}.`),
  ]);
}
