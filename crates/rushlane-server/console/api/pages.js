// Reads lists page by page.

import { call } from "./client.js";
import { withQuery } from "./paths.js";

/** @import { Query } from "./paths.js" */
/** @import { Page } from "./types.js" */

export const PAGE_ROWS = 25;
export const MAX_PAGE_ROWS = 1000;
const MAX_EMPTY_PAGES = 4;

/**
 * Reads one page. A filtered page can be empty although more follow, so a few of those are skipped.
 * @param {string} path
 * @param {Query} query
 * @param {AbortSignal} signal
 * @returns {Promise<Page<any>>}
 */
export async function readPage(path, query, signal) {
  let page = await call(withQuery(path, { limit: PAGE_ROWS, ...query }), { signal });
  for (let skipped = 0; !page.data.length && page.next && skipped < MAX_EMPTY_PAGES; skipped++) {
    page = await call(withQuery(path, { limit: PAGE_ROWS, ...query, after: page.next }), { signal });
  }
  return page;
}

/**
 * Reads a whole list, for a download.
 * @param {string} path
 * @param {Query} query
 * @param {AbortSignal} signal
 * @param {(count: number) => void} onProgress
 * @returns {Promise<any[]>}
 */
export async function readAll(path, query, signal, onProgress) {
  const all = [];
  let after = null;
  do {
    const page = await readPage(path, { ...query, after, limit: MAX_PAGE_ROWS }, signal);
    all.push(...page.data);
    onProgress(all.length);
    after = page.next;
  } while (after);
  return all;
}
