// What the searches of a sale and of a ledger share.

import { Problem } from "../api/problem.js";
import { t } from "../text/language.js";
import { h } from "../ui/dom.js";
import { hint } from "../ui/parts.js";

/** @import { Child } from "../ui/dom.js" */

/**
 * For `catch`. Text that cannot be an id of some kind matches nothing of that kind.
 * @param {unknown} error
 * @returns {undefined}
 */
export function unlessNoMatch(error) {
  if (!(error instanceof Problem && [400, 404].includes(error.status))) {
    throw error;
  }
}

/**
 * @param {string} text
 * @param {(HTMLElement | false | undefined)[]} cards
 * @param {Child} [footnote]
 */
export function searchResults(text, cards, footnote) {
  const nothing = !cards.some(Boolean) && hint(t("Nothing was found. Enter the whole id; letter case matters."));
  return [h("h2", {}, t("Results for “{text}”", { text })), cards, nothing, h("div", {}, footnote)];
}
