// Opening, editing, freezing and erasing an account.

import { pathOf } from "../api/paths.js";
import { checkCreated } from "../books/creation.js";
import { erase } from "../books/erasure.js";
import { t } from "../text/language.js";
import { money } from "../text/numbers.js";
import { word } from "../text/words.js";
import { hrefIn } from "../ui/address.js";
import { openEdit } from "../ui/edit.js";
import { Refusal } from "../ui/failure.js";
import { choiceField, fieldGrid, metadataField, numberField, readFields, required, textField } from "../ui/fields.js";
import { hint, warning } from "../ui/parts.js";
import { openWrite } from "../ui/write.js";
import { accountSettings } from "./words.js";

/** @import { Account, Ledger } from "../api/types.js" */
/** @import { LedgerVisit } from "./frame.js" */

/**
 * @param {Ledger} ledger
 * @param {Partial<Account>} account
 */
function settingFields(ledger, { floor, ceiling, metadata }) {
  const scale = ledger.scale ?? 0;
  return {
    floor: numberField("floor", t("Floor"), {
      value: floor,
      scale,
      help: t("No payment takes the available money below it."),
    }),
    ceiling: numberField("ceiling", t("Ceiling"), {
      value: ceiling,
      scale,
      min: 0,
      help: t("No payment takes the balance above it."),
    }),
    metadata: metadataField(metadata),
  };
}

/** @param {Partial<Account>} settings */
function floorWarning({ floor }) {
  return floor === null && warning(t("Without a floor, this account can pay any amount."));
}

/** @param {LedgerVisit} visit */
export function openAccount({ book, ledger }) {
  const fields = { id: required(textField("id", t("Account"))), ...settingFields(ledger, { floor: 0 }) };
  const plan = () => {
    const { id, ...body } = readFields(fields);
    if (id === "." || id === "..") {
      throw new Refusal(t("An id cannot be only one or two dots."), fields.id.control);
    }
    return {
      summary: t("Open the account “{id}” in {name}.", { id, name: book.name }),
      method: "PUT",
      path: pathOf(book, "accounts", id),
      body,
    };
  };
  openWrite({
    title: t("Open an account in {name}", book),
    verb: t("Open an account"),
    body: fieldGrid(fields),
    ledger,
    subject: `open account ${pathOf(book)}`,
    isCreation: true,
    plan,
    warnings: () => floorWarning({ floor: fields.floor.read() }),
    then: (outcome, dialog) => {
      checkCreated(outcome, "account", outcome.body.id);
      dialog.leadTo(hrefIn(book, "accounts", outcome.body.id));
    },
  });
}

/**
 * @param {LedgerVisit} visit
 * @param {Account} account
 */
function editing({ book, ledger }, account) {
  return { ledger, path: pathOf(book, "accounts", account.id), record: account, settings: accountSettings(ledger) };
}

/**
 * @param {LedgerVisit} visit
 * @param {Account} account
 */
function namesOf({ book, ledger }, { id, balance }) {
  return { id, name: book.name, balance: money(balance, ledger) };
}

/**
 * @param {LedgerVisit} visit
 * @param {Account} account
 */
export function editAccount(visit, account) {
  const state = choiceField(
    "state",
    t("State"),
    ["open", "frozen", "closed"].map((name) => [name, word(name)]),
    account.state,
  );
  const fields = { state, ...settingFields(visit.ledger, account) };
  openEdit({
    ...editing(visit, account),
    title: t("Edit the account “{id}” in {name}", namesOf(visit, account)),
    verb: t("Save"),
    body: fieldGrid(fields),
    values: () => readFields(fields),
    warnings: floorWarning,
  });
}

/**
 * @param {LedgerVisit} visit
 * @param {Account} account
 * @param {boolean} isFrozen
 */
export function setFrozen(visit, account, isFrozen) {
  const names = namesOf(visit, account);
  openEdit({
    ...editing(visit, account),
    title: isFrozen
      ? t("Freeze the account “{id}” in {name}", names)
      : t("Unfreeze the account “{id}” in {name}", names),
    verb: isFrozen ? t("Freeze") : t("Unfreeze"),
    body: hint(t("It has {balance}. A frozen account receives money, but pays nothing.", names)),
    values: () => ({ state: isFrozen ? "frozen" : "open" }),
  });
}

/**
 * @param {LedgerVisit} visit
 * @param {Account} account
 */
export function eraseAccount(visit, account) {
  const names = namesOf(visit, account);
  const summary = t(
    "Rename the account “{id}” in {name}, and remove its metadata and that of its transfers. Its {balance} stay in it.",
    names,
  );
  erase(visit.book, { account: account.id }, { title: t("Erase the account {id}", names), summary });
}
