// Sends requests to the server that the console came from.

import { parseJson } from "./json.js";
import { Problem } from "./problem.js";
import { secret } from "./session.js";

/**
 * @typedef {object} Options
 * @property {string} [method]
 * @property {object} [body] A file is sent as it is, and anything else as JSON.
 * @property {number} [version] For `If-Match`.
 * @property {string} [key] Instead of the tab's key.
 * @property {AbortSignal} [signal]
 * @property {boolean} [isSlow] Whether to wait without a time limit.
 */

const TIMEOUT_MS = 20_000;

/**
 * @param {string} path
 * @param {Options} [options]
 * @returns {Promise<{status: number, body: any}>}
 */
export function send(path, options = {}) {
  return exchange(path, options, async (response) => ({
    status: response.status,
    body: parseJson(await response.text()),
  }));
}

/**
 * @param {string} path
 * @param {Options} [options]
 * @returns {Promise<any>}
 */
export async function call(path, options) {
  return (await send(path, options)).body;
}

/**
 * @param {string} path
 * @param {AbortSignal} signal
 */
export function fetchFile(path, signal) {
  return exchange(path, { signal, isSlow: true }, (response) => response.blob());
}

/**
 * @template T
 * @param {string} path
 * @param {Options} options
 * @param {(response: Response) => Promise<T>} readBody
 */
async function exchange(path, { method, body, version, key = secret(), signal, isSlow }, readBody) {
  const isFile = body instanceof Blob;
  const headers = {
    ...(key && { authorization: `Bearer ${key}` }),
    ...(body && { "content-type": isFile ? "application/octet-stream" : "application/json" }),
    ...(version !== undefined && { "if-match": `"${version}"` }),
  };
  const signals = [signal, isSlow ? undefined : AbortSignal.timeout(TIMEOUT_MS)].filter((it) => it !== undefined);
  const request = { method, headers, body: isFile ? body : JSON.stringify(body), signal: AbortSignal.any(signals) };
  try {
    const response = await fetch(path, { ...request, cache: "no-store" });
    if (!response.ok) {
      throw await problemOf(response);
    }
    return await readBody(response);
  } catch (error) {
    throw error instanceof Problem ? error : new Problem(0, { code: "no_answer" });
  }
}

/** @param {Response} response */
async function problemOf(response) {
  const fields = await response
    .text()
    .then(parseJson)
    .catch(() => undefined);
  if (typeof fields?.code === "string") {
    return new Problem(response.status, fields);
  }
  // A proxy has answered. After its 5xx, nobody knows whether the server got the request.
  return response.status >= 500
    ? new Problem(0, { code: "no_answer" })
    : new Problem(response.status, { code: "unknown" });
}
