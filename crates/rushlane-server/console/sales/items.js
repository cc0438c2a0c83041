// The list of a sale's items.

import { may } from "../api/session.js";
import { t } from "../text/language.js";
import { count } from "../text/numbers.js";
import { hrefIn } from "../ui/address.js";
import { stockBar } from "../ui/chart.js";
import { h } from "../ui/dom.js";
import { pager, queryForm, searchInput, stateSelect } from "../ui/lists.js";
import { button, card, dim, link, pill } from "../ui/parts.js";
import { table } from "../ui/table.js";
import { addItem } from "./item-dialogs.js";
import { loadItems } from "./loading.js";

/** @import { Book, Item } from "../api/types.js" */
/** @import { SaleVisit } from "./frame.js" */

/** @param {Item} item */
export function itemPill({ state, claimable }) {
  return pill(state === "open" && !claimable ? "sold_out" : state);
}

/** @param {Item} item */
export function claimableNote({ available, claimable }) {
  return claimable < available && t("{count} claimable", { count: count(claimable) });
}

/** @param {Item} item */
function availableCell(item) {
  const note = claimableNote(item);
  return h("span", {}, count(item.available), note && [h("br", {}), dim(note)]);
}

/**
 * @param {Book} book
 * @param {Item[]} items
 * @param {{isBrief?: boolean}} [options]
 */
export function itemsTable(book, items, { isBrief } = {}) {
  return table(items, [
    ["SKU", ({ sku }) => link(hrefIn(book, "items", sku), sku)],
    !isBrief && [t("State"), itemPill, "short"],
    [
      t("Stock"),
      (item) => (isBrief && (item.state !== "open" || !item.claimable) ? itemPill(item) : stockBar(item)),
      "short",
    ],
    [t("Available"), (item) => (isBrief ? availableCell(item) : count(item.available)), "number"],
    !isBrief && [t("Claimable"), ({ claimable }) => count(claimable), "number"],
    [t("Held"), ({ held }) => count(held), "number"],
    [t("Sold"), ({ sold }) => count(sold), "number"],
    !isBrief && [t("Total"), ({ total }) => count(total), "number"],
  ]);
}

/** @param {SaleVisit} visit */
export async function itemsView(visit) {
  const {
    book,
    parts,
    query: { prefix, state },
  } = visit;
  const byStock = { sold_out: { sold_out: "true" }, in_stock: { sold_out: "false" } };
  const page = await visit.list(["items"], {
    prefix,
    ...(state === "sold_out" || state === "in_stock" ? byStock[state] : { state }),
  });
  return card(
    t("Items"),
    may("admin") && [
      button(t("Add an item"), () => addItem(book)),
      button(t("Load items from a file"), () => loadItems(book)),
    ],
    queryForm(
      parts,
      t("Search"),
      searchInput("prefix", t("SKU starts with"), prefix),
      stateSelect(["in_stock", "sold_out", "open", "paused", "closed"], state),
    ),
    itemsTable(book, page.data),
    pager(visit, page, t("This sale has no items yet.")),
  );
}
