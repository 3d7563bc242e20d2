import { once } from "node:events";
import { createServer, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import type { TestContext } from "node:test";

/** Serves on loopback until the test ends: for a model, a proxy, or a failure that Annals cannot be made to have. */
export async function stub(test: TestContext, answer: (reply: ServerResponse, body: string) => void): Promise<string> {
  const server = createServer(async (request, reply) => answer(reply, await text(request))).listen(0, "127.0.0.1");
  test.after(() => server.close().closeAllConnections());
  await once(server, "listening");
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}
