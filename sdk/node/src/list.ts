import type { CallOptions } from "./call.js";

/** `deadlineMs` applies to each page. */
export interface ListOptions extends CallOptions {
  /** Start after this cursor, which is the `next` of an earlier page. */
  after?: string | undefined;
  /** The size of a page, up to 1,000. The default is 100. */
  limit?: number | undefined;
}

export interface Page<T> {
  data: T[];
  /** The cursor to pass as `after` to continue after this page. It is null at the end of a list. */
  next: string | null;
}

/** A list that is read as it is iterated. Each iteration starts at the same place. */
export class List<T> implements AsyncIterable<T> {
  readonly #read: () => AsyncIterable<Page<T>>;
  readonly #signal: AbortSignal | undefined;

  constructor(read: () => AsyncIterable<Page<T>>, signal: AbortSignal | undefined) {
    this.#read = read;
    this.#signal = signal;
  }

  /** The pages that are not empty. */
  async *pages(): AsyncGenerator<Page<T>, void> {
    for await (const page of this.#read()) if (page.data.length > 0) yield page;
  }

  async *[Symbol.asyncIterator](): AsyncGenerator<T, void> {
    for await (const page of this.#read()) {
      for (const item of page.data) {
        this.#signal?.throwIfAborted();
        yield item;
      }
    }
  }

  async toArray(): Promise<T[]> {
    const items: T[] = [];
    for await (const page of this.#read()) items.push(...page.data);
    return items;
  }
}
