/** What a call may throw, unless it is aborted. All are kinds of `AnnalsError`. */

import type { AddedMessages, Error as Failure } from "./generated.js";

export type ErrorCode = Failure["code"];

/** A call was refused, or failed. */
export class AnnalsError extends Error {
  override name = "AnnalsError";
  /** The server's name for the failure, if it answered. */
  readonly code: ErrorCode | undefined;
  /** What to do next, where that is known. The message ends with it. */
  readonly hint: string | undefined;
  /** Set if `addMessages` stored its messages, and only the wait for facts failed. */
  declare stored?: AddedMessages;

  constructor(message: string, options: { code?: ErrorCode; hint?: string | null; cause?: unknown } = {}) {
    super(options.hint ? `${message}; ${options.hint}` : message, options);
    this.code = options.code;
    this.hint = options.hint ?? undefined;
  }
}

/** An argument was refused. */
export class InvalidError extends AnnalsError {
  override name = "InvalidError";
}

/** The user has no such episode, fact or alias. */
export class NotFoundError extends AnnalsError {
  override name = "NotFoundError";
}

/** The server, or a model or backend of its own, is away or busy. The same call may succeed later. */
export class UnavailableError extends AnnalsError {
  override name = "UnavailableError";
}

/** The server's store failed. */
export class StorageError extends AnnalsError {
  override name = "StorageError";
}

/** The server does not know the token, or it has expired or been revoked. */
export class UnauthorizedError extends AnnalsError {
  override name = "UnauthorizedError";
}

/** The token does not allow it. */
export class ForbiddenError extends AnnalsError {
  override name = "ForbiddenError";
}

/** The user has no room left on the server. */
export class QuotaExceededError extends ForbiddenError {
  override name = "QuotaExceededError";
}

const KINDS: Record<ErrorCode, typeof AnnalsError> = {
  invalid: InvalidError,
  too_large: InvalidError,
  unauthorized: UnauthorizedError,
  forbidden: ForbiddenError,
  quota_exceeded: QuotaExceededError,
  not_found: NotFoundError,
  method_not_allowed: AnnalsError,
  internal: StorageError,
  overloaded: UnavailableError,
  rate_limited: UnavailableError,
  timeout: UnavailableError,
  unavailable: UnavailableError,
};

/** The error that a reply's body tells of, if it is one of Annals'. */
export function errorIn(body: string): AnnalsError | undefined {
  try {
    const { error, code, hint }: Failure = JSON.parse(body);
    const isFailure = typeof error === "string" && typeof code === "string";
    return isFailure ? new (KINDS[code] ?? AnnalsError)(error, { code, hint }) : undefined;
  } catch {
    return undefined;
  }
}
