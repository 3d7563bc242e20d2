// All of a user's facts, indexed so that any moment can be shown without asking the server.

/** @import {Fact} from "./api.js" */
import { sentence } from "./words.js";

/** @typedef {Fact & {from: number, to: number, words: string}} Span A fact, with its times in milliseconds. */
/** @typedef {{time: number, date: ?string, holding: number}} Moment Now, or the last change of a day. */

/** @type {(span: Span, time: number) => boolean} */
export const holds = ({ from, to }, time) => from <= time && time < to;

export class History {
  /** @param {Fact[]} facts In the order in which they began. */
  constructor(facts) {
    /** @type {Span[]} */
    this.spans = facts.map((fact) => ({
      ...fact,
      from: Date.parse(fact.valid_from),
      to: fact.valid_to ? Date.parse(fact.valid_to) : Number.POSITIVE_INFINITY,
      words: sentence(fact).toLowerCase(),
    }));

    /** @type {Map<string, Span[]>} */
    this.byEntity = new Map();
    for (const span of this.spans) {
      for (const name of new Set([span.subject, span.object])) {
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
  }

  /** @type {(entity: string) => Span[]} */
  about(entity) {
    return this.byEntity.get(entity) ?? [];
  }

  /**
   * Every value that a fact's slot has had.
   * @type {(fact: Fact) => Span[]}
   */
  slotOf({ subject, predicate, qualifier, wing }) {
    return this.about(subject).filter(
      (it) => it.subject === subject && it.predicate === predicate && it.qualifier === qualifier && it.wing === wing,
    );
  }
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
    if (moments.at(-1)?.date === date) moments.pop();
    moments.push({ time, date, holding });
  }
  return moments;
}
