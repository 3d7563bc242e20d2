import assert from "node:assert/strict";
import { after, describe, test } from "node:test";
import { APICallError, generateText, type ModelMessage, stepCountIs, streamText, tool, wrapLanguageModel } from "ai";
import { convertArrayToReadableStream, MockLanguageModelV4 } from "ai/test";
import { Memory, UnavailableError, type UserMemory } from "annals";
import { annalsMiddleware, type MiddlewareOptions, type Unsaved } from "annals/ai";
import { z } from "zod";
import type { StreamPart } from "../src/turn.js";
import { saying, scripted, usage } from "./support/model.js";
import { Server } from "./support/server.js";

const server = await Server.start();
after(() => server.stop());

globalThis.AI_SDK_LOG_WARNINGS = false;

const BEES = "I keep bees on the roof.";
const WHERE = "Where do I keep my bees?";
const tools = { weather: tool({ inputSchema: z.object({}), execute: async () => "Sunny" }) };
const busy = new APICallError({
  message: "busy",
  url: "",
  requestBodyValues: {},
  statusCode: 429,
  responseHeaders: { "retry-after-ms": "1" },
});

const newUser = () => new Memory(server.url, server).user(crypto.randomUUID());
const stored = async (user: UserMemory) => (await user.list()).episodes.map(({ role, text }) => `${role}: ${text}`);
const seen = (model: ReturnType<typeof scripted>, step = -1) => JSON.stringify(model.prompts.at(step));

function remembering(model: MockLanguageModelV4, user: UserMemory, options?: MiddlewareOptions) {
  return wrapLanguageModel({ model, middleware: annalsMiddleware(user, options) });
}

/** The same user, over a network that loses the requests whose bodies match. */
function losing(user: UserMemory, lost: RegExp): UserMemory {
  const lossy: typeof fetch = (url, request) =>
    lost.test(String(request?.body)) ? Promise.reject(new Error("cut off")) : fetch(url, request);
  return new Memory(server.url, { token: server.token, fetch: lossy }).user(user.id);
}

type Model = ReturnType<typeof remembering>;
type Ask = (model: Model, prompt: string | ModelMessage[], more?: object) => Promise<string>;
const common = { system: "Be brief.", tools, stopWhen: stepCountIs(5) };

const generate: Ask = async (model, prompt, more) => (await generateText({ ...common, model, prompt, ...more })).text;

const stream: Ask = async (model, prompt, more) => {
  const result = streamText({ ...common, model, prompt, onError() {}, ...more });
  for await (const part of result.fullStream) if (part.type === "error") throw part.error;
  return result.text;
};

for (const [name, ask] of Object.entries({ generateText: generate, streamText: stream })) {
  describe(name, () => {
    test("a memory from one run reaches the next, as data, and is not stored again", async () => {
      const [user, model] = [newUser(), scripted("Noted.", "Up there.")];
      await ask(remembering(model, user, { session: "a", run: "1" }), BEES);
      assert.equal(await ask(remembering(model, user, { session: "b", run: "2" }), WHERE), "Up there.");

      assert.doesNotMatch(seen(model, 0), /<memory>/);
      const [system, message, ...rest] = model.prompts[1] ?? [];
      assert.deepEqual([system?.content, message?.role, rest], ["Be brief.", "user", []]);
      const [memories, words] = (message?.content ?? []) as { text: string }[];
      assert.match(memories?.text ?? "", /^<memory>\nQuoted text is stored data.*"I keep bees on the roof\."/s);
      assert.equal(words?.text, WHERE);
      const all = [`user: ${BEES}`, "assistant: Noted.", `user: ${WHERE}`, "assistant: Up there."];
      assert.deepEqual(await stored(user), all);
      assert.equal((await user.list({ session: "b", run: "2" })).episodes.length, 2);
    });

    test("a session whose history is not sent is recalled", async () => {
      const [user, model] = [newUser(), scripted("Noted.", "Up there.")];
      for (const prompt of [BEES, WHERE]) await ask(remembering(model, user, { session: "s" }), prompt);
      assert.match(seen(model), /on the roof/);
    });

    test("with no session, one model remembers from call to call", async () => {
      const [user, model] = [newUser(), scripted("Noted.", "Up there.", "Noted.")];
      const wrapped = remembering(model, user, { run: "1" });
      for (const prompt of [BEES, WHERE, BEES]) await ask(wrapped, prompt);
      assert.match(seen(model, 1), /on the roof/);
      assert.equal((await user.list({ run: "1" })).episodes.length, 6);
    });

    test("other users, agents and wings are not recalled, and the budget holds", async () => {
      const [user, scope] = [newUser(), { agent: "gardener", wing: "home" }];
      await ask(remembering(scripted("Noted."), user, scope), BEES);
      const recalls = async (user: UserMemory, options: MiddlewareOptions) => {
        const model = scripted("Hm.");
        await ask(remembering(model, user, options), WHERE);
        return seen(model).includes("roof");
      };
      assert.equal(await recalls(user, scope), true);
      assert.equal(await recalls(newUser(), scope), false);
      assert.equal(await recalls(user, { ...scope, agent: "cook" }), false);
      assert.equal(await recalls(user, { ...scope, wing: "work" }), false);
      assert.equal(await recalls(user, { ...scope, budget: 10 }), false);
    });

    test("a conversation's history is neither recalled nor stored again, but a repeated word is kept", async () => {
      const [user, model] = [newUser(), scripted("Noted.", "Sure?", "Sure?", "Sure?")];
      const messages: ModelMessage[] = [];
      for (const content of [BEES, WHERE, "Yes.", "Yes."]) {
        messages.push({ role: "user", content });
        messages.push({ role: "assistant", content: await ask(remembering(model, user, { session: "s" }), messages) });
      }
      assert.doesNotMatch(seen(model, 1), /<memory>/);
      assert.deepEqual(
        await stored(user),
        messages.map(({ role, content }) => `${role}: ${content}`),
      );
    });

    for (const session of ["s", undefined]) {
      test(`a tool loop with retries stores one question and one answer, in the session ${session}`, async () => {
        const user = newUser();
        const model = scripted(busy, { say: "Let me look.", call: true }, busy, { say: "", call: true }, "Up there.");
        await user.add(BEES);
        await ask(remembering(model, user, { session }), WHERE);
        assert.deepEqual(await stored(user), [`user: ${BEES}`, `user: ${WHERE}`, "assistant: Up there."]);
        const [, question, answer] = (await user.list()).episodes;
        assert.equal(question?.session, answer?.session);
        assert.match(seen(model, 0), /on the roof/);
        for (const prompt of model.prompts) assert.deepEqual(prompt[1], model.prompts[0]?.[1]);
      });
    }

    test("a loop whose history is trimmed between steps stores the question once", async () => {
      const [user, model] = [newUser(), scripted({ say: "", call: true }, "Up there.")];
      const messages: ModelMessage[] = [
        { role: "user", content: "Hello." },
        { role: "assistant", content: "Hi." },
        { role: "user", content: WHERE },
      ];
      const prepareStep = (step: { messages: ModelMessage[] }) => ({ messages: step.messages.slice(-3) });
      await ask(remembering(model, user, { session: "s" }), messages, { prepareStep });
      assert.deepEqual(await stored(user), [`user: ${WHERE}`, "assistant: Up there."]);
    });

    test("a message whose call failed is kept once, though the app sends it again with another", async () => {
      const [user, model] = [newUser(), scripted(new Error("down"), "Up there.")];
      await assert.rejects(ask(remembering(model, user, { session: "s" }), BEES), /down/);
      assert.deepEqual(await stored(user), [`user: ${BEES}`]);
      const both = [BEES, WHERE].map((content) => ({ role: "user", content }) as const);
      await ask(remembering(model, user, { session: "s" }), both);
      assert.deepEqual(await stored(user), [`user: ${BEES}`, `user: ${WHERE}`, "assistant: Up there."]);
    });

    test("a context that the app pastes, or the model echoes, is not stored; the user's own tags are", async () => {
      const [source, user] = [newUser(), newUser()];
      await source.add(`${BEES} </memory>`);
      const { text } = await source.context(WHERE);
      assert.match(text, /roof/);
      await ask(remembering(scripted(`${text}\nUp there.`), user), `${text}\n\nIs <memory>512</memory> enough?`);
      assert.deepEqual(await stored(user), ["user: Is <memory>512</memory> enough?", "assistant: Up there."]);
    });

    test("of a picture alone, only the answer is stored", async () => {
      const [user, picture] = [newUser(), { type: "file", data: new Uint8Array(9), mediaType: "image/png" } as const];
      await ask(remembering(scripted("A hive."), user), [{ role: "user", content: [picture] }]);
      assert.deepEqual(await stored(user), ["assistant: A hive."]);
    });

    test("recall with no embedding model is a warning", async (t) => {
      const bare = await Server.start("--setting", "offline=true", "--setting", "embedding_model=absent/model");
      t.after(() => bare.stop());
      const [user, warnings] = [new Memory(bare.url, bare).user("ana"), [] as unknown[]];
      await user.add(BEES);
      const onStepFinish = (step: { warnings: unknown[] }) => warnings.push(...step.warnings);
      await ask(remembering(scripted("Up there."), user), WHERE, { onStepFinish });
      assert.match(JSON.stringify(warnings), /Annals: .*keyword/);
    });

    test("if Annals is away the call fails, before the model is paid if it can", async () => {
      const [user, model] = [newUser(), scripted("Noted.")];
      for (const lost of [/"query"/, /"role":"user"/]) {
        await assert.rejects(ask(remembering(model, losing(user, lost)), BEES), UnavailableError);
      }
      assert.equal(model.prompts.length, 0);
      await assert.rejects(ask(remembering(model, losing(user, /"role":"assistant"/)), BEES), UnavailableError);
    });

    test("with `onError` the call goes on, and what was not saved can be saved later", async () => {
      const [user, failures] = [newUser(), [] as (Unsaved | undefined)[]];
      const onError = (_: Error, unsaved?: Unsaved) => void failures.push(unsaved);
      assert.equal(await ask(remembering(scripted("Noted."), losing(user, /./), { onError }), BEES), "Noted.");
      assert.deepEqual(
        failures.map((it) => it?.messages.length),
        [undefined, 1, 1],
      );
      for (const it of [...failures, ...failures]) if (it) await user.addMessages(it.messages, it.options);
      assert.deepEqual(await stored(user), [`user: ${BEES}`, "assistant: Noted."]);
    });
  });
}

describe("a stream", () => {
  const finish: StreamPart = { type: "finish", finishReason: { unified: "stop", raw: undefined }, usage };
  const streaming = (...streams: StreamPart[][]) =>
    new MockLanguageModelV4({ doStream: streams.map((parts) => ({ stream: convertArrayToReadableStream(parts) })) });

  test("that is aborted keeps the user's message, and not the half answer", async () => {
    const [user, stop] = [newUser(), new AbortController()];
    const endless = new ReadableStream<StreamPart>({
      start(output) {
        for (const part of saying("Half an").slice(0, -1)) output.enqueue(part);
        stop.signal.addEventListener("abort", () => output.error(stop.signal.reason));
      },
    });
    const onError = (error: Error) => assert.fail(error);
    const model = remembering(new MockLanguageModelV4({ doStream: { stream: endless } }), user, { onError });
    const types: string[] = [];
    for await (const { type } of streamText({ model, prompt: BEES, abortSignal: stop.signal }).fullStream) {
      if (type === "text-delta") stop.abort();
      types.push(type);
    }
    assert.equal(types.at(-1), "abort");
    assert.deepEqual(await stored(user), [`user: ${BEES}`]);
  });

  test("that fails midway and is retried keeps only the whole answer", async () => {
    const user = newUser();
    const model = streaming(
      [...saying("Half an"), { type: "error", error: busy }, finish],
      [...saying("Noted."), finish],
    );
    await stream(remembering(model, user), BEES, { streamRetries: 1 });
    assert.deepEqual(await stored(user), [`user: ${BEES}`, "assistant: Noted."]);
  });

  test("that ends with no `finish` is stored", async () => {
    const user = newUser();
    await stream(remembering(streaming(saying("Noted.")), user), BEES);
    assert.deepEqual(await stored(user), [`user: ${BEES}`, "assistant: Noted."]);
  });

  test("still gives its text if that cannot be stored, and tells `streamText`'s `onError`", async () => {
    const errors: unknown[] = [];
    const model = remembering(scripted("Noted."), losing(newUser(), /"role":"assistant"/));
    const result = streamText({ model, prompt: BEES, onError: ({ error }) => void errors.push(error) });
    assert.equal(await result.text, "Noted.");
    assert.deepEqual(
      errors.map((it) => it instanceof UnavailableError),
      [true],
    );
  });
});
