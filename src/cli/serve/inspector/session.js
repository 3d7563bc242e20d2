// The token. That of `annals ui` ends with its process, so all tabs may keep it; one that is typed stays in its tab.

const KEY = "annals-token";
const FAREWELL = "annals-farewell";

/** @typedef {{cause: string, unsaved: string[]}} Farewell Why the reader was signed out, and what that interrupted. */

/** It is read once, so a page never goes on as another user whose link was opened in another tab. */
let secret = sessionStorage.getItem(KEY) ?? localStorage.getItem(KEY);

/** Carries `signed-out` and `changed` to this server's other tabs. */
export const otherTabs = new BroadcastChannel("annals");

export const token = () => secret;

/** @type {(given: string, place: Storage) => void} */
export function keep(given, place) {
  sessionStorage.removeItem(KEY);
  place.setItem(KEY, given);
  secret = given;
}

/** Drops this tab's token, and leaves a newer one that another tab has kept. */
export function drop() {
  for (const place of [sessionStorage, localStorage]) if (place.getItem(KEY) === secret) place.removeItem(KEY);
  secret = null;
}

export function dropAll() {
  drop();
  localStorage.removeItem(KEY);
}

/** @type {(farewell: Farewell) => void} */
export const leaveFarewell = (farewell) => sessionStorage.setItem(FAREWELL, JSON.stringify(farewell));

/** @returns {Farewell | null} */
export function takeFarewell() {
  const left = sessionStorage.getItem(FAREWELL);
  sessionStorage.removeItem(FAREWELL);
  return left ? JSON.parse(left) : null;
}

/**
 * Takes the secret that a link brought out of the address bar.
 * @returns {{token: string | null, ticket: string | null}}
 */
export function takeFromLink() {
  const link = new URLSearchParams(location.hash.slice(1));
  if (link.has("token") || link.has("ticket")) history.replaceState(null, "", location.pathname);
  return { token: link.get("token"), ticket: link.get("ticket") };
}
