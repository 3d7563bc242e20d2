// All of a user's facts, indexed so that any moment can be shown without asking the server.

/** @import {Fact} from "./api.js" */
import { call } from "./api.js";
import { fold } from "./matching.js";

/**
 * A fact, with its times in milliseconds, the entities that it joins (its subject first), and its words to search.
 * @typedef {Fact & {from: number, to: number, names: string[], words: string}} Span
 */
/** @typedef {[Span, ...Span[]]} Matter Facts that took one another's place, the newest first. */
/** @typedef {{time: number, date: ?string, holding: number}} Moment Now, or the last change of a day. */

/** @type {(span: Span, time: number) => boolean} */
export const holds = ({ from, to }, time) => from <= time && time < to;

/** @type {(fact: Fact) => Span} */
function spanOf(fact) {
  const { kind, text, subject, object, entities = [], wing, valid_from, valid_to } = fact;
  const names = [...new Set([subject, ...(kind === "attribute" ? [object] : []), ...entities])];
  const [from, to] = [Date.parse(valid_from), valid_to ? Date.parse(valid_to) : Number.POSITIVE_INFINITY];
  return { ...fact, from, to, names, words: fold([text, ...names, wing ?? ""].join(" ")) };
}

export class History {
  /** @param {Fact[]} facts In the order in which they began. */
  constructor(facts) {
    /** @type {Span[]} */
    this.spans = facts.map(spanOf);
    this.byId = new Map(this.spans.map((span) => [span.id, span]));

    /** @type {Map<string, Span[]>} */
    this.byEntity = new Map();
    for (const span of this.spans) {
      for (const name of span.names) {
        if (!this.byEntity.has(name)) this.byEntity.set(name, []);
        this.byEntity.get(name)?.push(span);
      }
    }
    /** The best connected first. */
    this.entities = [...this.byEntity.keys()].sort((a, b) => this.about(b).length - this.about(a).length);

    /** It is never before anything was recorded, though the browser's clock is behind the server's. */
    this.now = facts
      .flatMap(({ evidence, ended_by }) => (ended_by ? [...evidence, ended_by.evidence] : evidence))
      .reduce((now, { recorded }) => Math.max(now, Date.parse(recorded) + 1), Date.now());
    this.moments = momentsOf(this.spans, this.now);

    this.matterOf = mattersOf(this.spans);
    /** @type {(matter: Matter) => number} */
    const isOver = (matter) => Number(matter.every(({ to }) => to <= this.now));
    /** Those that have not ended first, and then the newest. */
    this.matters = [...new Set(this.matterOf.values())].sort((a, b) => isOver(a) - isOver(b) || b[0].from - a[0].from);
  }

  /** @type {(entity: string) => Span[]} */
  about(entity) {
    return this.byEntity.get(entity) ?? [];
  }
}

let latest = new History([]);

/** The facts as they were last loaded. */
export const known = () => latest;

let loads = 0;

export async function loadFacts() {
  const load = ++loads;
  const { facts } = await call("facts", { history: true });
  if (load === loads) latest = new History(facts);
}

/**
 * Joins each fact to the one that replaced it, and to the other times at which it held.
 * @param {Span[]} spans In the order in which they began.
 * @returns {Map<string, Matter>} By the id of each fact.
 */
function mattersOf(spans) {
  /** @type {Map<string, Matter>} */
  const matterOf = new Map(spans.map((span) => [span.id, [span]]));
  /** @type {(one: string, other: ?string | undefined) => void} */
  function join(one, other) {
    const [a, b] = [matterOf.get(one), other && matterOf.get(other)];
    if (!a || !b || a === b) return;
    const [smaller, larger] = a.length < b.length ? [a, b] : [b, a];
    for (const span of smaller) {
      larger.push(span);
      matterOf.set(span.id, larger);
    }
  }

  /** @type {Map<string, string>} */
  const claims = new Map();
  for (const { id, kind, subject, text, wing, ended_by } of spans) {
    join(id, ended_by?.replaced_by);
    if (kind === "event") continue;
    const claim = JSON.stringify([subject, text, wing]);
    join(id, claims.get(claim));
    claims.set(claim, id);
  }
  // A fact that was replaced at the moment when it began is the older of the two.
  for (const matter of new Set(matterOf.values())) matter.sort((a, b) => b.from - a.from || b.to - a.to || 0);
  return matterOf;
}

/** @type {(spans: Span[], now: number) => Moment[]} */
function momentsOf(spans, now) {
  const changes = spans.flatMap(({ from, to, valid_from, valid_to }) => [
    { time: from, date: valid_from.slice(0, 10), step: 1 },
    ...(valid_to ? [{ time: to, date: valid_to.slice(0, 10), step: -1 }] : []),
  ]);
  /** @type {Moment[]} */
  const moments = [];
  let holding = 0;
  for (const { time, date, step } of [...changes, { time: now, date: null, step: 0 }].sort((a, b) => a.time - b.time)) {
    holding += step;
    // One instant may lie on two days, in two offsets. It is still one step.
    const last = moments.at(-1);
    if (last?.date && date && (last.date === date || last.time === time)) moments.pop();
    moments.push({ time, date, holding });
  }
  return moments;
}
