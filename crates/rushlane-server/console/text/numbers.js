// Counts and money as text. Amounts never pass through floating point.

import { currentLanguage } from "./language.js";

/** @import { ExactNumber } from "../api/json.js" */
/** @import { Ledger } from "../api/types.js" */
/** @typedef {number | bigint | ExactNumber} Whole */

/** @param {Whole} value */
function bigIntOf(value) {
  return BigInt(typeof value === "object" ? value.rawJSON : value);
}

/** @param {Whole} value */
export function count(value) {
  return bigIntOf(value).toLocaleString("en");
}

/**
 * For measurements, whose last digits do not matter.
 * @param {number} value
 */
export function rounded(value) {
  return value.toLocaleString("en", { maximumFractionDigits: value < 100 ? 1 : 0 });
}

/** @param {number} value */
export function compact(value) {
  return value.toLocaleString(currentLanguage(), { notation: "compact", maximumSignificantDigits: 3 });
}

/**
 * Writes minor units as a plain decimal, such as 12345 with a scale of 2 as `123.45`.
 * @param {Whole} amount
 * @param {number} scale
 */
export function decimal(amount, scale) {
  const value = bigIntOf(amount);
  const digits = String(value < 0n ? -value : value).padStart(scale + 1, "0");
  const point = digits.length - scale;
  return `${value < 0n ? "-" : ""}${digits.slice(0, point)}${scale ? "." : ""}${digits.slice(point)}`;
}

/**
 * @param {Whole} amount
 * @param {Pick<Ledger, "scale" | "currency">} ledger
 */
export function money(amount, { scale, currency }) {
  const grouped = decimal(amount, scale ?? 0).replace(/\d+/, (whole) => count(BigInt(whole)));
  return currency ? `${grouped} ${currency}` : grouped;
}

/**
 * Reads a decimal as minor units. A comma must separate thousands, so `1,5` is refused and not read as 15.
 * @param {string} text
 * @param {number} scale
 * @returns {number | undefined} Nothing if it is malformed, too precise or too large for the API.
 */
export function parseDecimal(text, scale) {
  const [, whole, fraction = ""] =
    /^([+-]?(?:\d+|[1-9]\d{0,2}(?:,\d{3})+))(?:\.(\d+))?$/.exec(text.normalize("NFKC")) ?? [];
  if (!whole || fraction.length > scale) {
    return undefined;
  }
  const value = Number(whole.replaceAll(",", "") + fraction.padEnd(scale, "0"));
  return Number.isSafeInteger(value) ? value : undefined;
}
