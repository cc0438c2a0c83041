// The coupon codes of an item. Free codes are secrets, so all of this needs the scope admin.

import { newId, pathOf } from "../api/paths.js";
import { csvFile } from "../text/csv.js";
import { t } from "../text/language.js";
import { count } from "../text/numbers.js";
import { hrefIn } from "../ui/address.js";
import { downloadList } from "../ui/download.js";
import { linesField, numberField, required } from "../ui/fields.js";
import { pager, queryForm, searchInput, stateSelect } from "../ui/lists.js";
import { button, card, link, pill } from "../ui/parts.js";
import { table } from "../ui/table.js";
import { openWrite } from "../ui/write.js";
import { loadCodes } from "./loading.js";

/** @import { Book, Code, Item } from "../api/types.js" */
/** @import { SaleVisit } from "./frame.js" */

/**
 * @param {Book} book
 * @param {string} sku
 */
function generate(book, sku) {
  const amount = required(numberField("count", t("Number of codes"), { min: 1, max: 1000 }));
  openWrite({
    title: t("Generate codes for {sku}", { sku }),
    verb: t("Generate"),
    body: amount.node,
    subject: `generate ${pathOf(book, "items", sku)}`,
    plan: () => ({
      summary: t("Add {count} random codes to “{sku}” in {name}.", {
        count: count(amount.read()),
        sku,
        name: book.name,
      }),
      method: "PUT",
      path: pathOf(book, "items", sku, "codes", newId()),
      body: { generate: amount.read() },
    }),
  });
}

/**
 * @param {Book} book
 * @param {string} sku
 */
function withdraw(book, sku) {
  const codes = required(linesField("codes", t("Codes")));
  openWrite({
    title: t("Withdraw codes of {sku}", { sku }),
    verb: t("Withdraw"),
    isDangerous: true,
    body: codes.node,
    subject: `withdraw ${pathOf(book, "items", sku)}`,
    plan: () => ({
      summary: t("Take {count} codes of “{sku}” in {name} off sale for good.", {
        count: count(codes.read().length),
        sku,
        name: book.name,
      }),
      method: "PUT",
      path: pathOf(book, "items", sku, "codes", newId()),
      body: { withdraw: codes.read() },
    }),
    then: ({ body: { withdrawn = [], taken = [], unknown = [] } }) =>
      t("Withdrawn: {withdrawn}. Kept by their claims: {taken}. Unknown: {unknown}.", {
        withdrawn: count(withdrawn.length),
        taken: count(taken.length),
        unknown: count(unknown.length),
      }),
  });
}

/**
 * @param {Book} book
 * @param {string} sku
 * @param {string | undefined} state
 */
function download(book, sku, state) {
  downloadList({
    title: t("Codes of {sku}", { sku }),
    name: `${book.name}-codes.csv`,
    path: pathOf(book, "items", sku, "codes"),
    query: { state },
    format: (/** @type {Code[]} */ codes) =>
      csvFile([["sku", "code", "state", "claim"], ...codes.map((it) => [sku, it.code, it.state, it.claim])]),
  });
}

/**
 * @param {Book} book
 * @param {(Code & {sku?: string})[]} codes
 */
export function codesTable(book, codes) {
  return table(codes, [
    [t("Code"), ({ code }) => code],
    codes.some(({ sku }) => sku) && [t("Item"), ({ sku = "" }) => link(hrefIn(book, "items", sku), sku)],
    [t("State"), ({ state }) => pill(state), "short"],
    [t("Claim"), ({ claim }) => claim && link(hrefIn(book, "claims", claim), claim)],
  ]);
}

/**
 * @param {SaleVisit} visit
 * @param {Item} item
 */
export async function codesCard(visit, { sku, has_codes }) {
  const {
    book,
    parts,
    query: { code, state },
  } = visit;
  const page = has_codes ? await visit.list(["items", sku, "codes"], { code, state }) : { data: [], next: null };
  const controls = [
    button(t("Load codes from a file"), () => loadCodes(book, sku)),
    button(t("Generate"), () => generate(book, sku)),
    has_codes && button(t("Withdraw"), () => withdraw(book, sku)),
    has_codes && button(t("Download"), () => download(book, sku, state)),
  ];
  return card(
    t("Codes"),
    controls,
    has_codes &&
      queryForm(
        parts,
        t("Search"),
        searchInput("code", t("Code"), code),
        stateSelect(["free", "taken", "withdrawn"], state),
      ),
    codesTable(book, page.data),
    pager(visit, page, t("This item has no codes. Each code that you add becomes one unit.")),
  );
}
