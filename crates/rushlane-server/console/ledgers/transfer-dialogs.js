// Confirming, releasing and refunding a transfer.

import { newId, pathOf } from "../api/paths.js";
import { may } from "../api/session.js";
import { sentences, t } from "../text/language.js";
import { money } from "../text/numbers.js";
import { word } from "../text/words.js";
import { Refusal } from "../ui/failure.js";
import { checkField, fieldGrid, numberField, required } from "../ui/fields.js";
import { openWrite } from "../ui/write.js";
import { legsOf, partiesText, transferState } from "./words.js";

/** @import { Ledger, Leg, Transfer } from "../api/types.js" */
/** @import { LedgerVisit } from "./frame.js" */

/**
 * The transfer may have changed since the dialog opened, so the result comes from the answer.
 * @param {Ledger} ledger
 * @param {Transfer} transfer
 */
function resultOf(ledger, transfer) {
  return t("{state}: {amount} of the transfer “{id}” in {name}: {parties}.", {
    state: word(transferState(transfer)),
    amount: money(transfer.amount, ledger),
    id: transfer.id,
    name: ledger.name,
    parties: partiesText(legsOf(transfer).filter(({ amount }) => amount > 0)),
  });
}

/**
 * Inputs for a part of each leg. They start with all of it.
 * @param {Ledger} ledger
 * @param {Leg[]} legs
 */
function partFields(ledger, legs) {
  const rows = legs.map((leg, index) => {
    const options = {
      value: leg.amount,
      scale: ledger.scale ?? 0,
      min: 0,
      max: leg.amount,
      help: t("At most {max}.", { max: money(leg.amount, ledger) }),
    };
    return { ...leg, leg: index, field: required(numberField("amount", partiesText([leg]), options)) };
  });
  const read = () => {
    const chosen = rows.map((row) => ({ ...row, amount: row.field.read() })).filter(({ amount }) => amount > 0);
    if (!chosen.length) {
      throw new Refusal(t("Enter more than 0."), rows[0]?.field.control);
    }
    const sum = chosen.reduce((all, { amount }) => all + amount, 0);
    const body = legs.length > 1 ? { legs: chosen.map(({ leg, amount }) => ({ leg, amount })) } : { amount: sum };
    return { body, sum, names: { amount: money(sum, ledger), parties: partiesText(chosen), name: ledger.name } };
  };
  return { fields: rows.map(({ field }) => field), read };
}

/**
 * @param {LedgerVisit} visit
 * @param {Transfer} transfer
 */
export function confirmTransfer({ book, ledger }, transfer) {
  const { id } = transfer;
  const [path, isExpired] = [pathOf(book, "transfers", id, "confirm"), transfer.state === "expired"];
  const part = partFields(ledger, legsOf(transfer));
  const plan = () => {
    const { body, sum, names } = part.read();
    const summary = sentences(
      t("Pay {amount} of the transfer “{id}” in {name}: {parties}.", { ...names, id }),
      isExpired && t("Its hold has expired, so it is paid only if the money is there."),
      sum < transfer.amount && t("The rest is free again."),
    );
    return { summary, method: "POST", path, body: isExpired ? { reacquire: true } : body };
  };
  openWrite({
    title: t("Confirm the transfer {id}", { id }),
    verb: t("Confirm"),
    body: !isExpired && fieldGrid(part.fields),
    ledger,
    subject: path,
    plan,
    then: ({ body }) => resultOf(ledger, body),
  });
}

/**
 * @param {LedgerVisit} visit
 * @param {Transfer} transfer
 */
export function releaseTransfer({ book, ledger }, transfer) {
  const path = pathOf(book, "transfers", transfer.id, "release");
  const names = {
    id: transfer.id,
    name: book.name,
    amount: money(transfer.amount, ledger),
    parties: partiesText(legsOf(transfer)),
  };
  const summary = t("Release {amount} of the transfer “{id}” in {name}: {parties}. Nothing is paid.", names);
  openWrite({
    title: t("Release the transfer {id}", names),
    verb: t("Release"),
    isDangerous: true,
    ledger,
    subject: path,
    plan: () => ({ summary, method: "POST", path }),
    then: ({ body }) => resultOf(ledger, body),
  });
}

/**
 * @param {LedgerVisit} visit
 * @param {Transfer} transfer
 */
export function refundTransfer({ book, ledger }, transfer) {
  const { id } = transfer;
  const part = partFields(
    ledger,
    legsOf(transfer).map((leg) => ({ ...leg, from: leg.to, to: leg.from, amount: leg.amount - leg.refunded })),
  );
  const force = checkField("force", t("Chargeback: ignore floors and freezes"));
  const plan = () => {
    const { body, names } = part.read();
    const summary = sentences(
      t("Refund {amount} of the transfer “{id}” in {name}: {parties}.", { ...names, id }),
      force.read() && t("It is a chargeback, so it can take an account below its floor."),
    );
    return {
      summary,
      method: "PUT",
      path: pathOf(book, "transfers", id, "refunds", newId()),
      body: { ...body, force: force.read() },
    };
  };
  openWrite({
    title: t("Refund the transfer {id}", { id }),
    verb: t("Refund|verb"),
    isDangerous: true,
    body: fieldGrid([...part.fields, may("admin") && force]),
    ledger,
    subject: pathOf(book, "transfers", id, "refunds"),
    plan,
  });
}
