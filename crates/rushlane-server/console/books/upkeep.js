// Auditing, archiving and deleting a book.

import { call, fetchFile } from "../api/client.js";
import { pathOf } from "../api/paths.js";
import { Problem } from "../api/problem.js";
import { may } from "../api/session.js";
import { t } from "../text/language.js";
import { count, money } from "../text/numbers.js";
import { word } from "../text/words.js";
import { openTask } from "../ui/dialog.js";
import { h } from "../ui/dom.js";
import { saveFile } from "../ui/download.js";
import { Refusal } from "../ui/failure.js";
import { textField } from "../ui/fields.js";
import { button, card, facts, hint, original } from "../ui/parts.js";
import { openWrite } from "../ui/write.js";

/** @import { Book, Ledger } from "../api/types.js" */
/** @import { Fact } from "../ui/parts.js" */
/** @typedef {{ok: boolean, entries: number, totals: Record<string, number>, problems: string[], warnings: string[]}} Audit */

/**
 * @param {Audit} audit
 * @param {Ledger} [ledger]
 */
function auditReport({ ok, entries, totals, problems, warnings }, ledger) {
  /** @type {Fact[]} */
  const sums = Object.entries(totals).map(([name, value]) => [
    word(name),
    ledger && ["balance", "held"].includes(name) ? money(value, ledger) : count(value),
  ]);
  const findings = [...problems, ...warnings];
  return [
    h(
      "p",
      { class: "verdict", "data-tone": ok ? "won" : "failed" },
      ok ? t("The books balance") : t("The books do not balance"),
    ),
    facts([[t("Journal entries"), count(entries)], ...sums]),
    findings.length > 0 && original(...findings),
  ];
}

/**
 * @param {Book} book
 * @param {Ledger} [ledger]
 */
function audit(book, ledger) {
  const body = hint(t("This recomputes the book from its journal and changes nothing. A large book takes a while."));
  openTask({ title: t("Audit {name}", book), verb: t("Run audit"), body }, async (dialog) => {
    dialog.say(hint(t("Working…")));
    dialog.say(
      auditReport(await call(pathOf(book, "verify"), { method: "POST", isSlow: true, signal: dialog.signal }), ledger),
    );
    return undefined;
  });
}

/** @param {Book} book */
function archive(book) {
  const body = hint(
    t("This saves the book's journal as one file, which rushlane restore can read. Later writes are not in it."),
  );
  openTask({ title: t("Archive {name}", book), verb: t("Download"), body }, async (dialog) => {
    dialog.say(hint(t("Working…")));
    const name = `${book.name}.rushlane`;
    saveFile(name, await fetchFile(`console/api/archives/${book.family}/${book.name}`, dialog.signal));
    return t("Saved {name}.", { name });
  });
}

export function heldObstacle() {
  return t("This sale cannot be deleted while it has holds. Confirm or release them under Claims, or let them expire.");
}

/** @param {Book} book */
function remove(book) {
  const name = textField("name", t("Type {name} to confirm", book));
  const summary = t("Delete {name} with all its records. Its name can never be used again.", book);
  openWrite({
    title: t("Delete {name}", book),
    verb: t("Delete"),
    isDangerous: true,
    body: name.node,
    subject: `delete ${pathOf(book)}`,
    plan: () => ({ summary, method: "DELETE", path: pathOf(book) }),
    check: () => {
      if (name.read() !== book.name) {
        throw new Refusal(t("That is not the name."), name.control);
      }
    },
    clarify: (error) =>
      error instanceof Problem && error.fields.state === "held" ? new Refusal(heldObstacle()) : error,
    then: (_, dialog) => {
      dialog.leadTo(`#${book.family}`);
      return t("{name} has been deleted.", book);
    },
  });
}

/**
 * @param {Book} book
 * @param {{ledger?: Ledger, mayDelete: boolean, deletionRule: string}} options
 */
export function upkeepCard(book, { ledger, mayDelete, deletionRule }) {
  const controls = [
    button(t("Run audit"), () => audit(book, ledger)),
    button(t("Archive"), () => archive(book)),
    mayDelete && button(t("Delete"), () => remove(book), "danger"),
  ];
  return may("admin") && card(t("Upkeep"), controls, hint(deletionRule));
}
