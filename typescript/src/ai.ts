/** Middleware for the Vercel AI SDK. */

import type { LanguageModelMiddleware } from "ai";
import { AnnalsError } from "./errors.js";
import { type Call, type Said, Step, type StreamPart, Turn } from "./turn.js";
import type { Message, UserMemory } from "./user.js";

export interface MiddlewareOptions {
  /** The conversation, from which nothing is recalled while the prompt has its history. By default each turn is one. */
  session?: string | undefined;
  /** Stores as this agent, and recalls only its memories. */
  agent?: string | undefined;
  /** Labels what is stored. Other runs are still recalled. */
  run?: string | undefined;
  /** Stores in this project, and recalls only from it. */
  wing?: string | undefined;
  /** The most tokens of memories in a prompt: 1,500 by default. */
  budget?: number | undefined;
  /** Told of each failure of Annals, and the call goes on unless it throws. With none, the call fails. */
  onError?: ((error: AnnalsError, unsaved: Unsaved | undefined) => void | Promise<void>) | undefined;
}

/** What may not have been stored. `addMessages(messages, options)` stores it, and doubles nothing. */
export interface Unsaved {
  messages: Message[];
  options: { session: string; agent?: string; run?: string; wing?: string };
}

/** What the steps and retries of a turn share, until it is answered. */
interface OpenTurn {
  session: string;
  /** The user's messages, as stored. */
  episodes: string[];
}

/** One call to the model. */
interface Begun {
  /** With memories in its prompt. */
  call: Call;
  /** Recall's notices, such as that it had only keywords to go by. */
  warnings: { type: "other"; message: string }[];
  end(step: Step): Promise<void>;
}

/** A turn that fails is never closed, so the oldest make way. */
const MOST_OPEN_TURNS = 1000;

/**
 * Gives a model one user's memory, through `wrapLanguageModel`.
 *
 * Before the model is called, it recalls for the user's latest message and stores that. It stores the final answer
 * before the call resolves or its stream finishes.
 */
export function annalsMiddleware(user: UserMemory, options: MiddlewareOptions = {}): LanguageModelMiddleware {
  const { session, agent, run, wing, budget, onError } = options;
  const openTurns = new Map<string | undefined, OpenTurn>();

  function opened(id: string | undefined): OpenTurn {
    const open = openTurns.get(id) ?? { session: session ?? `chat-${crypto.randomUUID()}`, episodes: [] };
    openTurns.set(id, open);
    if (openTurns.size > MOST_OPEN_TURNS) openTurns.delete(openTurns.keys().next().value);
    return open;
  }

  async function report(error: unknown, unsaved?: Unsaved): Promise<undefined> {
    if (!onError || !(error instanceof AnnalsError)) throw error;
    await onError(error, unsaved);
  }

  async function store(said: Said[], session: string, signal?: AbortSignal): Promise<string[]> {
    const [messages, options] = [said.filter(({ content }) => content.trim()), { session, agent, run, wing }];
    if (messages.length === 0) return [];
    const adding = user.addMessages(messages, { ...options, signal });
    const added = await adding.catch((error) => report(error, { messages, options }));
    return added?.episodes.map(({ id }) => id) ?? [];
  }

  async function begin(call: Call): Promise<Begun> {
    const [turn, signal] = [await Turn.of(call.prompt), call.abortSignal];
    if (!turn) return { call, warnings: [], async end() {} };
    const id = turn.messages[0]?.id;
    const open = opened(id);
    // A session may be named and its history not sent, and then the prompt holds only this turn of it.
    const held = turn.hasHistory ? { withoutSession: open.session } : { withoutEpisodes: open.episodes };
    const context = await user.context(turn.query, { ...held, agent, wing, budget, signal }).catch(report);
    if (turn.isNew) open.episodes = await store(turn.messages, open.session, signal);
    return {
      call: { ...call, prompt: turn.promptWith(context?.text ?? "") },
      warnings: context?.notices.map((notice) => ({ type: "other", message: `Annals: ${notice}` })) ?? [],
      async end({ isAnswer, text }) {
        if (!isAnswer || signal?.aborted) return;
        await store([await turn.answer(text)], open.session);
        openTurns.delete(id);
      },
    };
  }

  return {
    // Version 6 of the SDK needs this value, and version 7 takes any.
    specificationVersion: "v3",

    async wrapGenerate({ model, params }) {
      const { call, warnings, end } = await begin(params);
      const reply = await model.doGenerate(call);
      const step = new Step();
      for (const part of reply.content) step.read(part);
      step.finish(reply.finishReason.unified);
      await end(step);
      return { ...reply, warnings: [...reply.warnings, ...warnings] };
    },

    async wrapStream({ model, params }) {
      const begun = await begin(params);
      const reply = await model.doStream(begun.call);
      return { ...reply, stream: reply.stream.pipeThrough(watching(begun)) };
    },
  };
}

/** Passes a stream on as it comes, but holds its `finish` until `end` is done. A failure there is an `error` part. */
function watching({ warnings, end }: Begun): TransformStream<StreamPart, StreamPart> {
  const step = new Step();
  let ending: Promise<void> | undefined;
  const endOnce = (output: TransformStreamDefaultController<StreamPart>) =>
    (ending ??= end(step).catch((error) => output.enqueue({ type: "error", error })));
  return new TransformStream({
    async transform(part, output) {
      step.read(part);
      if (part.type === "finish") {
        step.finish(part.finishReason.unified);
        await endOnce(output);
      }
      output.enqueue(part.type === "stream-start" ? { ...part, warnings: [...part.warnings, ...warnings] } : part);
    },
    // Some providers send no `finish`.
    flush: endOnce,
  });
}
