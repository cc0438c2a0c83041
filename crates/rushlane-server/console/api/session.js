// The API key of this tab, and what it may do.

import { Problem } from "./problem.js";

/** @import { Family, Key } from "./types.js" */

/** @type {Key | undefined} */
let key;

export function secret() {
  return sessionStorage.getItem("key") ?? "";
}

/**
 * Session storage forgets the secret when the tab closes. The unanswered writes of one key must not
 * pass to the next.
 * @param {string} text
 */
export function setSecret(text) {
  if (text !== secret()) {
    sessionStorage.clear();
  }
  sessionStorage.setItem("key", text);
  key = undefined;
}

export function currentKey() {
  return key;
}

/** @param {Key | undefined} description */
export function setCurrentKey(description) {
  key = description;
}

/**
 * @param {"read" | "settle" | "refund" | "admin"} scope
 * @param {Key | undefined} holder
 */
export function may(scope, holder = key) {
  return holder?.scopes.some((it) => it === scope || it === "admin") ?? false;
}

/**
 * Whether the key reaches any book of the family.
 * @param {Family} family
 */
export function reaches(family) {
  const matches = (/** @type {string} */ pattern) =>
    pattern.startsWith(`${family}/`) || (pattern.endsWith("*") && family.startsWith(pattern.slice(0, -1)));
  return key?.books?.some(matches) ?? true;
}

/**
 * The API gives such a key an empty list, which would look as if there were no books.
 * @param {Family} family
 */
export function checkReaches(family) {
  if (!reaches(family)) {
    throw new Problem(403, { code: "forbidden" });
  }
}
