import { createHash } from "node:crypto";

import type { Instance } from "./instance.js";

const MAX_CACHED_BOOKS = 10_000;

/** Chooses a book's instance by rendezvous hashing, in the same way as the other SDKs. */
export class Router {
  readonly #orders = new Map<string, readonly Instance[]>();

  constructor(readonly instances: readonly Instance[]) {}

  choose(book: string): Instance {
    if (this.instances.length === 1) return this.instances[0]!;
    const order = book === "" ? this.instances : this.#orderOf(book);
    return order.find((it) => !it.isAvoided) ?? order.reduce((a, b) => (b.failedAt < a.failedAt ? b : a));
  }

  #orderOf(book: string): readonly Instance[] {
    let order = this.#orders.get(book);
    if (!order) {
      order = this.instances
        .map((instance) => ({ instance, digest: createHash("sha256").update(`${instance.url}\n${book}`).digest() }))
        .sort((a, b) => Buffer.compare(b.digest, a.digest))
        .map(({ instance }) => instance);
      if (this.#orders.size >= MAX_CACHED_BOOKS) this.#orders.clear();
      this.#orders.set(book, order);
    }
    return order;
  }
}
