// What one attempt's response means: whether it leaves doubt, and when to try again.

import type { Answer } from "./call.js";
import { parseJson } from "./json.js";
import type { Problem } from "./models.js";
import type { Response } from "./transport.js";

const RETRIED = new Set([408, 429, 502, 503, 504]);
const FIRST_PAUSE_MS = 50;
const MAX_PAUSE_MS = 1000;

export interface Attempt {
  /** It is absent if there was no response, or a success that cannot be read. */
  answer?: Answer;
  cause?: Error;
  retryAfterMs?: number;
  /** The answer is one result of a batch, so it had no headers. */
  isElement?: boolean;
  instanceFailed?: boolean;
}

export interface ElementAnswer extends Answer {
  took_ms?: number;
}

export function toAttempt(response: Response | Error, isText = false): Attempt {
  if (response instanceof Error) return { cause: response, instanceFailed: true };
  const { status, text, retryAfter } = response;
  if (isText && isSuccess(status)) return { answer: { status, body: text } };
  const body = parseObject(text);
  if (isSuccess(status) && !body) return unreadable();
  return { answer: { status, body }, retryAfterMs: toMs(retryAfter), instanceFailed: status === 502 };
}

export function unreadable(): Attempt {
  return { cause: new Error("the response is not the JSON that Rushlane sends") };
}

/** The results in the body of a batch's response, if there is a well-formed one for each request. */
export function elementsOf(body: unknown, count: number): ElementAnswer[] | undefined {
  const { results } = body as { results?: unknown };
  const isAnswer = (result: unknown) => isObject(result) && typeof result.status === "number" && isObject(result.body);
  const isComplete = Array.isArray(results) && results.length === count && results.every(isAnswer);
  return isComplete ? (results as ElementAnswer[]) : undefined;
}

export function isSuccess(status: number): boolean {
  return status >= 200 && status < 300;
}

export function isRetried(status: number): boolean {
  return RETRIED.has(status);
}

export function isProblem(body: unknown): body is Problem {
  return isObject(body) && typeof body.code === "string" && typeof body.status === "number";
}

/** A proxy's 5xx does not say whether the request reached Rushlane. */
export function leavesDoubt({ status, body }: Answer): boolean {
  return status === 502 || status === 504 || (status >= 500 && !isProblem(body));
}

export function pauseMs({ answer, isElement, retryAfterMs = 0 }: Attempt, earlierPauses: number): number {
  if (isElement && (answer?.status === 429 || answer?.status === 503)) return 500 + Math.random() * 500;
  // The jitter is added to Retry-After, so that the calls of one batch do not all return together.
  return retryAfterMs + Math.random() * Math.min(FIRST_PAUSE_MS * 2 ** earlierPauses, MAX_PAUSE_MS);
}

function toMs(retryAfter: string | undefined): number {
  if (retryAfter === undefined) return 0;
  const ms = /^\d+$/.test(retryAfter) ? Number(retryAfter) * 1000 : Date.parse(retryAfter) - Date.now();
  return ms > 0 ? ms : 0;
}

function parseObject(text: string): object | undefined {
  try {
    const value = parseJson(text);
    return isObject(value) ? value : undefined;
  } catch {
    return undefined;
  }
}

function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}
