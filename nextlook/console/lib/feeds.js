// The feeds, and pages that are about one at a time.

import { get, route } from "./api.js";
import { el } from "./dom.js";
import { select } from "./forms.js";
import { empty, loaded, pageHead } from "./parts.js";

let latest = null;

export const checkFeeds = () => (latest = get("feeds"));

/** As they were last checked, which the banner does regularly. A search cluster has much to do for each answer. */
export const knownFeeds = () => latest.catch(() => []);

/** `render(profile)` gives the page's content. Without a `chosen` profile, that is for the first feed. */
export function feedPage(page, title, lede, chosen, render) {
  return loaded(
    checkFeeds,
    (feeds) => {
      const names = [...new Set([...feeds.map((feed) => feed.profile), chosen].filter(Boolean))];
      const profile = chosen || names[0];
      if (!profile) return [pageHead(title, lede), el("div.card", empty("No events yet", "This page fills once a feed has sent some."))];
      const onchange = ({ target }) => (location.hash = route`#/${page}/${target.value}`);
      return [pageHead(title, lede, select({ "aria-label": "Feed", onchange }, names.map((name) => [name, name]), profile)), render(profile)];
    },
  );
}
