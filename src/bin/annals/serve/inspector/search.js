// The search view. With no query it shows the latest episodes.

/** @import {Episode, Hit, Wing} from "./api.js" */
/** @import {Child} from "./dom.js" */
/** @import {View} from "./main.js" */
import { call } from "./api.js";
import { openConversation } from "./conversation.js";
import { blank, button, field, fill, h, loader, withArrows } from "./dom.js";
import { chiefReasons } from "./reasons.js";
import { byline, clip, count } from "./words.js";

const PAGE = 20;
const MAX_HITS = 1000;
const PASSAGE_BYTES = 320;
const TYPING_PAUSE_MS = 250;
const ROLES = ["user", "assistant", "tool", "system", "document"];

/** @type {(select: HTMLSelectElement, names: (?string)[]) => HTMLSelectElement} */
function offer(select, names) {
  const chosen = select.value;
  const options = [...new Set(names)].map((name) => name && new Option(name, name, false, name === chosen));
  return fill(select, new Option("Any", ""), options);
}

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
    button(content, () => openConversation(id, { hit }), { class: "hit stop", "data-key": id }),
  );
}

/** @type {(text: string) => Record<string, string> | null} */
function metadataFilter(text) {
  if (!text) return null;
  const at = text.indexOf("=");
  if (at < 1) throw new Error("Write the metadata filter as key=value.");
  return { [text.slice(0, at)]: text.slice(at + 1) };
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
  const [since, until] = [h("input", { type: "date" }), h("input", { type: "date" })];
  const [session, where] = [h("input", { placeholder: "Any" }), h("input", { placeholder: "key=value" })];
  const mode = h(
    "select",
    {},
    new Option("Every signal", "hybrid"),
    new Option("Keyword", "keyword"),
    new Option("Meaning", "vector"),
  );
  const rerank = h("input", { type: "checkbox" });
  const filters = { wing, room, role, session, since, until };
  const filterCount = h("span", { class: "tag" });
  const results = h("div");
  const load = loader(results);
  /** @type {Wing[]} */
  let wings = [];
  let timer = 0;

  /** @type {(found: number, limit: number) => Child} */
  const more = (found, limit) =>
    found === limit &&
    limit < MAX_HITS &&
    button("Show more", () => run(Math.min(limit * 2, MAX_HITS)), { "data-key": "more" });

  /** @type {(limit: number) => Promise<Child | Child[]>} */
  async function latest(limit) {
    const place = session.value ? { session: session.value } : { wing: wing.value || null };
    const { episodes } = await call("log", { ...place, limit });
    if (wings.length === 0) {
      const [add, bring] = [h("code", {}, "annals add"), h("code", {}, "annals import")];
      return blank(
        "Nothing is remembered yet",
        "Write something with ",
        add,
        ", or bring history in with ",
        bring,
        ".",
      );
    }
    const isPartly = [room, role, since, until, where].some(({ value }) => value) || (session.value && wing.value);
    return [
      isPartly && h("p", { class: "notice" }, "Type a query to apply every filter."),
      h("h2", { class: "summary" }, episodes.length > 0 ? "Latest episodes" : "No episodes are filed there"),
      h(
        "ol",
        { class: "hits" },
        episodes.reverse().map((episode) => card(episode)),
      ),
      more(episodes.length, limit),
    ];
  }

  /** @type {(limit: number) => Promise<Child[]>} */
  async function search(limit) {
    const { hits, notices, took_ms } = await call("search", {
      ...Object.fromEntries(Object.entries(filters).map(([name, { value }]) => [name, value || null])),
      where: metadataFilter(where.value),
      query: query.value,
      mode: mode.value,
      rerank: rerank.checked,
      explain: true,
      passage_bytes: PASSAGE_BYTES,
      limit,
    });
    return [
      ...notices.map((notice) => h("p", { class: "notice" }, notice)),
      hits.length > 0
        ? h("h2", { class: "summary" }, `${count(hits.length, "hit")} in ${took_ms.toFixed(0)} ms`)
        : blank("Nothing found", "Try other words, or fewer filters."),
      h(
        "ol",
        { class: "hits" },
        hits.map((hit) => card(hit, hit)),
      ),
      more(hits.length, limit),
    ];
  }

  function run(limit = PAGE) {
    clearTimeout(timer);
    const rooms = wings.filter(({ name }) => !wing.value || name === wing.value).flatMap(({ rooms }) => rooms);
    offer(room, rooms.map(({ name }) => name).sort());
    filterCount.textContent = String([...Object.values(filters), where].filter(({ value }) => value).length || "");
    return load(() => (query.value.trim() ? search(limit) : latest(limit)));
  }

  const controls = [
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
    { role: "search" },
    h("div", { class: "query" }, query, h("kbd", {}, "/"), h("button", { class: "primary" }, "Search")),
    h("details", {}, h("summary", {}, "Filters ", filterCount), h("div", { class: "filters" }, controls)),
  );
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    run();
  });
  form.addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(() => run(), TYPING_PAUSE_MS);
  });

  return {
    element: withArrows(h("div", { class: "narrow" }, form, results)),
    async refresh() {
      ({ wings } = await call("wings"));
      offer(
        wing,
        wings.map(({ name }) => name),
      );
      await run();
    },
  };
}
