// A modal form. Each dialog is an element of its own and keeps its own target, so neither a change of the
// view nor another dialog's late answer can affect it.

import { isUnanswered } from "../api/problem.js";
import { t } from "../text/language.js";
import { requestRefresh } from "./address.js";
import { fill, h } from "./dom.js";
import { Refusal, describeFailure, failure } from "./failure.js";
import { actions, button, warning } from "./parts.js";
import { toast } from "./toast.js";

/** @import { Ledger } from "../api/types.js" */
/** @import { Child } from "./dom.js" */
/**
 * @typedef {object} DialogOptions
 * @property {string} title It names the target.
 * @property {string} verb
 * @property {Child} [body]
 * @property {boolean} [isDangerous]
 * @property {boolean} [isRepeatable] Whether to offer the same submission again after a lost answer.
 * @property {Ledger} [ledger] If errors are about money.
 * @property {() => Child} [review] Says what submitting would do. It is called after every input.
 * @property {(dialog: Dialog) => Promise<string | undefined>} submit Returns the message of success, or
 *   nothing to keep the dialog open.
 */

let opened = 0;

export function lostAnswerAdvice() {
  const advice = t(
    "This request got no answer, so it may have taken effect. Send it again to find out. It cannot take effect twice.",
  );
  return h("p", {}, advice);
}

export class Dialog {
  #options;
  #closing = new AbortController();
  #isBusy = false;
  #offersRepeat = false;
  #review = h("div", { class: "review", "aria-live": "polite" });
  #message = h("div", { class: "message", role: "alert" });

  /** @param {DialogOptions} options */
  constructor(options) {
    const { title, verb, body, isDangerous } = options;
    const titleId = `dialog-title-${++opened}`;
    const cancel = button(t("Close|dialog"), () => this.close(), "quiet");
    this.#options = options;
    this.inputs = h("fieldset", {}, body);
    this.submitButton = h("button", { class: isDangerous ? "danger" : "primary" }, verb);
    const onsubmit = (/** @type {Event} */ event) => {
      event.preventDefault();
      void this.#submit();
    };
    const oninput = () => {
      this.#withdrawRepeat();
      this.review();
    };
    const form = h(
      "form",
      { novalidate: true, onsubmit, oninput },
      h("h2", { id: titleId }, title),
      this.inputs,
      this.#review,
      this.#message,
      actions(cancel, this.submitButton),
    );
    this.element = h("dialog", { "aria-labelledby": titleId, onclose: () => this.close() }, form);
    document.body.append(this.element);
    this.review();
    this.element.showModal();
  }

  /** Aborted when the dialog closes. */
  get signal() {
    return this.#closing.signal;
  }

  close() {
    this.#closing.abort();
    this.element.close();
    this.element.remove();
  }

  /** @param {Child[]} children */
  say(...children) {
    fill(this.#message, ...children);
  }

  /**
   * Opens a view, unless the operator has closed the dialog and gone on to other work.
   * @param {string} href
   */
  leadTo(href) {
    if (!this.signal.aborted) {
      location.hash = href;
    }
  }

  review() {
    try {
      fill(this.#review, this.#options.review?.());
    } catch (error) {
      if (!(error instanceof Refusal)) {
        throw error;
      }
      // The complaint waits for the submission, because the operator may still be typing.
      fill(this.#review);
    }
  }

  async #submit() {
    if (this.#isBusy) {
      return;
    }
    this.#setBusy(true);
    this.#withdrawRepeat();
    this.say();
    try {
      const success = await this.#options.submit(this);
      if (success) {
        this.close();
        toast(success);
      }
    } catch (error) {
      this.#fail(error);
    }
    this.#setBusy(false);
    this.review();
    this.#message.scrollIntoView({ block: "nearest" });
    requestRefresh();
  }

  #withdrawRepeat() {
    if (this.#offersRepeat) {
      this.#offersRepeat = false;
      this.submitButton.textContent = this.#options.verb;
      this.say();
    }
  }

  /** @param {boolean} isBusy */
  #setBusy(isBusy) {
    this.#isBusy = isBusy;
    // A disabled button would lose the focus.
    this.submitButton.ariaDisabled = String(isBusy);
  }

  /** @param {unknown} error */
  #fail(error) {
    const { title, ledger, isRepeatable } = this.#options;
    if (this.signal.aborted) {
      toast(t("{label}: {reason}", { label: title, reason: describeFailure(error, ledger).text }), "failure");
      return;
    }
    this.#offersRepeat = Boolean(isRepeatable) && isUnanswered(error);
    this.say(failure(error, ledger), this.#offersRepeat && warning(lostAnswerAdvice()));
    if (this.#offersRepeat) {
      this.submitButton.textContent = t("Send again");
    }
    if (error instanceof Refusal) {
      error.control?.focus();
    }
  }
}

/** @param {DialogOptions} options */
export function openDialog(options) {
  return new Dialog(options);
}

/**
 * For a dialog that only reads, and whose work ends when it is closed.
 * @param {Omit<DialogOptions, "submit">} options
 * @param {DialogOptions["submit"]} work
 */
export function openTask(options, work) {
  const submit = (/** @type {Dialog} */ dialog) =>
    work(dialog).catch((error) => (dialog.signal.aborted ? undefined : Promise.reject(error)));
  return new Dialog({ ...options, submit });
}
