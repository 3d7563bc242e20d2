// The dialogs that state, correct and forget.

/** @import {Episode, Fact} from "./api.js" */
import { call } from "./api.js";
import { ask } from "./dialog.js";
import { field, fill, h, loader } from "./dom.js";
import { closeForGood, replaceTop } from "./panel.js";
import { clip, count, gist, phrase } from "./words.js";

const SAMPLES = 3;

/** @type {(placeholder?: string, value?: string) => HTMLInputElement} */
const nameInput = (placeholder, value) =>
  h("input", { required: true, pattern: "\\P{Cc}*[^\\s\\p{Cc}]\\P{Cc}*", dir: "auto", placeholder, value });

export function stateFact() {
  const [subject, predicate, object] = [nameInput("me"), nameInput("lives in"), nameInput("Lisbon")];
  const time = h("input", { type: "date" });
  const fields = [
    field("Subject", subject),
    field("Relation", predicate),
    field("Value", object),
    field("Since (now, if empty)", time),
  ];
  ask({ title: "State a fact", verb: "State it", working: "Saving…" }, fields, async () => {
    const parts = { subject: subject.value, predicate: predicate.value, object: object.value };
    return `Stated: ${(await call("fact/add", { ...parts, time: time.value || null })).text}`;
  });
}

/**
 * @typedef {object} Correction
 * @property {string} label
 * @property {string} effect
 * @property {boolean} needsValue
 * @property {boolean} isEnding Whether it ends the fact at some time, which cannot be done twice.
 * @property {(fact: Fact, value: string, time?: string) => Promise<?Fact>} make Gives the fact that stands, if any.
 */

/** @type {Correction[]} */
const CORRECTIONS = [
  {
    label: "It has changed",
    effect: "A new value takes over, and this one stays in the history.",
    needsValue: true,
    isEnding: true,
    make: (fact, value, time) => call("fact/correct", { id: fact.id, value, time }),
  },
  {
    label: "It has ended",
    effect: "It stays in the history.",
    needsValue: false,
    isEnding: true,
    make: (fact, _value, time) => call("fact/end", { id: fact.id, time }),
  },
  {
    label: "The value is wrong",
    effect: "The right one takes its place, for the same time.",
    needsValue: true,
    isEnding: false,
    make: (fact, value) => call("fact/correct", { id: fact.id, value, never_true: true }),
  },
  {
    label: "It was never true",
    effect: "It leaves the history, and whatever it replaced holds again.",
    needsValue: false,
    isEnding: false,
    make: (fact) => call("fact/retract", { id: fact.id }).then(() => null),
  },
];

/**
 * The start of a day in the offset that a fact is shown in, but not before the fact began.
 * @type {(date: string, fact: Fact) => string}
 */
function startOf(date, { valid_from }) {
  const midnight = `${date}T00:00:00${valid_from.endsWith("Z") ? "Z" : valid_from.slice(-6)}`;
  return Date.parse(midnight) <= Date.parse(valid_from) ? valid_from : midnight;
}

/** @param {Fact} fact */
export function correctFact(fact) {
  const firstDay = fact.valid_from.slice(0, 10);
  const isSentence = fact.kind !== "attribute";
  const value = nameInput(undefined, isSentence ? gist(fact) : undefined);
  const date = h("input", { type: "date", min: firstDay });
  const hasLapsed = fact.valid_to !== null && Date.parse(fact.valid_to) <= Date.now();
  const canEnd = fact.kind !== "event" && !fact.ended_by && !hasLapsed;
  const offered = CORRECTIONS.filter(({ isEnding }) => canEnd || !isEnding);
  /** @type {Correction} */
  let chosen;

  /** @param {Correction} correction */
  function choose(correction) {
    chosen = correction;
    [value.disabled, date.disabled] = [!correction.needsValue, !correction.isEnding];
  }

  const choices = offered.map((correction, index) => {
    if (index === 0) choose(correction);
    const radio = h("input", { type: "radio", name: "kind", checked: index === 0, change: () => choose(correction) });
    return h("label", { class: "choice" }, radio, h("b", {}, correction.label), h("small", {}, correction.effect));
  });
  const content = [
    h("p", {}, phrase(fact)),
    h("div", { role: "radiogroup", "aria-label": "What is wrong" }, choices),
    field(isSentence ? "New sentence" : "New value", value),
    field("When (now, if empty)", date),
  ];
  ask({ title: "Correct this fact", verb: "Correct it", working: "Saving…" }, content, async () => {
    const given = value.value.trim();
    if (chosen.needsValue && given === gist(fact)) throw new Error("That is what it says already.");
    const standing = await chosen.make(fact, given, date.value ? startOf(date.value, fact) : undefined);
    if (standing) replaceTop(standing.id);
    else closeForGood();
    return "Corrected.";
  });
}

/** @type {(forgotten: {episodes: number, facts: number}) => string} */
const amount = ({ episodes, facts }) => `${count(episodes, "episode")} and ${count(facts, "fact")}`;

/** @type {(planned: {episodes: number, facts: number}) => HTMLElement} */
const warning = (planned) =>
  h("p", {}, "This erases ", h("b", {}, amount(planned)), " from every file of the store. It cannot be undone.");

/** @type {(episode: Episode) => HTMLElement} */
const sample = ({ text }) => h("blockquote", { dir: "auto" }, clip(text, 160));

const FORGETTING = { verb: "Forget", working: "Erasing… This cannot be stopped.", isFinal: true };

/** @type {(selection: object) => Promise<string>} */
async function erase(selection) {
  const forgotten = await call("forget", selection);
  closeForGood();
  return `Forgot ${amount(forgotten)}.`;
}

/**
 * @param {string} title
 * @param {{episodes: string[]} | {session: string}} selection
 * @param {Episode[]} samples Some of what is selected.
 */
export function forget(title, selection, samples) {
  const plan = h("div", {}, "Counting…");
  loader(plan)(async () => warning(await call("forget", { ...selection, dry_run: true })));
  ask({ title, ...FORGETTING }, [...samples.slice(0, SAMPLES).map(sample), plan], () => erase(selection));
}

/**
 * Shows the episodes that hold the fact's words, and offers to erase them with it.
 * @param {Fact} fact
 */
export function forgetFact(fact) {
  const [offer, plan] = [h("div"), h("div", {}, "Counting…")];
  const load = loader(plan);
  const recount = () => load(async () => warning(await call("forget", { ...selection(), dry_run: true })));
  const also = h("input", { type: "checkbox", change: recount });
  /** @type {() => object} */
  const selection = () => ({ fact: fact.id, with_episodes: also.checked });

  load(async () => {
    const planned = await call("forget", { fact: fact.id, dry_run: true });
    const holders = planned.still_in ?? [];
    // A deleted file's passage can be forgotten, though it cannot be read.
    const read = await Promise.allSettled(holders.slice(0, SAMPLES).map((id) => call("episode", { id })));
    const label = h("b", {}, `Also erase the ${count(holders.length, "episode")} with its words`);
    const samples = read.map((it) => it.status === "fulfilled" && sample(it.value));
    if (holders.length > 0) fill(offer, samples, h("label", { class: "choice" }, also, label));
    return warning(planned);
  });
  ask({ title: "Forget this fact?", ...FORGETTING }, [h("p", {}, phrase(fact)), offer, plan], () => erase(selection()));
}
