// The dialog that edits a sale, an item or an account. It sends only what the operator has changed. If
// someone else has edited the record meanwhile, it shows their change and asks again.

import { call } from "../api/client.js";
import { isSame } from "../api/json.js";
import { hasCode } from "../api/problem.js";
import { t } from "../text/language.js";
import { openDialog } from "./dialog.js";
import { h } from "./dom.js";
import { Refusal } from "./failure.js";
import { warning } from "./parts.js";

/** @import { Dialog, DialogOptions } from "./dialog.js" */
/** @import { Child } from "./dom.js" */
/** @typedef {Record<string, any>} Values */
/** @typedef {Record<string, [label: string, show: (value: any) => string]>} Settings By the API's field name. */
/**
 * @typedef {object} EditOptions
 * @property {string} path
 * @property {Values} record As the operator saw it.
 * @property {Settings} settings
 * @property {() => Values} values Reads the inputs.
 * @property {boolean} [needsVersion] Not for items and accounts, whose version changes with every sale or payment.
 * @property {(changes: Values) => Child} [warnings]
 * @property {(current: Values) => void} [check] Throws a `Refusal` if the edit no longer makes sense.
 */

/**
 * @param {Settings} settings
 * @param {Values} before
 * @param {Values} after
 */
function differences(settings, before, after) {
  const changed = Object.entries(settings).filter(([name]) => !isSame(before[name], after[name]));
  const lines = changed.map(([name, [label, show]]) =>
    t("{label}: {before} → {after}", { label, before: show(before[name]), after: show(after[name]) }),
  );
  return (
    lines.length > 0 &&
    h(
      "ul",
      { class: "summary" },
      lines.map((line) => h("li", {}, line)),
    )
  );
}

/** @param {Omit<DialogOptions, "submit" | "review"> & EditOptions} options */
export function openEdit({ path, record, settings, values, needsVersion, warnings, check, ...options }) {
  let seen = record;
  const changes = () =>
    Object.fromEntries(Object.entries(values()).filter(([name, value]) => !isSame(record[name], value)));
  const review = () => [differences(settings, seen, { ...seen, ...changes() }), warnings?.(changes())];

  /** @type {(dialog: Dialog) => Promise<string | undefined>} */
  const submit = async (dialog) => {
    const body = changes();
    if (!Object.keys(body).length) {
      throw new Refusal(t("You have changed nothing."));
    }
    const success = t("Done: {summary}", { summary: options.title });
    const current = await call(path);
    // This is also how an attempt ends whose predecessor took effect without an answer.
    if (!differences(settings, current, { ...current, ...body })) {
      return success;
    }
    check?.(current);
    const theirs = differences(settings, seen, current);
    seen = current;
    if (theirs && dialog.signal.aborted) {
      throw new Refusal(t("Someone else has just changed this. Try again."));
    }
    if (theirs) {
      dialog.say(
        warning(
          h("p", {}, t("Someone else has changed this since you opened it:")),
          theirs,
          h("p", {}, t("Confirm again to go on.")),
        ),
      );
      return undefined;
    }
    try {
      await call(path, { method: "PATCH", body, version: needsVersion ? current.version : undefined });
      return success;
    } catch (error) {
      return hasCode(error, "version_mismatch") ? submit(dialog) : Promise.reject(error);
    }
  };

  openDialog({ ...options, isRepeatable: true, review, submit });
}

/**
 * @param {Settings} settings
 * @param {Values} record
 * @returns {import("./parts.js").Fact[]}
 */
export function settingFacts(settings, record) {
  return Object.entries(settings).map(([name, [label, show]]) => [label, show(record[name])]);
}
