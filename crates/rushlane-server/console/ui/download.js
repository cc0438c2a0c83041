// Saves lists and files to the operator's computer.

import { readAll } from "../api/pages.js";
import { t } from "../text/language.js";
import { count } from "../text/numbers.js";
import { openTask } from "./dialog.js";
import { h } from "./dom.js";
import { hint } from "./parts.js";

/** @import { Query } from "../api/paths.js" */

const KEEP_FILE_MS = 60_000;

/**
 * @param {string} name
 * @param {Blob} file
 */
export function saveFile(name, file) {
  const href = URL.createObjectURL(file);
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), KEEP_FILE_MS);
}

/**
 * Reads every page of a list and saves it. Closing the dialog stops it.
 * @param {{title: string, name: string, path: string, query?: Query, format: (rows: any[]) => Blob}} download
 */
export function downloadList({ title, name, path, query = {}, format }) {
  const task = openTask({ title, verb: t("Download") }, async (dialog) => {
    const rows = await readAll(path, query, dialog.signal, (read) =>
      dialog.say(hint(t("Read so far: {count}", { count: count(read) }))),
    );
    saveFile(name, format(rows));
    return t("Saved {name}. Records: {count}.", { name, count: count(rows.length) });
  });
  task.submitButton.click();
}
