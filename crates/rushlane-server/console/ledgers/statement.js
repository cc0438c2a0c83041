// The movements of an account between two dates, newest first.

import { pathOf } from "../api/paths.js";
import { csvFile } from "../text/csv.js";
import { t } from "../text/language.js";
import { decimal, money } from "../text/numbers.js";
import { LOCAL_ZONE } from "../text/time.js";
import { word } from "../text/words.js";
import { hrefIn } from "../ui/address.js";
import { h } from "../ui/dom.js";
import { downloadList } from "../ui/download.js";
import { pager, queryForm } from "../ui/lists.js";
import { button, card, facts, link, time, warning } from "../ui/parts.js";
import { table } from "../ui/table.js";
import { accountLink } from "./accounts.js";

/** @import { Query } from "../api/paths.js" */
/** @import { Movement, Statement } from "../api/types.js" */
/** @import { LedgerVisit } from "./frame.js" */

/**
 * The start of a local day, some days after `date`.
 * @param {string | undefined} date
 * @param {number} daysLater
 * @returns {string | null | undefined} Null if `date` is not a date.
 */
function midnight(date, daysLater) {
  const day = new Date(`${date}T00:00`);
  day.setDate(day.getDate() + daysLater);
  return date ? day.toJSON() : undefined;
}

/**
 * @param {LedgerVisit} visit
 * @param {Query} range
 */
function download({ book, ledger, id }, range) {
  const number = (/** @type {number} */ amount) => ({ number: decimal(amount, ledger.scale ?? 0) });
  const rowOf = (/** @type {Movement} */ it) => [
    it.at,
    id,
    it.kind,
    it.transfer,
    it.refund,
    it.counterparty,
    number(it.amount),
    number(it.balance),
    ledger.currency,
  ];
  downloadList({
    title: t("Statement of {id}", { id }),
    name: `${book.name}-statement.csv`,
    path: pathOf(book, "accounts", id, "statement"),
    query: range,
    format: (rows) =>
      csvFile([
        ["at", "account", "kind", "transfer", "refund", "counterparty", "amount", "balance", "currency"],
        ...rows.map(rowOf),
      ]),
  });
}

/** @param {LedgerVisit} visit */
export async function statementCard(visit) {
  const {
    book,
    ledger,
    id,
    parts,
    query: { from, to },
  } = visit;
  /** @type {(name: string, label: string, value?: string) => HTMLElement} */
  const dateInput = (name, label, value) =>
    h("label", {}, label, h("input", { type: "date", name, value, max: "9999-12-30" }));
  const form = queryForm(parts, t("Show"), dateInput("from", t("First day"), from), dateInput("to", t("Last day"), to));
  const title = [t("Statement"), h("small", {}, t("Days in {zone}", { zone: LOCAL_ZONE }))];
  const range = { from: midnight(from, 0), to: midnight(to, 1) };
  if (range.from === null || range.to === null || (from && to && from > to)) {
    return card(title, null, form, warning(t("Choose a first day that is not after the last day.")));
  }
  const page = /** @type {Statement} */ (await visit.list(["accounts", id, "statement"], { ...range, order: "desc" }));
  return card(
    title,
    button(t("Download"), () => download(visit, range)),
    form,
    facts([
      [t("Opening balance"), money(page.opening_balance, ledger)],
      [t("Closing balance"), money(page.closing_balance, ledger)],
    ]),
    table(page.data, [
      [t("Time"), ({ at }) => time(at), "short"],
      [t("Kind"), ({ kind, force }) => (force ? t("Chargeback") : word(kind)), "short"],
      [t("Transfer"), ({ transfer }) => transfer && link(hrefIn(book, "transfers", transfer), transfer)],
      [t("Other account"), ({ counterparty }) => counterparty && accountLink(book, counterparty)],
      [t("Amount"), ({ amount }) => `${amount > 0 ? "+" : ""}${money(amount, ledger)}`, "number"],
      [t("Balance"), ({ balance }) => money(balance, ledger), "number"],
    ]),
    pager(visit, page, t("No money has moved.")),
  );
}
