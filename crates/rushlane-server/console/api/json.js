// JSON that keeps every digit of a number, also where a JavaScript number cannot.

/** @typedef {{rawJSON: string}} ExactNumber */

/** @type {JSON & {rawJSON?: (text: string) => ExactNumber}} */
const json = JSON;

/**
 * A number that would be rounded becomes an `ExactNumber`, which `JSON.stringify` writes back unchanged.
 * @param {string} text
 * @returns {any}
 */
export function parseJson(text) {
  return json.parse(text, (_, value, /** @type {{source?: string}} */ { source = "" } = {}) => {
    const isRounded = typeof value === "number" && /^-?[\d.]{16,}$/.test(source) && String(value) !== source;
    return isRounded && json.rawJSON ? json.rawJSON(source) : value;
  });
}

/**
 * Treats a missing value, null and an empty list as equal, because the API omits empty fields.
 * @param {unknown} left
 * @param {unknown} right
 */
export function isSame(left, right) {
  return canonical(left) === canonical(right);
}

/** @param {unknown} value */
function canonical(value) {
  const text = JSON.stringify(value ?? null, (_, part) => {
    const isPlainObject = part?.constructor === Object;
    return isPlainObject ? Object.fromEntries(Object.entries(part).sort(([a], [b]) => (a < b ? -1 : 1))) : part;
  });
  return text === "[]" ? "null" : text;
}
