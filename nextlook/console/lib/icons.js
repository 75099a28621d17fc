// Line icons on a grid of 16.

import { svg } from "./dom.js";

const PATHS = {
  back: "M10 3 5 8l5 5",
  check: "m3 8.5 3.2 3L13 4.5",
  chevron: "m6 3.5 4.5 4.5L6 12.5",
  close: "m4 4 8 8m0-8-8 8",
  download: "M8 2.5V10M5 7.5l3 3 3-3M3 13.5h10",
  external: "M6.5 3.5H3v9.5h9.5V9.5M9.5 2.5h4v4m0-4L7.5 8.5",
  inbox: "M2 9l2-6h8l2 6v4H2zm0 0h3.5l1 1.5h3l1-1.5H14",
  info: "M8 14A6 6 0 1 0 8 2a6 6 0 0 0 0 12zm0-3V7.5m0-2.3h.01",
  keyboard: "M1.5 4h13v8h-13zM4.5 6.7h.01M8 6.7h.01m3.49 0h.01M5.5 9.5h5",
  lock: "M3.5 7h9v6.5h-9zm2 0V5a2.5 2.5 0 0 1 5 0v2",
  search: "M7 11.5a4.5 4.5 0 1 0 0-9 4.5 4.5 0 0 0 0 9zm3.3-1.2 3.2 3.2",
  theme: "M13.5 9.5A5.8 5.8 0 0 1 6.5 2.5a5.8 5.8 0 1 0 7 7z",
  warning: "M8 2 1.5 13.5h13zm0 4.5v3m0 2h.01",
};

export const icon = (name) => svg("svg.icon", { viewBox: "0 0 16 16", "aria-hidden": "true" }, svg("path", { d: PATHS[name] }));
