// Tables. On a narrow screen each row becomes a block, in which every cell repeats its heading.

import { h } from "./dom.js";

/** @import { Child } from "./dom.js" */
/**
 * @template T
 * @typedef {[heading: string, cell: (row: T) => Child, kind?: "number" | "short"]} Column
 */

/**
 * @template T
 * @param {T[]} rows
 * @param {(Column<T> | false)[]} columns
 * @param {(row: T) => string} [keyOf] Needed if a row has a button.
 */
export function table(rows, columns, keyOf) {
  const shown = columns.filter((column) => column !== false);
  const head = shown.map(([heading, , kind]) => h("th", { scope: "col", class: kind }, heading));
  const cellsOf = (/** @type {T} */ row) =>
    shown.map(([heading, cell, kind]) => h("td", { class: kind, "data-label": heading }, h("div", {}, cell(row))));
  const body = rows.map((row) => h("tr", { "data-key": keyOf?.(row) }, cellsOf(row)));
  return rows.length > 0 && h("table", {}, h("thead", {}, h("tr", {}, head)), h("tbody", {}, body));
}
