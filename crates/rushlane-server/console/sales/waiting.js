// The items that buyers wait for, and the claims that wait.

import { t } from "../text/language.js";
import { count } from "../text/numbers.js";
import { hrefIn } from "../ui/address.js";
import { h } from "../ui/dom.js";
import { pager } from "../ui/lists.js";
import { card, hint, link, time } from "../ui/parts.js";
import { table } from "../ui/table.js";
import { buyerLink } from "./claims.js";
import { linesText } from "./words.js";

/** @import { Claim, Item, Page } from "../api/types.js" */
/** @import { SaleVisit } from "./frame.js" */

const ITEM_ROWS = 100;

/** @param {SaleVisit} visit */
export async function waitingView(visit) {
  const { book, list } = visit;
  /** @type {Page<Item>} */
  const items = await list(["items"], { waiting: true, limit: ITEM_ROWS, after: null });
  // Finding waiting claims means reading all claims, so that is skipped if nobody waits.
  /** @type {Page<Claim>} */
  const claims =
    items.data.length || items.next ? await list(["claims"], { state: "waiting" }) : { data: [], next: null };
  const itemsTable = table(items.data, [
    ["SKU", ({ sku }) => link(hrefIn(book, "items", sku), sku)],
    [t("Waiting"), ({ waiting = 0 }) => count(waiting), "number"],
    [t("Available"), ({ available }) => count(available), "number"],
    [t("Held"), ({ held }) => count(held), "number"],
  ]);
  return [
    itemsTable &&
      card(t("Items with a waiting list"), null, itemsTable, items.next && hint(t("More items may have one."))),
    card(
      [t("Waiting claims"), h("small", {}, t("In order of id"))],
      null,
      table(claims.data, [
        [t("Claim"), ({ id }) => link(hrefIn(book, "claims", id), id)],
        [t("Buyer"), (claim) => buyerLink(book, claim)],
        [t("Items"), ({ items: lines }) => linesText(lines)],
        claims.data.some(({ ahead }) => typeof ahead === "number") && [
          t("At most ahead"),
          ({ ahead = 0 }) => count(ahead),
          "number",
        ],
        [t("Waiting since"), ({ created_at }) => time(created_at), "short"],
        [t("Expires"), ({ expires_at }) => time(expires_at), "short"],
      ]),
      pager(visit, claims, t("Nobody is waiting.")),
    ),
  ];
}
