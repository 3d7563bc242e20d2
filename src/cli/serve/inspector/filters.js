// The search view's filters, as far as the server cannot apply them.
//
// A card shows the day where its episode was said, while the server compares instants.

/** @import {Episode} from "./api.js" */
/** @import {State} from "./place.js" */

/**
 * The instants at which the chosen days begin and end, anywhere on Earth.
 * @type {(state: State) => {since: ?string, until: ?string}}
 */
const widestTimes = ({ since, until }) => ({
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
function metadataFilter(text) {
  if (!text) return null;
  const at = text.indexOf("=");
  if (at < 1) throw new Error("Write the metadata filter as key=value.");
  return { [text.slice(0, at)]: text.slice(at + 1) };
}

/**
 * The filters as a request has them. They pass all that the chosen ones do.
 * @param {State} state
 */
export function requestFilters(state) {
  const { wing, room, role, session, where } = state;
  return { wing, room, role: role || null, session, where: metadataFilter(where), ...widestTimes(state) };
}
