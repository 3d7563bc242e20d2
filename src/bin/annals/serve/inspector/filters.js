// The search view's filters, as far as the server cannot apply them.
//
// A card shows the day where its episode was said, while the server compares instants. And the server's list of the
// latest episodes takes only a conversation or a wing.

/** @import {Episode} from "./api.js" */
/** @import {State} from "./place.js" */

/**
 * The instants at which the chosen days begin and end, anywhere on Earth.
 * @type {(state: State) => {since: ?string, until: ?string}}
 */
export const widestTimes = ({ since, until }) => ({
  // A year begins with zeros while it is being typed, and the server knows no time before the year 1.
  since: since && since >= "1000" ? `${since}T00:00:00+14:00` : null,
  until: until && until < "9999" ? `${until}T23:59:59.999999-12:00` : null,
});

/** @type {(episode: Episode, state: State) => boolean} */
export function isOnDays({ time }, { since, until }) {
  const day = time.slice(0, 10);
  return (!since || since <= day) && (!until || day <= until);
}

/** @type {(text?: string) => Record<string, string> | null} */
export function metadataFilter(text) {
  if (!text) return null;
  const at = text.indexOf("=");
  if (at < 1) throw new Error("Write the metadata filter as key=value.");
  return { [text.slice(0, at)]: text.slice(at + 1) };
}

/**
 * As in a search, dots in a key reach deeper, and any item of a list will do.
 * @type {(value: unknown, path: string, key: string, wanted: string) => boolean}
 */
function hasValue(value, path, key, wanted) {
  if (Array.isArray(value)) return value.some((item) => hasValue(item, path, key, wanted));
  if (value === null || typeof value !== "object") return path === key && String(value) === wanted;
  return Object.entries(value).some(([name, item]) => hasValue(item, path ? `${path}.${name}` : name, key, wanted));
}

/**
 * The form by which the store tells wings and rooms apart.
 * @type {(name: ?string) => string | undefined}
 */
const normal = (name) =>
  name
    ?.toLowerCase()
    .normalize()
    .replaceAll("’", "'")
    .trim()
    .replace(/\s+/g, " ")
    .replace(/^(the|an?) /, "");

/**
 * Makes a test of whether an episode passes every filter.
 * @type {(state: State) => (episode: Episode) => boolean}
 */
export function filterOf(state) {
  const { wing, room, role, session } = state;
  const metadata = Object.entries(metadataFilter(state.where) ?? {});
  return (episode) =>
    isOnDays(episode, state) &&
    (!role || episode.role === role) &&
    (!session || episode.session === session) &&
    (!wing || normal(episode.wing) === normal(wing)) &&
    (!room || normal(episode.room) === normal(room)) &&
    metadata.every(([key, wanted]) => hasValue(episode.metadata, "", key, wanted));
}
