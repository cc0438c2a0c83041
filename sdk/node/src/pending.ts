import type { Call } from "./call.js";

/** Each check of the deadlines visits every call, so checks are at least this far apart. */
const MIN_CHECK_INTERVAL_MS = 10;
export const MAX_TIMER_MS = 2 ** 31 - 1;

/** The unanswered calls. They share one timer, and one listener per signal. */
export class Pending {
  readonly #calls = new Set<Call>();
  readonly #countByBook = new Map<string, number>();
  readonly #callsBySignal = new Map<AbortSignal, Set<Call>>();
  readonly #onEmpty: () => void;
  #timer: NodeJS.Timeout | undefined;
  #timerAt = Infinity;

  constructor(onEmpty: () => void) {
    this.#onEmpty = onEmpty;
  }

  get calls(): ReadonlySet<Call> {
    return this.#calls;
  }

  countOf(book: string): number {
    return this.#countByBook.get(book) ?? 0;
  }

  add(call: Call): void {
    const { signal, request } = call;
    if (signal) {
      if (!this.#callsBySignal.has(signal)) {
        signal.addEventListener("abort", this.#onAbort);
        this.#callsBySignal.set(signal, new Set());
      }
      this.#callsBySignal.get(signal)?.add(call);
    }
    this.#calls.add(call);
    this.#countByBook.set(request.book, this.countOf(request.book) + 1);
    if (call.deadline < this.#timerAt) this.#checkAt(call.deadline);
  }

  finish(call: Call): void {
    this.#remove(call);
    call.resolve(call);
  }

  fail(call: Call, reason: unknown): void {
    this.#remove(call);
    call.reject(reason);
  }

  stopTimer(): void {
    clearTimeout(this.#timer);
    this.#timerAt = Infinity;
  }

  #remove(call: Call): void {
    const { signal, request } = call;
    call.isDone = true;
    call.cancel?.();
    this.#calls.delete(call);
    const count = this.countOf(request.book) - 1;
    if (count > 0) this.#countByBook.set(request.book, count);
    else this.#countByBook.delete(request.book);
    if (signal) {
      const calls = this.#callsBySignal.get(signal);
      calls?.delete(call);
      if (calls?.size === 0) {
        this.#callsBySignal.delete(signal);
        signal.removeEventListener("abort", this.#onAbort);
      }
    }
    if (this.#calls.size === 0) this.#onEmpty();
  }

  readonly #onAbort = (event: Event): void => {
    const signal = event.target as AbortSignal;
    for (const call of this.#callsBySignal.get(signal) ?? []) this.fail(call, signal.reason);
  };

  #checkAt(time: number): void {
    clearTimeout(this.#timer);
    this.#timerAt = time;
    const delay = Math.min(Math.max(Math.ceil(time - performance.now()), 0), MAX_TIMER_MS);
    this.#timer = setTimeout(() => this.#expire(), delay);
  }

  #expire(): void {
    const now = performance.now();
    let next = Infinity;
    this.#timerAt = Infinity;
    for (const call of this.#calls) {
      if (call.deadline > now) {
        next = Math.min(next, call.deadline);
      } else {
        call.inDoubt ||= call.isSent;
        this.finish(call);
      }
    }
    if (next < Infinity) this.#checkAt(Math.max(next, now + MIN_CHECK_INTERVAL_MS));
  }
}
