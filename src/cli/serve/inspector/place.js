// Where the reader is, so that Back, Forward and Reload return there.
//
// The address names only the view, and an entry of the browser's history holds only a key. What was typed or chosen is
// under that key in the tab's storage, so it reaches no log or list of visited pages, and signing out erases it.

/** @typedef {Record<string, string | undefined>} State What has been typed or chosen in one view. */
/** @typedef {{fact: string, episode?: string} | {fact?: undefined, episode: string}} Page With both, a fact's source. */
/**
 * @typedef {object} Place
 * @property {string} view
 * @property {Record<string, State>} states Of each view, so that one is as it was left.
 * @property {Page[]} pages Those of the panel, the one on top last.
 * @property {?string} opener The `data-key` of what opened the panel.
 * @property {number} scroll
 */
/** @typedef {Partial<Omit<Place, "states">> & {state?: State}} Change Its `state` is merged into the view's. */

const PREFIX = "annals-place-";
const OWNER = `${PREFIX}owner`;

/** @type {Place} */
let place = { view: "", states: {}, pages: [], opener: null, scroll: 0 };
let key = "";
/** Whether the entry was made by an edit, so that further edits belong to it. */
let isDraft = false;
/** @type {{scroller: Element, draw: (scroll?: number) => void}} */
let screen;

export const here = () => place;
export const state = () => place.states[place.view] ?? {};

const newKey = () => PREFIX + crypto.getRandomValues(new Uint32Array(2)).join("-");

function save() {
  try {
    sessionStorage.setItem(key, JSON.stringify(place));
  } catch {
    // The tab's storage is full. The page still works, and only the way back here is lost.
  }
}

function leave() {
  place.scroll = screen.scroller.scrollTop;
  save();
}

function arrive() {
  const saved = typeof history.state === "string" && sessionStorage.getItem(history.state);
  key = saved ? history.state : newKey();
  place = saved ? JSON.parse(saved) : { ...place, view: location.hash.slice(1) || "search", pages: [], scroll: 0 };
  isDraft = false;
  history.replaceState(key, "");
  save();
  screen.draw(place.scroll);
}

/** @type {(change: Change, isNewEntry: boolean) => void} */
function move({ state: edits, ...change }, isNewEntry) {
  leave();
  const before = JSON.stringify(place);
  place = { ...place, ...change };
  place.states = { ...place.states, [place.view]: { ...state(), ...edits } };
  if (isNewEntry && JSON.stringify(place) !== before) {
    key = newKey();
    history.pushState(key, "", `#${place.view}`);
  }
  save();
}

/**
 * Takes a step that Back undoes.
 * @param {Change} change
 */
export function go(change) {
  isDraft = false;
  move(change, true);
  screen.draw(change.scroll);
}

/**
 * A run of edits, such as the letters of a query, is one step.
 * @param {State} edits
 */
export function edit(edits) {
  const isFirst = !isDraft;
  isDraft = true;
  move({ state: edits }, isFirst);
  screen.draw();
}

/**
 * Changes the present step when what it showed is gone. It is drawn once the memories have been read again.
 * @param {Change} change
 */
export const amend = (change) => move(change, false);

export function forgetPlaces() {
  removeEventListener("pagehide", leave);
  for (const name of Object.keys(sessionStorage)) if (name.startsWith(PREFIX)) sessionStorage.removeItem(name);
}

/**
 * @param {string} user Another user's places are erased.
 * @param {Element} scroller
 * @param {(scroll?: number) => void} draw Is called at once and after each move, with any position to scroll to.
 */
export function follow(user, scroller, draw) {
  if (sessionStorage.getItem(OWNER) !== user) forgetPlaces();
  sessionStorage.setItem(OWNER, user);
  screen = { scroller, draw };
  addEventListener("pagehide", leave);
  addEventListener("popstate", () => {
    leave();
    arrive();
  });
  arrive();
}
