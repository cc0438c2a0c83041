// One server: turns the calls that are sent to it into requests, and keeps slow books apart.

import { elementsOf, isSuccess, toAttempt, unreadable, type Attempt } from "./attempt.js";
import type { Call } from "./call.js";
import { MAX_TIMER_MS } from "./pending.js";
import { Queue } from "./queue.js";
import { detached } from "./trace.js";
import { Transport, type Credentials } from "./transport.js";

const SLOTS_PER_QUEUE = 3;
const MAX_BATCH_CALLS = 1000;
/** More calls than this are shared among the free slots, so that client and server work at the same time. */
const SPLIT_ABOVE_CALLS = 250;
const MAX_OPEN_BATCHES = 64;
/** Slow books cannot use the last requests, so that the shared queue always has some. */
const MAX_OPEN_FOR_SLOW_BOOKS = 48;
const STALL_MS = 250;
const MAX_BOOKS_TO_BLAME = 16;
const MAX_SLOW_BOOKS = 32;
const AVOID_MS = 1000;
const ATTEMPT_TIMEOUT_MS = 5000;
export const POLL_SECONDS = 25;

export interface Owner {
  attempted(call: Call, attempt: Attempt): void;
  /** Takes back a call that was queued for an instance that has failed. */
  route(call: Call): void;
}

export class Instance {
  failedAt = -Infinity;
  readonly #transport: Transport;
  readonly #owner: Owner;
  readonly #shared = new Queue();
  readonly #slow = new Map<string, Queue>();
  #openBatches = 0;
  #isFlushScheduled = false;

  constructor(
    readonly url: string,
    credentials: Credentials,
    owner: Owner,
  ) {
    this.#transport = new Transport(url, credentials);
    this.#owner = owner;
  }

  get isAvoided(): boolean {
    return performance.now() < this.failedAt + AVOID_MS;
  }

  isSlow(book: string): boolean {
    return this.#slow.has(book);
  }

  send(call: Call): void {
    if (call.request.mode === "alone") return this.#sendAlone(call);
    (this.#slow.get(call.request.book) ?? this.#shared).push(call);
    this.#scheduleFlush();
  }

  close(): void {
    this.#transport.close();
  }

  #sendAlone(call: Call): void {
    const { method, path, body, kind } = call.request;
    const usualMs = ATTEMPT_TIMEOUT_MS + (kind === "poll" ? POLL_SECONDS * 1000 : 0);
    call.cancel = this.#transport.send({
      method,
      path,
      traceparent: call.traceparent,
      // Only its deadline ends an audit.
      timeoutMs: kind === "audit" ? MAX_TIMER_MS : usualMs,
      onConnect: () => {
        call.isSent = true;
        return body;
      },
      onEnd: (response) => this.#report([call], toAttempt(response, kind === "text")),
    });
  }

  /** Waits for the end of this turn of the event loop, so that its calls share a request. */
  #scheduleFlush(): void {
    if (this.#isFlushScheduled) return;
    this.#isFlushScheduled = true;
    // A tracing agent would put this caller's trace in the batch's header, which is every element's default.
    detached(() => setImmediate(() => this.#flushAll()));
  }

  #flushAll(): void {
    this.#isFlushScheduled = false;
    this.#flush(this.#shared, MAX_OPEN_BATCHES);
    for (const queue of this.#slow.values()) this.#flush(queue, MAX_OPEN_FOR_SLOW_BOOKS);
  }

  #flush(queue: Queue, maxOpen: number): void {
    while (queue.length > 0 && queue.usedSlots < SLOTS_PER_QUEUE && this.#openBatches < maxOpen) {
      const share = Math.ceil(queue.length / (SLOTS_PER_QUEUE - queue.usedSlots));
      const calls = queue.takeBatch(Math.min(Math.max(share, SPLIT_ABOVE_CALLS), MAX_BATCH_CALLS));
      if (calls.length > 0) this.#sendBatch(queue, calls);
    }
  }

  #sendBatch(queue: Queue, calls: Call[]): void {
    let hasStalled = false;
    const stallTimer = setTimeout(() => {
      hasStalled = true;
      queue.usedSlots -= 1;
      const books = new Set(calls.map((call) => call.request.book));
      if (books.size <= MAX_BOOKS_TO_BLAME) for (const book of books) this.#markSlow(book);
      this.#scheduleFlush();
    }, STALL_MS);
    queue.usedSlots += 1;
    this.#openBatches += 1;
    this.#transport.send({
      method: "POST",
      path: "/v1/batch",
      timeoutMs: ATTEMPT_TIMEOUT_MS,
      onConnect: () => {
        const now = performance.now();
        calls = calls.filter((call) => call.isWanted(now));
        for (const call of calls) call.isSent = true;
        return `{"requests":[${calls.map((call) => call.element).join(",")}]}`;
      },
      onEnd: (response) => {
        clearTimeout(stallTimer);
        this.#openBatches -= 1;
        if (!hasStalled) queue.usedSlots -= 1;
        if (!hasStalled && !(response instanceof Error)) this.#markFast(queue);
        this.#reportBatch(calls, toAttempt(response));
        this.#scheduleFlush();
      },
    });
  }

  #reportBatch(calls: Call[], attempt: Attempt): void {
    if (!attempt.answer || !isSuccess(attempt.answer.status)) return this.#report(calls, attempt);
    const answers = elementsOf(attempt.answer.body, calls.length);
    if (!answers) return this.#report(calls, unreadable());
    answers.forEach((answer, index) => {
      const call = calls[index]!;
      if ((answer.took_ms ?? 0) >= STALL_MS) this.#markSlow(call.request.book);
      this.#owner.attempted(call, { answer, isElement: true });
    });
  }

  #report(calls: Call[], attempt: Attempt): void {
    if (attempt.instanceFailed) {
      this.failedAt = performance.now();
      const queued = [this.#shared, ...this.#slow.values()].flatMap((queue) => queue.takeAll());
      for (const call of queued) this.#owner.route(call);
    }
    for (const call of calls) this.#owner.attempted(call, attempt);
  }

  #markSlow(book: string): void {
    if (this.#slow.has(book)) return;
    if (this.#slow.size >= MAX_SLOW_BOOKS) {
      // A book that is never called again would otherwise keep its place for good.
      const idle = [...this.#slow.values()].find((queue) => queue.length === 0 && queue.usedSlots === 0);
      if (!idle) return;
      this.#markFast(idle);
    }
    this.#slow.set(book, new Queue(book));
    for (const call of this.#shared.takeAll()) this.send(call);
  }

  #markFast(queue: Queue): void {
    if (queue.book === undefined || this.#slow.get(queue.book) !== queue) return;
    this.#slow.delete(queue.book);
    for (const call of queue.takeAll()) this.send(call);
  }
}
