// Knows whether the page shows the present, and marks it if it does not.

import { t } from "../text/language.js";
import { dateTime } from "../text/time.js";
import { describeFailure } from "../ui/failure.js";

/** The console asks once a second, so this leaves an answer a second and a half. */
const STALE_AFTER_MS = 2500;

/** @type {number | undefined} */
let freshAt;
/** @type {unknown} */
let lastError;
let isStale = false;
let timer = setTimeout(markStale, STALE_AFTER_MS);

function markStale() {
  isStale = true;
  dispatchEvent(new Event("stale"));
}

export function markFresh() {
  [freshAt, lastError, isStale] = [Date.now(), undefined, false];
  clearTimeout(timer);
  timer = setTimeout(markStale, STALE_AFTER_MS);
}

/** @param {unknown} error */
export function markFailed(error) {
  lastError = error;
  markStale();
}

/** @returns {string[] | undefined} Sentences that say why the page is stale, if it is. */
export function staleness() {
  const cause = lastError ? describeFailure(lastError).text : t("The server does not answer.");
  return isStale
    ? [cause, freshAt ? t("The last answer came at {time}.", { time: dateTime(freshAt) }) : ""]
    : undefined;
}
