// CSV for spreadsheets, by the rules of `rushlane export`.

/** @typedef {string | {number: string | number} | null | undefined} Cell */

/**
 * Puts an apostrophe before text that a spreadsheet would evaluate, or would change into a number. Some
 * spreadsheets start a cell at each semicolon.
 * @param {string} text
 */
function guard(text) {
  const looksLikeNumber = (/** @type {string} */ part) => /^(0\d+|\d{12,}|[\d.]+e[+-]?\d+|\d*\.\d*0)$/i.test(part);
  const parts = text
    .split(";")
    .map((part) => (/^[\s"]*[=+\-@']/.test(part) || looksLikeNumber(part) ? `'${part}` : part));
  return parts.join(";");
}

/** @param {Cell} cell */
function format(cell) {
  const text = typeof cell === "string" ? guard(cell) : String(cell?.number ?? "");
  return /[",\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

/**
 * The byte order mark makes Excel read the file as UTF-8.
 * @param {Cell[][]} rows
 */
export function csvFile(rows) {
  return new Blob(["\ufeff", ...rows.map((row) => `${row.map(format).join(",")}\r\n`)], { type: "text/csv" });
}
