// Writes that were sent and not answered. They outlive their dialog and a reload, so that the next
// attempt repeats the same request under the same id and cannot take effect twice.

import { send } from "./client.js";
import { parseJson } from "./json.js";
import { Problem } from "./problem.js";

/** @typedef {{summary: string, method: string, path: string, body?: object}} Write */

/** @param {string} subject */
const storageKey = (subject) => `unanswered ${subject}`;

/**
 * @param {string} subject
 * @returns {Write | null}
 */
export function unansweredWrite(subject) {
  return parseJson(sessionStorage.getItem(storageKey(subject)) ?? "null");
}

/**
 * @param {string} subject
 * @param {Write} write
 */
export function forgetWrite(subject, write) {
  // A late answer must not remove a later write.
  if (unansweredWrite(subject)?.path === write.path) {
    sessionStorage.removeItem(storageKey(subject));
  }
}

/**
 * Sends the write, and remembers it for as long as its outcome is unknown.
 * @param {string} subject
 * @param {Write} write
 */
export async function sendRemembered(subject, write) {
  const isRepeat = unansweredWrite(subject)?.path === write.path;
  sessionStorage.setItem(storageKey(subject), JSON.stringify(write));
  try {
    const answer = await send(write.path, write);
    forgetWrite(subject, write);
    return answer;
  } catch (error) {
    if (error instanceof Problem && !error.isOutcomeUnknown) {
      // A repeat that was turned away before the book saw it says nothing about the first attempt.
      const isTurnedAway = error.isTemporary || error.status === 401 || error.status === 403;
      if (!(isRepeat && isTurnedAway)) {
        forgetWrite(subject, write);
      }
    }
    throw error;
  }
}
