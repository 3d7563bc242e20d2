// One fact: the history of its matter, and each occasion on which it was said.

/** @import {Evidence, Fact, Origin} from "./api.js" */
/** @import {Child} from "./dom.js" */
import { call } from "./api.js";
import { correctFact, forget, forgetFact } from "./corrections.js";
import { button, h } from "./dom.js";
import { known } from "./history.js";
import { stack } from "./panel.js";
import { count, day, gist, period, phrase } from "./words.js";

/** How many of the matter's facts are shown on either side of this one. */
const NEIGHBOURS = 3;
/** How many of the first, and of the last, pieces of evidence are shown. */
const EVIDENCE_ENDS = 25;

/** @type {(origin: Origin) => string} */
const source = ({ kind, by, from }) =>
  ({
    extracted: `Read by ${by}`,
    stated: "Stated outright",
    reported: "Recorded by an agent",
    imported: `Imported from ${from}`,
    kept: "Read in an episode that has since expired",
  })[kind] ?? kind;

/** @type {(fact: string, what: Child | Child[], time: string, evidence: Evidence, kind?: string) => HTMLElement} */
function occasion(fact, what, time, { episode, quote, origin, confidence }, kind) {
  return h(
    "li",
    { class: kind },
    h("p", {}, h("b", {}, what), h("time", { datetime: time, title: time }, day(time))),
    quote && h("blockquote", { dir: "auto" }, quote),
    h("small", {}, source(origin), confidence < 1 && `, confidence ${confidence.toFixed(2)}`),
    episode && button("Show the conversation", () => stack({ fact, episode }), { class: "link" }),
  );
}

/** @type {(fact: Fact, successor: ?Fact) => HTMLElement} */
function occasions({ id, kind, evidence, ended_by, valid_from, valid_to }, successor) {
  const items = evidence.map((it, index) =>
    index
      ? occasion(id, "Said again", it.said, it)
      : occasion(id, kind === "event" ? "Happened" : "Began", valid_from, it),
  );
  const excess = items.length - 2 * EVIDENCE_ENDS;
  if (excess > 0) items.splice(EVIDENCE_ENDS, excess, h("li", {}, `Said ${count(excess, "more time")}`));
  const ending = successor ? ["Replaced by ", h("bdi", {}, gist(successor))] : "Ended";
  if (ended_by && valid_to) items.push(occasion(id, ending, valid_to, ended_by.evidence, "ending"));
  return h("ol", { class: "occasions" }, items);
}

/** @type {(fact: Fact) => HTMLElement} */
function timeline(fact) {
  const history = known();
  const matter = history.matterOf.get(fact.id) ?? [];
  const at = matter.findIndex(({ id }) => id === fact.id);
  const spans = matter.slice(Math.max(0, at - NEIGHBOURS), at + NEIGHBOURS + 1);
  const times = spans.flatMap(({ from, to }) => [from, Number.isFinite(to) ? to : history.now]);
  const [first, last] = [Math.min(...times), Math.max(...times)];
  /** @type {(time: number) => number} */
  const share = (time) => (Math.min(time, last) - first) / (last - first || 1);
  const rows = spans.map((span) => {
    const bar = h("span", { class: "extent", "--from": share(span.from), "--to": share(span.to) });
    const content = [h("bdi", {}, gist(span)), h("small", {}, period(span)), bar];
    const isThis = span.id === fact.id;
    return h(
      "li",
      {},
      button(content, () => isThis || stack({ fact: span.id }), { "aria-current": isThis && "true" }),
    );
  });
  return h("ol", { class: "timeline" }, rows);
}

/** @type {(fact: Fact) => HTMLElement} */
function standing({ kind, valid_from, valid_to, ended_by }) {
  const { now } = known();
  if (valid_to && Date.parse(valid_to) <= now) return h("span", { class: "pill" }, ended_by ? "Ended" : "Date passed");
  if (Date.parse(valid_from) > now) return h("span", { class: "pill" }, "Yet to begin");
  return h("span", { class: "pill good" }, kind === "event" ? "Happened" : "Holds now");
}

/** @type {(id: string) => Promise<Child[]>} */
export async function factPage(id) {
  const { fact, replaced_by, episodes } = await call("why", { id });
  const sources = episodes.filter((episode) => fact.evidence.some((evidence) => evidence.episode === episode.id));
  const erase = () => forget("Forget where this was said?", { episodes: sources.map(({ id }) => id) }, sources);
  return [
    h(
      "section",
      {},
      h("p", { class: "headline" }, phrase(fact)),
      h(
        "p",
        { class: "byline" },
        standing(fact),
        h("span", { class: "tag" }, fact.kind),
        fact.wing && h("bdi", { class: "tag" }, fact.wing),
        h("code", {}, fact.id),
      ),
      h(
        "footer",
        {},
        button("Correct…", () => correctFact(fact), { "data-key": "correct" }),
        button("Forget…", () => forgetFact(fact), { class: "danger", "data-key": "forget" }),
        sources.length > 0 && button("Forget its sources…", erase, { class: "danger", "data-key": "forget-sources" }),
      ),
    ),
    h("section", {}, h("h3", {}, "Timeline"), timeline(fact)),
    h("section", {}, h("h3", {}, "Evidence"), occasions(fact, replaced_by)),
  ];
}
