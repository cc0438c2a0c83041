// The list of a ledger's accounts.

import { may } from "../api/session.js";
import { t } from "../text/language.js";
import { money } from "../text/numbers.js";
import { hrefIn } from "../ui/address.js";
import { pager, queryForm, searchInput, stateSelect } from "../ui/lists.js";
import { button, card, link, pill } from "../ui/parts.js";
import { table } from "../ui/table.js";
import { openAccount } from "./account-dialogs.js";

/** @import { Account, Book } from "../api/types.js" */
/** @import { LedgerVisit } from "./frame.js" */

/**
 * @param {Book} book
 * @param {string} id
 */
export function accountLink(book, id) {
  return link(hrefIn(book, "accounts", id), id);
}

/**
 * @param {LedgerVisit} visit
 * @param {Account[]} accounts
 * @param {{isBrief?: boolean}} [options]
 */
export function accountsTable({ book, ledger }, accounts, { isBrief } = {}) {
  return table(accounts, [
    [t("Account"), ({ id }) => accountLink(book, id)],
    [t("State"), ({ state }) => pill(state), "short"],
    [t("Balance"), ({ balance }) => money(balance, ledger), "number"],
    !isBrief && [t("Held"), ({ held }) => money(held, ledger), "number"],
    !isBrief && [t("Available|money"), ({ available }) => money(available, ledger), "number"],
  ]);
}

/** @param {LedgerVisit} visit */
export async function accountsView(visit) {
  const { prefix, state } = visit.query;
  const page = await visit.list(["accounts"], { prefix, state });
  return card(
    t("Accounts"),
    may("admin") && button(t("Open an account"), () => openAccount(visit)),
    queryForm(
      visit.parts,
      t("Search"),
      searchInput("prefix", t("Id starts with"), prefix),
      stateSelect(["open", "frozen", "closed"], state),
    ),
    accountsTable(visit, page.data),
    pager(visit, page, t("This ledger has no accounts yet.")),
  );
}
