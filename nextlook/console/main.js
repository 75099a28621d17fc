// Signs the person in, and shows the page that the address names.

import { frame, PAGES } from "./frame.js";
import { get, hasRole, send, session } from "./lib/api.js";
import { el, fill } from "./lib/dom.js";
import { empty, failure } from "./lib/parts.js";
import { choosePassword, REFUSALS, resumeDestination, signIn, signInAgain } from "./pages/sign-in.js";

const app = document.getElementById("app");
let leaving = null;

function place() {
  const address = new URL(location.hash.slice(1), "https://page.invalid");
  const [name, subject] = address.pathname.slice(1).split("/");
  return { name: name || "queue", subject, query: Object.fromEntries(address.searchParams) };
}

async function start() {
  resumeDestination();
  const { name, subject } = place();
  let problem = name === "refused" && REFUSALS[subject];
  if (name === "welcome" || name === "refused") history.replaceState(null, "", "#/queue"); // a secret stays out of history
  try {
    session.site = await get("session/site");
    if (name === "welcome") {
      session.me = await send("POST", "session/link", { secret: subject }).catch((error) => void (problem = error.message));
    }
    session.me ??= await get("session");
  } catch (error) {
    if (error.status !== 401) return fill(app, el("main", failure(error, () => location.reload())));
    await signIn(app, problem);
  }
  if (session.me.sets_password) await choosePassword(app);
  session.renew = signInAgain;

  const view = frame(app);
  addEventListener("hashchange", () => show(view));
  show(view);
}

function show({ main, mark }) {
  const { name, subject, query } = place();
  const page = PAGES.find((page) => page.name === name);
  leaving?.abort();
  leaving = new AbortController();
  mark(page?.under ?? name);
  document.title = `${page?.title ?? "Not found"} · Nextlook`;
  const home = el("a.button", { href: "#/queue" }, "Go to the queue");
  if (!page) fill(main, empty("There is no such page", "The link may be incomplete.", home));
  else if (!hasRole(page.role)) fill(main, empty(`This page needs the role ${page.role}`, "An admin can change yours.", home));
  else fill(main, page.show({ subject, query, signal: leaving.signal }));
  scrollTo(0, 0);
  main.focus({ preventScroll: true });
}

// A link pasted into an open tab changes only the part after the #.
addEventListener("hashchange", (event) => {
  if (place().name !== "welcome") return;
  event.stopImmediatePropagation();
  location.reload();
});
start();
