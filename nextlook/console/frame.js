// What surrounds every page: navigation, the feed banner, the account menu and the list of shortcuts.

import { undoLast } from "./investigation/undo.js";
import { hasRole, send, session } from "./lib/api.js";
import { el, fill } from "./lib/dom.js";
import { checkFeeds } from "./lib/feeds.js";
import { duration, words } from "./lib/format.js";
import { dialog } from "./lib/forms.js";
import { icon } from "./lib/icons.js";
import { bindKeys, boundKeys, kbd } from "./lib/keys.js";
import { notice } from "./lib/parts.js";
import { prefer, preference } from "./lib/preferences.js";
import { attempt } from "./lib/toast.js";
import { accessPage } from "./pages/access.js";
import { batchPage } from "./pages/batch.js";
import { eventPage } from "./pages/event.js";
import { modelsPage } from "./pages/models.js";
import { overviewPage } from "./pages/overview.js";
import { pipelinePage } from "./pages/pipeline.js";
import { escalationsPage, queuePage } from "./pages/queue.js";
import { scoresPage } from "./pages/scores.js";
import { brand, changePassword, siteNotice } from "./pages/sign-in.js";

const BANNER_MS = 30_000;

export const PAGES = [
  { name: "queue", title: "Queue", key: "Q", role: "analyst", show: queuePage },
  { name: "batch", title: "Batch review", key: "B", role: "analyst", show: batchPage },
  { name: "escalations", title: "Escalations", key: "E", role: "investigator", show: escalationsPage },
  { name: "overview", title: "Overview", key: "O", role: "admin", show: overviewPage },
  { name: "scores", title: "Scores", key: "S", role: "analyst", show: scoresPage },
  { name: "models", title: "Models", key: "M", role: "admin", show: modelsPage },
  { name: "pipeline", title: "Pipeline", key: "P", role: "admin", show: pipelinePage },
  { name: "access", title: "Access", key: "A", role: "admin", show: accessPage },
  { name: "event", title: "Investigation", under: "queue", role: "analyst", show: eventPage },
];

export function frame(app) {
  const pages = PAGES.filter((page) => page.key && hasRole(page.role));
  const links = pages.map(({ name, title }) => el("a", { href: `#/${name}` }, title));
  const main = el("main", { tabindex: -1 });
  const tool = (label, symbol, onclick) => el("button.quiet.square", { "aria-label": label, title: label, onclick }, icon(symbol));
  const top = el(
    "header.top",
    el("a.brand", { href: "#/queue" }, brand()),
    el("nav", { "aria-label": "Pages" }, links),
    siteNotice(),
    tool("Keyboard shortcuts", "keyboard", showShortcuts),
    tool("Switch between light and dark", "theme", switchTheme),
    accountMenu(),
  );
  fill(app, top, banner(), main);
  bindKeys("Everywhere", [
    ...pages.map(({ name, title, key }) => ({ keys: [key], label: title, run: () => (location.hash = `#/${name}`) })),
    { keys: ["z"], label: "Undo the last verdict", run: undoLast },
    { keys: ["T"], label: "Light or dark", run: switchTheme },
    { keys: ["?"], label: "This list", run: showShortcuts },
  ]);
  const mark = (name) => links.forEach((link, index) => (link.ariaCurrent = pages[index].name === name ? "page" : null));
  return { main, mark };
}

function accountMenu() {
  const { name, role, has_password } = session.me;
  const signOut = attempt("You are still signed in.", async () => {
    await send("DELETE", "session").catch((error) => error.status === 401 || Promise.reject(error));
    location.reload();
  });
  return [
    el("button.quiet", { popovertarget: "account" }, el("span.avatar", { "aria-hidden": "true" }, name[0].toUpperCase()), name),
    el(
      "div.menu",
      { id: "account", popover: true },
      el("p.muted", words(role)),
      has_password && el("button.quiet", { onclick: changePassword }, "Change password"),
      el("button.quiet", { onclick: signOut }, "Sign out"),
    ),
  ];
}

/** An empty queue looks the same whether all is quiet or a feed has stopped, so this says which. */
function banner() {
  const place = el("section.banner", { "aria-label": "Feed warnings" });
  let dismissed = "";

  function cause({ profile, state, last_received, delay_seconds }) {
    const detail =
      state === "silent"
        ? `nothing has arrived for ${duration((Date.now() - last_received) / 1000)}`
        : `its events are ${duration(delay_seconds)} old when they arrive`;
    return [el("b", `The feed ${profile} is ${state}:`), ` ${detail}. `];
  }

  /** Hidden, it stays away until the troubles are different ones. */
  function warning(feeds) {
    const troubled = feeds.filter(({ state }) => state !== "flowing");
    const key = troubled.map(({ profile, state }) => profile + state).join();
    if (key === dismissed) return null;
    dismissed = "";
    const shown = notice("warn", "warning", troubled.map(cause), "The queue may lack recent events.");
    const hide = () => ((dismissed = key), shown.remove());
    shown.append(el("button.quiet.square", { "aria-label": "Hide this warning", onclick: hide }, icon("close")));
    return key ? shown : null;
  }

  async function check() {
    const unreachable = (error) => notice("warn", "warning", el("b", "What you see may be out of date. "), error.message);
    fill(place, await checkFeeds().then(warning, unreachable));
    setTimeout(check, BANNER_MS);
  }
  check();
  return place;
}

function switchTheme() {
  const { dataset } = document.documentElement;
  const dark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  prefer("theme", (dataset.theme = dark ? "light" : "dark"));
}

function showShortcuts() {
  const line = ({ keys, shown = keys, label }) => el("li", el("span.grows", label), shown.map(kbd));
  const section = ([title, parts]) => el("section", el("h3", title), el("ul", parts.map((part) => part.bindings.map(line))));
  const sections = [...Map.groupBy(boundKeys(), (part) => part.title)].map(section);
  const onchange = ({ target }) => prefer("shortcuts", target.checked);
  const enabled = el("input", { type: "checkbox", checked: preference("shortcuts", true), onchange });
  dialog("Keyboard shortcuts", [el("div.shortcuts", sections), el("label.row", enabled, "Use single-key shortcuts")], { wide: true });
}
