// The context card: which groups are open, in which mode, and the evidence that goes with them.

import { get, route } from "../lib/api.js";
import { el, fill } from "../lib/dom.js";
import { words } from "../lib/format.js";
import { segments } from "../lib/forms.js";
import { bindKeys, hint } from "../lib/keys.js";
import { card, notice } from "../lib/parts.js";
import { prefer, preference } from "../lib/preferences.js";
import { legend, matrix } from "./matrix.js";
import { Trace } from "./trace.js";

const GROUP_KEYS = [..."qwertyuiop[]"];
const PATIENCE_MS = 100;
const MODES = [["one_time", "One-time"], ["iterative", "Iterative"]];

export function contextCard(found, signal) {
  const { assistance } = found;
  const groups = found.context.groups.map((group, index) => ({ ...group, title: group.title || words(group.name), key: GROUP_KEYS[index] }));
  const [tools, advice] = [el("div.row"), el("div.advice", { "aria-live": "polite" })];
  let mode = assistance ? preference("mode", "one_time") : "unassisted";
  const trace = new Trace(mode);

  // The plan's groups come first, and then no group ever changes place.
  const plan = mode === "one_time" ? assistance.plan.map((step) => step.group) : [];
  const ordered = [...plan.map((name) => groups.find((group) => group.name === name)), ...groups.filter(({ name }) => !plan.includes(name))];

  const body = matrix(found, ordered, toggle);
  let [shown, next, problem, asked] = [null, null, null, 0];

  /** A table that is drawn once, with its evidence, is done in half the time. Only a slow answer is not waited for. */
  async function update(opened) {
    const mine = ++asked;
    const redraw = (settled) => {
      if (mine !== asked) return;
      draw(settled);
      if (trace.open.has(opened)) document.getElementById(`group-${opened}`)?.closest("tbody").scrollIntoView({ block: "nearest" });
    };
    next = problem = null;
    if (mode === "one_time") shown = assistance.shown;
    if (mode !== "iterative") return redraw();
    const asking = get(route`investigations/${found.event.id}/evidence`, { open: [...trace.open.keys()], model: found.model });
    body.ariaBusy = true;
    advice.querySelector("#accept")?.setAttribute("aria-disabled", "true");
    const slow = setTimeout(redraw, PATIENCE_MS);
    const answer = await asking.catch((error) => ({ problem: error }));
    clearTimeout(slow);
    if (mine === asked) ({ shown, next, problem } = answer);
    redraw(true);
  }

  function toggle(name) {
    if (trace.open.has(name)) trace.dismiss(name);
    else trace.show(name, name === next?.group && !trace.dismissed(name) ? next.by : "analyst");
    update(name);
  }

  function setMode(wanted) {
    prefer("mode", (mode = wanted));
    if (mode === "iterative") trace.mode = mode;
    else assistance.plan.forEach(({ group, by }) => trace.dismissed(group) || trace.show(group, by));
    update();
  }

  function toggleNumbers() {
    prefer("numbers", !preference("numbers", false));
    draw(body.ariaBusy !== "true");
  }

  function draw(settled = false) {
    const focused = [tools, advice].some((part) => part.contains(document.activeElement)) && document.activeElement.id;
    const numbers = preference("numbers", false);
    fill(
      tools,
      found.model && el("button.quiet", { id: "numbers", "aria-pressed": String(numbers), onclick: toggleNumbers }, "Mean, median, mode", hint("b")),
      assistance && [segments("Mode", MODES, mode, setMode), hint("m")],
    );
    tools.querySelectorAll(".segments button").forEach((button, index) => (button.id = MODES[index][0]));
    fill(advice, adviceNow(settled));
    body.show({ open: trace.open, shown, next, numbers, fixed: mode === "one_time" });
    body.ariaBusy = mode === "iterative" && !settled;
    if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
  }

  function adviceNow(settled) {
    if (!found.model) return notice(null, "info", el("b", "This feed has no model yet. "), "Open the context that you need: the first model learns from it.");
    if (!assistance) return notice(null, "info", el("b", "This one opens unassisted, by chance. "), "What you choose to open teaches the suggestions.");
    if (mode === "one_time") return null;
    if (problem) return notice("warn", "warning", `The evidence did not load. ${problem.message} `, el("button.small", { onclick: () => update() }, "Try again"));
    if (!settled) return notice(null, "info", "Weighing the evidence…");
    if (!next) return notice(null, "check", "Nothing more is suggested: the other groups would not change the picture.");
    const { title } = groups.find((group) => group.name === next.group);
    const why = trace.dismissed(next.group) ? ", which you closed" : next.by === "check" ? ", since what is open does not yet agree with the full context" : "";
    const suggestion = notice(null, "info", "Suggested next: ", el("b", title), why, ".");
    suggestion.append(el("button.small", { id: "accept", onclick: accept }, "Open", hint("n")));
    return suggestion;
  }

  const accept = () => next && toggle(next.group);

  bindKeys("Context", [
    ...groups.filter(({ key }) => key).map(({ name, title, key }) => ({ keys: [key], label: `Open or close ${title}`, run: () => toggle(name) })),
    assistance && { keys: ["n"], label: "Open the suggested group (iterative)", run: accept },
    assistance && { keys: ["m"], label: "One-time or iterative", run: () => setMode(mode === "one_time" ? "iterative" : "one_time") },
    found.model && { keys: ["b"], label: "Show each class's mean, median and mode", run: toggleNumbers },
  ], signal);

  if (mode === "one_time") assistance.plan.forEach(({ group, by }) => trace.show(group, by));
  if (mode === "iterative") draw();
  update();
  const title = assistance ? "Context and evidence" : "Context";
  return { trace, element: card(title, [advice, body, found.model && legend(found)], { action: tools, flush: true }) };
}
