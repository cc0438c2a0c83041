// Lists of claims.

import { t } from "../text/language.js";
import { hrefIn } from "../ui/address.js";
import { h } from "../ui/dom.js";
import { pager, queryForm, stateSelect } from "../ui/lists.js";
import { card, dim, link, pill, time } from "../ui/parts.js";
import { table } from "../ui/table.js";
import { buyerText, claimState, linesText, refundedText } from "./words.js";

/** @import { Book, Claim } from "../api/types.js" */
/** @import { SaleVisit } from "./frame.js" */

const STATES = ["held", "confirmed", "refunded", "expired", "released", "waiting", "entered"];

/**
 * @param {Book} book
 * @param {Claim} claim
 */
export function buyerLink(book, claim) {
  return claim.user ? link(hrefIn(book, "buyers", claim.user), claim.user) : dim(buyerText(claim));
}

/**
 * @param {Book} book
 * @param {Claim[]} claims
 */
export function claimsTable(book, claims) {
  return table(claims, [
    [t("Claim"), ({ id }) => link(hrefIn(book, "claims", id), id)],
    [t("State"), (claim) => pill(claimState(claim)), "short"],
    [t("Buyer"), (claim) => buyerLink(book, claim)],
    [t("Items"), ({ items }) => linesText(items)],
    [t("Refunded"), ({ items }) => refundedText(items)],
    [t("Created"), ({ created_at }) => time(created_at), "short"],
  ]);
}

/** @param {SaleVisit} visit */
export async function claimsView(visit) {
  const { state, draw } = visit.query;
  const page = await visit.list(["claims"], { state, draw });
  return card(
    [draw ? t("Winners of {id}", { id: draw }) : t("Claims"), h("small", {}, t("In order of id"))],
    null,
    queryForm(
      visit.parts,
      t("Search"),
      stateSelect(STATES, state),
      h("input", { type: "hidden", name: "draw", value: draw }),
    ),
    claimsTable(visit.book, page.data),
    pager(visit, page, t("There are no claims.")),
  );
}
