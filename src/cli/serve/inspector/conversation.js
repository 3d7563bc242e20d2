// An episode among the turns around it.

/** @import {Episode, Hit} from "./api.js" */
/** @import {Child} from "./dom.js" */
import { call } from "./api.js";
import { forget } from "./corrections.js";
import { button, fill, h, loader, marked } from "./dom.js";
import { rangesOf } from "./matching.js";
import { allReasons } from "./reasons.js";
import { byline } from "./words.js";

const FIRST_TURNS = 3;
/** An episode may have millions of characters. Each request for more shows this many times as much. */
const GROWTH = 8;
const FIRST_CHARACTERS = 700;
const CHARACTERS_BEFORE_MARK = 200;

/**
 * Where a hit's terms are in its text. If it was found by meaning alone, that is all of its passage.
 * @type {(hit: Hit) => [number, number][]}
 */
function matchesOf({ text, passage }) {
  const isCut = (/** @type {number} */ index) => [0, passage.length - 1].includes(index);
  const pieces = passage.filter((piece, index) => !(piece.text === "…" && isCut(index)));
  const whole = pieces.map((piece) => piece.text).join("");
  const start = text.indexOf(whole);
  if (start < 0) return [];
  /** @type {[number, number][]} */
  const ranges = [];
  let at = start;
  for (const piece of pieces) {
    if (piece.is_match) ranges.push([at, at + piece.text.length]);
    at += piece.text.length;
  }
  return ranges.length > 0 || pieces.length === passage.length ? ranges : [[start, at]];
}

/**
 * Shows the part of a text that has its first mark, and more on request.
 * @type {(text: string, ranges: [number, number][]) => HTMLElement}
 */
function growingText(text, ranges) {
  const paragraph = h("p", { class: "said", dir: "auto", tabindex: -1 });
  const [markStart, markEnd] = ranges[0] ?? [0, 0];
  /** @type {(at: number) => number} Within the text, and not inside a surrogate pair. */
  const boundary = (at) => Math.max(0, Math.min(text.length, /[\udc00-\udfff]/.test(text[at] ?? "") ? at - 1 : at));

  /** @type {(before: number, after: number) => void} */
  function show(before, after) {
    const [start, end] = [boundary(markStart - before), boundary(markEnd + after)];
    const hadFocus = paragraph.contains(document.activeElement);
    const earlier = button("Show earlier", () => show(before * GROWTH, after), { class: "link", "data-key": "before" });
    const later = button("Show more", () => show(before, after * GROWTH), { class: "link", "data-key": "after" });
    const shown = marked(
      text.slice(start, end),
      ranges.map(([from, to]) => [from - start, to - start]),
    );
    fill(paragraph, start > 0 && [earlier, " …"], shown, end < text.length && ["… ", later]);
    if (hadFocus && !paragraph.contains(document.activeElement)) paragraph.focus({ preventScroll: true });
  }
  show(markStart < FIRST_CHARACTERS ? FIRST_CHARACTERS : CHARACTERS_BEFORE_MARK, FIRST_CHARACTERS);
  return paragraph;
}

/** @type {(episode: Episode) => HTMLElement | false} */
const metadataOf = ({ metadata }) =>
  Object.keys(metadata).length > 0 &&
  h("details", {}, h("summary", {}, "Metadata"), h("pre", {}, JSON.stringify(metadata, null, 2)));

/** @type {(episode: Episode, around: Episode[]) => HTMLElement} */
function actions(episode, around) {
  const { id, session } = episode;
  const one = () => forget("Forget this episode?", { episodes: [id] }, [episode]);
  const all = session && (() => forget("Forget this conversation?", { session }, around));
  return h(
    "footer",
    {},
    button("Forget episode…", one, { class: "danger", "data-key": "forget-episode" }),
    all && button("Forget conversation…", all, { class: "danger", "data-key": "forget-session" }),
  );
}

/**
 * @param {string} id
 * @param {{hit?: Hit, quotes?: string[]}} from How the reader came to it.
 * @returns {Promise<Child[]>}
 */
export async function conversationPage(id, { hit, quotes = [] }) {
  const section = h("section", { tabindex: -1 });
  const load = loader(section);

  /** @type {(turns: number) => Promise<Child[]>} */
  async function read(turns) {
    const { episodes } = await call("log", { around: id, turns });
    const at = episodes.findIndex((episode) => episode.id === id);
    const episode = episodes[at];
    if (!episode) throw new Error("This episode has been forgotten.");
    const ranges = hit ? matchesOf(hit) : rangesOf(quotes, episode.text);
    const list = episodes.map((turn) =>
      turn === episode
        ? h("li", { "aria-current": "true" }, byline(turn), growingText(turn.text, ranges), metadataOf(turn))
        : h("li", {}, byline(turn), growingText(turn.text, [])),
    );
    const mayBeMore = Math.max(at, episodes.length - 1 - at) === turns;
    async function more() {
      await load(() => read(turns * GROWTH));
      if (document.activeElement === document.body) section.focus({ preventScroll: true });
    }
    return [
      h("h3", {}, h("bdi", {}, episode.session ?? "In no conversation")),
      h("ol", { class: "turns" }, list),
      mayBeMore && button("Show more turns", more, { class: "link", "data-key": "more-turns" }),
      actions(episode, episodes),
    ];
  }

  await load(() => read(FIRST_TURNS));
  return [section, hit && allReasons(hit)];
}
