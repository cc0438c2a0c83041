// The dialog for one write. It says what will happen, and after a lost answer it offers only the same
// request again.

import { hasCode } from "../api/problem.js";
import { forgetWrite, sendRemembered, unansweredWrite } from "../api/unanswered.js";
import { sentences, t } from "../text/language.js";
import { lostAnswerAdvice, openDialog } from "./dialog.js";
import { h } from "./dom.js";
import { button, warning } from "./parts.js";

/** @import { Write } from "../api/unanswered.js" */
/** @import { Dialog, DialogOptions } from "./dialog.js" */
/** @import { Child } from "./dom.js" */
/**
 * @typedef {object} WriteOptions
 * @property {string} subject The same for every dialog that does this to this target.
 * @property {() => Write} plan Reads the inputs.
 * @property {() => Child} [warnings]
 * @property {() => void} [check] Throws a `Refusal` if the operator has not yet agreed.
 * @property {boolean} [isCreation] Whether the operator chose the name, which may have existed before.
 * @property {(outcome: Outcome, dialog: Dialog) => string | void | Promise<void>} [then] May return its own
 *   message of success.
 * @property {(error: unknown) => unknown} [clarify] May replace an error with a clearer one.
 */
/** @typedef {{status: number, body: any, isRepeat: boolean, write: Write}} Outcome */

/** @param {Omit<DialogOptions, "submit" | "review"> & WriteOptions} options */
export function openWrite({ subject, plan, warnings, check, isCreation, then, clarify, ...options }) {
  let unanswered = unansweredWrite(subject);

  const showUnanswered = (/** @type {Write | null} */ write) => {
    unanswered = write;
    dialog.inputs.hidden = Boolean(write);
    dialog.submitButton.textContent = write ? t("Send again") : options.verb;
    dialog.review();
  };

  const giveUp = (/** @type {Write} */ write) => {
    forgetWrite(subject, write);
    dialog.say();
    showUnanswered(null);
    dialog.submitButton.focus();
  };

  const review = () => {
    const write = unanswered;
    if (!write) {
      return [h("p", { class: "summary" }, plan().summary), warnings?.()];
    }
    const discard = button(t("I have checked it; start a new request"), () => giveUp(write));
    return [h("p", { class: "summary" }, write.summary), warning(lostAnswerAdvice(), discard)];
  };

  const submit = async () => {
    const [isRepeat, write] = [Boolean(unanswered), unanswered ?? plan()];
    if (!isRepeat) {
      check?.();
    }
    try {
      const answer = await sendRemembered(subject, write).catch((error) => {
        const isDeletedByFirstAttempt = isRepeat && write.method === "DELETE" && hasCode(error, "deleted");
        return isDeletedByFirstAttempt ? { status: 200, body: {} } : Promise.reject(clarify?.(error) ?? error);
      });
      const isReplay = isRepeat && write.method === "PUT" && answer.status === 200;
      const success = await then?.({ ...answer, isRepeat, write }, dialog);
      const replayNote = isCreation
        ? t("It already existed with these settings, perhaps from the first attempt.")
        : t("The first attempt had taken effect, so nothing was done twice.");
      return sentences(success ?? t("Done: {summary}", { summary: write.summary }), isReplay && replayNote);
    } finally {
      showUnanswered(unansweredWrite(subject));
    }
  };

  const dialog = openDialog({ ...options, review, submit });
  showUnanswered(unanswered);
}
