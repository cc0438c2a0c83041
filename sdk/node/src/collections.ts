// The routes that write to the user's own collections.

import type { CallOptions } from "./call.js";
import type { Dispatcher } from "./dispatcher.js";
import type { NewTake, RowResults, Take } from "./models.js";
import type { ContendedWrite, Result } from "./results.js";
import { Routes, segment } from "./routes.js";

export class StockResource {
  readonly #dispatcher: Dispatcher;
  readonly #name: string;

  constructor(dispatcher: Dispatcher, name: string) {
    this.#dispatcher = dispatcher;
    this.#name = name;
  }

  /** Takes units from the document `id`. Each `key` wins at most once per document. */
  async take(id: string, key: string, take: NewTake = {}, options?: CallOptions): Promise<Result<Take>> {
    return await this.#contended(id, key, take).send(options);
  }

  /** Does what `settle()` of an unknown result does, for use after a restart. */
  async settle(id: string, key: string, take: NewTake = {}, options?: CallOptions): Promise<Result<Take>> {
    return this.#contended(id, key, take).settle(options);
  }

  #contended(id: string, key: string, take: NewTake): ContendedWrite<Take, number> {
    const prefix = `/v1/stocks/${segment(this.#name)}/${segment(id)}`;
    return new Routes(this.#dispatcher, `stocks/${this.#name}/${id}`, prefix).contended(`/takes/${segment(key)}`, take);
  }
}

export type StreamResults = RowResults &
  Record<"read" | "inserted" | "updated" | "unchanged" | "duplicate" | "rejected", number>;

export class StreamResource {
  readonly #routes: Routes;

  constructor(dispatcher: Dispatcher, name: string) {
    this.#routes = new Routes(dispatcher, "", `/v1/streams/${segment(name)}`);
  }

  /** Writes up to 10,000 rows, and returns once they are durable. */
  async write(rows: readonly object[], options?: CallOptions): Promise<StreamResults> {
    return this.#routes.writeAlone("", rows, options);
  }
}
