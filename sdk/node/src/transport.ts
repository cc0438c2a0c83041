// HTTP to one base URL. It never retries and never follows a redirect.

import * as http from "node:http";
import * as https from "node:https";
import { urlToHttpOptions } from "node:url";

import { invalid } from "./errors.js";

/** Shorter than the idle timeout of the server and of common proxies, so that the client closes first. */
const IDLE_TIMEOUT_MS = 30_000;

export interface Credentials {
  key?: string | undefined;
  ca?: string | Uint8Array | undefined;
}

export interface Response {
  status: number;
  text: string;
  retryAfter: string | undefined;
}

export interface Exchange {
  method: string;
  path: string;
  traceparent?: string | undefined;
  timeoutMs: number;
  /** Returns the body. Nothing has been sent before this is called. */
  onConnect(): string | undefined;
  onEnd(response: Response | Error): void;
}

export class Transport {
  readonly #request: typeof http.request;
  readonly #agent: http.Agent;
  readonly #target: http.RequestOptions;
  readonly #pathPrefix: string;
  readonly #connectEvent: string;

  constructor(baseUrl: string, { key, ca }: Credentials) {
    // The messages leave out the URL and the key, because both can hold a secret.
    const url = URL.canParse(baseUrl) ? new URL(baseUrl) : undefined;
    if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password || url.search || url.hash) {
      throw invalid("url must be http(s)://host[:port][/prefix], with no login or query");
    }
    if (key !== undefined && !/^[\x20-\x7e]+$/.test(key)) throw invalid("key must be printable ASCII text");
    const headers: http.OutgoingHttpHeaders = { "content-type": "application/json", "user-agent": "rushlane-node" };
    if (key !== undefined) headers.authorization = `Bearer ${key}`;
    const isSecure = url.protocol === "https:";
    const pooling = { keepAlive: true, timeout: IDLE_TIMEOUT_MS };
    const { hostname, port } = urlToHttpOptions(url);
    this.#request = isSecure ? https.request : http.request;
    this.#agent = isSecure
      ? new https.Agent({ ...pooling, ca: ca instanceof Uint8Array ? Buffer.from(ca) : ca })
      : new http.Agent(pooling);
    this.#target = { hostname, port, headers, agent: this.#agent };
    this.#pathPrefix = url.pathname.replace(/\/+$/, "");
    this.#connectEvent = isSecure ? "secureConnect" : "connect";
  }

  /** Returns a function that abandons the exchange, after which `onEnd` is not called. */
  send(exchange: Exchange): () => void {
    const { method, path, traceparent, timeoutMs } = exchange;
    // Given as `path`, the segments "." and ".." are sent unchanged.
    const request = this.#request({ ...this.#target, method, path: this.#pathPrefix + path });
    if (traceparent !== undefined) request.setHeader("traceparent", traceparent);
    const timer = setTimeout(() => end(new Error(`no response within ${timeoutMs} ms`)), timeoutMs);
    let hasEnded = false;
    const end = (response?: Response | Error): void => {
      if (hasEnded) return;
      hasEnded = true;
      clearTimeout(timer);
      if (response === undefined || response instanceof Error) request.destroy();
      if (response) exchange.onEnd(response);
    };
    // Node's own errors are not instances of a test runner's `Error` when that runs code in a sandbox.
    const fail = (cause: Error): void => end(new Error(cause.message || "no connection", { cause }));
    const write = (): void => {
      if (!hasEnded) request.end(exchange.onConnect());
    };
    request.on("error", fail);
    request.on("socket", (socket) => (request.reusedSocket ? write() : socket.once(this.#connectEvent, write)));
    request.on("response", (response) => {
      const chunks: Buffer[] = [];
      response.on("error", fail);
      response.on("data", (chunk: Buffer) => chunks.push(chunk));
      response.on("end", () => {
        const text = Buffer.concat(chunks).toString();
        end({ status: response.statusCode ?? 0, text, retryAfter: response.headers["retry-after"] });
      });
    });
    return () => end();
  }

  close(): void {
    this.#agent.destroy();
  }
}
