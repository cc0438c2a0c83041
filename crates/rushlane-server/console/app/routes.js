// Which view each address has, and how often it is read again.

import { reaches } from "../api/session.js";
import { erasureView } from "../books/erasure.js";
import { healthView } from "../health/view.js";
import { accountTransfersView, statementView } from "../ledgers/account.js";
import { accountsView } from "../ledgers/accounts.js";
import { findInLedgerView } from "../ledgers/find.js";
import { inLedger } from "../ledgers/frame.js";
import { ledgersView } from "../ledgers/list.js";
import { ledgerOverview } from "../ledgers/overview.js";
import { ledgerSettingsView } from "../ledgers/settings.js";
import { transferView } from "../ledgers/transfer.js";
import { transfersView } from "../ledgers/transfers.js";
import { buyerView } from "../sales/buyer.js";
import { claimView } from "../sales/claim.js";
import { claimsView } from "../sales/claims.js";
import { drawView } from "../sales/draw.js";
import { findInSaleView } from "../sales/find.js";
import { inSale } from "../sales/frame.js";
import { itemView } from "../sales/item.js";
import { itemsView } from "../sales/items.js";
import { salesView } from "../sales/list.js";
import { saleOverview } from "../sales/overview.js";
import { saleSettingsView } from "../sales/settings.js";
import { stockView } from "../sales/stock.js";
import { waitingView } from "../sales/waiting.js";
import { unknownAddressView } from "./missing.js";

/** @import { Address } from "../ui/address.js" */
/** @import { View } from "./visit.js" */

/** @type {View} */
async function startView() {
  location.replace(reaches("sales") ? "#sales" : "#ledgers");
  return null;
}

/**
 * A `*` stands for a name or an id. A view that may search the store is read least often.
 * @type {[pattern: string, view: View, everySeconds: number][]}
 */
const ROUTES = [
  ["", startView, 1],
  ["health", healthView, 2],
  ["sales", salesView, 10],
  ["sales/*", inSale(saleOverview), 1],
  ["sales/*/items", inSale(itemsView), 3],
  ["sales/*/items/*", inSale(itemView), 3],
  ["sales/*/claims", inSale(claimsView), 10],
  ["sales/*/claims/*", inSale(claimView), 3],
  ["sales/*/buyers/*", inSale(buyerView), 10],
  ["sales/*/stock", inSale(stockView), 3],
  ["sales/*/waiting", inSale(waitingView), 5],
  ["sales/*/draw", inSale(drawView), 2],
  ["sales/*/settings", inSale(saleSettingsView), 3],
  ["sales/*/find", inSale(findInSaleView), 10],
  ["sales/*/erasures/*", inSale(erasureView), 1],
  ["ledgers", ledgersView, 10],
  ["ledgers/*", inLedger(ledgerOverview), 1],
  ["ledgers/*/accounts", inLedger(accountsView), 5],
  ["ledgers/*/accounts/*", inLedger(statementView), 3],
  ["ledgers/*/accounts/*/transfers", inLedger(accountTransfersView), 3],
  ["ledgers/*/transfers", inLedger(transfersView), 10],
  ["ledgers/*/transfers/*", inLedger(transferView), 3],
  ["ledgers/*/settings", inLedger(ledgerSettingsView), 10],
  ["ledgers/*/find", inLedger(findInLedgerView), 10],
  ["ledgers/*/erasures/*", inLedger(erasureView), 1],
];

/** @param {Address} address */
export function routeOf({ parts }) {
  const matches = (/** @type {string[]} */ pattern) =>
    pattern.length === parts.length &&
    pattern.every((part, index) => (part === "*" ? parts[index] : part === parts[index]));
  const [, view = unknownAddressView, everySeconds = 10] =
    ROUTES.find(([pattern]) => matches(pattern.match(/[^/]+/g) ?? [])) ?? [];
  return { view, everySeconds };
}
