// Adding or withdrawing units, now or at a set time.

import { newId, pathOf } from "../api/paths.js";
import { sentences, t } from "../text/language.js";
import { count } from "../text/numbers.js";
import { dateTime, isPast } from "../text/time.js";
import { Refusal } from "../ui/failure.js";
import { fieldGrid, numberField, readFields, required, textField, timeField } from "../ui/fields.js";
import { warning } from "../ui/parts.js";
import { openWrite } from "../ui/write.js";
import { deltasText } from "./words.js";

/** @import { Adjustment, Book } from "../api/types.js" */

/**
 * @param {Book} book
 * @param {string} [knownSku]
 */
export function restock(book, knownSku) {
  const fields = {
    sku: required(textField("sku", "SKU", { value: knownSku })),
    delta: required(numberField("delta", t("Units to add"), { help: t("A negative number withdraws units.") })),
    at: timeField("at", t("Time"), { help: t("Empty applies it at once.") }),
  };
  const plan = () => {
    const { sku, delta, at } = readFields(fields);
    if (delta === 0) {
      throw new Refusal(t("You have changed nothing."), fields.delta.control);
    }
    const values = { count: count(Math.abs(delta)), sku, name: book.name };
    const summary = sentences(
      delta > 0
        ? t("Add {count} units of “{sku}” to {name}.", values)
        : t("Withdraw {count} units of “{sku}” from {name}.", values),
      at !== null && t("It applies at {time}.", { time: dateTime(at) }),
    );
    return {
      summary,
      method: "PUT",
      path: pathOf(book, "adjustments", newId()),
      body: { items: [{ sku, delta }], at },
    };
  };
  const warnings = () => {
    const at = fields.at.read();
    return at && isPast(at) && warning(t("That time is in the past, so it applies at once."));
  };
  openWrite({
    title: t("Restock {name}", book),
    verb: t("Restock"),
    body: fieldGrid(fields),
    subject: `restock ${pathOf(book)}`,
    plan,
    warnings,
    // A timed withdrawal takes only the units that are left.
    then: ({ body: { items, applied = items } }) =>
      applied && deltasText(applied) !== deltasText(items)
        ? t("Only this was applied: {change}.", { change: deltasText(applied) || t("None") })
        : undefined,
  });
}

/**
 * @param {Book} book
 * @param {Adjustment} adjustment
 */
export function cancelAdjustment(book, { id, items, at, created_at }) {
  const path = pathOf(book, "adjustments", id, "cancel");
  const summary = t("Cancel {change} in {name}, planned for {time}.", {
    change: deltasText(items),
    name: book.name,
    time: dateTime(at ?? created_at),
  });
  openWrite({
    title: t("Cancel a stock change of {name}", book),
    verb: t("Cancel the change"),
    isDangerous: true,
    subject: path,
    plan: () => ({ summary, method: "POST", path }),
  });
}
