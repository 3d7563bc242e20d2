// How times, counts, episodes and facts are put to a reader.

/** @import {Episode, Fact} from "./api.js" */
import { h } from "./dom.js";

const DAY = new Intl.DateTimeFormat("en-GB", { dateStyle: "medium", timeZone: "UTC" });

/**
 * The date where it was said, which is how the time is written.
 * @type {(time: string) => string}
 */
export const day = (time) => DAY.format(Date.parse(time.slice(0, 10)));

/** @type {(number: number) => string} */
export const figure = (number) => number.toLocaleString("en");

/** @type {(number: number, noun: string) => string} */
export const count = (number, noun) => `${figure(number)} ${noun}${number === 1 ? "" : "s"}`;

/** @type {(text: string, length: number) => string} */
export const clip = (text, length) =>
  text.length > length ? `${text.slice(0, length).replace(/[\ud800-\udbff]$/, "")}…` : text;

/** @type {(fact: Fact) => string} */
export const relation = ({ predicate, qualifier }) =>
  predicate.replaceAll("_", " ") + (qualifier ? ` (${qualifier})` : "");

/** @type {(fact: Fact) => string} */
export const period = ({ valid_from, valid_to }) =>
  valid_to ? `${day(valid_from)} to ${day(valid_to)}` : `since ${day(valid_from)}`;

/** @type {(fact: Fact) => string} */
export const sentence = (fact) => `${fact.subject} ${relation(fact)} ${fact.object}`;

/** @type {(fact: Fact) => HTMLElement} */
export function phrase(fact) {
  const verb = h("bdi", { class: "relation" }, relation(fact));
  return h("span", { class: "phrase" }, h("bdi", {}, fact.subject), " ", verb, " ", h("bdi", {}, fact.object));
}

/**
 * Who said it and when, then any labels.
 * @type {(episode: Episode, ...labels: (?string)[]) => HTMLElement}
 */
export const byline = ({ speaker, role, time }, ...labels) =>
  h(
    "span",
    { class: "byline" },
    h("bdi", { class: `speaker ${role}` }, speaker ?? role),
    h("time", { datetime: time, title: time }, `${day(time)}, ${time.slice(11, 16)}`),
    labels.map((label) => label && h("bdi", { class: "tag" }, label)),
  );
