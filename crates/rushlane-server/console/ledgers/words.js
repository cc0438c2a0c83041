// How transfers and accounts are put into words.

import { listOf, t } from "../text/language.js";
import { money } from "../text/numbers.js";
import { word } from "../text/words.js";

/** @import { Ledger, Leg, Transfer } from "../api/types.js" */
/** @import { Settings } from "../ui/edit.js" */

/**
 * An id that was released before any transfer used it has no legs.
 * @param {Transfer} transfer
 * @returns {Leg[]}
 */
export function legsOf({ legs, from, to, amount, refunded }) {
  return legs ?? (from && to ? [{ from, to, amount, refunded }] : []);
}

/** @param {{from: string, to: string}[]} legs */
export function partiesText(legs) {
  return listOf(legs.map(({ from, to }) => `${from} → ${to}`));
}

/** @param {Transfer} transfer */
export function transferState({ state, refunded }) {
  return state === "confirmed" && refunded > 0 ? "partly_refunded" : state;
}

/**
 * @param {Ledger} ledger
 * @returns {Settings}
 */
export function accountSettings(ledger) {
  const moneyOrNone = (/** @type {number | null | undefined} */ amount) =>
    typeof amount === "number" ? money(amount, ledger) : t("None");
  return {
    state: [t("State"), word],
    floor: [t("Floor"), moneyOrNone],
    ceiling: [t("Ceiling"), moneyOrNone],
    metadata: [t("Metadata"), (metadata) => (metadata ? JSON.stringify(metadata) : t("None"))],
  };
}
