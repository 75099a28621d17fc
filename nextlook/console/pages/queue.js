// The queue: one row to a stack, riskiest first. The investigator's queue is the same page on escalated events.

import { askBulkVerdict } from "../investigation/bulk.js";
import { workFrom } from "../investigation/worklist.js";
import { address, get, hasRole, queryString } from "../lib/api.js";
import { el, fill } from "../lib/dom.js";
import { entity, heldByOther, pageOf, repeats, statusBadge, titleOf } from "../lib/events.js";
import { knownFeeds } from "../lib/feeds.js";
import { count, number } from "../lib/format.js";
import { segments, select } from "../lib/forms.js";
import { icon } from "../lib/icons.js";
import { bindKeys, hint } from "../lib/keys.js";
import { badge, empty, loaded, pageHead, riskMeter, when } from "../lib/parts.js";

const PAGE = 50;
const MOST = 500;
const POLL_MS = 15_000;
const STATUSES = [["open", "Open"], ["escalated", "Escalated"], ["judged", "Judged"]];
const AGES = [[1, "Last hour"], [24, "Last 24 hours"], [72, "Last 3 days"], [168, "Last 7 days"], [720, "Last 30 days"], [0, "Any age"]];
const RISKS = [["", "Any risk"], [0.3, "Risk 30 and up"], [0.7, "Risk 70 and up"], [0.9, "Risk 90 and up"]];
const KEPT = { severity: "Top severity", unjudged: "Rule not yet judged" };

export const queuePage = ({ query, signal }) => page("queue", "Queue", { status: "open", ...query }, signal);
export const escalationsPage = ({ query, signal }) => page("escalations", "Escalations", { ...query, status: "escalated" }, signal);

function page(name, title, filters, signal) {
  const chosen = new Set();
  const [summary, controls, selection] = [el("span", "\u00a0"), el("div.row"), el("div.selection", { hidden: true })];
  const download = hasRole("investigator") && el("a.button", icon("download"), "Export CSV");
  let [queue, feeds, limit] = [null, [], PAGE];

  let typing;
  const search = el("input", {
    type: "search",
    value: filters.search,
    maxlength: 200,
    "aria-label": "Search",
    placeholder: "Search titles, or paste a host, user or address",
    oninput: () => (clearTimeout(typing), (typing = setTimeout(() => filter({ search: search.value }), 250))),
    onkeydown: (event) => ["Enter", "ArrowDown"].includes(event.key) && (event.preventDefault(), move(1)),
  });

  const list = loaded(
    () => get("queue", { ...filters, limit }),
    (answer) => {
      queue = answer;
      if (!signal.aborted) workFrom(name, filters);
      [...chosen].filter((id) => !queue.items.some((event) => event.id === id)).forEach((id) => chosen.delete(id));
      showControls();
      showSelection();
      showCounts();
      return queue.items.length ? el("div", rows(), more()) : nothing();
    },
  );
  knownFeeds().then((answer) => ((feeds = answer), queue && showControls()));

  function filter(changes) {
    if (signal.aborted) return;
    Object.assign(filters, changes);
    history.replaceState(null, "", `#/${name}${queryString(filters)}`);
    limit = PAGE;
    list.reload();
  }

  function showControls() {
    const chooser = (key, label, options, value = filters[key]) =>
      select({ id: key, "aria-label": label, onchange: ({ target }) => filter({ [key]: target.value }) }, options, value);
    const ages = AGES.some(([hours]) => hours === queue.hours) ? AGES : [[queue.hours, `Last ${queue.hours} hours`], ...AGES];
    const names = new Set([...feeds, ...queue.items, filters].map(({ profile }) => profile).filter(Boolean));
    keepingFocus(controls, "select, button", () =>
      fill(
        controls,
        filters.rule && el("button", { onclick: () => filter({ rule: "" }) }, `Rule ${filters.rule}`, icon("close")),
        chooser("profile", "Feed", [["", "All feeds"], ...[...names].map((profile) => [profile, profile])]),
        chooser("least_risk", "Risk", RISKS),
        chooser("hours", "Age", ages, queue.hours),
        name === "queue" && segments("Status", STATUSES, filters.status, (status) => filter({ status })),
      ),
    );
    if (download) download.href = address("queue/export", filters);
  }

  async function showCounts() {
    const asked = queue;
    const { matching, older, most } = await get("queue/counts", filters).catch(() => ({}));
    if (asked !== queue || matching === undefined) return;
    const counted = (n) => number(n) + (n === most ? "+" : "");
    const order = { open: "riskiest first", escalated: "oldest first", judged: "latest first" }[filters.status];
    const hidden = el("a", { href: `#/${name}${queryString({ ...filters, hours: 0 })}` }, `${counted(older)} older`);
    fill(summary, `${counted(matching)} ${filters.status}, ${order}`, older > 0 && [" · ", hidden]);
  }

  function rows() {
    const all = ({ target }) => queue.items.forEach((event) => choose(event, target.checked));
    const heading = (kind, content) => el("th", { scope: "col", class: kind }, content);
    const head = el(
      "tr",
      heading("pick", el("input", { type: "checkbox", "aria-label": "Select every row", onchange: all })),
      heading("score", "Risk"),
      heading(null, "Event"),
      heading("where", "Entities"),
      heading("state", "Status"),
      heading("age", "Received"),
    );
    return el("div.scrolls", el("table.queue", el("thead", head), el("tbody", queue.items.map(row))));
  }

  function row(event) {
    const box = el("input", {
      type: "checkbox",
      id: `pick-${event.id}`,
      "aria-label": `Select ${titleOf(event)}`,
      checked: chosen.has(event.id),
      disabled: heldByOther(event),
      onchange: () => choose(event, box.checked),
    });
    const open = ({ target }) => target.closest("a, .pick") || getSelection().toString() || (location.hash = pageOf(event.id));
    const guess = el("span.muted", { title: "No model yet: ranked by severity and novelty" }, "No model");
    return el(
      "tr",
      { onclick: open },
      el("td.pick", box),
      el("td", event.risk === null ? guess : riskMeter(event.risk)),
      el(
        "td",
        el("div.title", el("a.clipped", { href: pageOf(event.id), dir: "auto" }, titleOf(event)), repeats(event)),
        el("small.clipped", [event.profile, event.rule].filter(Boolean).join(" · ")),
      ),
      el("td", Object.entries(event.entities).slice(0, 2).map((pair) => el("div.clipped", entity(pair)))),
      el("td", statusBadge(event) || (event.reserved && badge(KEPT[event.reserved]))),
      el("td.age.muted", when(event.received)),
    );
  }

  function more() {
    const button = el("button.small", { onclick: () => ((limit += PAGE), list.reload()) }, "Show more");
    return queue.more && el("div.card-foot", limit < MOST ? button : "Narrow the filters to see the rest.");
  }

  function nothing() {
    if (filters.search || filters.rule || filters.least_risk || filters.profile) {
      const clear = () => filter({ search: (search.value = ""), rule: "", least_risk: "", profile: "" });
      return empty("Nothing matches", "Try other words, a longer age window or another status.", el("button", { onclick: clear }, "Clear the filters"));
    }
    if (filters.status === "escalated") return empty("Nothing is escalated", "Events that an analyst hands to an investigator wait here.");
    if (filters.status === "judged") return empty("Nothing has been judged", "Verdicts on events in this age window appear here.");
    if (queue.anything) return empty("The queue is clear", "New events appear here as they arrive.");
    const command = el("code", "nextlook replay FILE --profile NAME");
    return empty("No events yet", ["Send some with ", command, ", or post them to ", el("code", "/api/v1/events/{profile}"), "."]);
  }

  function choose(event, wanted) {
    if (heldByOther(event)) return;
    chosen[wanted ? "add" : "delete"](event.id);
    document.getElementById(`pick-${event.id}`).checked = wanted;
    showSelection();
  }

  const clear = () => list.querySelectorAll(":checked").forEach((box) => box.checked && box.click());
  const judge = () => chosen.size && askBulkVerdict(queue.items.filter(({ id }) => chosen.has(id)), queue.read, () => (chosen.clear(), list.reload()));

  function showSelection() {
    selection.hidden = !chosen.size;
    const give = el("button.primary", { onclick: judge }, "Give a verdict", hint("v"));
    fill(selection, el("b", `${count(chosen.size, "row")} selected`), el("button.quiet", { onclick: clear }, "Clear"), give);
  }

  const links = () => [...list.querySelectorAll(".title a")];
  const cursor = () => links().findIndex((link) => link.closest("tr").contains(document.activeElement));
  const move = (step) => links()[Math.max(cursor() + step, 0)]?.focus();
  const atCursor = () => queue?.items[Math.max(cursor(), 0)];
  const reload = () => keepingFocus(list, ".title a", list.reload);

  bindKeys(title, [
    { keys: ["j", "ArrowDown"], label: "Next row", repeats: true, run: () => move(1) },
    { keys: ["k", "ArrowUp"], label: "Previous row", repeats: true, run: () => move(-1) },
    { keys: ["Enter"], label: "Investigate", run: () => atCursor() && (location.hash = pageOf(atCursor().id)) },
    { keys: ["x"], label: "Select the row", run: () => atCursor() && choose(atCursor(), !chosen.has(atCursor().id)) },
    { keys: ["v"], label: "One verdict for the selected rows", run: judge },
    { keys: ["Escape"], label: "Clear the selection", run: clear },
    { keys: ["/"], label: "Search", run: () => search.select() },
    { keys: ["r"], label: "Refresh", run: reload },
  ], signal);

  // Rows never move under someone who is pointing at one, or choosing among them.
  const busy = () => document.hidden || chosen.size || list.matches(":hover, :focus-within") || controls.matches(":focus-within");
  const poll = setInterval(() => busy() || list.reload(), POLL_MS);
  signal.addEventListener("abort", () => clearInterval(poll));
  addEventListener("undone", reload, { signal });

  const toolbar = el("div.row", el("div.search", icon("search"), search, hint("/")), controls);
  return el("div.page", pageHead(title, summary, download), toolbar, el("div.card", list), selection);
}

/** Redraws `container`, and puts the focus back on the control in the same place. */
async function keepingFocus(container, selector, redraw) {
  const index = [...container.querySelectorAll(selector)].indexOf(document.activeElement);
  await redraw();
  container.querySelectorAll(selector)[index]?.focus();
}
