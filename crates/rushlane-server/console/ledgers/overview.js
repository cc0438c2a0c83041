// The live view of a ledger.

import { activityCharts, activityFigures } from "../books/activity.js";
import { LATEST_EVENTS, eventsCard } from "../books/events.js";
import { t } from "../text/language.js";
import { money } from "../text/numbers.js";
import { hrefIn } from "../ui/address.js";
import { h } from "../ui/dom.js";
import { card, figures, hint, link } from "../ui/parts.js";
import { accountsTable } from "./accounts.js";
import { legsOf, partiesText } from "./words.js";

/** @import { LedgerVisit } from "./frame.js" */

const ACCOUNT_ROWS = 8;

/** @param {LedgerVisit} visit */
export async function ledgerOverview(visit) {
  const { book, ledger, read } = visit;
  const [accounts, { seconds }, events] = await Promise.all([
    read(["accounts"], { limit: ACCOUNT_ROWS }),
    read(["activity"]),
    read(["events"], LATEST_EVENTS),
  ]);
  /** @type {(noun: string, data: any) => string} */
  const describeEvent = (noun, data) =>
    noun === "transfer" ? `${partiesText(legsOf(data))} · ${money((data.refund ?? data).amount, ledger)}` : "";
  const allAccounts = accounts.next && link(hrefIn(book, "accounts"), t("All accounts"));
  return [
    figures(activityFigures(seconds)),
    h("div", { class: "columns charts" }, activityCharts(seconds)),
    h(
      "div",
      { class: "columns" },
      card(
        t("Accounts"),
        allAccounts,
        accountsTable(visit, accounts.data, { isBrief: true }) || hint(t("This ledger has no accounts yet.")),
      ),
      eventsCard(book, events.data, describeEvent),
    ),
  ];
}
