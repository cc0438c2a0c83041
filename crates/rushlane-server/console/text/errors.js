// Explains a failed request in the language of the page, by its code and its fields.

import { sentences, t } from "./language.js";
import { count, money } from "./numbers.js";
import { translateReason } from "./reasons.js";
import { dateTime } from "./time.js";
import { word } from "./words.js";

/** @import { Problem } from "../api/problem.js" */
/** @import { Ledger } from "../api/types.js" */
/** @import { Phrase } from "./language.js" */

/** @type {Record<string, Phrase>} */
const BY_CODE = {
  no_answer: "The server does not answer.",
  outcome_unknown: "The store did not answer in time.",
  store_unavailable: "The server cannot reach its store.",
  overloaded: "The server is busy. Try again in a moment.",
  rate_limited: "This key has sent too many requests. Try again in a moment.",
  request_timeout: "The request took too long to arrive. Try again.",
  preparing: "The server is preparing this list. Try again in a moment.",
  unauthorized: "The server does not know this key.",
  forbidden: "This key is not allowed to do this, or is limited to other books.",
  book_damaged: "This book is damaged and needs a repair. The Health page has the cause.",
  not_found: "{what} “{id}” does not exist.",
  deleted: "{what} “{id}” has been deleted. Its name cannot be used again.",
  already_exists: "{what} “{id}” already exists.",
  id_reused: "The id “{id}” belongs to a different request.",
  version_mismatch: "Someone else has just changed this. Try again.",
  sold_out: "Not enough of “{sku}”: {requested} requested, {available} available.",
  limit_reached: "This would exceed a limit of {limit}.",
  code_unavailable: "That code is not available.",
  not_started: "The sale has not started.",
  ended: "The sale has ended.",
  paused: "The sale or the item is paused.",
  closed: "The sale or the item is closed.",
  hold_expired: "The hold expired at {time}.",
  wrong_state: "This is not possible in the present state: {state}.",
  exceeds_held: "{requested} requested, but only {held} held.",
  exceeds_refundable: "{requested} requested, but only {refundable} can still be refunded.",
  not_ended: "The draw can start only after the sale ends at {time}.",
  seed_mismatch: "Every draw of a sale needs the seed of the first: “{seed}”.",
  insufficient_funds:
    "Account “{account}” cannot pay {requested}: it has {available} available and a floor of {floor}.",
  account_frozen: "Account “{account}” is frozen.",
  account_closed: "Account “{account}” is closed.",
  ceiling_exceeded: "Account “{account}” would have {balance}, above its ceiling of {ceiling}.",
};

/** @type {Record<string, Phrase>} */
const BY_STATE = {
  not_empty: "An account still has money or a hold.",
  in_use: "The book is still being written to. Try again in a moment.",
  erasing: "An erasure of this person is running.",
  running: "Another draw is running.",
};

const AMOUNTS = ["requested", "available", "held", "refundable", "floor", "balance", "ceiling", "limit"];

/**
 * @param {Problem} problem
 * @param {Ledger} [ledger] If the amounts are money.
 * @returns {{text: string, original?: string}} `original` is the server's English, if it says more than `text`.
 */
export function explain({ status, code, fields }, ledger) {
  const phrase = (code === "wrong_state" && BY_STATE[fields.state]) || BY_CODE[code];
  if (phrase) {
    const amounts = AMOUNTS.filter((name) => Number.isInteger(fields[name]));
    const time = fields.expired_at ?? fields.ends_at;
    const values = {
      ...fields,
      ...Object.fromEntries(amounts.map((name) => [name, ledger ? money(fields[name], ledger) : count(fields[name])])),
      what: /^\w+$/.test(fields.what ?? "") ? word(fields.what) : t("Record"),
      state: word(fields.state ?? ""),
      time: time && dateTime(time),
    };
    return { text: t(phrase, values) };
  }
  const reason = translateReason(fields.detail ?? "");
  if (reason) {
    return { text: t("The server refused this: {reason}", { reason }) };
  }
  if (fields.field === "file") {
    return { text: sentences(t("The file cannot be read."), fields.detail) };
  }
  const text = fields.field
    ? t("The server refused the value of “{field}”.", { field: fields.field })
    : t("The server refused this with the status {status}.", { status });
  return { text, original: fields.detail };
}
