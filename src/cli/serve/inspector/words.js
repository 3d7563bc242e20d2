// How times, counts, episodes and facts are put to a reader.

/** @import {Episode, Fact} from "./api.js" */
import { h, marked } from "./dom.js";
import { rangesOf } from "./matching.js";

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

/** Each kind of fact, in the order in which they are listed, with its heading. */
export const KINDS = {
  instruction: "Instructions",
  attribute: "Attributes",
  state: "States",
  plan: "Plans",
  decision: "Decisions",
  event: "Events",
};

/** @type {(fact: Fact) => string} */
export const relation = ({ kind, predicate, qualifier }) =>
  kind === "attribute" ? predicate.replaceAll("_", " ") + (qualifier ? ` (${qualifier})` : "") : kind;

/**
 * What tells a fact from the others on its matter, and what a correction replaces.
 * @type {(fact: Fact) => string}
 */
export const gist = ({ kind, object, text }) => (kind === "attribute" ? object : text);

/** @type {(fact: Fact) => string} */
export function period({ kind, valid_from, valid_to }) {
  if (valid_to) return `${day(valid_from)} to ${day(valid_to)}`;
  return kind === "event" ? day(valid_from) : `since ${day(valid_from)}`;
}

/** @type {(fact: Fact, sought?: string[]) => HTMLElement} */
export const phrase = ({ text }, sought = []) => h("bdi", { class: "phrase" }, marked(text, rangesOf(sought, text)));

/**
 * Who said it and when, then any labels.
 * @type {(episode: Episode, ...labels: (?string)[]) => HTMLElement}
 */
export const byline = ({ speaker, role, time }, ...labels) =>
  h(
    "span",
    { class: "byline" },
    h("bdi", { class: `speaker ${role}` }, speaker ?? role),
    h(
      "time",
      { datetime: time, title: time },
      `${day(time)}, ${time.slice(11, 16)}${time.endsWith("Z") ? " UTC" : ""}`,
    ),
    labels.map((label) => label && h("bdi", { class: "tag" }, label)),
  );
