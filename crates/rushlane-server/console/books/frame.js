// What surrounds every view of one book: its name, its actions, its tabs and its search.

import { call } from "../api/client.js";
import { readPage } from "../api/pages.js";
import { pathOf, withQuery } from "../api/paths.js";
import { Problem } from "../api/problem.js";
import { t } from "../text/language.js";
import { hrefIn } from "../ui/address.js";
import { h } from "../ui/dom.js";
import { failure } from "../ui/failure.js";
import { queryForm, searchInput } from "../ui/lists.js";
import { actions, tabs } from "../ui/parts.js";

/** @import { Query } from "../api/paths.js" */
/** @import { Book, Family, Page } from "../api/types.js" */
/** @import { Visit } from "../app/visit.js" */
/** @import { Child } from "../ui/dom.js" */
/**
 * @typedef {object} BookAccess
 * @property {Book} book
 * @property {string} id The id in the address, such as that of a claim.
 * @property {(parts: string[], query?: Query) => Promise<any>} read
 * @property {(parts: string[], query?: Query) => Promise<Page<any>>} list Reads the page that the address names.
 */
/** @typedef {Visit & BookAccess} BookVisit */

/**
 * @param {Family} family
 * @param {Visit} visit
 * @returns {BookVisit}
 */
export function bookVisit(family, visit) {
  const {
    parts: [, name = "", , id = ""],
    query: { after },
    signal,
  } = visit;
  const book = { family, name };
  return {
    ...visit,
    book,
    id,
    read: async (parts, query = {}) => call(withQuery(pathOf(book, ...parts), query), { signal }),
    list: async (parts, query = {}) => readPage(pathOf(book, ...parts), { after, ...query }, signal),
  };
}

/**
 * For `catch`. A lasting refusal, such as that of a missing claim, is shown inside the frame.
 * @param {unknown} error
 */
export function refusalOrThrow(error) {
  if (error instanceof Problem && !error.isTemporary && error.status !== 401) {
    return failure(error);
  }
  throw error;
}

/**
 * @param {BookVisit} visit
 * @param {{status: Child, controls: Child, sections: [part: string, label: string][], findLabel: string}} frame
 * @param {Child} content
 */
export function bookFrame({ book, parts, query }, { status, controls, sections, findLabel }, content) {
  const [, , current = ""] = parts;
  const links = tabs(
    book.name,
    sections.map(([part, label]) => [part ? hrefIn(book, part) : hrefIn(book), label, part === current]),
  );
  const find = queryForm([book.family, book.name, "find"], t("Find"), searchInput("q", findLabel, query.q));
  find.role = "search";
  return [
    h("div", { class: "heading" }, h("h1", { tabindex: -1 }, book.name), status, actions(controls)),
    h("div", { class: "sections" }, links, find),
    h("div", { class: "page", "data-key": JSON.stringify(parts) }, content),
  ];
}
