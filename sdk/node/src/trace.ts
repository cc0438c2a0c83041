// W3C trace context: https://www.w3.org/TR/trace-context/

import { AsyncResource } from "node:async_hooks";

/** Returns the W3C `traceparent` of the code that is running, if it has one. */
export type TraceSource = () => string | null | undefined;

/** A value that matches needs no escapes in JSON or in a header. */
const TRACEPARENT = /^(?!ff)[0-9a-f]{2}-(?!0{32})[0-9a-f]{32}-(?!0{16})[0-9a-f]{16}-[0-9a-f]{2}$/;
const moduleContext = new AsyncResource("rushlane");

/** Tracing must never fail a call, so an error or a malformed value means no trace. */
export function currentTrace(source: TraceSource | undefined): string | undefined {
  try {
    const value: unknown = source?.();
    // The rejection of an async function would otherwise end the process.
    if (value instanceof Promise) value.catch(() => undefined);
    return typeof value === "string" && TRACEPARENT.test(value) ? value : undefined;
  } catch {
    return undefined;
  }
}

/** Runs work that serves many calls outside the async context of the call that happens to start it. */
export function detached(work: () => void): void {
  moduleContext.runInAsyncScope(work);
}
