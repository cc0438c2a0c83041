import type { CallOptions } from "./call.js";
import { StockResource, StreamResource } from "./collections.js";
import { Dispatcher } from "./dispatcher.js";
import { LedgerResource } from "./ledger.js";
import type { List, ListOptions } from "./list.js";
import type { Health, Key, Ledger, Sale, SaleState } from "./models.js";
import { Routes, segment } from "./routes.js";
import { SaleResource } from "./sale.js";
import type { TraceSource } from "./trace.js";

export interface RushlaneOptions {
  /** The base URL of one instance, or of several. Spell them the same way in every client. */
  url: string | readonly string[];
  /** The API key's secret. */
  key?: string | undefined;
  /** The time for each call, including its retries. The default is 10,000. */
  deadlineMs?: number | undefined;
  /** The most calls that may be unanswered. A further one throws `queue_full`. The default is 10,000. */
  maxPending?: number | undefined;
  /** The certificates, in PEM, to trust instead of Node's own. */
  ca?: string | Uint8Array | undefined;
  /**
   * Returns the current W3C `traceparent`. It runs in the caller's context as each call is made, and the
   * value is sent with that call. If it throws or the value is malformed, the call has no trace.
   */
  traceparent?: TraceSource | undefined;
}

/** Share one client in a process, because only the calls of one client are batched together. */
export class Rushlane {
  readonly #dispatcher: Dispatcher;
  readonly #routes: Routes;

  constructor({ url, key, ca, traceparent, deadlineMs = 10_000, maxPending = 10_000 }: RushlaneOptions) {
    this.#dispatcher = new Dispatcher([url].flat(), { key, ca }, deadlineMs, maxPending, traceparent);
    this.#routes = new Routes(this.#dispatcher, "", "");
  }

  sale(name: string): SaleResource {
    return new SaleResource(new Routes(this.#dispatcher, `sales/${name}`, `/v1/sales/${segment(name)}`));
  }

  ledger(name: string): LedgerResource {
    return new LedgerResource(new Routes(this.#dispatcher, `ledgers/${name}`, `/v1/ledgers/${segment(name)}`));
  }

  /** A stock in the server's config file. */
  stock(name: string): StockResource {
    return new StockResource(this.#dispatcher, name);
  }

  /** A stream in the server's config file. */
  stream(name: string): StreamResource {
    return new StreamResource(this.#dispatcher, name);
  }

  /** `prefix` keeps only the sales whose name starts with it. */
  listSales(options: ListOptions & { state?: SaleState; prefix?: string } = {}): List<Sale> {
    return this.#routes.list("/v1/sales", { state: options.state, prefix: options.prefix }, options);
  }

  /** `prefix` keeps only the ledgers whose name starts with it. */
  listLedgers(options: ListOptions & { prefix?: string } = {}): List<Ledger> {
    return this.#routes.list("/v1/ledgers", { prefix: options.prefix }, options);
  }

  /** The name, the scopes and the books of this client's key. */
  key(options?: CallOptions): Promise<Key> {
    return this.#routes.readAlone("/v1/key", options);
  }

  /** Succeeds if an instance is serving. */
  health(options?: CallOptions): Promise<Health> {
    return this.#routes.readAlone("/healthz", options);
  }

  /** Succeeds if an instance can reach its store. */
  ready(options?: CallOptions): Promise<Health> {
    return this.#routes.readAlone("/readyz", options);
  }

  /** One instance's metrics, in the OpenMetrics format. */
  metrics(options?: CallOptions): Promise<string> {
    return this.#routes.readAlone("/metrics", options, "text");
  }

  /** Refuses new calls, ends the iterators that follow events, and waits for the pending calls. */
  close(): Promise<void> {
    return this.#dispatcher.close();
  }
}
