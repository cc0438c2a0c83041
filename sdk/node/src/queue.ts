import type { Call } from "./call.js";

const MAX_BATCH_BYTES = 1_000_000;

/** Calls that wait for a request to one instance. */
export class Queue {
  /** The requests in flight that have not stalled. */
  usedSlots = 0;
  #priority: Call[] = [];
  #contended: Call[] = [];

  /** `book` is set if this is the queue of one slow book. */
  constructor(readonly book?: string) {}

  get length(): number {
    return this.#priority.length + this.#contended.length;
  }

  push(call: Call): void {
    (call.request.mode === "contended" ? this.#contended : this.#priority).push(call);
  }

  /** Removes the calls of the next request, and drops those that nobody waits for any more. */
  takeBatch(maxCalls: number): Call[] {
    const now = performance.now();
    const batch: Call[] = [];
    let bytes = 0;
    for (const calls of [this.#priority, this.#contended]) {
      let visited = 0;
      for (const call of calls) {
        if (call.isWanted(now)) {
          bytes += Buffer.byteLength(call.element) + 1;
          if (batch.length >= maxCalls || (bytes > MAX_BATCH_BYTES && batch.length > 0)) break;
          batch.push(call);
        }
        visited += 1;
      }
      calls.splice(0, visited);
    }
    return batch;
  }

  takeAll(): Call[] {
    const calls = this.#priority.concat(this.#contended);
    this.#priority = [];
    this.#contended = [];
    return calls;
  }
}
