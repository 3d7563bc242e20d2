import { InvalidError } from "./errors.js";
import { type MemoryOptions, Remote } from "./remote.js";
import { UserMemory } from "./user.js";

/** The store that `annals serve` has at a URL. It holds no connection of its own, so there is nothing to close. */
export class Memory {
  readonly #remote: Remote;

  constructor(url: string | URL, options: MemoryOptions = {}) {
    this.#remote = new Remote(url, options);
  }

  /** One user's memories. With no name, those of the token's user; a service token needs one. */
  user(name?: string): UserMemory {
    // The server has the other rules. A header cannot carry these, and two halves of emojis would become one name.
    if (name !== undefined && (typeof name !== "string" || !/^[^\p{Control}\p{Surrogate}]+$/u.test(name))) {
      throw new InvalidError("a user's name must be a string of whole, printable characters, and not empty");
    }
    return new UserMemory(this.#remote, name);
  }
}
