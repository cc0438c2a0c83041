// Adding an item and editing one.

import { call } from "../api/client.js";
import { isSame } from "../api/json.js";
import { pathOf } from "../api/paths.js";
import { Problem } from "../api/problem.js";
import { sentences, t } from "../text/language.js";
import { count } from "../text/numbers.js";
import { word } from "../text/words.js";
import { hrefIn } from "../ui/address.js";
import { openEdit } from "../ui/edit.js";
import {
  checkField,
  choiceField,
  fieldGrid,
  metadataField,
  numberField,
  readFields,
  required,
  rowsField,
  textField,
} from "../ui/fields.js";
import { openWrite } from "../ui/write.js";
import { limitsField } from "./limits-field.js";
import { itemSettings, linesText } from "./words.js";

/** @import { Book, Item, Line } from "../api/types.js" */

/** @param {Partial<Item>} item */
function settingFields({ per_user, low_stock, limits, metadata }) {
  return {
    per_user: numberField("per_user", t("Limit per buyer"), { value: per_user, min: 1 }),
    low_stock: numberField("low_stock", t("Low-stock level"), { value: low_stock, min: 0 }),
    limits: limitsField(limits),
    metadata: metadataField(metadata),
  };
}

function usesField() {
  const help = t("Each unit also takes these units of other items. This cannot be changed later.");
  return rowsField(
    { label: t("Shared stock"), addLabel: t("Use another item"), help, values: /** @type {Line[]} */ ([]) },
    () => {
      const fields = {
        sku: required(textField("used_sku", "SKU")),
        quantity: required(numberField("used_quantity", t("Units"), { value: 1, min: 1 })),
      };
      return { fields: Object.values(fields), read: () => readFields(fields) };
    },
  );
}

/** @param {Item} item */
function askedSettings({ total, per_user, low_stock, limits, metadata, exact_codes = false, uses = [] }) {
  const used = Object.fromEntries(uses.map(({ sku, quantity }) => [sku, quantity]));
  return [total, per_user, low_stock, limits ?? [], metadata ?? {}, exact_codes, used];
}

/**
 * @param {Book} book
 * @param {Item} asked
 */
async function isStored(book, asked) {
  return isSame(askedSettings(await call(pathOf(book, "items", asked.sku))), askedSettings(asked));
}

/** @param {Book} book */
export function addItem(book) {
  const fields = {
    sku: required(textField("sku", "SKU")),
    total: required(numberField("total", t("Units"), { min: 0, help: t("0 for an item that will get codes.") })),
    ...settingFields({}),
    uses: usesField(),
    exact_codes: checkField("exact_codes", t("Its codes differ by letter case")),
  };
  const plan = () => {
    const item = readFields(fields);
    const summary = sentences(
      t("Add “{sku}” with {count} units to {name}.", { sku: item.sku, count: count(item.total), name: book.name }),
      item.uses.length > 0 && t("Each unit also takes {lines}.", { lines: linesText(item.uses) }),
    );
    return { summary, method: "POST", path: pathOf(book, "items"), body: { items: [item] } };
  };
  openWrite({
    title: t("Add an item to {name}", book),
    verb: t("Add"),
    body: fieldGrid(fields),
    subject: `add item ${pathOf(book)}`,
    plan,
    then: async ({ body, isRepeat, write }, dialog) => {
      // After a reload the inputs are empty, so the item comes from the request.
      const [item] = /** @type {{items: [Item]}} */ (write.body).items;
      if (!body.added && !(isRepeat && (await isStored(book, item)))) {
        throw new Problem(409, { code: "already_exists", what: "item", id: item.sku });
      }
      dialog.leadTo(hrefIn(book, "items", item.sku));
    },
  });
}

/**
 * @param {Book} book
 * @param {Item} item
 */
export function editItem(book, item) {
  const state = choiceField(
    "state",
    t("State"),
    ["open", "paused", "closed"].map((name) => [name, word(name)]),
    item.state,
  );
  const fields = { state, ...settingFields(item) };
  openEdit({
    title: t("Edit “{sku}” in {name}", { sku: item.sku, name: book.name }),
    verb: t("Save"),
    body: fieldGrid(fields),
    path: pathOf(book, "items", item.sku),
    record: item,
    settings: itemSettings(),
    values: () => readFields(fields),
  });
}
