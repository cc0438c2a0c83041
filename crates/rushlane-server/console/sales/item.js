// One item, with its settings and its codes.

import { may } from "../api/session.js";
import { t } from "../text/language.js";
import { count } from "../text/numbers.js";
import { settingFacts } from "../ui/edit.js";
import { button, card, facts, figures } from "../ui/parts.js";
import { codesCard } from "./codes.js";
import { editItem } from "./item-dialogs.js";
import { claimableNote, itemPill } from "./items.js";
import { restock } from "./stock-dialogs.js";
import { itemSettings, linesText } from "./words.js";

/** @import { Item } from "../api/types.js" */
/** @import { SaleVisit } from "./frame.js" */

/** @param {SaleVisit} visit */
export async function itemView(visit) {
  const { book, id, read } = visit;
  /** @type {Item} */
  const item = await read(["items", id]);
  const coverage = t("of {total} · all instances", { total: count(item.total) });
  const note = claimableNote(item);
  return [
    figures([
      ["available", t("Available"), count(item.available), note ? `${note} · ${coverage}` : coverage],
      ["held", t("Held"), count(item.held), coverage],
      ["sold", t("Sold"), count(item.sold), coverage],
    ]),
    card(
      [`${t("Item")} ${item.sku}`, itemPill(item)],
      may("admin") && [
        button(t("Edit"), () => editItem(book, item)),
        button(t("Restock this item"), () => restock(book, item.sku)),
      ],
      facts([
        [t("Claimable"), count(item.claimable)],
        [t("Waiting"), item.waiting ? count(item.waiting) : ""],
        [t("Codes held back"), item.held_back ? count(item.held_back) : ""],
        [t("Shared stock"), item.uses && linesText(item.uses)],
        [t("Letter case of codes"), item.has_codes && (item.exact_codes ? t("Matters") : t("Ignored"))],
        ...settingFacts(itemSettings(), item),
      ]),
    ),
    // Only an item without units of its own can get codes.
    may("admin") && (item.has_codes || item.total === 0) && (await codesCard(visit, item)),
  ];
}
