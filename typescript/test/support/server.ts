/** A real `annals serve`, on a store and a port of its own. */

import { type ChildProcess, execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";

export const run = promisify(execFile);

const { ANNALS_TEST_BINARY: BINARY } = process.env;
if (!BINARY) throw new Error("set ANNALS_TEST_BINARY to the absolute path of `annals`");
const binary: string = BINARY;
const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !name.startsWith("ANNALS_")));

export class Server {
  private constructor(
    private readonly child: ChildProcess,
    readonly store: string,
    readonly url: string,
    /** A service's. */
    readonly token: string,
  ) {}

  static async start(...flags: string[]): Promise<Server> {
    const store = join(await mkdtemp(join(tmpdir(), "annals-")), "store");
    const { stdout: token } = await run(binary, ["--store", store, "token", "create", "--service"], { env });
    const serve = ["serve", "--listen", "127.0.0.1:0", "--setting", "consolidation.background=false", ...flags];
    const child = spawn(binary, ["--store", store, ...serve], { env, stdio: ["ignore", "ignore", "pipe"] });
    process.once("exit", () => child.kill("SIGKILL"));
    const url = await new Promise<string>((resolve, reject) => {
      let log = "";
      child.once("close", () => reject(new Error(`the server ended: ${log}`)));
      child.stderr.on("data", (chunk) => {
        log += chunk;
        const url = /Listening on (\S+)\n/.exec(log)?.[1];
        if (url) resolve(url);
      });
    });
    return new Server(child, store, url, token.trim());
  }

  /** Runs the command on the server's store. */
  async annals(...command: string[]): Promise<string> {
    return (await run(binary, ["--store", this.store, ...command], { env })).stdout;
  }

  async stop(): Promise<void> {
    if (this.child.kill("SIGKILL")) await once(this.child, "close");
    await rm(join(this.store, ".."), { recursive: true, force: true });
  }
}
