// How a sale, its settings and its claims are put into words.

import { listOf, t } from "../text/language.js";
import { count } from "../text/numbers.js";
import { dateTime, duration } from "../text/time.js";
import { word } from "../text/words.js";

/** @import { Claim, Delta, Limit, Line, Sale } from "../api/types.js" */
/** @import { Settings } from "../ui/edit.js" */

/**
 * The state, unless the sale is open. Then its window decides, by the store's clock.
 * @param {Sale} sale
 */
export function phaseOf({ state, now, starts_at, ends_at }) {
  if (state !== "open") {
    return state;
  }
  if (starts_at && Date.parse(now) < Date.parse(starts_at)) {
    return "not_started";
  }
  return ends_at && Date.parse(now) >= Date.parse(ends_at) ? "ended" : "on_sale";
}

export function sumsNote() {
  return t(
    "Available, held and sold are sums over all items. With shared stock, a unit also counts in each item that it uses, and fewer units may be claimable.",
  );
}

/** @param {Claim} claim */
export function claimState({ state, items }) {
  return state === "confirmed" && items.some((line) => line.refunded) ? "partly_refunded" : state;
}

/** @param {Line[]} lines */
export function linesText(lines) {
  return listOf(lines.map(({ sku, quantity }) => `${sku} × ${count(quantity)}`));
}

/** @param {Line[]} lines */
export function refundedText(lines) {
  return linesText(lines.flatMap(({ sku, refunded }) => (refunded ? [{ sku, quantity: refunded }] : [])));
}

/** @param {Delta[]} deltas */
export function deltasText(deltas) {
  return listOf(deltas.map(({ sku, delta }) => `${sku} ${delta > 0 ? "+" : ""}${count(delta)}`));
}

/** @param {Claim} claim */
export function buyerText({ user, erased }) {
  return user ?? (erased ? t("(erased)") : t("(nobody)"));
}

/** @param {Limit} limit */
function limitText({ by, max, period }) {
  const who =
    by === "user"
      ? t("for each buyer")
      : by === "all"
        ? t("for all buyers together")
        : t("for each {identity}", { identity: by });
  return t("{max} {who} {period}", { max: count(max), who, period: period ? word(period) : t("in the whole sale") });
}

/** @param {Limit[] | undefined} limits */
const limitsText = (limits) => (limits?.length ? listOf(limits.map(limitText)) : t("None"));

/** @param {number | null | undefined} value */
const countOrNone = (value) => (typeof value === "number" ? count(value) : t("None"));

/** @returns {Settings} */
export function saleSettings() {
  return {
    state: [t("State"), word],
    starts_at: [t("Start"), (time) => (time ? dateTime(time) : t("At once"))],
    ends_at: [t("End"), (time) => (time ? dateTime(time) : t("Never"))],
    hold_seconds: [t("Time to pay"), (seconds) => (seconds ? duration(seconds) : t("No hold"))],
    per_user: [t("Limit per buyer"), countOrNone],
    limits: [t("Further limits"), limitsText],
    timezone: [t("Time zone of the limits"), (zone) => zone ?? "UTC"],
  };
}

/** @returns {Settings} */
export function itemSettings() {
  return {
    state: [t("State"), word],
    per_user: [t("Limit per buyer"), countOrNone],
    limits: [t("Further limits"), limitsText],
    low_stock: [t("Low-stock level"), countOrNone],
    metadata: [t("Metadata"), (metadata) => (metadata ? JSON.stringify(metadata) : t("None"))],
  };
}
