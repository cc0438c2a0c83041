// One account, with either its statement or its transfers.

import { may } from "../api/session.js";
import { t } from "../text/language.js";
import { money } from "../text/numbers.js";
import { hrefIn } from "../ui/address.js";
import { settingFacts } from "../ui/edit.js";
import { pager } from "../ui/lists.js";
import { button, card, facts, figures, pill, tabs, time } from "../ui/parts.js";
import { editAccount, eraseAccount, setFrozen } from "./account-dialogs.js";
import { statementCard } from "./statement.js";
import { transfersTable } from "./transfers.js";
import { accountSettings } from "./words.js";

/** @import { Account } from "../api/types.js" */
/** @import { LedgerVisit } from "./frame.js" */

/**
 * @param {LedgerVisit} visit
 * @param {Promise<HTMLElement>} reading The card below the account.
 */
async function accountPage(visit, reading) {
  const { book, ledger, id, parts, read } = visit;
  /** @type {[Account, HTMLElement]} */
  const [account, below] = await Promise.all([read(["accounts", id]), reading]);
  const controls = may("admin") && [
    account.state === "open" && button(t("Freeze"), () => setFrozen(visit, account, true)),
    account.state === "frozen" && button(t("Unfreeze"), () => setFrozen(visit, account, false)),
    button(t("Edit"), () => editAccount(visit, account)),
    button(t("Erase"), () => eraseAccount(visit, account), "danger"),
  ];
  const showsTransfers = parts.length > 4;
  return [
    card(
      [`${t("Account")} ${account.id}`, pill(account.state)],
      controls,
      facts([...settingFacts(accountSettings(ledger), account), [t("Created"), time(account.created_at)]]),
    ),
    figures([
      ["sold", t("Balance"), money(account.balance, ledger)],
      ["held", t("Held"), money(account.held, ledger)],
      ["available", t("Available|money"), money(account.available, ledger)],
    ]),
    tabs(t("History"), [
      [hrefIn(book, "accounts", id), t("Statement"), !showsTransfers],
      [hrefIn(book, "accounts", id, "transfers"), t("Transfers"), showsTransfers],
    ]),
    below,
  ];
}

/** @param {LedgerVisit} visit */
export function statementView(visit) {
  return accountPage(visit, statementCard(visit));
}

/** @param {LedgerVisit} visit */
export function accountTransfersView(visit) {
  const reading = visit.list(["transfers"], { account: visit.id, order: "desc" });
  return accountPage(
    visit,
    reading.then((page) =>
      card(t("Transfers"), null, transfersTable(visit, page.data), pager(visit, page, t("There are no transfers."))),
    ),
  );
}
