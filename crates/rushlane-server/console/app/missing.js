// The pages for an address that leads nowhere, and for a view that cannot be read.

import { hasCode } from "../api/problem.js";
import { t } from "../text/language.js";
import { h } from "../ui/dom.js";
import { failure } from "../ui/failure.js";
import { link, warning } from "../ui/parts.js";

/** @import { Child } from "../ui/dom.js" */

/**
 * @param {string} title
 * @param {Child} body
 */
function deadEnd(title, body) {
  return [h("h1", { tabindex: -1 }, title), body, h("p", {}, link("#", t("Go to the start page")))];
}

export async function unknownAddressView() {
  return deadEnd(
    t("Not found"),
    warning(t("The console has no page at the address {address}.", { address: location.hash })),
  );
}

/** @param {unknown} error */
export function failurePage(error) {
  return deadEnd(hasCode(error, "not_found") ? t("Not found") : t("This page cannot be shown"), failure(error));
}
