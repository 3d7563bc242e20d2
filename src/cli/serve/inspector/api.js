// The server's operations, and as much of their replies as the page reads.

import { token } from "./session.js";

/**
 * @typedef {{id: string, text: string, time: string, role: string, speaker: ?string, session: ?string, wing: ?string,
 *   room: ?string, metadata: Record<string, unknown>}} Episode
 * @typedef {{signal: string, value: number, weight: number}} Signal
 * @typedef {Episode & {score: number, relevance: number, signals: Signal[],
 *   passage: {text: string, is_match: boolean}[]}} Hit
 * @typedef {{kind: string, by?: string, from?: string}} Origin
 * @typedef {{episode: ?string, quote: ?string, said: string, recorded: string, origin: Origin, confidence: number}} Evidence
 * @typedef {"attribute" | "state" | "event" | "plan" | "instruction" | "decision"} Kind
 * @typedef {{id: string, kind: Kind, text: string, entities?: string[], subject: string, predicate: string,
 *   object: string, qualifier: ?string, wing: ?string, valid_from: string, valid_to: ?string, evidence: Evidence[],
 *   ended_by: ?{replaced_by: ?string, evidence: Evidence}}} Fact
 * @typedef {{name: ?string, episodes: number, rooms: {name: ?string}[]}} Wing
 * @typedef {{text: string, episode: string}} Remark
 * @typedef {{request: ?Remark, outcome: ?Remark, files: {path: string}[], fixes: {error: Remark, remedy: Remark}[],
 *   commits: {hash: ?string, subject: string, episode: string}[]}} Task
 * @typedef {{session: string, source: ?string, wing: ?string, branches: string[], started: string, ended: string,
 *   tasks: Task[], other_tasks: number, open: (Remark & {kind: "todo" | "failure" | "request" | "question"})[]}} Digest
 * @typedef {{backlog: number, episodes_per_second: ?number, failures: number, last_error_time: ?string}} Consolidation
 * @typedef {{user: string, episodes: number, facts: number, version: string, embedding_model: string,
 *   pending_embeddings: number, consolidation: Consolidation, projections: {name: string, lag: number}[]}} Status
 * @typedef {{
 *   "search": {hits: Hit[], notices: string[], took_ms: number},
 *   "episode": Episode,
 *   "log": {episodes: Episode[], next?: number},
 *   "sessions": {sessions: Digest[], next?: string},
 *   "wings": {wings: Wing[]},
 *   "facts": {facts: Fact[]},
 *   "why": {fact: Fact, replaced_by: ?Fact, episodes: Episode[]},
 *   "fact/add": Fact,
 *   "fact/correct": Fact,
 *   "fact/end": Fact,
 *   "fact/retract": Fact,
 *   "forget": {episodes: number, facts: number, still_in?: string[]},
 *   "status": Status,
 * }} Replies
 */

/** Emits `refused` when the token is no good, and `changed` when the page may have changed the memories. */
export const events = new EventTarget();

/** No answer came, so the server may have done what was asked. */
export class Unanswered extends Error {}

/** The token is no good, so nothing was done. */
export class Refused extends Error {}

/** @type {(path: string, secret: ?string, request: object) => Promise<any>} */
async function post(path, secret, request) {
  const headers = { Authorization: `Bearer ${encodeURIComponent(secret ?? "")}`, "Content-Type": "application/json" };
  const response = await fetch(path, { method: "POST", headers, body: JSON.stringify(request) }).catch(() => {
    throw new Unanswered("The server cannot be reached. Is it still running?");
  });
  const reply = await response.json().catch(() => null);
  if (response.ok && reply) return reply;
  // The server's own errors are JSON, so this one is cut short or a proxy's.
  if (!reply?.error) throw new Unanswered(`The server's answer was lost (status ${response.status}).`);
  const cause = `${reply.error[0].toUpperCase()}${reply.error.slice(1)}`;
  if (response.status !== 401) throw new Error(reply.hint ? `${cause}; ${reply.hint}.` : `${cause}.`);
  // The caller hears of it first, so a form knows by then that it was not saved.
  setTimeout(() => events.dispatchEvent(new Event("refused")));
  throw new Refused(`${cause}.`);
}

/** @type {<N extends keyof Replies>(operation: N, request?: object) => Promise<Replies[N]>} */
export const call = (operation, request = {}) => post(`v1/${operation}`, token(), request);

/** @type {(ticket: string) => Promise<string>} */
export const redeem = async (ticket) => (await post("inspector/sign-in", ticket, {})).token;
