// Looks one text up as an account and as a transfer.

import { searchResults, unlessNoMatch } from "../books/search.js";
import { t } from "../text/language.js";
import { card } from "../ui/parts.js";
import { accountsTable } from "./accounts.js";
import { transfersTable } from "./transfers.js";

/** @import { LedgerVisit } from "./frame.js" */

/** @param {LedgerVisit} visit */
export async function findInLedgerView(visit) {
  const { q = "" } = visit.query;
  const [account, transfer] = await Promise.all(
    ["accounts", "transfers"].map((list) => q && visit.read([list, q]).catch(unlessNoMatch)),
  );
  return searchResults(q, [
    account && card(t("Account"), null, accountsTable(visit, [account])),
    transfer && card(t("Transfer"), null, transfersTable(visit, [transfer])),
  ]);
}
