// Reads a ledger, and puts one of its views into the frame.

import { bookFrame, bookVisit, refusalOrThrow } from "../books/frame.js";
import { t } from "../text/language.js";
import { dim } from "../ui/parts.js";

/** @import { Ledger } from "../api/types.js" */
/** @import { View } from "../app/visit.js" */
/** @import { BookVisit } from "../books/frame.js" */
/** @import { Child } from "../ui/dom.js" */
/** @typedef {BookVisit & {ledger: Ledger}} LedgerVisit */

/**
 * @param {(visit: LedgerVisit) => Promise<Child>} view
 * @returns {View}
 */
export function inLedger(view) {
  return async (address) => {
    const visit = bookVisit("ledgers", address);
    /** @type {Ledger} */
    const ledger = await visit.read([]);
    /** @type {[string, string][]} */
    const sections = [
      ["", t("Overview")],
      ["accounts", t("Accounts")],
      ["transfers", t("Transfers")],
      ["settings", t("Settings")],
    ];
    const frame = { status: dim(ledger.currency), controls: null, sections, findLabel: t("Account or transfer") };
    return bookFrame(visit, frame, await view({ ...visit, ledger }).catch(refusalOrThrow));
  };
}
