// The input for the limits by period and identity of a sale or an item.

import { t } from "../text/language.js";
import { word } from "../text/words.js";
import { choiceField, numberField, required, rowsField, textField } from "../ui/fields.js";

/** @import { Limit } from "../api/types.js" */

/** @param {Limit[]} values */
export function limitsField(values = []) {
  const help = t("Count by user, by all, or by an identity that each claim carries, such as phone.");
  const check = (/** @type {string} */ text) =>
    !/^[a-z0-9_]{1,32}$/.test(text) && t("use 1 to 32 of the characters a-z, 0-9 and _.");
  /** @type {[string, string][]} */
  const periods = ["hour", "day", "week", "month"].map((period) => [period, word(period)]);
  return rowsField({ label: t("Further limits"), addLabel: t("Add a limit"), help, values }, (limit) => {
    const by = required(textField("by", t("Counted by"), { value: limit?.by ?? "user", check }));
    const max = required(numberField("max", t("Most units"), { value: limit?.max, min: 1 }));
    const period = choiceField("period", t("Period"), [["", t("in the whole sale")], ...periods], limit?.period);
    /** @type {() => Limit} */
    const read = () => ({ by: by.read(), max: max.read(), period: period.read() ?? undefined });
    return { fields: [by, max, period], read };
  });
}
