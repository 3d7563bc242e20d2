// Why a hit ranks where it does.

/** @import {Hit} from "./api.js" */
import { h } from "./dom.js";

/** @type {Record<string, string>} */
const MEANINGS = {
  keyword: "Holds the query’s words",
  meaning: "Is near it in meaning",
  exact: "Holds its exact terms",
  nearby_keyword: "Turns nearby hold its words",
  nearby_meaning: "Turns nearby are near in meaning",
  reply: "Answers a matching question",
  session_keyword: "The conversation holds its words",
  session_meaning: "The conversation is near in meaning",
  opening: "Opens a matching conversation",
  outcome: "Concludes or judges matching work",
  date: "Was said at the time asked about",
  graph: "Is behind a related fact",
  speaker: "Was said by the person named",
  role: "Was said by the side asked about",
  personal: "Tells of its speaker",
  dated: "Says when something happened",
  answer_kind: "Holds the kind of answer wanted",
  need: "Is what such a request needs to know",
  fact: "Holds a fact that is nearer than the whole",
  distinct: "Is unlike most of what was said",
  first_mention: "Brings up the query’s words in its conversation",
  continuation: "Goes on from its speaker’s matching turn",
  one_session: "Is in the one conversation that is likely meant",
  spread: "Has better turns in its conversation",
  first_hand: "Is in the user’s own words",
  rule: "Gives a rule or a preference",
  bm25: "Holds the query’s words, by BM25",
  cosine: "Is near it in meaning, by cosine",
  rerank: "The reranker’s opinion",
};
const CHIEF_REASONS = 3;

/** @type {(hit: Hit) => {signal: string, points: number}[]} */
const strongestFirst = ({ signals }) =>
  signals
    .map(({ signal, value, weight }) => ({ signal, points: value * weight }))
    .filter(({ points }) => Math.abs(points) >= 0.005)
    .sort((a, b) => b.points - a.points);

/** @type {(points: number) => string} */
const signed = (points) => `${points < 0 ? "−" : "+"}${Math.abs(points).toFixed(2)}`;

/** @type {(hit: Hit) => HTMLElement} */
export function chiefReasons(hit) {
  const chips = strongestFirst(hit)
    .slice(0, CHIEF_REASONS)
    .map(({ signal, points }) =>
      h("span", { title: MEANINGS[signal] }, `${signal.replaceAll("_", " ")} `, h("b", {}, signed(points))),
    );
  return h("span", { class: "chief-reasons" }, h("b", { class: "score", title: "Score" }, hit.score.toFixed(2)), chips);
}

/** @type {(hit: Hit) => HTMLElement} */
export function allReasons(hit) {
  const reasons = strongestFirst(hit);
  const most = Math.max(...reasons.map(({ points }) => Math.abs(points)));
  const rows = reasons.map(({ signal, points }) =>
    h(
      "li",
      { title: signal },
      h("span", {}, MEANINGS[signal] ?? signal),
      h("span", { class: points < 0 ? "bar against" : "bar", "--share": Math.abs(points) / most }),
      h("b", {}, signed(points)),
    ),
  );
  const relevance = h("small", {}, `${Math.round(100 * hit.relevance)}% likely to be needed`);
  const heading = h("h3", {}, `Why it scores ${hit.score.toFixed(2)}`);
  return h("section", {}, heading, h("ul", { class: "reasons" }, rows), relevance);
}
