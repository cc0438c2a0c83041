// One transfer, with its history and what support can do about it.

import { may } from "../api/session.js";
import { ALL_REFUNDS, historyCard } from "../books/history.js";
import { t } from "../text/language.js";
import { money } from "../text/numbers.js";
import { button, card, facts, json, pill, time } from "../ui/parts.js";
import { table } from "../ui/table.js";
import { accountLink } from "./accounts.js";
import { confirmTransfer, refundTransfer, releaseTransfer } from "./transfer-dialogs.js";
import { legsOf, transferState } from "./words.js";

/** @import { Page, Transfer, TransferRefund } from "../api/types.js" */
/** @import { LedgerVisit } from "./frame.js" */

/** @param {LedgerVisit} visit */
export async function transferView(visit) {
  const { book, ledger, id, read } = visit;
  /** @type {Transfer} */
  const transfer = await read(["transfers", id]);
  const { state } = transfer;
  /** @type {Page<TransferRefund>} */
  const refunds = transfer.refunded ? await read(["transfers", id, "refunds"], ALL_REFUNDS) : { data: [], next: null };
  const controls = [
    may("settle") &&
      ["held", "expired"].includes(state) &&
      button(t("Confirm"), () => confirmTransfer(visit, transfer)),
    may("settle") && state === "held" && button(t("Release"), () => releaseTransfer(visit, transfer)),
    may("refund") && state === "confirmed" && button(t("Refund|verb"), () => refundTransfer(visit, transfer)),
  ];
  return [
    card(
      [`${t("Transfer")} ${transfer.id}`, pill(transferState(transfer))],
      controls,
      facts([
        [t("Amount"), money(transfer.amount, ledger)],
        [t("Refunded"), money(transfer.refunded, ledger)],
        [t("Kind"), transfer.force && t("Chargeback")],
        [t("Expires"), state === "held" && time(transfer.expires_at)],
        [t("Metadata"), transfer.erased ? t("(erased)") : json(transfer.metadata)],
      ]),
      table(legsOf(transfer), [
        [t("Payer"), ({ from }) => accountLink(book, from)],
        [t("Payee"), ({ to }) => accountLink(book, to)],
        [t("Amount"), ({ amount }) => money(amount, ledger), "number"],
        [t("Refunded"), ({ refunded }) => money(refunded, ledger), "number"],
      ]),
    ),
    historyCard(visit, transfer, refunds, (refund) =>
      [money(refund.amount, ledger), refund.force && t("Chargeback"), refund.id].filter(Boolean).join(" · "),
    ),
  ];
}
