// Numbers, times and names as people read them.

const plain = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });
const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const UNITS = [["years", 31_536_000], ["days", 86_400], ["h", 3600], ["min", 60], ["s", 1]];

export const NONE = "–";

export function number(value) {
  if (value === null || value === undefined) return NONE;
  const size = Math.abs(value);
  if (size >= 1e15 || (size > 0 && size < 1e-4)) return value.toExponential(1);
  return (size >= 100 ? whole : plain).format(value);
}

export const short = (value) => (Math.abs(value) >= 1e4 && Math.abs(value) < 1e15 ? compact.format(value) : number(value));
export const percent = (share) => (share === null || share === undefined ? NONE : `${Math.round(share * 100)}%`);
export const sum = (values) => values.reduce((total, value) => total + value, 0);
export const count = (n, noun, plural = `${noun}s`) => `${number(n)} ${n === 1 ? noun : plural}`;

export function duration(seconds) {
  if (seconds === null || seconds === undefined) return NONE;
  const [unit, size] = UNITS.find(([, size]) => seconds >= size * 1.5) ?? UNITS.at(-1);
  return `${Math.round(seconds / size)} ${unit}`;
}

export function ago(ms) {
  const seconds = (Date.now() - ms) / 1000;
  return seconds < 5 ? "just now" : `${duration(seconds)} ago`;
}

/** In UTC, as logs are. */
export const instant = (ms) => `${new Date(ms).toISOString().replace(/\.\d+Z/, "").replace("T", " ")} UTC`;

/** `true_positive` as "True positive". */
export function words(name) {
  const text = name.replaceAll("_", " ");
  return text.charAt(0).toUpperCase() + text.slice(1);
}

export const list = (items, type = "conjunction") => new Intl.ListFormat("en-GB", { type }).format(items);
