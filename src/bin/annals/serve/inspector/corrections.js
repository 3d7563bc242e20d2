// The dialogs that state, correct and forget.

/** @import {Episode, Fact} from "./api.js" */
import { call } from "./api.js";
import { ask } from "./dialog.js";
import { field, fill, h, loader } from "./dom.js";
import { clip, count, phrase, sentence } from "./words.js";

const MAX_NAME_BYTES = 256;
const SAMPLES = 3;

/**
 * It refuses what the server would, so that a correction of two steps does not stop after the first.
 * @type {(placeholder?: string) => HTMLInputElement}
 */
function nameInput(placeholder) {
  const input = h("input", { required: true, pattern: "\\P{Cc}*[^\\s\\p{Cc}]\\P{Cc}*", placeholder });
  input.addEventListener("input", () => {
    const isLong = new TextEncoder().encode(input.value).length > MAX_NAME_BYTES;
    input.setCustomValidity(isLong ? `The limit is ${MAX_NAME_BYTES} bytes.` : "");
  });
  return input;
}

export function stateFact() {
  const [subject, predicate, object] = [nameInput("me"), nameInput("lives in"), nameInput("Lisbon")];
  const time = h("input", { type: "date" });
  const fields = [
    field("Subject", subject),
    field("Relation", predicate),
    field("Value", object),
    field("Since (now, if empty)", time),
  ];
  ask({ title: "State a fact", verb: "State it" }, fields, async () => {
    const parts = { subject: subject.value, predicate: predicate.value, object: object.value };
    return `Stated: ${sentence(await call("fact/add", { ...parts, time: time.value || null }))}`;
  });
}

/** @type {(fact: Fact, object: string, time: ?string) => Promise<Fact>} */
const addToSlot = ({ subject, predicate, qualifier, wing }, object, time) =>
  call("fact/add", { subject, predicate, qualifier, wing, object, time });

/**
 * @typedef {object} Correction
 * @property {string} label
 * @property {string} effect
 * @property {boolean} needsValue
 * @property {boolean} isEnding Whether it ends the fact at some time, which cannot be done twice.
 * @property {(fact: Fact, value: string, time: ?string) => Promise<unknown>} make
 */

/** @type {Correction[]} */
const CORRECTIONS = [
  {
    label: "It has changed",
    effect: "A new value takes over, and this one stays in the history.",
    needsValue: true,
    isEnding: true,
    async make(fact, value, time) {
      const added = await addToSlot(fact, value, time);
      const isOpen = added.id !== fact.id && !(await call("why", { id: fact.id })).fact.valid_to;
      if (isOpen) await call("fact/end", { id: fact.id, time });
    },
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
    async make(fact, value) {
      await call("fact/retract", { id: fact.id });
      const added = await addToSlot(fact, value, fact.valid_from);
      if (fact.valid_to && !added.valid_to) await call("fact/end", { id: added.id, time: fact.valid_to });
    },
  },
  {
    label: "It was never true",
    effect: "It leaves the history, and whatever it replaced holds again.",
    needsValue: false,
    isEnding: false,
    make: (fact) => call("fact/retract", { id: fact.id }),
  },
];

/** @param {Fact} fact */
export function correctFact(fact) {
  const firstDay = fact.valid_from.slice(0, 10);
  const [value, date] = [nameInput(), h("input", { type: "date", min: firstDay })];
  const offered = CORRECTIONS.filter(({ isEnding }) => !(isEnding && fact.valid_to));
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
    field("New value", value),
    field("When (now, if empty)", date),
  ];
  ask({ title: "Correct this fact", verb: "Correct it" }, content, async () => {
    // A plain date means its midnight in UTC, which may be before the fact began.
    const isTooEarly = Date.parse(date.value) <= Date.parse(fact.valid_from);
    await chosen.make(fact, value.value.trim(), isTooEarly ? fact.valid_from : date.value || null);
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

/**
 * @param {string} title
 * @param {{episodes: string[]} | {session: string}} selection
 * @param {Episode[]} samples Some of what is selected.
 */
export function forget(title, selection, samples) {
  const plan = h("div", {}, "Counting…");
  loader(plan)(async () => warning(await call("forget", { ...selection, dry_run: true })));
  const act = async () => `Forgot ${amount(await call("forget", selection))}.`;
  ask({ title, verb: "Forget", isFinal: true }, [...samples.slice(0, SAMPLES).map(sample), plan], act);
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
  const act = async () => `Forgot ${amount(await call("forget", selection()))}.`;
  ask({ title: "Forget this fact?", verb: "Forget", isFinal: true }, [h("p", {}, phrase(fact)), offer, plan], act);
}
