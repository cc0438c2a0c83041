// Helpers that build the page. Text always becomes a text node, so a name cannot inject markup.

import { number } from "./text.js";

/**
 * @param {string} id
 * @returns {HTMLElement}
 */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {(Node | string)[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

/**
 * @param {string} tone
 * @param {string} text
 * @returns {HTMLElement}
 */
export function pill(tone, text) {
  return element("span", { className: `pill ${tone}` }, text);
}

/**
 * Builds a table. Numbers and their headings are aligned to the right.
 * @param {string[]} headings
 * @param {(Node | string | number)[][]} rows
 * @returns {HTMLElement}
 */
export function table(headings, rows) {
  const heads = headings.map((text, column) =>
    element("th", { className: typeof rows[0]?.[column] === "number" ? "number" : "" }, text),
  );
  /** @type {(value: Node | string | number) => HTMLElement} */
  const cell = (value) =>
    typeof value === "number"
      ? element("td", { className: "number" }, number(value))
      : element("td", { title: typeof value === "string" ? value : "" }, value);
  const body = rows.map((row) => element("tr", {}, ...row.map(cell)));
  return element("table", {}, ...(heads.length ? [element("tr", {}, ...heads)] : []), ...body);
}
