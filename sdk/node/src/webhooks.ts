// Checks webhooks as https://www.standardwebhooks.com specifies.

import { createHmac, timingSafeEqual } from "node:crypto";

import { invalid, WebhookSignatureError } from "./errors.js";
import { toEvent, type LedgerEvent, type SaleEvent } from "./events.js";
import { parseJson } from "./json.js";
import type { Event } from "./models.js";

const TOLERANCE_SECONDS = 300;

/** `book` is, for example, `sales/double11`. Use `id` to ignore repeats. */
export type WebhookEvent = (SaleEvent | LedgerEvent) & { book: string };

/** The `headers` of a request of Node or of the Fetch API. */
export type WebhookHeaders = Record<string, string | string[] | undefined> | { get(name: string): string | null };

/**
 * Returns the events of a webhook, which may be one or a batch. `body` must be exactly what was
 * received. Throws `WebhookSignatureError` unless one of the secrets signed it within 5 minutes of now.
 */
export function verifyWebhook(
  secrets: string | readonly string[],
  headers: WebhookHeaders,
  body: string | Uint8Array,
): WebhookEvent[] {
  const keys = [secrets].flat().map(toKey);
  if (typeof body !== "string" && !ArrayBuffer.isView(body)) throw invalid("body must be the raw body, not parsed JSON");
  const id = header(headers, "webhook-id");
  const timestamp = header(headers, "webhook-timestamp");
  if (!/^\d+$/.test(timestamp) || Math.abs(Date.now() / 1000 - Number(timestamp)) > TOLERANCE_SECONDS) {
    throw refusal("the webhook's timestamp is not within 5 minutes of now");
  }
  const given = header(headers, "webhook-signature").split(" ").map((signature) => Buffer.from(signature));
  const isSigned = keys.some((key) => {
    const digest = createHmac("sha256", key).update(`${id}.${timestamp}.`).update(body).digest("base64");
    const expected = Buffer.from(`v1,${digest}`);
    return given.some((signature) => signature.length === expected.length && timingSafeEqual(signature, expected));
  });
  if (!isSigned) throw refusal("the webhook's signature does not match");
  return eventsIn(typeof body === "string" ? body : Buffer.from(body).toString());
}

function eventsIn(text: string): WebhookEvent[] {
  try {
    const message = parseJson(text) as unknown as Event & { events?: Event[] };
    return (message.events ?? [message]).map((event) => toEvent<WebhookEvent>(event));
  } catch (cause) {
    throw invalid("the webhook is signed, but does not hold Rushlane's events", cause);
  }
}

function toKey(secret: string): Buffer {
  // Node's decoder skips what is not base64, and anyone could sign with the empty key that remains.
  const base64 = /^(?:whsec_)?([A-Za-z0-9+/]{4,}={0,2})$/.exec(typeof secret === "string" ? secret : "")?.[1];
  if (base64 === undefined) throw invalid("a webhook secret must be whsec_ followed by base64");
  return Buffer.from(base64, "base64");
}

function header(headers: WebhookHeaders, name: string): string {
  const value =
    typeof headers.get === "function"
      ? headers.get(name)
      : (Object.entries(headers).find(([key]) => key.toLowerCase() === name)?.[1] as string | string[] | undefined);
  if (!value) throw refusal(`the header ${name} is missing`);
  return [value].flat().join(" ");
}

function refusal(message: string): WebhookSignatureError {
  return new WebhookSignatureError("invalid_signature", message);
}
