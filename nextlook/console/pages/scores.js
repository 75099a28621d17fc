// Agreement and calibration. The service sends an analyst their own scores only.

import { calibration } from "../charts/calibration.js";
import { interval } from "../charts/marks.js";
import { get, hasRole, route } from "../lib/api.js";
import { el } from "../lib/dom.js";
import { feedPage } from "../lib/feeds.js";
import { count, NONE, number, percent, sum, words } from "../lib/format.js";
import { badge, card, empty, loaded, notice, stat, table } from "../lib/parts.js";

const SCREENING = { passed: "good", failed: "bad" };

export function scoresPage({ subject }) {
  const lede = hasRole("admin") ? "How well each analyst labels. They see their own scores only." : "How well you label. Only you and the admins see this.";
  return feedPage("scores", "Scores", lede, subject, (profile) => loaded(() => get(route`analysts/${profile}`), render));
}

function render({ analysts, agreement, sampled }) {
  if (!analysts.length) {
    return el("div.card", empty("No scores yet", "Scores come from verdicts on this feed.", el("a.button", { href: "#/batch" }, "Review a batch")));
  }
  const total = (read) => sum(analysts.map(read));
  return [
    sampled && notice(null, "info", "These scores rest on the feed's latest 10,000 verdicts, and as many checks and ground truths."),
    analysts.filter(({ advice }) => advice).map(({ analyst, advice }) => notice("warn", "warning", el("b", `${analyst}: `), advice)),
    el(
      "div.stats",
      stat("Verdicts", number(total((score) => score.verdicts)), `by ${count(analysts.length, "analyst")}`),
      stat("Checked", number(total((score) => score.accuracy?.of ?? 0)), "against an investigator's ground truth"),
      stat("Team agreement", agreement.alpha?.toFixed(2) ?? NONE, `Krippendorff's alpha, on ${count(agreement.events, "shared event")}`),
    ),
    card("Analysts", scores(analysts), { note: "Each share with its 95% interval. Weight is how much a label counts in training.", flush: true }),
    calibrated(analysts.filter((score) => score.calibration.length)),
  ];
}

function scores(analysts) {
  const share = (rate) => (rate ? interval({ ...rate, value: rate.share }, 1, percent) : el("span.muted", NONE));
  return table("Analysts", [
    ["Analyst", ({ analyst }) => el("b", analyst)],
    ["Verdicts", ({ verdicts }) => number(verdicts), "figure"],
    ["Accuracy", ({ accuracy }) => share(accuracy), "third"],
    ["Agreement with colleagues", ({ agreement }) => share(agreement), "third"],
    ["Mean confidence", ({ confidence }) => confidence?.toFixed(1) ?? NONE, "figure"],
    ["Weight", ({ weight }) => weight.toFixed(2), "figure"],
    ["Screening", ({ screening }) => badge(words(screening), SCREENING[screening]), "tight"],
  ], analysts);
}

function calibrated(analysts) {
  const point = ({ confidence, accuracy }) => ({ ...accuracy, claimed: confidence / 10, observed: accuracy.share });
  const plot = ({ analyst, calibration: bands }) =>
    el("figure", el("h3.clipped", analyst), calibration(bands.map(point), "Stated confidence", "Verdicts that were right"));
  const content = analysts.length
    ? el("div.multiples", analysts.map(plot))
    : empty("Nothing to compare yet", "This needs verdicts on events that an investigator has settled.");
  return card("Calibration", content, { note: "Below the dashed line is overconfident." });
}
