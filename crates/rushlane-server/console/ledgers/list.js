// The list of ledgers, and creating one.

import { readPage } from "../api/pages.js";
import { pathOf } from "../api/paths.js";
import { checkReaches, currentKey, may } from "../api/session.js";
import { bookNameField, checkCreated } from "../books/creation.js";
import { t } from "../text/language.js";
import { money } from "../text/numbers.js";
import { href } from "../ui/address.js";
import { h } from "../ui/dom.js";
import { fieldGrid, numberField, readFields, required, textField } from "../ui/fields.js";
import { pager, queryForm, searchInput } from "../ui/lists.js";
import { actions, button, link, time } from "../ui/parts.js";
import { table } from "../ui/table.js";
import { openWrite } from "../ui/write.js";

/** @import { Ledger, Page } from "../api/types.js" */
/** @import { Visit } from "../app/visit.js" */

function createLedger() {
  const fields = {
    name: bookNameField(),
    currency: textField("currency", t("Currency"), { help: t("Such as CNY or points.") }),
    scale: required(numberField("scale", t("Decimals"), { value: 2, min: 0, max: 18 })),
  };
  const plan = () => {
    const { name, ...body } = readFields(fields);
    const summary = t("Create the ledger {name}, in which the amount 12345 means {example}.", {
      name,
      example: money(12345, body),
    });
    return { summary, method: "PUT", path: pathOf({ family: "ledgers", name }), body };
  };
  openWrite({
    title: t("New ledger"),
    verb: t("Create"),
    body: fieldGrid(fields),
    subject: "create ledger",
    isCreation: true,
    plan,
    then: (outcome, dialog) => {
      checkCreated(outcome, "ledger", outcome.body.name);
      dialog.leadTo(href(["ledgers", outcome.body.name]));
    },
  });
}

/** @param {Visit} visit */
export async function ledgersView(visit) {
  checkReaches("ledgers");
  const { prefix, after } = visit.query;
  /** @type {Page<Ledger>} */
  const page = /^[\w-]{0,64}$/.test(prefix ?? "")
    ? await readPage("v1/ledgers", { prefix, after }, visit.signal)
    : { data: [], next: null };
  return [
    h(
      "div",
      { class: "heading" },
      h("h1", { tabindex: -1 }, t("Ledgers")),
      actions(may("admin") && button(t("New ledger"), createLedger, "primary")),
    ),
    h(
      "section",
      { class: "card" },
      queryForm(["ledgers"], t("Search"), searchInput("prefix", t("Name starts with"), prefix)),
      table(page.data, [
        [t("Name"), ({ name }) => link(href(["ledgers", name]), name)],
        [t("Currency"), ({ currency }) => currency],
        [t("Decimals"), ({ scale }) => String(scale ?? 0), "number"],
        [t("Created"), ({ created_at }) => time(created_at), "short"],
      ]),
      pager(visit, page, currentKey()?.books ? t("There is none that this key may see.") : t("There is no ledger yet.")),
    ),
  ];
}
