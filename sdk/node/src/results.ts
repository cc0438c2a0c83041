// The results of claims, transfers and takes, and the way to settle an unknown one.

import { isSuccess } from "./attempt.js";
import type { Answer, CallOptions, Outcome, Request } from "./call.js";
import type { Dispatcher, Submit } from "./dispatcher.js";
import { OutcomeUnknownError, UnavailableError, type RushlaneError } from "./errors.js";
import type { Claim, Problem } from "./models.js";
import { lastError, problemOf, unknownError } from "./outcome.js";

/** The server stores a transfer that it refuses with one of these. */
const STORED_CODES = new Set(["account_closed", "account_frozen", "ceiling_exceeded", "insufficient_funds"]);
/** A claim or a transfer in one of these states has won. A newer server may have states that mean otherwise. */
const WON_STATES = new Set<unknown>(["held", "confirmed", "refunded"]);

/** `Amount` is the type of the amounts in a refusal: `number` for units, and `bigint` for money. */
export type Result<T, Amount = number> = Known<T, Amount> | Unknown<T, Amount>;

/** Only a claim can be deferred. */
type Known<T, Amount> = Won<T> | (T extends Claim ? Deferred : never) | Refused<Amount>;

export interface Won<T> {
  readonly result: "won";
  readonly value: T;
  /** Whether the same request had already won, perhaps in an earlier attempt of this call. */
  readonly replayed: boolean;
}

/** The claim is waiting or entered in a draw. It has no units, but may get them later. */
export interface Deferred {
  readonly result: "deferred";
  /** The event `claim.held` or `claim.confirmed` says when it gets its units. */
  readonly claim: Claim;
  /** Whether the same request had already been stored, perhaps in an earlier attempt of this call. */
  readonly replayed: boolean;
}

export interface Refused<Amount = number> {
  readonly result: "refused";
  /** Such as `sold_out`, `limit_reached`, `insufficient_funds`, `released` or `expired`. */
  readonly code: string;
  readonly problem: Problem<Amount>;
}

/** The request may have won, or may still win. Do not tell the buyer that it was refused. */
export interface Unknown<T, Amount = number> {
  readonly result: "unknown";
  /** Why there is no answer. */
  readonly cause: RushlaneError;
  /** Finds the answer, and makes it final. A refusal uses up the id of a claim or a transfer. */
  settle(options?: CallOptions): Promise<Result<T, Amount>>;
}

/** An element of an ordered batch that would have thrown as a call of its own. It did nothing. */
export interface Failed {
  readonly result: "failed";
  readonly error: RushlaneError;
}

/** A claim, a transfer or a take. */
export class ContendedWrite<T, Amount> {
  readonly #dispatcher: Dispatcher;
  readonly #request: Request;
  readonly #decode: (body: unknown) => T;

  constructor(dispatcher: Dispatcher, request: Request, decode: (body: unknown) => T) {
    this.#dispatcher = dispatcher;
    this.#request = request;
    this.#decode = decode;
  }

  async send(options?: CallOptions): Promise<Result<T, Amount>> {
    const result = this.resultOf(await this.#dispatcher.submit(this.#request, options));
    if (isFailed(result)) throw result.error;
    return result;
  }

  resultOf(outcome: Outcome): Result<T, Amount> | Failed {
    const answer = this.#answerIn(outcome);
    if (answer && (!outcome.inDoubt || isFinal(answer))) return answer;
    if (outcome.answer && isSuccess(outcome.answer.status)) return this.#unknown(unknownStateError(outcome.answer));
    return outcome.inDoubt ? this.#unknown(unknownError(outcome)) : { result: "failed", error: lastError(outcome) };
  }

  /** An error here says nothing about the first attempt, so it leaves the result unknown. */
  async settle(options: CallOptions = {}): Promise<Result<T, Amount>> {
    try {
      return await this.#dispatcher.sequence(options, (submit) => this.#settle(submit));
    } catch (error) {
      if (error instanceof UnavailableError && !options.signal?.aborted) return this.#unknown(error);
      throw error;
    }
  }

  /** A take has neither a state nor a release. */
  get #isTake(): boolean {
    return this.#request.book.startsWith("stocks/");
  }

  async #settle(submit: Submit): Promise<Result<T, Amount>> {
    const { book, path } = this.#request;
    let outcome = await submit(this.#request);
    const rejection = rejectionIn<Amount>(outcome);
    // The id of a malformed or mismatched request may belong to another, so it is not released.
    const answer = this.#answerIn(outcome) ?? (rejection?.code === "not_found" ? rejection : undefined);
    if (answer && !isFinal(answer) && !this.#isTake) {
      const release = await submit({ book, method: "POST", path: `${path}/release`, mode: "priority", kind: "write" });
      if ((release.answer && isSuccess(release.answer.status)) || rejectionIn(release)) return answer;
      if (problemOf(release)?.code !== "wrong_state") return this.#unknown(lastError(release));
      // The id is confirmed, so the request is now a replay.
      outcome = await submit(this.#request);
    } else if (rejection && !outcome.inDoubt) {
      return rejection;
    }
    const result = this.resultOf(outcome);
    return isFailed(result) ? this.#unknown(result.error) : result;
  }

  /** What the last attempt was told, whatever became of earlier ones, if this version understands it. */
  #answerIn(outcome: Outcome): Known<T, Amount> | undefined {
    if (!outcome.answer) return undefined;
    const { status, body } = outcome.answer;
    if (status === 409 || status === 412) {
      const problem = problemOf(outcome) as Problem<Amount> | undefined;
      return refused(problem ?? { status, title: "Conflict", code: `http_${status}`, detail: `HTTP ${status}` });
    }
    if (!isSuccess(status)) return undefined;
    const { state } = body as { state?: string };
    if (isGivenUp(state)) {
      return refused({ status: 409, title: "Conflict", code: state, state, detail: `this id is ${state}` });
    }
    const replayed = status !== 201;
    if (state === "waiting" || state === "entered") {
      return { result: "deferred", claim: body, replayed } as Known<T, Amount>;
    }
    return this.#isTake || WON_STATES.has(state) ? { result: "won", value: this.#decode(body), replayed } : undefined;
  }

  #unknown(cause: RushlaneError): Unknown<T, Amount> {
    return { result: "unknown", cause, settle: (options) => this.settle(options) };
  }
}

function refused<Amount>(problem: Problem<Amount>): Refused<Amount> {
  return { result: "refused", code: problem.code, problem };
}

function unknownStateError({ status, body }: Answer): OutcomeUnknownError {
  const message = `this version of the SDK does not know the state ${String((body as { state?: string }).state)}`;
  return new OutcomeUnknownError("unknown_state", message, { status });
}

/** An error that every attempt would get. Settling counts it as a refusal, or it would never end. */
function rejectionIn<Amount>(outcome: Outcome): Refused<Amount> | undefined {
  const problem = problemOf(outcome) as Problem<Amount> | undefined;
  return problem && [400, 404, 413, 422].includes(problem.status) ? refused(problem) : undefined;
}

function isFailed(result: { result: string }): result is Failed {
  return result.result === "failed";
}

function isGivenUp(state: unknown): state is "released" | "expired" {
  return state === "released" || state === "expired";
}

/** Whether the server has stored this answer, so that no other attempt can get a different one. */
function isFinal(answer: Won<unknown> | Deferred | Refused<unknown>): boolean {
  return answer.result !== "refused" || STORED_CODES.has(answer.code) || isGivenUp(answer.problem.state);
}
