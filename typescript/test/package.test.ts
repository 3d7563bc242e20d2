/** The packed package, as a user's project has it. */

import assert from "node:assert/strict";
import { cp, mkdir, mkdtemp, readdir, readFile, rm, symlink, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { after, test } from "node:test";
import { fileURLToPath } from "node:url";
import { Memory } from "annals";
import { usage } from "./support/model.js";
import { run, Server } from "./support/server.js";
import { stub } from "./support/stub.js";

const here = (path: string) => fileURLToPath(new URL(`../${path}`, import.meta.url));
const tsc = process.env.ANNALS_TEST_TSC ?? here("node_modules/.bin/tsc");
const server = await Server.start();
const scratch = await mkdtemp(join(tmpdir(), "annals-package-"));
after(() => Promise.all([server.stop(), rm(scratch, { recursive: true })]));

const packed = await run("npm", ["pack", "--silent", "--ignore-scripts", "--pack-destination", scratch], {
  cwd: here(""),
});
const tarball = packed.stdout.trim();

/** Makes a project of the tarball and some of the locked packages, and compiles the given files in it. */
async function project(name: string, packages: Record<string, string>, files: Record<string, string>) {
  const cwd = join(scratch, name);
  await mkdir(cwd);
  for (const [file, text] of Object.entries({ ...files, "package.json": '{"type": "module"}' })) {
    await writeFile(join(cwd, file), text);
  }
  await run("npm", ["install", "--offline", "--no-audit", join(scratch, tarball)], { cwd });
  for (const [name, locked] of Object.entries({ ...packages, "@types/node": "@types/node" })) {
    await mkdir(dirname(join(cwd, "node_modules", name)), { recursive: true });
    await symlink(here(`node_modules/${locked}`), join(cwd, "node_modules", name));
  }
  const strict = ["--strict", "--exactOptionalPropertyTypes", "--noUncheckedIndexedAccess", "--skipLibCheck"];
  const flags = [...strict, "--module", "nodenext", "--target", "es2022", "--types", "node", ...Object.keys(files)];
  await run(tsc, flags, { cwd }).catch((error) => assert.fail(error.stdout));
  return cwd;
}

const page = await readFile(here("../docs/typescript.md"), "utf8");
const manual = Array.from(page.matchAll(/```ts\n(.*?)```/gs), ([, block]) => block).join("\n");

/** The manual's code, with a model that says whether it was told of Lisbon, and then the same as a stream. */
const programFor = (url: string) => `
  import { simulateStreamingMiddleware, streamText } from "ai";
  import { MockLanguageModelV3 } from "ai/test";
  const provided = new MockLanguageModelV3({
    doGenerate: async ({ prompt }) => ({
      content: [{ type: "text", text: /<memory>.*Lisbon/.test(JSON.stringify(prompt)) ? "Reminded." : "No idea." }],
      finishReason: { unified: "stop", raw: undefined },
      usage: ${JSON.stringify(usage)},
      warnings: [],
    }),
  });
  ${manual.replace("http://127.0.0.1:7411", url)}
  const streaming = wrapLanguageModel({ model: provided, middleware: [middleware, simulateStreamingMiddleware()] });
  const streamed = await streamText({ model: streaming, prompt: "Where do I live?" }).text;
  console.log(text, streamed, (await ana.list({ role: "assistant" })).episodes.length);
  // @ts-expect-error: the types are not \`any\`.
  hits[0]?.absent;
`;

async function runsTheManual(cwd: string, { token }: Server) {
  const { stdout } = await run("node", ["manual.js"], { cwd, env: { ...process.env, ANNALS_TOKEN: token } });
  const promised = Array.from(manual.matchAll(/console\.log\(.*; \/\/ (.*)/g), ([, output]) => output);
  const printed = stdout.split("\n").filter((line) => line && !line.startsWith("{"));
  assert.deepEqual(printed, [...promised, "Reminded. Reminded. 2"]);
}

test("the manual's code runs with version 6 of the AI SDK", async () => {
  await runsTheManual(await project("six", { ai: "ai-6" }, { "manual.ts": programFor(server.url) }), server);
});

test("with version 7", async (t) => {
  const own = await Server.start();
  t.after(() => own.stop());
  const packages = { ai: "ai", "@ai-sdk/openai-compatible": "@ai-sdk/openai-compatible" };
  const agent = await readFile(here("../examples/typescript/agent.ts"), "utf8");
  const cwd = await project("seven", packages, { "manual.ts": programFor(own.url), "agent.ts": agent });

  await t.test("the manual's code runs", () => runsTheManual(cwd, own));

  await t.test("the example remembers its last run", async (t) => {
    const modelUrl = await stub(t, (reply, request) => {
      const content = /<memory>\\nQuoted.*on the roof/.test(request) ? "On the roof." : "Noted.";
      const chunk = JSON.stringify({ choices: [{ delta: { content }, finish_reason: "stop" }] });
      reply.writeHead(200, { "Content-Type": "text/event-stream" }).end(`data: ${chunk}\n\ndata: [DONE]\n\n`);
    });
    const token = await own.annals("token", "create", "--user", "ben");
    const env = { ...process.env, ANNALS_URL: own.url, ANNALS_TOKEN: token };
    async function chat(input: string) {
      const running = run("node", ["agent.js", "--model-url", modelUrl], { cwd, env });
      running.child.stdin?.end(input);
      return (await running).stdout;
    }
    assert.equal(await chat("I keep bees on the roof.\n\nThey are calm bees.\n"), "Noted.\nNoted.\n");
    assert.equal(await chat("Where do I keep my bees?\n"), "On the roof.\n");
  });
});

test("it runs in Cloudflare's runtime, with nothing of Node's", async () => {
  const cwd = join(scratch, "edge");
  await cp(here("dist"), cwd, { recursive: true });
  const worker = `
    import { annalsMiddleware } from "./ai.js";
    import { Memory } from "./index.js";
    export default {
      async test() {
        const memory = new Memory("${server.url}", { token: "${server.token}" });
        const zoe = memory.user("Zoë");
        const prompt = [{ role: "user", content: [{ type: "text", text: "I keep bees." }] }];
        const doStream = async () => ({ stream: ReadableStream.from([{ type: "text-delta", delta: "Noted." }]) });
        const { stream } = await annalsMiddleware(zoe).wrapStream({ model: { doStream }, params: { prompt } });
        for await (const _ of stream);
        for await (const { text } of zoe.export()) await memory.user("李雷").add(text);
      },
    };`;
  await writeFile(join(cwd, "worker.js"), worker);
  const files = ["worker.js", ...(await readdir(here("dist"))).filter((file) => file.endsWith(".js"))];
  const modules = files.map((file) => `(name = "${file}", esModule = embed "${file}")`);
  const config = `
    using Workerd = import "/workerd/workerd.capnp";
    const config :Workerd.Config = (services = [
      (name = "main", worker = (modules = [${modules}], compatibilityDate = "2025-01-01", globalOutbound = "annals")),
      (name = "annals", external = (address = "${new URL(server.url).host}", http = ())),
    ]);`;
  await writeFile(join(cwd, "config.capnp"), config);
  await run(here("node_modules/.bin/workerd"), ["test", "config.capnp"], { cwd });

  for (const name of ["Zoë", "李雷"]) {
    const { episodes } = await new Memory(server.url, server).user(name).list();
    assert.deepEqual(
      episodes.map(({ text }) => text),
      ["I keep bees.", "Noted."],
    );
  }
});

test("its version is the server's, and the one that the manual and the example install", async () => {
  const { version } = await new Memory(server.url, server).user("ana").call("status", {});
  assert.equal(tarball, `annals-${version}.tgz`);
  assert.ok(page.includes(tarball));
  assert.ok((await readFile(here("../examples/typescript/package.json"), "utf8")).includes(tarball));
});
