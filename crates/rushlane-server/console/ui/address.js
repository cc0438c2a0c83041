// The part of the URL after `#`, which names the view: `#sales/NAME/claims?state=held`.

import { withQuery } from "../api/paths.js";

/** @import { Query } from "../api/paths.js" */
/** @import { Book } from "../api/types.js" */
/** @typedef {{parts: string[], query: Record<string, string | undefined>}} Address */

/** @returns {Address} */
export function currentAddress() {
  const [, path = "", query] = /^#?\/?([^?]*?)\/?(?:\?(.*))?$/s.exec(location.hash) ?? [];
  return { parts: path ? path.split("/").map(decode) : [], query: Object.fromEntries(new URLSearchParams(query)) };
}

/** @param {string} part */
function decode(part) {
  try {
    return decodeURIComponent(part);
  } catch {
    return part;
  }
}

/**
 * @param {string[]} parts
 * @param {Query} [query]
 */
export function href(parts, query = {}) {
  return withQuery(`#${parts.map(encodeURIComponent).join("/")}`, query);
}

/**
 * @param {Book} book
 * @param {string[]} parts
 */
export function hrefIn({ family, name }, ...parts) {
  return href([family, name, ...parts]);
}

/** Asks for the view to be read again now, such as after a write. */
export function requestRefresh() {
  dispatchEvent(new Event("refresh"));
}

/** Asks for the page to be drawn from nothing, because the key or the language has changed. */
export function requestRestart() {
  dispatchEvent(new Event("restart"));
}
