// One fact: the values of its slot over time, and each occasion on which it was said.

/** @import {Evidence, Fact, Origin} from "./api.js" */
/** @import {Child} from "./dom.js" */
/** @import {History} from "./history.js" */
import { call } from "./api.js";
import { openConversation } from "./conversation.js";
import { correctFact, forget, forgetFact } from "./corrections.js";
import { button, h } from "./dom.js";
import { open } from "./panel.js";
import { count, day, period, phrase } from "./words.js";

/** How many of the slot's values are shown on either side of the fact. */
const NEIGHBOURS = 3;
/** How many of the first, and of the last, pieces of evidence are shown. */
const EVIDENCE_ENDS = 25;

/** @type {(origin: Origin) => string} */
const source = ({ kind, by, from }) =>
  ({
    extracted: `Read by ${by}`,
    stated: "Stated outright",
    imported: `Imported from ${from}`,
    kept: "Read in an episode that has since expired",
  })[kind] ?? kind;

/** @type {(what: Child | Child[], time: string, evidence: Evidence, kind?: string) => HTMLElement} */
function occasion(what, time, { episode, quote, origin, confidence }, kind) {
  return h(
    "li",
    { class: kind },
    h("p", {}, h("b", {}, what), h("time", { datetime: time, title: time }, day(time))),
    quote && h("blockquote", { dir: "auto" }, quote),
    h("small", {}, source(origin), confidence < 1 && `, confidence ${confidence.toFixed(2)}`),
    episode && button("Show the conversation", () => openConversation(episode, { quote }), { class: "link" }),
  );
}

/** @type {(fact: Fact, successor: ?Fact) => HTMLElement} */
function occasions({ evidence, ended_by, valid_from, valid_to }, successor) {
  const items = evidence.map((it, index) =>
    index ? occasion("Said again", it.said, it) : occasion("Began", valid_from, it),
  );
  const excess = items.length - 2 * EVIDENCE_ENDS;
  if (excess > 0) items.splice(EVIDENCE_ENDS, excess, h("li", {}, `Said ${count(excess, "more time")}`));
  const ending = successor ? ["Replaced by ", h("bdi", {}, successor.object)] : "Ended";
  if (ended_by && valid_to) items.push(occasion(ending, valid_to, ended_by.evidence, "ending"));
  return h("ol", { class: "occasions" }, items);
}

/** @type {(fact: Fact, history: History) => HTMLElement} */
function timeline(fact, history) {
  const slot = history.slotOf(fact);
  const at = slot.findIndex(({ id }) => id === fact.id);
  const spans = slot.slice(Math.max(0, at - NEIGHBOURS), at + NEIGHBOURS + 1);
  const times = spans.flatMap(({ from, to }) => [from, Number.isFinite(to) ? to : history.now]);
  const [first, last] = [Math.min(...times), Math.max(...times)];
  /** @type {(time: number) => number} */
  const share = (time) => (Math.min(time, last) - first) / (last - first || 1);
  const rows = spans.map((span) => {
    const bar = h("span", { class: "extent", "--from": share(span.from), "--to": share(span.to) });
    const content = [h("bdi", {}, span.object), h("small", {}, period(span)), bar];
    const isThis = span.id === fact.id;
    return h(
      "li",
      {},
      button(content, () => isThis || openFact(span.id, history), { "aria-current": isThis && "true" }),
    );
  });
  return h("ol", { class: "timeline" }, rows);
}

/** @type {(id: string, history: History) => Promise<void>} */
export function openFact(id, history) {
  async function load() {
    const { fact, replaced_by, episodes } = await call("why", { id });
    const sources = episodes.filter((episode) => fact.evidence.some((evidence) => evidence.episode === episode.id));
    const erase = () => forget("Forget where this was said?", { episodes: sources.map(({ id }) => id) }, sources);
    const hasEnded = fact.valid_to !== null && Date.parse(fact.valid_to) <= history.now;
    const state = Date.parse(fact.valid_from) > history.now ? "Yet to begin" : "Holds now";
    return [
      h(
        "section",
        {},
        h("p", { class: "headline" }, phrase(fact)),
        h(
          "p",
          { class: "byline" },
          h("span", { class: hasEnded ? "pill" : "pill good" }, hasEnded ? "Ended" : state),
          fact.wing && h("bdi", { class: "tag" }, fact.wing),
          h("code", {}, fact.id),
        ),
        h(
          "footer",
          {},
          button("Correct…", () => correctFact(fact)),
          button("Forget…", () => forgetFact(fact), { class: "danger" }),
          sources.length > 0 && button("Forget its sources…", erase, { class: "danger" }),
        ),
      ),
      h("section", {}, h("h3", {}, "Timeline"), timeline(fact, history)),
      h("section", {}, h("h3", {}, "Evidence"), occasions(fact, replaced_by)),
    ];
  }
  return open({ title: "Fact", load });
}
