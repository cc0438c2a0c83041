// Shows why something failed.

import { Problem } from "../api/problem.js";
import { explain } from "../text/errors.js";
import { t } from "../text/language.js";
import { h } from "./dom.js";
import { original } from "./parts.js";

/** @import { Ledger } from "../api/types.js" */

/** The console itself refuses to go on. The message is in the language of the page. */
export class Refusal extends Error {
  /**
   * @param {string} message
   * @param {HTMLElement} [control] The input that needs a correction.
   */
  constructor(message, control) {
    super(message);
    this.control = control;
  }
}

/**
 * @param {unknown} error
 * @param {Ledger} [ledger]
 * @returns {{text: string, original?: string}}
 */
export function describeFailure(error, ledger) {
  if (error instanceof Problem) {
    return explain(error, ledger);
  }
  if (error instanceof Refusal) {
    return { text: error.message };
  }
  reportError(error);
  return { text: t("The console has a fault. Reload the page.") };
}

/**
 * @param {unknown} error
 * @param {Ledger} [ledger]
 */
export function failure(error, ledger) {
  const words = describeFailure(error, ledger);
  return h("div", { class: "notice failure" }, h("p", {}, words.text), words.original && original(words.original));
}
