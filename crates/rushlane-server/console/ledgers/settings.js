// The settings of a ledger, and the end of its life.

import { upkeepCard } from "../books/upkeep.js";
import { t } from "../text/language.js";
import { card, facts, time } from "../ui/parts.js";

/** @import { LedgerVisit } from "./frame.js" */

/** @param {LedgerVisit} visit */
export async function ledgerSettingsView({ book, ledger }) {
  return [
    card(
      t("Settings"),
      null,
      facts([
        [t("Currency"), ledger.currency ?? t("None")],
        [t("Decimals"), String(ledger.scale ?? 0)],
        [t("Created"), time(ledger.created_at)],
      ]),
    ),
    upkeepCard(book, {
      ledger,
      mayDelete: true,
      deletionRule: t("A ledger can be deleted once all its accounts are empty. Archive it first."),
    }),
  ];
}
