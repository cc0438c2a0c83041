// Looks one text up as a claim, a buyer, a SKU and a code.

import { may } from "../api/session.js";
import { searchResults, unlessNoMatch } from "../books/search.js";
import { t } from "../text/language.js";
import { href, hrefIn } from "../ui/address.js";
import { card, link } from "../ui/parts.js";
import { claimsTable } from "./claims.js";
import { codesTable } from "./codes.js";
import { itemsTable } from "./items.js";

/** @import { Code, Item, Page } from "../api/types.js" */
/** @import { SaleVisit } from "./frame.js" */

const CLAIM_ROWS = 5;
/** Each item has codes of its own, so one search asks only this many. */
const ITEMS_PER_SEARCH = 10;

/**
 * @param {SaleVisit} visit
 * @param {string} code
 * @returns {Promise<Page<Code & {sku: string}>>}
 */
async function findCode({ list, read }, code) {
  /** @type {Page<Item>} */
  const { data, next } = await list(["items"], { has_codes: true, limit: ITEMS_PER_SEARCH });
  const lookUp = async (/** @type {Item} */ { sku }) => {
    /** @type {Page<Code> | undefined} */
    const found = await read(["items", sku, "codes"], { code }).catch(unlessNoMatch);
    return found?.data.map((it) => ({ ...it, sku })) ?? [];
  };
  return { data: (await Promise.all(data.map(lookUp))).flat(), next };
}

/** @param {SaleVisit} visit */
export async function findInSaleView(visit) {
  const {
    book,
    parts,
    read,
    query: { q = "" },
  } = visit;
  if (!q) {
    return searchResults(q, []);
  }
  const [claim, claims, item, codes] = await Promise.all([
    read(["claims", q]).catch(unlessNoMatch),
    read(["claims"], { user: q, order: "desc", limit: CLAIM_ROWS }).catch(unlessNoMatch),
    read(["items", q]).catch(unlessNoMatch),
    may("admin") ? findCode(visit, q) : undefined,
  ]);
  const cards = [
    claim && card(t("Claim"), null, claimsTable(book, [claim])),
    claims?.data.length > 0 &&
      card(t("Buyer"), link(hrefIn(book, "buyers", q), t("All about this buyer")), claimsTable(book, claims.data)),
    item && card(t("Item"), null, itemsTable(book, [item])),
    codes && codes.data.length > 0 && card(t("Code"), null, codesTable(book, codes.data)),
  ];
  return searchResults(
    q,
    cards,
    codes?.next && link(href(parts, { q, after: codes.next }), t("Look for this code in further items")),
  );
}
