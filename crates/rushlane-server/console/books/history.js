// The history of one claim or transfer, newest first.

import { MAX_PAGE_ROWS, PAGE_ROWS } from "../api/pages.js";
import { t } from "../text/language.js";
import { count } from "../text/numbers.js";
import { pager } from "../ui/lists.js";
import { card, dim, pill, time, warning } from "../ui/parts.js";
import { table } from "../ui/table.js";

/** @import { Hold, Page } from "../api/types.js" */
/** @import { BookVisit } from "./frame.js" */
/** @typedef {{state: string, at?: string, text?: string}} Step */

/** The API lists refunds by id, so they are read at once and sorted here. */
export const ALL_REFUNDS = { limit: MAX_PAGE_ROWS };

/**
 * @template {{created_at: string}} Refund
 * @param {BookVisit} visit
 * @param {Hold} hold
 * @param {Page<Refund>} refunds
 * @param {(refund: Refund) => string} describe
 */
export function historyCard(visit, hold, refunds, describe) {
  const byTime = refunds.data.toSorted((a, b) => Date.parse(a.created_at) - Date.parse(b.created_at));
  /** @type {(Step | false)[]} */
  const oldestFirst = [
    { state: hold.state === "refused" ? "refused" : "created", at: hold.created_at },
    ["confirmed", "refunded"].includes(hold.state) && { state: "confirmed", at: hold.confirmed_at },
    hold.state === "expired" && { state: "expired", at: hold.expires_at },
    hold.state === "released" && { state: "released" },
    ...byTime.map((refund) => ({ state: "refund", at: refund.created_at, text: describe(refund) })),
  ];
  const steps = oldestFirst.filter((step) => step !== false).reverse();
  const start = Number(visit.query.after) || 0;
  const end = start + PAGE_ROWS;
  const page = { data: steps.slice(start, end), next: end < steps.length ? String(end) : null };
  return card(
    t("History"),
    null,
    refunds.next && warning(t("Only {count} of the refunds are shown.", { count: count(refunds.data.length) })),
    table(page.data, [
      [t("Time"), ({ at }) => time(at) ?? dim(t("Not recorded")), "short"],
      [t("Step"), ({ state }) => pill(state), "short"],
      [t("Details"), ({ text }) => text],
    ]),
    pager(visit, page, ""),
  );
}
