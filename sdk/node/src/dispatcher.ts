// Admits calls, and repeats their attempts until each has an outcome.

import { isRetried, leavesDoubt, pauseMs, type Attempt } from "./attempt.js";
import { Call, type CallOptions, type Outcome, type Request } from "./call.js";
import { invalid, UnavailableError } from "./errors.js";
import { Instance, POLL_SECONDS, type Owner } from "./instance.js";
import { MAX_TIMER_MS, Pending } from "./pending.js";
import { Router } from "./router.js";
import { currentTrace, type TraceSource } from "./trace.js";
import type { Credentials } from "./transport.js";

export type Submit = (request: Request) => Promise<Outcome>;

export class Dispatcher implements Owner {
  readonly #router: Router;
  readonly #pending = new Pending(() => this.#onIdle());
  readonly #deadlineMs: number;
  readonly #maxPending: number;
  readonly #traceSource: TraceSource | undefined;
  #openSequences = 0;
  #closed: Promise<void> | undefined;
  #resolveClosed: (() => void) | undefined;

  constructor(
    urls: readonly string[],
    credentials: Credentials,
    deadlineMs: number,
    maxPending: number,
    traceSource: TraceSource | undefined,
  ) {
    if (urls.length === 0) throw invalid("url must name at least one instance");
    if (!Number.isInteger(maxPending) || maxPending < 1) throw invalid("maxPending must be a positive integer");
    if (traceSource !== undefined && typeof traceSource !== "function") throw invalid("traceparent must be a function");
    const baseUrls = new Set(urls.map((url) => String(url).replace(/\/+$/, "")));
    this.#router = new Router([...baseUrls].map((url) => new Instance(url, credentials, this)));
    this.#deadlineMs = checkDeadline(deadlineMs);
    this.#maxPending = maxPending;
    this.#traceSource = traceSource;
  }

  /** Throws if the call is not admitted, and rejects if it is cancelled. */
  submit(request: Request, options: CallOptions = {}): Promise<Outcome> {
    const pollMs = request.kind === "poll" ? POLL_SECONDS * 1000 : 0;
    return this.#start(request, this.#deadlineOf(options) + pollMs, currentTrace(this.#traceSource), options.signal);
  }

  /** Runs steps that share one deadline and one trace. `close` waits for all of them, as for one call. */
  async sequence<T>(options: CallOptions, steps: (submit: Submit) => Promise<T>): Promise<T> {
    const deadline = this.#deadlineOf(options);
    const traceparent = currentTrace(this.#traceSource);
    this.#openSequences += 1;
    try {
      return await steps((request) => this.#start(request, deadline, traceparent, options.signal));
    } finally {
      this.#openSequences -= 1;
      this.#onIdle();
    }
  }

  close(): Promise<void> {
    this.#closed ??= new Promise((resolve) => (this.#resolveClosed = resolve));
    for (const call of this.#pending.calls) {
      if (call.request.kind === "poll") this.#pending.fail(call, closedError());
    }
    this.#onIdle();
    return this.#closed;
  }

  route(call: Call): void {
    if (call.isWanted(performance.now())) this.#router.choose(call.request.book).send(call);
  }

  attempted(call: Call, attempt: Attempt): void {
    if (call.isDone) return;
    const { answer } = attempt;
    call.answer = answer;
    call.cause = attempt.cause;
    call.inDoubt ||= answer ? leavesDoubt(answer) : call.isSent;
    call.isSent = false;
    if (answer && !isRetried(answer.status)) return this.#pending.finish(call);
    if (attempt.instanceFailed && this.#router.instances.some((it) => !it.isAvoided)) return this.route(call);
    const pause = pauseMs(attempt, call.pauses++);
    if (performance.now() + pause >= call.deadline) return this.#pending.finish(call);
    const timer = setTimeout(() => this.route(call), Math.min(Math.ceil(pause), MAX_TIMER_MS));
    call.cancel = () => clearTimeout(timer);
  }

  #deadlineOf({ deadlineMs = this.#deadlineMs }: CallOptions): number {
    if (this.#closed) throw closedError();
    return performance.now() + checkDeadline(deadlineMs);
  }

  #start(request: Request, deadline: number, traceparent: string | undefined, signal: AbortSignal | undefined): Promise<Outcome> {
    signal?.throwIfAborted();
    const { book } = request;
    const instance = this.#router.choose(book);
    const isBookFull = instance.isSlow(book) && this.#pending.countOf(book) >= this.#maxPending / 2;
    if (isBookFull || this.#pending.calls.size >= this.#maxPending) {
      throw new UnavailableError("queue_full", "too many calls are unanswered; this one was not sent");
    }
    return new Promise((resolve, reject) => {
      const call = new Call(request, deadline, traceparent, signal, resolve, reject);
      this.#pending.add(call);
      instance.send(call);
    });
  }

  #onIdle(): void {
    if (this.#pending.calls.size > 0) return;
    this.#pending.stopTimer();
    if (!this.#resolveClosed || this.#openSequences > 0) return;
    for (const instance of this.#router.instances) instance.close();
    this.#resolveClosed();
  }
}

function checkDeadline(deadlineMs: number): number {
  if (typeof deadlineMs !== "number" || !(deadlineMs > 0)) throw invalid("deadlineMs must be a positive number");
  return deadlineMs;
}

function closedError(): UnavailableError {
  return new UnavailableError("client_closed", "the client is closed");
}
