// Loading items and codes from a spreadsheet.

import { call } from "../api/client.js";
import { pathOf } from "../api/paths.js";
import { t } from "../text/language.js";
import { count } from "../text/numbers.js";
import { openSpreadsheet } from "./spreadsheet.js";

/** @import { Book, Item } from "../api/types.js" */
/** @import { Loader } from "./spreadsheet.js" */

/** @param {Book} book */
export function loadItems(book) {
  /** @type {Loader<Item>} */
  const loader = {
    kind: "items",
    title: t("Load items into {name}", book),
    help: t("It needs the columns sku and total, and may have per_user and low_stock. Other columns become metadata."),
    columns: [
      ["SKU", ({ sku }) => sku],
      [t("Units"), ({ total }) => count(total), "number"],
      [t("Limit per buyer"), ({ per_user }) => typeof per_user === "number" && count(per_user), "number"],
      [t("Metadata"), ({ metadata }) => metadata && JSON.stringify(metadata)],
    ],
    summarise: (items) => {
      const units = count(items.reduce((sum, { total }) => sum + BigInt(total), 0n));
      return t("Add {count} items with {units} units to {name}. Items that exist stay unchanged.", {
        count: count(items.length),
        units,
        name: book.name,
      });
    },
    // An item must not be in an earlier chunk than those whose stock it shares.
    order: (items) => items.toSorted((a, b) => Math.sign(a.uses?.length ?? 0) - Math.sign(b.uses?.length ?? 0)),
    send: (items) => call(pathOf(book, "items"), { method: "POST", body: { items } }),
  };
  openSpreadsheet(loader);
}

/**
 * @param {Book} book
 * @param {string} sku
 */
export function loadCodes(book, sku) {
  /** @type {Loader<string>} */
  const loader = {
    kind: "codes",
    title: t("Load codes into {sku}", { sku }),
    help: t("Each row has one code."),
    columns: [[t("Code"), (code) => code]],
    summarise: (codes) =>
      t("Add {count} codes to “{sku}” in {name}. Each new code is one unit.", {
        count: count(codes.length),
        sku,
        name: book.name,
      }),
    send: (codes, id) => call(pathOf(book, "items", sku, "codes", id), { method: "PUT", body: { codes } }),
  };
  openSpreadsheet(loader);
}
