// One claim, with its history and what support can do about it.

import { may } from "../api/session.js";
import { ALL_REFUNDS, historyCard } from "../books/history.js";
import { listOf, t } from "../text/language.js";
import { count } from "../text/numbers.js";
import { hrefIn } from "../ui/address.js";
import { button, card, facts, json, link, pill, time } from "../ui/parts.js";
import { table } from "../ui/table.js";
import { confirmClaim, refundClaim, releaseClaim } from "./claim-dialogs.js";
import { buyerLink } from "./claims.js";
import { claimState, linesText } from "./words.js";

/** @import { Claim, Page, Refund } from "../api/types.js" */
/** @import { SaleVisit } from "./frame.js" */

/** @param {Refund} refund */
function describeRefund({ id, items, restock }) {
  const codes = listOf(items.flatMap((line) => line.codes ?? []));
  return [linesText(items), codes, restock ? t("back on sale") : t("not back on sale"), id].filter(Boolean).join(" · ");
}

/** @param {SaleVisit} visit */
export async function claimView(visit) {
  const { book, id, read } = visit;
  /** @type {Claim} */
  const claim = await read(["claims", id]);
  const { state, items } = claim;
  /** @type {Page<Refund>} */
  const refunds = items.some((line) => line.refunded)
    ? await read(["claims", id, "refunds"], ALL_REFUNDS)
    : { data: [], next: null };
  const controls = [
    may("settle") && ["held", "expired"].includes(state) && button(t("Confirm"), () => confirmClaim(book, claim)),
    may("settle") &&
      ["held", "waiting", "entered"].includes(state) &&
      button(t("Release"), () => releaseClaim(book, claim)),
    may("refund") && state === "confirmed" && button(t("Refund|verb"), () => refundClaim(book, claim)),
  ];
  return [
    card(
      [`${t("Claim")} ${claim.id}`, pill(claimState(claim))],
      controls,
      facts([
        [t("Buyer"), buyerLink(book, claim)],
        [t("Expires"), state !== "expired" && time(claim.expires_at)],
        [t("At most ahead"), typeof claim.ahead === "number" && count(claim.ahead)],
        [t("Won in the draw"), claim.draw],
        [t("Identities"), listOf(Object.entries(claim.identities ?? {}).map(([name, value]) => `${name}: ${value}`))],
        [t("Metadata"), json(claim.metadata)],
      ]),
      table(items, [
        ["SKU", ({ sku }) => link(hrefIn(book, "items", sku), sku)],
        [t("Units"), ({ quantity }) => count(quantity), "number"],
        [t("Refunded"), ({ refunded = 0 }) => count(refunded), "number"],
        items.some((line) => line.codes) && [t("Codes"), ({ codes = [] }) => listOf(codes)],
      ]),
    ),
    historyCard(visit, claim, refunds, describeRefund),
  ];
}
