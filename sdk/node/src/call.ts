// One call, from its submission until it has an outcome.

export interface CallOptions {
  /** Rejects the call with the signal's reason. The outcome of a write is then unknown. */
  signal?: AbortSignal | undefined;
  /** The time for the call, including its retries. The default is the client's. */
  deadlineMs?: number | undefined;
}

export interface Request {
  /** The key that chooses the instance, such as `sales/double11`. It is empty outside a book. */
  book: string;
  method: "GET" | "PUT" | "POST" | "PATCH" | "DELETE";
  path: string;
  /** JSON text, so that every attempt sends the same. */
  body?: string;
  ifMatch?: string;
  /** In a batch, `contended` calls (claims, transfers and takes) come after `priority` ones. */
  mode: "contended" | "priority" | "alone";
  /** `poll` and `audit` are reads that take long. `text` is a read whose response is not JSON. */
  kind: "write" | "read" | "poll" | "audit" | "text";
}

export interface Answer {
  status: number;
  body: unknown;
}

export interface Outcome {
  readonly request: Request;
  /** The answer to the last attempt. Without one, `cause` may say why. */
  readonly answer: Answer | undefined;
  readonly cause: Error | undefined;
  /** Whether an attempt may have taken effect without an answer that says so. */
  readonly inDoubt: boolean;
}

export class Call implements Outcome {
  answer: Answer | undefined;
  cause: Error | undefined;
  inDoubt = false;
  /** Whether the current attempt has been written to a connection. */
  isSent = false;
  isDone = false;
  pauses = 0;
  /** Stops the current pause, or the request of a call that goes alone. */
  cancel: (() => void) | undefined;
  /** The call as an element of `/v1/batch`. */
  readonly element: string;

  constructor(
    readonly request: Request,
    /** On the clock of `performance.now()`. */
    readonly deadline: number,
    readonly traceparent: string | undefined,
    readonly signal: AbortSignal | undefined,
    readonly resolve: (outcome: Outcome) => void,
    readonly reject: (reason: unknown) => void,
  ) {
    this.element = request.mode === "alone" ? "" : toElement(request, traceparent);
  }

  /** The deadline's timer can be late, so `isDone` is not enough. */
  isWanted(now: number): boolean {
    return !this.isDone && now < this.deadline;
  }
}

/** The path is percent-encoded and the trace is checked, so they need no JSON escapes. */
function toElement({ method, path, body, ifMatch }: Request, traceparent: string | undefined): string {
  const trace = traceparent === undefined ? "" : `,"traceparent":"${traceparent}"`;
  const version = ifMatch === undefined ? "" : `,"if_match":${JSON.stringify(ifMatch)}`;
  return `{"method":"${method}","path":"${path}"${version}${trace}${body === undefined ? "" : `,"body":${body}`}}`;
}
