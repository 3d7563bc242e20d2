/** What each operation of the HTTP API takes and gives. */

import type { paths } from "./generated.js";

/** The name of a route under `/v1/`. */
export type Operation = { [Path in keyof paths]: Path extends `/v1/${infer Name}` ? Name : never }[keyof paths];

type Post<Name extends Operation> = paths[`/v1/${Name}`]["post"];
type Json<Body> = Body extends { content: { "application/json": infer Value } } ? Value : never;

export type Fields<Name extends Operation> = Omit<Json<Post<Name>["requestBody"]>, "user">;

export type Reply<Name extends Operation> = Json<Post<Name>["responses"][200]>;

export interface Abortable {
  /** Stops the wait, and the call throws its reason. A write that was sent may still be done. */
  signal?: AbortSignal | undefined;
}

/** An operation's fields, less those that a method sets by itself. */
export type Options<Name extends Operation, Given extends keyof Fields<Name> = never> = Omit<Fields<Name>, Given> &
  Abortable;
