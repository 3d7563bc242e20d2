export {
  AnnalsError,
  type ErrorCode,
  ForbiddenError,
  InvalidError,
  NotFoundError,
  QuotaExceededError,
  StorageError,
  UnauthorizedError,
  UnavailableError,
} from "./errors.js";
export type {
  Added,
  AddedMessages,
  Consolidated,
  Context,
  Episode,
  Evidence,
  Excerpt,
  Explanation,
  Fact,
  FactKind,
  Forgotten,
  Hit,
  Learned,
  Page,
  Results,
  Role,
  SessionDigest,
  SessionPage,
  Version,
  Wing,
} from "./generated.js";
export { Memory } from "./memory.js";
export type { Abortable, Operation, Options, Reply } from "./operations.js";
export type { MemoryOptions } from "./remote.js";
export type { Exported, Message, NewEpisode, Selection, UserMemory } from "./user.js";
