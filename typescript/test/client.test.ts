import assert from "node:assert/strict";
import { after, test } from "node:test";
import { inspect } from "node:util";
import type { ModelMessage, UIMessage } from "ai";
import { type Exported, ForbiddenError, InvalidError, Memory, NotFoundError } from "annals";
import { Server } from "./support/server.js";

const server = await Server.start();
after(() => server.stop());
const memory = new Memory(`${server.url}/`, { token: server.token });
const texts = (episodes: { text: string }[]) => episodes.map(({ text }) => text);

test("an episode is added, found, changed and forgotten", async () => {
  const ana = memory.user("ana");
  const { id } = await ana.add("I keep bees.", { wing: "home", session: "s", time: new Date("2024-03-05T10:00Z") });
  const [next] = await ana.addAll([{ text: "They swarmed.", session: "s" }, "I play the oboe."]);
  assert.equal((await ana.search("beekeeping")).hits[0]?.id, id);
  assert.deepEqual(texts((await ana.list({ until: new Date("2024-03-06") })).episodes), ["I keep bees."]);
  assert.deepEqual(texts(await ana.around(id)), ["I keep bees.", "They swarmed."]);
  assert.equal((await ana.sessions()).sessions[0]?.session, "s");

  const page = await ana.list({ limit: 2, oldestFirst: true });
  assert.deepEqual(texts((await ana.list({ oldestFirst: true, cursor: page.next })).episodes), ["I play the oboe."]);

  await ana.update(id, "I keep wasps.");
  assert.deepEqual(texts(await ana.history(id)), ["I keep bees.", "I keep wasps."]);
  assert.equal(await ana.relabel({ inWing: "home", wing: "garden" }), 1);
  assert.ok((await ana.wings()).some(({ name }) => name === "garden"));

  assert.equal((await ana.previewForget({ session: "s" })).episodes, 2);
  assert.equal((await ana.forget(id)).episodes, 1);
  await assert.rejects(ana.get(id), NotFoundError);
  assert.equal((await ana.get(next?.id ?? "")).text, "They swarmed.");
});

test("facts are stated, corrected and erased", async () => {
  const ben = memory.user("ben");
  const wrong = await ben.addFact("me", "lives_in", "Leeds", { time: "2020-01-01" });
  assert.match(wrong.validFrom, /^2020-01-01/);
  const right = await ben.correctFact(wrong.id, "York");
  assert.equal((await ben.why(right.id)).fact.object, "York");
  assert.deepEqual(texts(await ben.facts({ about: "York" })), ["user lives in York"]);
  assert.equal((await ben.path("user", "York"))?.length, 1);
  assert.equal(await ben.path("user", "Mars"), undefined);
  assert.equal((await ben.pinFact(right.id)).pinned, true);
  assert.equal((await ben.pinFact(right.id, { pinned: false })).pinned, false);
  assert.notEqual((await ben.endFact(right.id)).validTo, null);

  await ben.addAlias("old_york", "York");
  assert.deepEqual(Object.keys(await ben.aliases()), ["old_york"]);
  await ben.removeAlias("old_york");

  const rule = await ben.say("Answer without emojis", { kind: "instruction" });
  assert.match((await ben.context()).text, /without emojis/);
  await ben.retractFact(rule.id);
  assert.equal((await ben.previewForgetFact(rule.id)).facts, 1);
  assert.deepEqual(await ben.forgetFact(rule.id), { episodes: 0, facts: 1, stillIn: [] });
  assert.equal((await ben.consolidate()).newFacts, 0);
});

test("the keys of metadata and filters are never renamed", async () => {
  const cy = memory.user("cy");
  const metadata = { ticketId: 7, due_date: { innerKey: [{ inner_key: 1 }] } };
  const { id } = await cy.add("A ticket.", { metadata });
  await cy.add("Another.");
  await cy.relabel({ episodes: [id], set: { isOpen: true } });
  for (const options of [{ where: { ticketId: 7 } }, { filter: { isOpen: true } }]) {
    const found = (await cy.list(options)).episodes.map((it) => it.metadata);
    assert.deepEqual(found, [{ ...metadata, isOpen: true }]);
  }
});

test("messages come in the shapes of models and of user interfaces", async () => {
  const di = memory.user("di");
  const model: ModelMessage[] = [
    { role: "system", content: "Be brief." },
    {
      role: "user",
      content: [
        { type: "text", text: "Look." },
        { type: "image", image: new Uint8Array(9) },
      ],
    },
  ];
  const ui: UIMessage[] = [
    {
      id: "1",
      role: "assistant",
      parts: [
        { type: "reasoning", text: "Hmm." },
        { type: "text", text: "A hive." },
      ],
    },
  ];
  assert.equal((await di.addMessages(model)).skipped, 1);
  await di.addMessages(ui, { session: "s" });
  assert.equal((await di.addMessages(ui, { session: "s" })).episodes[0]?.duplicate, true);
  await di.addMessages("Thanks.");
  assert.deepEqual(texts((await di.list()).episodes), ["Look.", "A hive.", "Thanks."]);
});

test("`wait` tells what was learned", async () => {
  const ed = memory.user("ed");
  const { learned } = await ed.addMessages("I live in Lisbon.", { wait: true });
  assert.deepEqual(texts(learned?.new ?? []), ["user lives in Lisbon"]);
  const nothing = await ed.addMessages({ role: "system", content: "Be brief." }, { wait: true });
  assert.deepEqual(nothing.learned, { new: [], confirmed: [], ended: [] });
});

test("each name is its own user, in any script", async () => {
  const names = ["Zoë", "ZoÃ«", "Zo%C3%AB", "李雷", "à", "🐝 keeper"];
  for (const name of names) await memory.user(name).add(`I am ${name}.`);
  for (const name of names) {
    const found = (await memory.user(name).list()).episodes.map(({ user, text }) => [user, text]);
    assert.deepEqual(found, [[name, `I am ${name}.`]]);
  }
  assert.match(await server.annals("--user", "李雷", "log"), /I am 李雷/);
});

test("a name that HTTP would change never becomes another user's", async () => {
  await assert.rejects(memory.user(" ana").list(), ForbiddenError);
  for (const name of ["", "a\nb", "\ud83d", null, 7]) assert.throws(() => memory.user(name as string), InvalidError);
  // @ts-expect-error
  await assert.rejects(memory.user("ana").list({ user: "ben" }), /a call takes no `user`/);
});

test("a user's own token needs no name, and is never shown", async () => {
  const { token, readOnly } = await memory.user("flo").call("token/create", { expiresIn: 3600 });
  const flo = new Memory(server.url, { token }).user();
  assert.deepEqual([(await flo.call("status", {})).user, readOnly], ["flo", false]);
  assert.ok(!inspect(flo, { depth: null, showHidden: true }).includes(token));
});

test("an export gives every line whole, and may be left early", async () => {
  const gus = memory.user("gus");
  const all = ["short", "蜂\n".repeat(40_000).trim(), "last"];
  await gus.addAll(all);
  const lines: Exported[] = [];
  for await (const line of gus.export()) lines.push(line);
  assert.deepEqual(texts(lines), all);
  const types: string[] = [];
  for await (const line of gus.exportAll()) types.push(line.type);
  assert.deepEqual(types.slice(0, 3), ["episode", "episode", "episode"]);

  // The server runs four exports of a user at once, so these must let go.
  for (let round = 0; round < 6; round++) for await (const _ of gus.export()) break;
  assert.equal((await memory.user("nobody").export().next()).done, true);

  const stop = new AbortController();
  const stopped = gus.export({ signal: stop.signal });
  await stopped.next();
  stop.abort();
  await assert.rejects(stopped.next(), { name: "AbortError" });
});
