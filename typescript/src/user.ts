import { AnnalsError, InvalidError, NotFoundError } from "./errors.js";
import type * as api from "./generated.js";
import type { Abortable, Fields, Operation, Options, Reply } from "./operations.js";
import type { Remote } from "./remote.js";

export type NewEpisode = Fields<"add">;

type WireMessage = Fields<"add_messages">["messages"][number];

/** A turn as models' APIs give it, or with `parts`, as the AI SDK's user interfaces do. Only its text is kept. */
export type Message = WireMessage & { parts?: WireMessage["content"] };

/** A line of an export. Its names are those that `annals import` reads. */
export type Exported = api.Episode & { embedding?: number[]; embedding_model?: string };

type Line = { type: "episode" | "kept" | "statement" | "alias" | "pin" | "project" | "fact"; [field: string]: unknown };

/** Which episodes to forget: exactly one of these, or an agent and a run. */
export type Selection = Omit<Fields<"forget">, "fact" | "withEpisodes" | "dryRun">;

type ForgetFactOptions = Pick<Options<"forget">, "withEpisodes" | "signal">;

/**
 * One user's memories, from `Memory.user`. Nothing done through it reads or changes another's.
 *
 * Wherever an id is taken, the short one that a context shows will do.
 */
export class UserMemory {
  readonly #remote: Remote;
  /** Undefined for the token's own user. */
  readonly id: string | undefined;

  constructor(remote: Remote, id: string | undefined) {
    this.#remote = remote;
    this.id = id;
  }

  /** Any operation by its name under `/v1/`, such as `status` or `token/create`, which have no method. */
  async call<Name extends Exclude<Operation, "export">>(operation: Name, request: Options<Name>): Promise<Reply<Name>> {
    return (await this.#remote.call(operation, this.id, request)) as Reply<Name>;
  }

  // Remembering

  /** Remembers an episode, and resolves once it is durable. */
  add(text: string, options?: Options<"add", "text">): Promise<api.Added> {
    return this.call("add", { ...options, text });
  }

  /** Remembers up to 10,000 episodes in one commit: all of them or, if one is invalid, none. */
  async addAll(episodes: readonly (string | NewEpisode)[], options?: Abortable): Promise<api.Added[]> {
    const each = [episodes].flat().map((it) => (typeof it === "string" ? { text: it } : it));
    return (await this.call("add_all", { ...options, episodes: each })).episodes;
  }

  /**
   * Remembers the new turns of a chat, in one commit. A string is the user's, and a system prompt is skipped.
   *
   * With `wait`, they are read for facts at once, and the reply's `learned` says what came of that.
   */
  async addMessages(
    messages: string | Message | readonly Message[],
    { wait, ...options }: Options<"add_messages", "messages"> & { wait?: boolean } = {},
  ): Promise<api.AddedMessages & { learned?: api.Learned }> {
    const added = await this.call("add_messages", { ...options, messages: [messages].flat().map(onWire) });
    if (!wait) return added;
    const ids = added.episodes.map(({ id }) => id);
    try {
      return { ...added, learned: await this.learn(ids, { signal: options.signal }) };
    } catch (error) {
      if (error instanceof AnnalsError) {
        error.stored = added;
        error.message += " (the messages are stored, and wait to be read for facts: do not add them again)";
      }
      throw error;
    }
  }

  /** Changes what is given of one episode. The facts that rested on an old text go, and the new one waits to be read. */
  update(id: string, changes: string | Options<"update", "id">): Promise<api.Episode> {
    return this.call("update", { ...(typeof changes === "string" ? { text: changes } : changes), id });
  }

  /** Changes the wing, room or metadata of `episodes`, a `session` or all `inWing`, and gives how many changed. */
  async relabel(options: Options<"relabel">): Promise<number> {
    return (await this.call("relabel", options)).episodes;
  }

  // Recalling

  /** The episodes that best answer a query: ten, unless `limit` says. */
  search(query: string, options?: Options<"search", "query">): Promise<api.Results> {
    return this.call("search", { ...options, query });
  }

  /** What a prompt should be told, in `budget` tokens: 1,500 by default. With no query, it is an opening brief. */
  context(query?: string, options?: Options<"context", "query">): Promise<api.Context> {
    return this.call("context", { ...options, query });
  }

  /** One episode or, for a fact's id, the last one that it was read in. */
  get(id: string, options?: Abortable): Promise<api.Episode> {
    return this.call("episode", { ...options, id });
  }

  /** Each version of an episode, the oldest first. `why` gives the history of a fact. */
  async history(id: string, options?: Abortable): Promise<api.Version[]> {
    return (await this.call("history", { ...options, id })).versions;
  }

  /** A page of episodes: the last 20, or a whole session. `cursor` goes on from an earlier page's `next`. */
  list(options?: Options<"log", "around" | "turns">): Promise<api.Page> {
    return this.call("log", { ...options });
  }

  /** An episode with the turns of its session on either side. */
  async around(id: string, options?: Pick<Options<"log">, "turns" | "signal">): Promise<api.Episode[]> {
    return (await this.call("log", { ...options, around: id })).episodes;
  }

  /** The wings and their rooms, with counts. */
  async wings(options?: Abortable): Promise<api.Wing[]> {
    return (await this.call("wings", { ...options })).wings;
  }

  /** What each session was asked and did. */
  sessions(options?: Options<"sessions">): Promise<api.SessionPage> {
    return this.call("sessions", { ...options });
  }

  /** Every episode, as the server sends it. If it is cut short, the loop throws. */
  export(options?: Omit<Options<"export">, "all">): AsyncGenerator<Exported, void> {
    return this.#remote.lines("export", this.id, { ...options }) as AsyncGenerator<Exported, void>;
  }

  /** The whole memory, with its facts, corrections and aliases, as lines that `annals import` takes back. */
  exportAll(options?: Pick<Options<"export">, "signal">): AsyncGenerator<Line, void> {
    const request = { ...options, all: true };
    return this.#remote.lines("export", this.id, request) as AsyncGenerator<Line, void>;
  }

  // Facts

  /** Reads these episodes for facts, unless that is done, and says what came of it. */
  learn(episodes: string | readonly string[], options?: Abortable): Promise<api.Learned> {
    return this.call("learn", { ...options, episodes: [episodes].flat() });
  }

  /** Reads all the user's unread episodes for facts or, with `redo`, every one. */
  consolidate(options?: Options<"consolidate">): Promise<api.Consolidated> {
    return this.call("consolidate", { ...options });
  }

  /** The facts that hold now, in the order in which they began: all, or those within `hops` of what they are `about`. */
  async facts({ about, ...options }: Options<"graph", "entity" | "to"> & { about?: string } = {}): Promise<api.Fact[]> {
    return (await this.call("graph", { hops: 1, ...options, entity: about })).facts;
  }

  /** A shortest chain of facts from one entity to another, if there is one. */
  async path(from: string, to: string, options?: Options<"graph", "entity" | "to" | "hops">) {
    try {
      return (await this.call("graph", { ...options, entity: from, to })).facts;
    } catch (error) {
      if (error instanceof NotFoundError) return undefined;
      throw error;
    }
  }

  /** Why a fact is believed, what it replaced, and what ended it. */
  why(id: string, options?: Abortable): Promise<api.Explanation> {
    return this.call("why", { ...options, id });
  }

  /** States a value in a slot, such as `addFact("me", "lives_in", "Leeds")`. */
  addFact(
    subject: string,
    predicate: string,
    object: string,
    options?: Options<"fact/add", "subject" | "predicate" | "object">,
  ): Promise<api.Fact> {
    return this.call("fact/add", { ...options, subject, predicate, object });
  }

  /** States a fact in one sentence, such as `say("Answer without emojis", { kind: "instruction" })`. */
  say(text: string, options?: Options<"fact/say", "text">): Promise<api.Fact> {
    return this.call("fact/say", { ...options, text });
  }

  /** Gives an attribute its right object, or any other fact its right sentence. */
  correctFact(id: string, value: string, options?: Options<"fact/correct", "id" | "value">): Promise<api.Fact> {
    return this.call("fact/correct", { ...options, id, value });
  }

  /** Says that a fact no longer holds. */
  endFact(id: string, options?: Options<"fact/end", "id">): Promise<api.Fact> {
    return this.call("fact/end", { ...options, id });
  }

  /** Says that a fact was never true. */
  retractFact(id: string, options?: Abortable): Promise<api.Fact> {
    return this.call("fact/retract", { ...options, id });
  }

  /** Puts a fact in every context or, with `pinned: false`, keeps it out of their standing part. */
  pinFact(id: string, { pinned = true, ...options }: Abortable & { pinned?: boolean } = {}): Promise<api.Fact> {
    return this.call(pinned ? "fact/pin" : "fact/unpin", { ...options, id });
  }

  /** Each other name, with the entity that it stands for. */
  async aliases(options?: Abortable): Promise<Record<string, string>> {
    return (await this.call("alias/list", { ...options })).aliases;
  }

  /** Makes a name stand for an entity, in every fact. */
  async addAlias(name: string, entity: string, options?: Abortable): Promise<void> {
    await this.call("alias/add", { ...options, name, entity });
  }

  /** Makes a name an entity of its own again. */
  async removeAlias(name: string, options?: Abortable): Promise<void> {
    await this.call("alias/remove", { ...options, name });
  }

  // Forgetting

  /** Erases one episode or fact, or a selection, from every file, with the facts that rest on it alone. */
  forget(what: string | Selection, options?: Abortable): Promise<api.Forgotten> {
    return this.call("forget", { ...options, ...selected(what) });
  }

  /** What `forget` would erase now. */
  previewForget(what: string | Selection, options?: Abortable): Promise<api.Forgotten> {
    return this.call("forget", { ...options, ...selected(what), dryRun: true });
  }

  /** Erases a fact, even a retracted one, and if asked the episodes that hold its words. */
  forgetFact(id: string, options?: ForgetFactOptions): Promise<api.Forgotten> {
    return this.call("forget", { ...options, fact: id });
  }

  /** What `forgetFact` would erase now. */
  previewForgetFact(id: string, options?: ForgetFactOptions): Promise<api.Forgotten> {
    return this.call("forget", { ...options, fact: id, dryRun: true });
  }
}

const selected = (what: string | Selection): Selection => (typeof what === "string" ? { id: what } : what);

/** Leaves out what the server would ignore, since an image or a tool's result may be large. */
function onWire(message: string | Message): WireMessage {
  if (typeof message === "string") return { role: "user", content: message };
  if (typeof message !== "object" || message === null) {
    throw new InvalidError(`a message is ${message}, and must be a string or an object with a \`role\``);
  }
  const { role, name, id, parts, content = parts } = message;
  const textOf = (part: string | { type?: string | null; text?: string | null }) =>
    typeof part === "object" && part ? { type: part.type, text: part.text } : part;
  return { role, name, id, content: Array.isArray(content) ? content.map(textOf) : content };
}
