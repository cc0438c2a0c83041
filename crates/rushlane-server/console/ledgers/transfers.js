// Lists of transfers.

import { t } from "../text/language.js";
import { money } from "../text/numbers.js";
import { hrefIn } from "../ui/address.js";
import { h } from "../ui/dom.js";
import { pager } from "../ui/lists.js";
import { card, link, pill, time } from "../ui/parts.js";
import { table } from "../ui/table.js";
import { legsOf, partiesText, transferState } from "./words.js";

/** @import { Transfer } from "../api/types.js" */
/** @import { LedgerVisit } from "./frame.js" */

/**
 * @param {LedgerVisit} visit
 * @param {Transfer[]} transfers
 */
export function transfersTable({ book, ledger }, transfers) {
  return table(transfers, [
    [t("Transfer"), ({ id }) => link(hrefIn(book, "transfers", id), id)],
    [t("State"), (transfer) => pill(transferState(transfer)), "short"],
    [t("Accounts"), (transfer) => partiesText(legsOf(transfer))],
    [t("Amount"), ({ amount }) => money(amount, ledger), "number"],
    [t("Refunded"), ({ refunded }) => refunded > 0 && money(refunded, ledger), "number"],
    [t("Created"), ({ created_at }) => time(created_at), "short"],
  ]);
}

/** @param {LedgerVisit} visit */
export async function transfersView(visit) {
  const page = await visit.list(["transfers"]);
  return card(
    [t("Transfers"), h("small", {}, t("In order of id"))],
    null,
    transfersTable(visit, page.data),
    pager(visit, page, t("There are no transfers.")),
  );
}
