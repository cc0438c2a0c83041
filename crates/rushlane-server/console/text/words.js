// The API's own words, such as states and event types, in the language of the page.

import { t } from "./language.js";

/** @import { Phrase } from "./language.js" */

/** @type {Record<string, Phrase>} */
const WORDS = {
  open: "Open",
  on_sale: "On sale",
  not_started: "Not started",
  ended: "Ended",
  paused: "Paused",
  closed: "Closed",
  frozen: "Frozen",
  held: "Held",
  confirmed: "Confirmed",
  released: "Released",
  expired: "Expired",
  refunded: "Refunded",
  partly_refunded: "Partly refunded",
  refused: "Refused",
  waiting: "Waiting",
  entered: "Entered",
  scheduled: "Scheduled",
  applied: "Applied",
  cancelled: "Cancelled",
  running: "Running",
  done: "Done",
  free: "Free",
  taken: "Taken",
  withdrawn: "Withdrawn",
  sold_out: "Sold out",
  in_stock: "In stock",
  failing: "Failing",
  set_aside: "Set aside",
  low_stock: "Low stock",
  back_in_stock: "Back in stock",
  created: "Created",
  updated: "Edited",
  adjusted: "Adjusted",
  resumed: "Resumed",
  reopened: "Reopened",
  extended: "Extended",
  reduced: "Reduced",
  started: "Started",
  finished: "Finished",
  erased: "Erased",
  deleted: "Deleted",
  sale: "Sale",
  ledger: "Ledger",
  item: "Item",
  claim: "Claim",
  account: "Account",
  transfer: "Transfer",
  refund: "Refund",
  correction: "Correction",
  adjustment: "Stock change",
  draw: "Draw",
  erasure: "Erasure",
  items: "Items",
  claims: "Claims",
  buyers: "Buyers",
  accounts: "Accounts",
  transfers: "Transfers",
  total: "Total",
  available: "Available",
  sold: "Sold",
  balance: "Balance",
  hour: "per hour",
  day: "per day",
  week: "per week",
  month: "per month",
  stopped: "Stopped",
  unreadable: "Unreadable",
  write_refused: "Write refused",
  clock: "Clock",
};

/**
 * A word from a later release is shown as it is.
 * @param {string} name
 */
export function word(name) {
  const phrase = Object.hasOwn(WORDS, name) && WORDS[name];
  return phrase ? t(phrase) : name;
}
