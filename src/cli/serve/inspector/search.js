// The search view. With no query it shows the latest episodes.

/** @import {Episode, Hit, Wing} from "./api.js" */
/** @import {Child} from "./dom.js" */
/** @import {View} from "./main.js" */
/** @import {State} from "./place.js" */
import { call } from "./api.js";
import { blank, button, field, h, loader, offer, setValue, withArrows } from "./dom.js";
import { isOnDays, requestFilters } from "./filters.js";
import { open } from "./panel.js";
import { edit, go, state } from "./place.js";
import { chiefReasons } from "./reasons.js";
import { byline, clip, count } from "./words.js";

const PAGE = 20;
const MAX_HITS = 1000;
/** When the filters leave too few of what was read, this many times as much is read. */
const GROWTH = 8;
const PASSAGE_BYTES = 320;
const TYPING_PAUSE_MS = 250;
const LAST_DAY = "9999-12-31";
const ROLES = ["user", "assistant", "tool", "system", "document"];

/** @type {(episode: Episode, hit?: Hit) => HTMLElement} */
function card(episode, hit) {
  const { id, text, wing, room, session } = episode;
  const passage = hit?.passage.map(({ text, is_match }) => (is_match ? h("mark", {}, text) : text));
  const content = [
    byline(episode, wing, room, session),
    h("span", { class: "said", dir: "auto" }, passage ?? clip(text, PASSAGE_BYTES)),
    hit && chiefReasons(hit),
  ];
  return h(
    "li",
    {},
    button(content, () => open({ episode: id }, id), { class: "hit stop", "data-key": id }),
  );
}

/** @type {(hasMore: boolean, limit: number) => Child} */
const more = (hasMore, limit) =>
  hasMore &&
  limit < MAX_HITS &&
  button("Show more", () => edit({ limit: String(Math.min(limit * 2, MAX_HITS)) }), { "data-key": "more" });

function nothingYet() {
  const [add, bring] = [h("code", {}, "annals add"), h("code", {}, "annals import")];
  return blank("Nothing is remembered yet", "Write something with ", add, ", or bring history in with ", bring, ".");
}

/**
 * Asks for more hits until `limit` of them are on the chosen days, or there are no more.
 * @type {(state: State, limit: number) => Promise<{hits: Hit[], notices: string[], took_ms: number}>}
 */
async function search(state, limit) {
  const [{ query, mode, rerank }, filters] = [state, requestFilters(state)];
  const ranking = { mode: mode || "hybrid", rerank: Boolean(rerank), explain: true, passage_bytes: PASSAGE_BYTES };
  for (let asked = limit; ; asked = Math.min(asked * GROWTH, MAX_HITS)) {
    const results = await call("search", { query, ...filters, ...ranking, limit: asked });
    const hits = results.hits.filter((hit) => isOnDays(hit, state)).slice(0, limit);
    if (hits.length === limit || results.hits.length < asked || asked === MAX_HITS) return { ...results, hits };
  }
}

/**
 * The latest episodes that pass the filters, the last first.
 * @type {(state: State, limit: number) => Promise<Episode[]>}
 */
async function readLog(state, limit) {
  /** @type {Episode[]} */
  const found = [];
  /** @type {number | undefined} */
  let cursor;
  do {
    /** @type {{episodes: Episode[], next?: number}} */
    const page = await call("log", { ...requestFilters(state), limit, cursor });
    found.push(...page.episodes.filter((episode) => isOnDays(episode, state)).reverse());
    cursor = page.next;
  } while (cursor !== undefined && found.length < limit);
  return found.slice(0, limit);
}

/** @returns {View} */
export function searchView() {
  const query = h("input", {
    type: "search",
    class: "stop",
    "aria-label": "Search",
    placeholder: "Search everything that was said",
  });
  const [wing, room, role] = [h("select"), h("select"), offer(h("select"), ROLES)];
  const [since, until] = [h("input", { type: "date", max: LAST_DAY }), h("input", { type: "date", max: LAST_DAY })];
  const [session, where] = [h("input", { placeholder: "Any" }), h("input", { placeholder: "key=value" })];
  const mode = h(
    "select",
    {},
    new Option("Every signal", ""),
    new Option("Keyword", "keyword"),
    new Option("Meaning", "vector"),
  );
  const rerank = h("input", { type: "checkbox" });
  const filters = { wing, room, role, session, since, until, where };
  const controls = Object.entries({ query, mode, ...filters });
  const filterCount = h("span", { class: "tag" });
  const results = h("div");
  const load = loader(results);
  /** @type {Wing[]} */
  let wings = [];
  /** @type {Hit[]} */
  let hits = [];
  let [draws, typedAt] = [0, 0];

  /** @type {(state: State, limit: number) => Promise<Child | Child[]>} */
  async function latest(state, limit) {
    hits = [];
    if (wings.length === 0) return nothingYet();
    const episodes = await readLog(state, limit);
    if (episodes.length === 0) return blank("Nothing found", "Try fewer filters.");
    const cards = episodes.map((episode) => card(episode));
    return [
      h("h2", { class: "summary" }, "Latest episodes"),
      h("ol", { class: "hits" }, cards),
      more(episodes.length === limit, limit),
    ];
  }

  /** @type {(state: State, limit: number) => Promise<Child[]>} */
  async function best(state, limit) {
    const turn = draws;
    const { hits: found, notices, took_ms } = await search(state, limit);
    if (turn === draws) hits = found;
    const cards = found.map((hit) => card(hit, hit));
    return [
      ...notices.map((notice) => h("p", { class: "notice" }, notice)),
      found.length > 0
        ? h("h2", { class: "summary" }, `${count(found.length, "hit")} in ${took_ms.toFixed(0)} ms`)
        : blank("Nothing found", "Try other words, or fewer filters."),
      h("ol", { class: "hits" }, cards),
      more(found.length === limit, limit),
    ];
  }

  /** @param {State} state */
  async function draw(state) {
    const rooms = wings.filter(({ name }) => !state.wing || name === state.wing).flatMap(({ rooms }) => rooms);
    offer(wing, [...wings.map(({ name }) => name), state.wing]);
    offer(room, [...rooms.map(({ name }) => name), state.room].sort());
    for (const [name, control] of controls) setValue(control, state[name]);
    rerank.checked = Boolean(state.rerank);
    filterCount.textContent = String(Object.keys(filters).filter((name) => state[name]).length || "");

    const [turn, pause] = [++draws, typedAt + TYPING_PAUSE_MS - Date.now()];
    if (pause > 0) await new Promise((resolve) => setTimeout(resolve, pause));
    const limit = Number(state.limit) || PAGE;
    if (turn === draws) await load(() => (state.query?.trim() ? best(state, limit) : latest(state, limit)));
  }

  for (const [name, control] of controls) {
    control.addEventListener("input", () => {
      typedAt = Date.now();
      edit({ [name]: control.value, limit: "", ...(control === wing && { room: "" }) });
    });
  }
  rerank.addEventListener("change", () => edit({ rerank: rerank.checked ? "on" : "" }));

  /** @param {Event} event */
  function submit(event) {
    event.preventDefault();
    typedAt = 0;
    // The same query is asked again, since episodes may have come meanwhile.
    edit({ asked: String(Number(state().asked ?? 0) + 1) });
    go({});
  }

  const fields = [
    field("Wing", wing),
    field("Room", room),
    field("Role", role),
    field("Conversation", session),
    field("Since", since),
    field("Until", until),
    field("Metadata", where),
    field("Rank by", mode),
    h("label", { class: "check" }, rerank, "Rerank the best hits"),
  ];
  const form = h(
    "form",
    { role: "search", submit },
    h("div", { class: "query" }, query, h("kbd", {}, "/"), h("button", { class: "primary" }, "Search")),
    h("details", {}, h("summary", {}, "Filters ", filterCount), h("div", { class: "filters" }, fields)),
  );

  return {
    element: withArrows(h("div", { class: "narrow" }, form, results)),
    async load() {
      ({ wings } = await call("wings"));
    },
    draw,
    hitOf: (id) => hits.find((hit) => hit.id === id),
  };
}
