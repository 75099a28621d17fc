// Calls to the documented API. Every failure becomes an ApiError whose message can be shown as it is.

const TIMEOUT_MS = 30_000;

/** `site` is what anyone may know, and `me` who is signed in. `renew` resolves once they have signed in again. */
export const session = { site: null, me: null, renew: null };

export class ApiError extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export const get = (path, query) => request("GET", address(path, query));
export const send = (method, path, body, headers) => request(method, address(path), body, headers);

export function hasRole(role) {
  const ranks = ["analyst", "investigator", "admin"];
  return ranks.indexOf(session.me.role) >= ranks.indexOf(role);
}

/** A path with its variable parts escaped: route`users/${name}`. */
export function route(texts, ...values) {
  return String.raw(texts, ...values.map(encodeURIComponent));
}

export function queryString(query = {}) {
  const pairs = Object.entries(query).flatMap(([name, value]) => [value].flat().map((each) => [name, each]));
  const text = new URLSearchParams(pairs.filter(([, value]) => (value ?? "") !== "")).toString();
  return text && `?${text}`;
}

export function address(path, query) {
  return `api/v1/${path}${queryString(query)}`;
}

let writes = 0;
addEventListener("beforeunload", (event) => writes && event.preventDefault());

async function request(method, url, body, headers) {
  const me = session.me;
  const answer = await attempt(method, url, body, headers);
  if (answer.status === 401 && me && !url.startsWith(address("session"))) {
    if (session.me === me) await session.renew();
    return request(method, url, body, headers);
  }
  const content = answer.status === 204 ? null : await answer.json().catch(() => undefined);
  if (answer.ok && content !== undefined) return content;
  throw new ApiError(answer.status, sentence(content?.detail ?? `the service answered with status ${answer.status}`));
}

async function attempt(method, url, body, headers) {
  const saves = method !== "GET" && body !== undefined;
  writes += saves;
  try {
    return await fetch(url, {
      method,
      body: JSON.stringify(body),
      headers: { "Content-Type": "application/json", "X-CSRF-Token": session.me?.csrf_token ?? "", ...headers },
      signal: AbortSignal.timeout(TIMEOUT_MS),
      keepalive: method === "DELETE",
    });
  } catch {
    throw new ApiError(0, "Nextlook did not answer. Check your connection, and that the service is running.");
  } finally {
    writes -= saves;
  }
}

function sentence(text) {
  return text[0].toUpperCase() + text.slice(1) + (/[.?]$/.test(text) ? "" : ".");
}
