// The filters above a list and the paging below it. Both live in the address.

import { t } from "../text/language.js";
import { word } from "../text/words.js";
import { href, requestRefresh } from "./address.js";
import { h } from "./dom.js";
import { hint, link } from "./parts.js";

/** @import { Page } from "../api/types.js" */
/** @import { Address } from "./address.js" */

/**
 * The API has no cursor that leads back, so this remembers from which page each one was reached.
 * @type {Map<string, string>}
 */
const previousPages = new Map();

/**
 * A form that opens the view `parts` with its values as the query.
 * @param {string[]} parts
 * @param {string} verb
 * @param {HTMLElement[]} controls
 */
export function queryForm(parts, verb, ...controls) {
  const onsubmit = (/** @type {SubmitEvent & {target: HTMLFormElement}} */ event) => {
    event.preventDefault();
    const values = [...new FormData(event.target)].map(([name, value]) => [name, String(value).trim()]);
    // `patch` then leaves the controls alone, although the next text may already be typed.
    for (const [name, value] of values) {
      event.target.querySelector(`[name=${name}]`)?.setAttribute("data-value", value ?? "");
    }
    const target = href(parts, Object.fromEntries(values));
    if (target === location.hash) {
      requestRefresh();
    }
    location.hash = target;
  };
  return h("form", { class: "query", onsubmit }, controls, h("button", {}, verb));
}

/**
 * @param {string} name
 * @param {string} label
 * @param {string | undefined} value
 */
export function searchInput(name, label, value) {
  return h("input", {
    name,
    value,
    type: "search",
    placeholder: label,
    "aria-label": label,
    autocomplete: "off",
    maxlength: 128,
  });
}

/**
 * @param {string[]} states
 * @param {string | undefined} value
 */
export function stateSelect(states, value) {
  const options = states.map((state) => h("option", { value: state }, word(state)));
  const onchange = (/** @type {{target: HTMLSelectElement}} */ { target }) => target.form?.requestSubmit();
  return h(
    "select",
    { name: "state", value, "aria-label": t("State"), onchange },
    h("option", { value: "" }, t("Any state")),
    options,
  );
}

/**
 * @param {Address} address
 * @param {Page<unknown>} page
 * @param {string} emptyText For a list that has nothing at all.
 */
export function pager({ parts, query }, { data, next }, emptyText) {
  const { after, ...filters } = query;
  const pageAfter = (/** @type {string | undefined} */ cursor) => href(parts, { ...filters, after: cursor });
  if (next) {
    previousPages.set(pageAfter(next), pageAfter(after));
  }
  const previous = previousPages.get(pageAfter(after));
  const isFiltered = Object.values(filters).some(Boolean);
  const whyEmpty = next
    ? t("No match so far. The next page continues the search.")
    : after
      ? t("There is no more.")
      : isFiltered
        ? t("Nothing matches.")
        : emptyText;
  const links = [
    after && link(pageAfter(undefined), t("First page")),
    previous && h("a", { href: previous, rel: "prev" }, t("Previous")),
    next && h("a", { href: pageAfter(next), rel: "next" }, t("Next")),
  ];
  return [!data.length && hint(whyEmpty), links.some(Boolean) && h("div", { class: "pager" }, links)];
}
