// An episode among the turns around it.

/** @import {Episode, Hit} from "./api.js" */
/** @import {Child} from "./dom.js" */
import { call } from "./api.js";
import { forget } from "./corrections.js";
import { button, fill, h, loader } from "./dom.js";
import { open } from "./panel.js";
import { allReasons } from "./reasons.js";
import { byline, clip } from "./words.js";

const FIRST_TURNS = 3;
/** An episode may have millions of characters. Each request for more shows this many times as much. */
const GROWTH = 8;
const FIRST_CHARACTERS = 700;

/** @type {(text: string, quote: ?string) => HTMLElement} */
function growingText(text, quote) {
  const paragraph = h("p", { class: "said", dir: "auto" });
  /** @param {number} length */
  function show(length) {
    const shown = clip(text, length);
    const at = quote ? shown.indexOf(quote) : -1;
    const marked = quote && at >= 0 && [shown.slice(0, at), h("mark", {}, quote), shown.slice(at + quote.length)];
    const more = button("Show more", () => show(length * GROWTH), { class: "link", "data-key": "more-text" });
    fill(paragraph, marked || shown, shown !== text && [" ", more]);
  }
  show(FIRST_CHARACTERS);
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
    button("Forget episode…", one, { class: "danger" }),
    all && button("Forget conversation…", all, { class: "danger" }),
  );
}

/**
 * @param {string} id
 * @param {{hit?: Hit, quote?: ?string}} from How the reader came to it.
 */
export function openConversation(id, { hit, quote = null }) {
  const section = h("section");
  const load = loader(section);

  /** @type {(turns: number) => Promise<Child[]>} */
  async function read(turns) {
    const { episodes } = await call("log", { around: id, turns });
    const at = episodes.findIndex((episode) => episode.id === id);
    const episode = episodes[at];
    if (!episode) throw new Error("This episode has been forgotten.");
    const list = episodes.map((turn) =>
      turn === episode
        ? h("li", { "aria-current": "true" }, byline(turn), growingText(turn.text, quote), metadataOf(turn))
        : h("li", {}, byline(turn), growingText(turn.text, null)),
    );
    const mayBeMore = Math.max(at, episodes.length - 1 - at) === turns;
    const more = () => load(() => read(turns * GROWTH));
    return [
      h("h3", {}, h("bdi", {}, episode.session ?? "In no conversation")),
      h("ol", { class: "turns" }, list),
      mayBeMore && button("Show more turns", more, { class: "link", "data-key": "more-turns" }),
      actions(episode, episodes),
    ];
  }

  return open({
    title: "Conversation",
    load: () => load(() => read(FIRST_TURNS)).then(() => [section, hit && allReasons(hit)]),
  });
}
