// The language of the page. The source has the English text, and chinese.js has its translation.

import { CHINESE } from "./chinese.js";

/** @typedef {keyof typeof CHINESE} Phrase */

let language = localStorage.getItem("language") ?? (navigator.language.startsWith("zh") ? "zh-CN" : "en");

export function currentLanguage() {
  return language === "zh-CN" ? language : "en";
}

export function switchLanguage() {
  language = currentLanguage() === "en" ? "zh-CN" : "en";
  localStorage.setItem("language", language);
}

/**
 * Text after a `|` only tells two meanings apart. A noun that follows the number 1 becomes singular.
 * @param {string} phrase
 * @param {Record<string, string | number>} values
 */
function inEnglish(phrase, values) {
  const countedNoun = /\{(\w+)\} (?:\w+ )?(?:code|decimal|item|row|unit)s\b/g;
  return phrase
    .replace(/\|.*/, "")
    .replace(countedNoun, (plural, name) => (String(values[name]) === "1" ? plural.slice(0, -1) : plural));
}

/**
 * Translates a phrase and fills in its `{names}`.
 * @param {Phrase} phrase
 * @param {Record<string, string | number>} [values]
 */
export function t(phrase, values = {}) {
  const text = currentLanguage() === "en" ? inEnglish(phrase, values) : CHINESE[phrase];
  return text.replace(/\{(\w+)\}/g, (_, name) => String(values[name] ?? ""));
}

/** @param {string[]} parts */
export function listOf(parts) {
  return parts.join(currentLanguage() === "en" ? ", " : "、");
}

/** @param {(string | false | undefined)[]} parts */
export function sentences(...parts) {
  return parts.filter(Boolean).join(currentLanguage() === "en" ? " " : "");
}
