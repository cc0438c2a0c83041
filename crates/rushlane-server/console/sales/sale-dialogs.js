// Creating a sale, editing its settings and changing its state.

import { pathOf } from "../api/paths.js";
import { bookNameField, checkCreated } from "../books/creation.js";
import { t } from "../text/language.js";
import { LOCAL_ZONE, dateTime, isPast, isTimeZone } from "../text/time.js";
import { href } from "../ui/address.js";
import { openEdit } from "../ui/edit.js";
import { Refusal } from "../ui/failure.js";
import { fieldGrid, numberField, readFields, required, textField, timeField } from "../ui/fields.js";
import { hint, warning } from "../ui/parts.js";
import { openWrite } from "../ui/write.js";
import { limitsField } from "./limits-field.js";
import { linesText, saleSettings } from "./words.js";

/** @import { Book, Sale } from "../api/types.js" */

const MAX_HOLD_SECONDS = 366 * 86_400;

/** @param {Partial<Sale>} sale */
function settingFields({ starts_at, ends_at, hold_seconds, per_user, limits, timezone = LOCAL_ZONE }) {
  // The server's list of zones may be newer than the browser's.
  const check = (/** @type {string} */ zone) =>
    zone !== timezone && !isTimeZone(zone) && t("enter a time zone such as Asia/Shanghai.");
  const holdHelp = t("Empty confirms each claim at once.");
  return {
    starts_at: timeField("starts_at", t("Start"), { value: starts_at, help: t("Empty starts it at once.") }),
    ends_at: timeField("ends_at", t("End"), { value: ends_at, help: t("Empty never ends it.") }),
    hold_seconds: numberField("hold_seconds", t("Seconds to pay"), {
      value: hold_seconds,
      min: 1,
      max: MAX_HOLD_SECONDS,
      help: holdHelp,
    }),
    per_user: numberField("per_user", t("Limit per buyer"), {
      value: per_user,
      min: 1,
      help: t("For all items together."),
    }),
    limits: limitsField(limits),
    timezone: required(textField("timezone", t("Time zone of the limits"), { value: timezone, check })),
  };
}

/** @param {Partial<Sale>} window */
function windowWarnings({ starts_at, ends_at }) {
  return [
    starts_at &&
      isPast(starts_at) &&
      warning(t("The start, {time}, is in the past. Buyers can claim at once.", { time: dateTime(starts_at) })),
    ends_at &&
      isPast(ends_at) &&
      warning(t("The end, {time}, is in the past. Nobody can claim.", { time: dateTime(ends_at) })),
  ];
}

export function createSale() {
  const name = bookNameField();
  const sku = textField("sku", t("First item's SKU"), { help: t("You can add more, or load a file, afterwards.") });
  const total = numberField("total", t("Its units"), { min: 0 });
  const settings = settingFields({});
  const source = textField("draw", t("Source of a draw's seed"), {
    help: t("Only for a draw: a public value that nobody knows before the end."),
  });
  name.node.classList.add("wide");

  const plan = () => {
    const [book, firstSku, { starts_at, ...others }, drawSource] = [
      name.read(),
      sku.read(),
      readFields(settings),
      source.read(),
    ];
    const items =
      firstSku === null && total.read() === null ? [] : [{ sku: required(sku).read(), total: required(total).read() }];
    const summary = t("Create the sale {name}. Start: {start}. Items: {items}.", {
      name: book,
      start: starts_at ? dateTime(starts_at) : t("At once"),
      items: linesText(items.map((item) => ({ sku: item.sku, quantity: item.total }))) || t("None"),
    });
    const body = { items, starts_at, ...others, draw: drawSource && { source: drawSource } };
    return { summary, method: "PUT", path: pathOf({ family: "sales", name: book }), body };
  };

  openWrite({
    title: t("New sale"),
    verb: t("Create"),
    body: fieldGrid([name, sku, total, ...Object.values(settings), source]),
    subject: "create sale",
    isCreation: true,
    plan,
    warnings: () => windowWarnings(readFields(settings)),
    then: (outcome, dialog) => {
      checkCreated(outcome, "sale", outcome.body.name);
      dialog.leadTo(href(["sales", outcome.body.name]));
    },
  });
}

/**
 * @param {Book} book
 * @param {Sale} sale
 */
export function editSale(book, sale) {
  const fields = settingFields(sale);
  openEdit({
    title: t("Edit the sale {name}", book),
    verb: t("Save"),
    body: fieldGrid(fields),
    path: pathOf(book),
    record: sale,
    settings: saleSettings(),
    needsVersion: true,
    values: () => readFields(fields),
    warnings: windowWarnings,
  });
}

/**
 * @param {Book} book
 * @param {Sale} sale
 * @param {"open" | "paused" | "closed"} state
 */
export function changeState(book, sale, state) {
  const words = {
    open: {
      title: t("Resume the sale {name}", book),
      verb: t("Resume"),
      effect: t("Buyers can claim again, between the start and the end."),
    },
    paused: {
      title: t("Pause the sale {name}", book),
      verb: t("Pause"),
      effect: t("New claims are refused until you resume. Holds can still be confirmed."),
    },
    closed: {
      title: t("Close the sale {name}", book),
      verb: t("Close the sale"),
      effect: t("New claims are refused, and waiting claims expire. Holds can still be confirmed."),
    },
  }[state];
  openEdit({
    ...words,
    body: hint(words.effect),
    isDangerous: state === "closed",
    path: pathOf(book),
    record: sale,
    settings: saleSettings(),
    needsVersion: true,
    values: () => ({ state }),
    check: (current) => {
      if (current.state === "closed") {
        throw new Refusal(t("Someone else has closed the sale {name}.", book));
      }
    },
  });
}
