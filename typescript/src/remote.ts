/** Requests to `annals serve`, with nothing but `fetch`. */

import { AnnalsError, errorIn, InvalidError, UnavailableError } from "./errors.js";
import { decode, encode } from "./json.js";
import type { Abortable, Operation } from "./operations.js";

export interface MemoryOptions {
  /** From `annals token create`. By default `ANNALS_TOKEN`, where there is a `process.env`. */
  token?: string | undefined;
  /** The most milliseconds for a call and its retries: 120,000 by default. Jobs, such as `consolidate`, have no limit. */
  timeout?: number | undefined;
  /** How often to send again a request that the server was too busy to begin: 4 by default. */
  retries?: number | undefined;
  /** Used in place of the global one. */
  fetch?: typeof fetch | undefined;
}

/** These take as long as their work does. */
const JOBS: ReadonlySet<Operation> = new Set(["consolidate", "export", "forget", "learn", "relabel"]);
const LONGEST_PAUSE_SECONDS = 30;
const LONGEST_TIMER = 2 ** 31 - 1;

export class Remote {
  readonly #base: URL;
  readonly #token: string;
  readonly #timeout: number;
  readonly #retries: number;
  readonly #fetch: typeof fetch;

  constructor(url: string | URL, options: MemoryOptions) {
    const { env } = (globalThis as { process?: { env?: Record<string, string | undefined> } }).process ?? {};
    this.#base = baseOf(url);
    this.#token = (options.token ?? env?.ANNALS_TOKEN ?? "").trim();
    if (!/^[!-~]+$/.test(this.#token)) {
      const hint = "pass `token`, or set ANNALS_TOKEN; `annals token create` makes one";
      throw new InvalidError("a server needs a token", { hint });
    }
    this.#timeout = count("timeout", options.timeout ?? 120_000, 1);
    this.#retries = count("retries", options.retries ?? 4, 0);
    // Called as a method of anything else, an edge runtime's `fetch` throws.
    this.#fetch = (...request) => (options.fetch ?? fetch)(...request);
  }

  async call(operation: Operation, user: string | undefined, { signal, ...fields }: Abortable): Promise<unknown> {
    const deadline = JOBS.has(operation) ? undefined : AbortSignal.timeout(this.#timeout);
    const either = signal && deadline ? AbortSignal.any([signal, deadline]) : (signal ?? deadline);
    try {
      return decode(await (await this.#post(operation, user, fields, either)).text());
    } catch (cause) {
      signal?.throwIfAborted();
      throw this.#explained(cause, deadline);
    }
  }

  /** Each line of a reply, parsed as it comes. */
  async *lines(operation: Operation, user: string | undefined, { signal, ...fields }: Abortable) {
    let reader: ReadableStreamDefaultReader<string> | undefined;
    try {
      const reply = await this.#post(operation, user, fields, signal);
      reader = reply.body?.pipeThrough(new TextDecoderStream()).getReader();
      let begun = "";
      for (let chunk = await reader?.read(); chunk && !chunk.done; chunk = await reader?.read()) {
        const pieces = chunk.value.split("\n");
        pieces[0] = begun + pieces[0];
        begun = pieces.pop() ?? "";
        for (const line of pieces) {
          signal?.throwIfAborted();
          yield JSON.parse(line) as unknown;
        }
      }
      if (begun) throw new Error("its last line was cut short");
    } catch (cause) {
      signal?.throwIfAborted();
      throw this.#explained(cause);
    } finally {
      // It rejects only with the failure that is already on its way.
      await reader?.cancel().catch(() => {});
    }
  }

  /** Only a request that the server did not begin is sent again, so nothing is done twice. */
  async #post(operation: Operation, user: string | undefined, fields: object, signal?: AbortSignal) {
    if ("user" in fields) {
      throw new InvalidError("a call takes no `user`", { hint: "it is for the one that `Memory.user` was given" });
    }
    // HTTP drops the spaces around a header. The server refuses a body that then names someone else.
    const body = encode({ ...fields, user });
    const headers = new Headers({ Authorization: `Bearer ${this.#token}`, "Content-Type": "application/json" });
    if (user !== undefined) setUtf8(headers, "Annals-User", user);

    const request: RequestInit = { method: "POST", headers, body, redirect: "manual", signal: signal ?? null };
    for (let retries = this.#retries; ; retries--) {
      const reply = await this.#fetch(new URL(operation, this.#base).href, request);
      if (reply.ok && reply.headers.get("Content-Type")?.includes("json")) return reply;
      const Kind = reply.status >= 500 ? UnavailableError : AnnalsError;
      const error =
        errorIn(await reply.text()) ??
        new Kind(`${this.#base.origin} answered ${reply.status}, and not as Annals does`);
      const seconds = Number(reply.headers.get("Retry-After") ?? Number.NaN);
      const isNotBegun = error.code === "overloaded" || error.code === "rate_limited";
      if (!(isNotBegun && retries > 0 && seconds <= LONGEST_PAUSE_SECONDS)) throw error;
      await pause(seconds * 1000, signal);
    }
  }

  #explained(cause: unknown, deadline?: AbortSignal): AnnalsError {
    if (cause instanceof AnnalsError) return cause;
    const silence = `no whole answer from ${this.#base.origin}`;
    if (deadline?.aborted) return new UnavailableError(`${silence} in ${this.#timeout} ms`, { cause });
    // Node says "fetch failed", and keeps the reason beneath.
    const reason = cause instanceof Error ? (cause.cause as Error | undefined)?.message || cause.message : cause;
    return new UnavailableError(`${silence}: ${reason}`, { hint: "is `annals serve` running?", cause });
  }
}

function baseOf(address: string | URL): URL {
  const url = URL.canParse(address) ? new URL(address) : undefined;
  if (!url || !["http:", "https:"].includes(url.protocol) || url.username || url.password) {
    throw new InvalidError("the server's address must be a URL such as http://127.0.0.1:7411, with no password");
  }
  url.pathname = url.pathname.replace(/\/*$/, "/v1/");
  return url;
}

function count(name: string, value: number, least: number): number {
  if (Number.isInteger(value) && value >= least && value <= LONGEST_TIMER) return value;
  throw new InvalidError(`\`${name}\` is ${value}, and must be a whole number from ${least} to ${LONGEST_TIMER}`);
}

/** By the standard, each character of a header is one byte. Cloudflare's runtime takes any text, and sends its UTF-8. */
function setUtf8(headers: Headers, name: string, text: string): void {
  try {
    headers.set(name, "\u0100");
    headers.set(name, text);
  } catch {
    headers.set(name, Array.from(new TextEncoder().encode(text), (byte) => String.fromCharCode(byte)).join(""));
  }
}

function pause(milliseconds: number, signal?: AbortSignal): Promise<void> {
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const abort = () => {
      clearTimeout(timer);
      reject(signal?.reason);
    };
    const timer = setTimeout(() => {
      signal?.removeEventListener("abort", abort);
      resolve();
    }, milliseconds);
    signal?.addEventListener("abort", abort, { once: true });
  });
}
