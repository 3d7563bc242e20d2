import assert from "node:assert/strict";
import { rename } from "node:fs/promises";
import { after, test } from "node:test";
import {
  type AnnalsError,
  ForbiddenError,
  InvalidError,
  Memory,
  type MemoryOptions,
  NotFoundError,
  QuotaExceededError,
  StorageError,
  UnauthorizedError,
  UnavailableError,
} from "annals";
import { Server } from "./support/server.js";
import { stub } from "./support/stub.js";

const server = await Server.start("--user-size", "2kB");
after(() => server.stop());
const anaAt = (url: string, options?: MemoryOptions) =>
  new Memory(url, { token: server.token, ...options }).user("ana");
const ana = anaAt(server.url);
const JSON_TYPE = { "Content-Type": "application/json" };

async function refuses(call: Promise<unknown>, Kind: typeof AnnalsError, code: string | undefined, message: RegExp) {
  await assert.rejects(call, (error: AnnalsError) => {
    assert.deepEqual([error.constructor, error.name, error.code], [Kind, Kind.name, code]);
    assert.match(error.message, message);
    return true;
  });
}

test("each refusal has its kind, its code and its hint", async () => {
  const { token } = await ana.call("token/create", { readOnly: true });
  await refuses(ana.add("x", { time: "soon" }), InvalidError, "invalid", /time/);
  await refuses(new Memory(server.url, server).user().list(), InvalidError, "invalid", /names no user/);
  await refuses(ana.get("0123abcd"), NotFoundError, "not_found", /0123abcd/);
  await refuses(anaAt(server.url, { token: "wrong" }).list(), UnauthorizedError, "unauthorized", /unknown.*; send/);
  await refuses(anaAt(server.url, { token }).add("x"), ForbiddenError, "forbidden", /read/);
  await refuses(ana.add("x".repeat(3000)), QuotaExceededError, "quota_exceeded", /forgetting makes room/);
});

test("a store that is gone is a StorageError", async (t) => {
  const lost = await Server.start();
  t.after(() => lost.stop());
  await anaAt(lost.url, lost).add("I keep bees.");
  await rename(lost.store, `${lost.store}.moved`);
  await refuses(anaAt(lost.url, lost).list(), StorageError, "internal", /moved or deleted/);
});

test("a model that cannot be had is an UnavailableError", async (t) => {
  const bare = await Server.start("--setting", "offline=true", "--setting", "embedding_model=absent/model");
  t.after(() => bare.stop());
  const user = anaAt(bare.url, bare);
  await user.add("I keep bees.");
  await refuses(user.search("bees", { mode: "vector" }), UnavailableError, "unavailable", /absent\/model/);
});

test("what JSON would lose is refused before it is sent", async () => {
  await refuses(ana.list({ since: new Date("soon") }), InvalidError, undefined, /`since` is Invalid Date/);
  await refuses(ana.search("x", { minRelevance: Number.NaN }), InvalidError, undefined, /`minRelevance` is NaN/);
  await refuses(ana.list({ where: new Map() as never }), InvalidError, undefined, /`where` is .*Map/);
  await refuses(ana.add("x", { metadata: { big: 1n } }), InvalidError, undefined, /BigInt/);
  await refuses(ana.addMessages([null as never]), InvalidError, undefined, /a message is null/);
});

test("bad settings are refused at once, and no secret is repeated", () => {
  const isQuiet = (error: unknown) => error instanceof InvalidError && !error.message.includes("secret");
  for (const url of ["localhost:7411", "./store", "http://me:secret@127.0.0.1"])
    assert.throws(() => anaAt(url), isQuiet);
  for (const options of [
    { token: "" },
    { token: "a\nsecret" },
    { timeout: 0 },
    { timeout: 2 ** 31 },
    { retries: -1 },
  ]) {
    assert.throws(() => anaAt(server.url, options), isQuiet);
  }
});

test("a user over the rate waits, and each write is done once", async (t) => {
  const slow = await Server.start("--user-rate", "1", "--user-burst", "1");
  t.after(() => slow.stop());
  const statuses: number[] = [];
  const patient = anaAt(slow.url, {
    token: slow.token,
    async fetch(...request) {
      const reply = await fetch(...request);
      statuses.push(reply.status);
      return reply;
    },
  });
  let added = 0;
  while (!statuses.includes(429)) await patient.add(`note ${added++}`);
  assert.equal((await patient.list()).episodes.length, added);
});

test("only what was not begun is sent again", async (t) => {
  const cases = [
    ["overloaded", "0", UnavailableError, 5],
    ["rate_limited", "0", UnavailableError, 5],
    ["rate_limited", "31", UnavailableError, 1],
    ["overloaded", undefined, UnavailableError, 1],
    ["unavailable", "0", UnavailableError, 1],
    ["timeout", "0", UnavailableError, 1],
    ["internal", "0", StorageError, 1],
    ["too_large", "0", InvalidError, 1],
  ] as const;
  for (const [code, wait, Kind, expected] of cases) {
    let requests = 0;
    const url = await stub(t, (reply) => {
      requests++;
      reply.writeHead(503, wait ? { "Retry-After": wait } : {}).end(JSON.stringify({ error: "no", code, hint: null }));
    });
    await refuses(anaAt(url).add("x"), Kind, code, /^no$/);
    assert.equal(requests, expected, `${code} after ${wait}`);
  }
});

test("a server that is away, silent or something else is named", async (t) => {
  let requests = 0;
  const away = await stub(t, (reply) => {
    requests++;
    reply.destroy();
  });
  await refuses(anaAt(away).add("x"), UnavailableError, undefined, /is `annals serve` running/);
  assert.equal(requests, 1);

  const silent = await stub(t, () => {});
  await refuses(anaAt(silent, { timeout: 1 }).list(), UnavailableError, undefined, /in 1 ms/);
  const proxy = await stub(t, (reply) => reply.writeHead(502).end("<h1>Bad Gateway</h1>"));
  await refuses(anaAt(proxy).list(), UnavailableError, undefined, /answered 502, and not as Annals does/);
  const redirect = await stub(t, (reply) => reply.writeHead(307, { Location: `${server.url}/v1/log` }).end());
  await assert.rejects(anaAt(redirect).list(), /answered 307/);
});

test("an export that is cut short throws", async (t) => {
  const broken = await stub(t, (reply) => reply.writeHead(200, JSON_TYPE).write("{}\n", () => reply.destroy()));
  const torn = await stub(t, (reply) => reply.writeHead(200, JSON_TYPE).end('{}\n{"te'));
  for (const url of [broken, torn]) {
    await assert.rejects(async () => {
      for await (const _ of anaAt(url).export());
    }, UnavailableError);
  }
});

test("an abort ends a request, or the pause before the next, with its own reason", async (t) => {
  const reason = new Error("enough");
  const [inRequest, inPause] = [new AbortController(), new AbortController()];
  const silent = await stub(t, () => inRequest.abort(reason));
  await assert.rejects(anaAt(silent).list({ signal: inRequest.signal }), reason);

  let requests = 0;
  const busy = async () => {
    requests++;
    setImmediate(() => inPause.abort(reason));
    return Response.json({ error: "busy", code: "overloaded" }, { status: 503, headers: { "Retry-After": "30" } });
  };
  await assert.rejects(anaAt(server.url, { fetch: busy }).list({ signal: inPause.signal }), reason);
  assert.equal(requests, 1);
});

test("if only the wait for facts fails, the error has what was stored", async () => {
  const cutOff: typeof fetch = (url, request) =>
    String(url).endsWith("/learn") ? Promise.reject(new Error("cut off")) : fetch(url, request);
  const error = await anaAt(server.url, { fetch: cutOff })
    .addMessages("I keep bees.", { wait: true })
    .catch((error) => error);
  assert.ok(error instanceof UnavailableError);
  assert.match(error.message, /the messages are stored/);
  assert.equal((await ana.get(error.stored?.episodes[0]?.id ?? "")).text, "I keep bees.");
});
