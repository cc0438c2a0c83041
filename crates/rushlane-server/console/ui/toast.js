// Short messages about what has just happened.

import { t } from "../text/language.js";
import { byId, h } from "./dom.js";
import { button } from "./parts.js";

const SUCCESS_MS = 8000;

/**
 * A failure stays until it is dismissed.
 * @param {string} text
 * @param {"success" | "failure"} kind
 */
export function toast(text, kind = "success") {
  /** @type {HTMLElement} */
  const node = h(
    "div",
    { class: `notice ${kind}` },
    h("p", {}, text),
    button(t("Dismiss"), () => node.remove(), "quiet"),
  );
  byId("toasts").querySelector(".success")?.remove();
  byId("toasts").append(node);
  if (kind === "success") {
    setTimeout(() => node.remove(), SUCCESS_MS);
  }
}
