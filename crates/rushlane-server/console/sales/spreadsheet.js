// The dialog that previews a spreadsheet, and then sends its rows in chunks.

import { call } from "../api/client.js";
import { newId, withQuery } from "../api/paths.js";
import { isUnanswered } from "../api/problem.js";
import { listOf, sentences, t } from "../text/language.js";
import { count } from "../text/numbers.js";
import { translateReason } from "../text/reasons.js";
import { openDialog } from "../ui/dialog.js";
import { fill, h } from "../ui/dom.js";
import { Refusal, failure } from "../ui/failure.js";
import { checkField, fieldGrid, numberField, readFields, textField } from "../ui/fields.js";
import { facts, hint, warning } from "../ui/parts.js";
import { table } from "../ui/table.js";

/** @import { Dialog } from "../ui/dialog.js" */
/** @import { Column } from "../ui/table.js" */
/**
 * @typedef {{columns: string[], problems: {line: number, reason: string}[], problem_count: number, notices: string[],
 *   encoding: string | null, sheet: string | null, other_sheets: string[]}} Reading
 */
/**
 * @template Row
 * @typedef {object} Loader
 * @property {"items" | "codes"} kind
 * @property {string} title
 * @property {string} help
 * @property {Column<Row>[]} columns
 * @property {(rows: Row[]) => string} summarise
 * @property {(rows: Row[]) => Row[]} [order]
 * @property {(rows: Row[], id: string) => Promise<Receipt>} send Safe to repeat.
 */
/** @typedef {{added: number, existing: number, merged?: object[]}} Receipt `existing` includes the merged codes. */

const MAX_FILE_BYTES = 8 << 20;
const PREVIEW_ROWS = 5;
const CHUNK_ROWS = 1000;

/** The titles of the loads that lost an answer and have not finished since. */
const interrupted = new Set();

/** @param {string} english */
function readable(english) {
  return translateReason(english) ?? h("span", { lang: "en" }, english);
}

/** @param {Reading} reading */
function describeReading({ columns, sheet, other_sheets, encoding, notices }) {
  return [
    facts([
      [t("Columns"), listOf(columns)],
      [t("Sheet"), sheet],
      [t("Other sheets"), listOf(other_sheets)],
      [t("Encoding"), encoding],
    ]),
    notices.map((notice) => h("div", { class: "dim" }, readable(notice))),
  ];
}

/** @param {Reading} reading */
function describeProblems({ problems, problem_count }) {
  const lines = problems.map(({ line, reason }) =>
    h("li", {}, t("Line {line}", { line }), " ", readable(reason)),
  );
  return warning(
    h("p", {}, t("Rows that cannot be loaded: {count}", { count: count(problem_count) })),
    h("ul", {}, lines),
  );
}

/**
 * Sending one file. After an error it continues with the chunk that failed, under the same id.
 * @template Row
 */
class Upload {
  id = newId();
  sent = 0;
  added = 0;
  existing = 0;
  merged = 0;

  /**
   * @param {Loader<Row>} loader
   * @param {Row[]} rows
   * @param {boolean} hasProblems
   */
  constructor(loader, rows, hasProblems) {
    this.loader = loader;
    this.rows = loader.order?.(rows) ?? rows;
    this.hasProblems = hasProblems;
  }

  get progress() {
    return t("Sent {sent} of {count} rows.", { sent: count(this.sent), count: count(this.rows.length) });
  }

  /** @param {Dialog} dialog */
  async finish(dialog) {
    while (this.sent < this.rows.length) {
      if (dialog.signal.aborted) {
        throw new Refusal(
          t("Stopped after {sent} rows. Load the file again to add the rest.", { sent: count(this.sent) }),
        );
      }
      dialog.say(hint(this.progress));
      const chunk = this.rows.slice(this.sent, this.sent + CHUNK_ROWS);
      const { added, existing, merged = [] } = await this.#send(chunk);
      this.sent += chunk.length;
      this.added += added;
      this.existing += existing - merged.length;
      this.merged += merged.length;
    }
    const wasInterrupted = interrupted.delete(this.loader.title);
    return sentences(
      t("Added: {added}. Already there and left unchanged: {existing}.", {
        added: count(this.added),
        existing: count(this.existing),
      }),
      wasInterrupted && this.existing > 0 && t("The earlier attempt may have added those that were already there."),
      this.merged > 0 &&
        t(
          "Codes that differ from another only in letter case: {count}. They count as that one, unless the item has exact_codes.",
          { count: count(this.merged) },
        ),
    );
  }

  /** @param {Row[]} chunk */
  async #send(chunk) {
    try {
      return await this.loader.send(chunk, `${this.id}-${this.sent}`);
    } catch (error) {
      if (isUnanswered(error)) {
        interrupted.add(this.loader.title);
      }
      throw error;
    }
  }
}

/**
 * @template Row
 * @param {Loader<Row>} loader
 */
export function openSpreadsheet(loader) {
  const { kind, title, help, columns, summarise } = loader;
  const options = {
    sheet: textField("sheet", t("Sheet")),
    encoding: textField("encoding", t("Encoding"), { help: t("Such as gbk or utf-8.") }),
    header_line: numberField("header_line", t("Line of the headings"), { min: 0 }),
    ...(kind === "codes" && { column: textField("column", t("Column of the codes")) }),
  };
  const picker = h("input", { type: "file", name: "file", accept: ".csv,.tsv,.txt,.xlsx,.xls,.ods" });
  const skip = checkField("skip", t("Load the other rows anyway"));
  const preview = h("div", { class: "review" });
  /** @type {Upload<Row> | undefined} */
  let upload;
  let reading = new AbortController();
  /** @type {unknown[]} */
  let lastInputs = [];

  const readFile = async () => {
    // An option reports its change when it loses the focus, which may be to a click on the submit button.
    const values = Array.from(inputs.querySelectorAll("input"), (input) => input.files?.[0] ?? input.value);
    if (values.every((value, index) => value === lastInputs[index])) {
      return;
    }
    lastInputs = values;
    reading.abort();
    reading = new AbortController();
    const [signal, file] = [AbortSignal.any([reading.signal, dialog.signal]), picker.files?.[0]];
    upload = undefined;
    dialog.say();
    dialog.review();
    fill(preview, file && hint(t("Working…")));
    try {
      if (file && file.size > MAX_FILE_BYTES) {
        throw new Refusal(t("The file is larger than 8 MiB. Split it, or use the command rushlane sale."));
      }
      if (file) {
        const path = withQuery(`console/api/spreadsheets/${kind}`, { name: file.name, ...readFields(options) });
        const answer = await call(path, { method: "POST", body: file, signal, isSlow: true });
        signal.throwIfAborted();
        show(answer, answer[kind]);
      }
    } catch (error) {
      if (!signal.aborted) {
        fill(preview, failure(error));
      }
    }
  };

  /** @type {(answer: Reading, rows: Row[]) => void} */
  const show = (answer, rows) => {
    upload = new Upload(loader, rows, answer.problem_count > 0);
    Object.assign(skip.control, { checked: false });
    const more =
      rows.length > PREVIEW_ROWS && hint(t("Further rows: {count}", { count: count(rows.length - PREVIEW_ROWS) }));
    fill(
      preview,
      describeReading(answer),
      table(rows.slice(0, PREVIEW_ROWS), columns),
      more,
      upload.hasProblems && [describeProblems(answer), skip.node],
    );
    dialog.review();
  };

  const submit = async () => {
    if (!upload?.rows.length) {
      throw new Refusal(t("Choose a file that has rows to load."), picker);
    }
    if (upload.hasProblems && !skip.read()) {
      throw new Refusal(t("Correct the file, or tick the box to skip those rows."), skip.control);
    }
    return upload.finish(dialog);
  };

  const review = () =>
    upload && [h("p", { class: "summary" }, summarise(upload.rows)), upload.sent > 0 && hint(upload.progress)];
  const inputs = h(
    "div",
    { class: "review", onchange: readFile },
    h("label", {}, h("span", {}, t("CSV, TSV, xlsx, xls or ods file")), picker, h("small", {}, help)),
    h("details", {}, h("summary", {}, t("How to read the file")), fieldGrid(options)),
  );
  const dialog = openDialog({ title, verb: t("Load"), body: [inputs, preview], isRepeatable: true, review, submit });
}
