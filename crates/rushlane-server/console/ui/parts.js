// The small parts that every view uses.

import { t } from "../text/language.js";
import { dateTime } from "../text/time.js";
import { word } from "../text/words.js";
import { h } from "./dom.js";

/** @import { Child } from "./dom.js" */
/** @typedef {[label: string, value: Child]} Fact */

/** @param {string} state */
export function pill(state) {
  return h("span", { class: "pill", "data-tone": state }, word(state));
}

/**
 * @param {string} href
 * @param {Child} text
 */
export function link(href, text) {
  return h("a", { href, "data-key": href }, text);
}

/**
 * @param {string} label
 * @param {(event: Event) => unknown} onclick
 * @param {"primary" | "danger" | "quiet"} [kind]
 */
export function button(label, onclick, kind) {
  return h("button", { type: "button", class: kind, "data-key": label, onclick }, label);
}

/** @param {Child[]} children */
export function actions(...children) {
  return h("div", { class: "actions" }, ...children);
}

/** @param {Child[]} children */
export function dim(...children) {
  return h("span", { class: "dim" }, ...children);
}

/** @param {Child[]} children */
export function hint(...children) {
  return h("p", { class: "dim" }, ...children);
}

/** @param {Child[]} children */
export function warning(...children) {
  return h("div", { class: "notice warning" }, ...children);
}

/** @param {string | null | undefined} value */
export function time(value) {
  return value && h("time", { datetime: value }, dateTime(value));
}

/**
 * @param {Child} title
 * @param {Child} controls
 * @param {Child[]} body
 */
export function card(title, controls, ...body) {
  return h(
    "section",
    { class: "card" },
    h("div", { class: "heading" }, h("h2", {}, title), actions(controls)),
    ...body,
  );
}

/**
 * A fact without a value is left out.
 * @param {Fact[]} all
 */
export function facts(all) {
  const present = all.filter(([, value]) => value);
  return h(
    "dl",
    {},
    present.map(([label, value]) => h("div", {}, h("dt", {}, label), h("dd", {}, value))),
  );
}

/**
 * A row of large numbers. Each note says what its number covers.
 * @param {[tone: string, label: string, value: string, note?: string][]} all
 */
export function figures(all) {
  const each = all.map(([tone, label, value, note]) =>
    h(
      "div",
      { class: "figure", "data-tone": tone },
      label,
      h("b", { class: value.length > 10 && "long" }, value),
      h("small", {}, note),
    ),
  );
  return h("div", { class: "figures" }, each);
}

/**
 * @param {string} label
 * @param {[href: string, text: string, isCurrent: boolean][]} links
 */
export function tabs(label, links) {
  const each = links.map(([href, text, isCurrent]) => h("a", { href, "aria-current": isCurrent && "page" }, text));
  return h("nav", { class: "tabs", "aria-label": label }, each);
}

/** @param {object | null | undefined} value */
export function json(value) {
  return value && h("pre", {}, JSON.stringify(value, null, 2));
}

/**
 * The server's own English, which the reader can open.
 * @param {string[]} lines
 */
export function original(...lines) {
  return h(
    "details",
    {},
    h("summary", {}, t("The server's own words")),
    lines.map((line) => h("p", { lang: "en" }, line)),
  );
}
