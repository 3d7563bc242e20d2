/** Requests and replies as JSON. */

import { camelCase, snakeCase } from "./case.js";
import { InvalidError } from "./errors.js";
import { MAPS } from "./generated.js";

export function encode(request: object): string {
  try {
    return JSON.stringify(renamed(request, snakeCase), refuseLoss);
  } catch (cause) {
    throw cause instanceof InvalidError ? cause : new InvalidError(`the request is not JSON: ${cause}`, { cause });
  }
}

export function decode(reply: string): unknown {
  return renamed(JSON.parse(reply), camelCase);
}

function renamed(value: unknown, rename: (name: string) => string): unknown {
  if (Array.isArray(value)) return value.map((item) => renamed(item, rename));
  if (typeof value !== "object" || value === null || value instanceof Date) return value;
  return Object.fromEntries(
    Object.entries(value).map(([name, field]) => [
      rename(name),
      MAPS.has(camelCase(name)) ? field : renamed(field, rename),
    ]),
  );
}

/** JSON would make these `null` or `{}`, which the server takes for no filter or no expiry. */
function refuseLoss(this: Record<string, unknown>, name: string, value: unknown): unknown {
  const given = this[name];
  const isNumeric = typeof given === "number" || given instanceof Date;
  if (isNumeric ? !Number.isFinite(Number(given)) : value instanceof Map || value instanceof Set) {
    throw new InvalidError(`\`${camelCase(name)}\` is ${given}, which JSON cannot hold`);
  }
  return value;
}
