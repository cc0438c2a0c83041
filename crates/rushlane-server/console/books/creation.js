// What creating a sale, a ledger and an account share.

import { Problem } from "../api/problem.js";
import { t } from "../text/language.js";
import { required, textField } from "../ui/fields.js";

/** @import { Outcome } from "../ui/write.js" */

export function bookNameField() {
  const rule = t("use 1 to 64 of the characters A-Z, a-z, 0-9, _ and -.");
  return required(textField("name", t("Name"), { check: (text) => !/^[\w-]{1,64}$/.test(text) && rule }));
}

/**
 * The API answers 200 if the same thing exists with the same settings. Only after a lost answer is that a success.
 * @param {Outcome} outcome
 * @param {string} what
 * @param {string} id
 */
export function checkCreated({ status, isRepeat }, what, id) {
  if (status !== 201 && !isRepeat) {
    throw new Problem(409, { code: "already_exists", what, id });
  }
}
