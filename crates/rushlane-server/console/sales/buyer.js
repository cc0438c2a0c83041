// One buyer's claims in a sale, newest first.

import { MAX_PAGE_ROWS } from "../api/pages.js";
import { may } from "../api/session.js";
import { erase } from "../books/erasure.js";
import { t } from "../text/language.js";
import { count } from "../text/numbers.js";
import { pager } from "../ui/lists.js";
import { button, card, facts } from "../ui/parts.js";
import { claimsTable } from "./claims.js";

/** @import { Claim, Page } from "../api/types.js" */
/** @import { SaleVisit } from "./frame.js" */

/** @param {SaleVisit} visit */
export async function buyerView(visit) {
  const { book, id: user } = visit;
  /** @type {[Page<Claim>, Page<Claim>]} */
  const [page, all] = await Promise.all([
    visit.list(["claims"], { user, order: "desc" }),
    visit.read(["claims"], { user, limit: MAX_PAGE_ROWS }),
  ]);
  const amount = (/** @type {number | bigint} */ value) =>
    all.next ? t("at least {count}", { count: count(value) }) : count(value);
  /** @type {(states: string[], field: "quantity" | "refunded") => string} */
  const units = (states, field) => {
    const lines = all.data.filter(({ state }) => states.includes(state)).flatMap(({ items }) => items);
    return amount(lines.reduce((sum, line) => sum + BigInt(line[field] ?? 0), 0n));
  };
  const names = { user, name: book.name, count: amount(all.data.length) };
  const erasure = {
    title: t("Erase the buyer {user}", names),
    summary: t(
      "Remove the id, identities and metadata of “{user}” from {name}. Claims affected: {count}. Their units stay.",
      names,
    ),
  };
  return card(
    `${t("Buyer")} ${user}`,
    may("admin") && all.data.length > 0 && button(t("Erase"), () => erase(book, { user }, erasure), "danger"),
    facts([
      [t("Claims"), names.count],
      [t("Units held"), units(["held"], "quantity")],
      [t("Units bought"), units(["confirmed", "refunded"], "quantity")],
      [t("Units refunded"), units(["confirmed", "refunded"], "refunded")],
    ]),
    claimsTable(book, page.data),
    pager(visit, page, t("This buyer has no claims in this sale.")),
  );
}
