// Confirming, releasing and refunding a claim.

import { newId, pathOf } from "../api/paths.js";
import { listOf, sentences, t } from "../text/language.js";
import { count } from "../text/numbers.js";
import { word } from "../text/words.js";
import { Refusal } from "../ui/failure.js";
import { checkField, choiceField, fieldGrid, numberField, required } from "../ui/fields.js";
import { openWrite } from "../ui/write.js";
import { buyerText, claimState, linesText } from "./words.js";

/** @import { Book, Claim, Line } from "../api/types.js" */

/**
 * @param {Book} book
 * @param {Claim} claim
 * @param {Line[]} lines
 */
function namesOf(book, claim, lines) {
  return { id: claim.id, buyer: buyerText(claim), name: book.name, lines: linesText(lines) };
}

/**
 * The claim may have changed since the dialog opened, so the result comes from the answer.
 * @param {Book} book
 * @param {Claim} claim
 */
function resultOf(book, claim) {
  return t("{state}: {lines} of the claim “{id}” by {buyer} in {name}.", {
    ...namesOf(book, claim, claim.items),
    state: word(claimState(claim)),
  });
}

/**
 * Inputs for a part of some lines. They start with all of it.
 * @param {Line[]} lines
 */
function partFields(lines) {
  const rows = lines.map(({ sku, quantity: max, codes = [] }) => {
    const label = t("Units of “{sku}”", { sku });
    /** @type {[string, string][]} */
    const choices = codes.map((code) => [code, code]);
    return {
      sku,
      quantity: required(
        numberField("quantity", label, { value: max, min: 0, max, help: t("At most {max}.", { max: count(max) }) }),
      ),
      code: codes.length > 1 && choiceField("code", t("Including this code"), [["", t("Any")], ...choices]),
    };
  });
  const read = () => {
    const all = rows.map((row) => ({ sku: row.sku, quantity: row.quantity.read(), code: row.code && row.code.read() }));
    const chosen = all.filter(({ quantity }) => quantity > 0);
    if (!chosen.length) {
      throw new Refusal(t("Enter more than 0."), rows[0]?.quantity.control);
    }
    // A line that names a code must have one unit.
    const items = chosen.flatMap(({ sku, quantity, code }) =>
      code
        ? [
            { sku, quantity: 1, code },
            { sku, quantity: quantity - 1 },
          ]
        : [{ sku, quantity }],
    );
    const codes = listOf(chosen.flatMap(({ code }) => code || []));
    return {
      chosen,
      items: items.filter(({ quantity }) => quantity > 0),
      codesNote: codes && t("This includes {codes}.", { codes }),
    };
  };
  return { fields: rows.flatMap(({ quantity, code }) => [quantity, code]), read };
}

/**
 * @param {Book} book
 * @param {Claim} claim
 */
export function confirmClaim(book, claim) {
  const [path, isExpired] = [pathOf(book, "claims", claim.id, "confirm"), claim.state === "expired"];
  const part = partFields(claim.items);
  const plan = () => {
    const { chosen, items, codesNote } = part.read();
    const summary = sentences(
      t("Confirm {lines} of the claim “{id}” by {buyer} in {name}.", namesOf(book, claim, chosen)),
      codesNote,
      isExpired && t("Its hold has expired, so it takes the units again if they are available."),
      linesText(chosen) !== linesText(claim.items) && t("The rest goes back on sale."),
    );
    return { summary, method: "POST", path, body: isExpired ? { reacquire: true } : { items } };
  };
  openWrite({
    title: t("Confirm the claim {id}", { id: claim.id }),
    verb: t("Confirm"),
    body: !isExpired && fieldGrid(part.fields),
    subject: path,
    plan,
    then: ({ body }) => resultOf(book, body),
  });
}

/**
 * @param {Book} book
 * @param {Claim} claim
 */
export function releaseClaim(book, claim) {
  const path = pathOf(book, "claims", claim.id, "release");
  const summary = t("Release {lines} of the claim “{id}” by {buyer} in {name}.", namesOf(book, claim, claim.items));
  openWrite({
    title: t("Release the claim {id}", { id: claim.id }),
    verb: t("Release"),
    isDangerous: true,
    subject: path,
    plan: () => ({ summary, method: "POST", path }),
    then: ({ body }) => resultOf(book, body),
  });
}

/**
 * @param {Book} book
 * @param {Claim} claim
 */
export function refundClaim(book, claim) {
  const left = claim.items.map((line) => ({ ...line, quantity: line.quantity - (line.refunded ?? 0) }));
  const part = partFields(left.filter(({ quantity }) => quantity > 0));
  const restock = checkField("restock", t("Put the units back on sale"));
  const plan = () => {
    const { chosen, items, codesNote } = part.read();
    const summary = sentences(
      t("Refund {lines} of the claim “{id}” by {buyer} in {name}.", namesOf(book, claim, chosen)),
      codesNote,
      restock.read() ? t("The units go back on sale.") : t("The units do not go back on sale."),
    );
    return {
      summary,
      method: "PUT",
      path: pathOf(book, "claims", claim.id, "refunds", newId()),
      body: { items, restock: restock.read() },
    };
  };
  openWrite({
    title: t("Refund the claim {id}", { id: claim.id }),
    verb: t("Refund|verb"),
    isDangerous: true,
    body: fieldGrid([...part.fields, restock]),
    subject: pathOf(book, "claims", claim.id, "refunds"),
    plan,
  });
}
