// The token. That of `annals ui` ends with its process, so all tabs may keep it; one that is typed stays in its tab.

const KEY = "annals-token";

/** @type {() => string | null} */
export const token = () => sessionStorage.getItem(KEY) ?? localStorage.getItem(KEY);

/** @type {(secret: string, place: Storage) => void} */
export function keep(secret, place) {
  drop();
  place.setItem(KEY, secret);
}

export function drop() {
  for (const place of [sessionStorage, localStorage]) place.removeItem(KEY);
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
