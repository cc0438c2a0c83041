// The list of sales.

import { call } from "../api/client.js";
import { readPage } from "../api/pages.js";
import { pathOf } from "../api/paths.js";
import { checkReaches, currentKey, may } from "../api/session.js";
import { t } from "../text/language.js";
import { count } from "../text/numbers.js";
import { noteServerTime } from "../text/time.js";
import { href } from "../ui/address.js";
import { h } from "../ui/dom.js";
import { pager, queryForm, searchInput, stateSelect } from "../ui/lists.js";
import { actions, button, hint, link, pill, time } from "../ui/parts.js";
import { table } from "../ui/table.js";
import { createSale } from "./sale-dialogs.js";
import { phaseOf, sumsNote } from "./words.js";

/** @import { Page, Sale, Stock } from "../api/types.js" */
/** @import { Visit } from "../app/visit.js" */

/**
 * Reads the stock of a whole page in one request. A sale that cannot be read has none.
 * @param {Sale[]} sales
 * @param {AbortSignal} signal
 * @returns {Promise<(Stock | undefined)[]>}
 */
async function readStocks(sales, signal) {
  if (!sales.length) {
    return [];
  }
  const requests = sales.map(({ name }) => ({
    method: "GET",
    path: `/${pathOf({ family: "sales", name }, "totals")}`,
  }));
  /** @type {{results: {status: number, body: Stock}[]}} */
  const { results } = await call("v1/batch", { method: "POST", body: { requests }, signal });
  return results.map(({ status, body }) => (status === 200 ? body : undefined));
}

/** @param {Visit} visit */
export async function salesView(visit) {
  checkReaches("sales");
  const { prefix, state, after } = visit.query;
  /** @type {Page<Sale>} */
  const page = /^[\w-]{0,64}$/.test(prefix ?? "")
    ? await readPage("v1/sales", { prefix, state, after }, visit.signal)
    : { data: [], next: null };
  page.data.forEach((sale) => noteServerTime(sale.now));
  const stocks = await readStocks(page.data, visit.signal);
  const rows = page.data.map((sale, index) => ({ ...sale, stock: stocks[index] }));
  return [
    h(
      "div",
      { class: "heading" },
      h("h1", { tabindex: -1 }, t("Sales")),
      actions(may("admin") && button(t("New sale"), createSale, "primary")),
    ),
    h(
      "section",
      { class: "card" },
      queryForm(
        ["sales"],
        t("Search"),
        searchInput("prefix", t("Name starts with"), prefix),
        stateSelect(["open", "paused", "closed"], state),
      ),
      table(rows, [
        [t("Name"), ({ name }) => link(href(["sales", name]), name)],
        [t("State"), (sale) => pill(phaseOf(sale)), "short"],
        [t("Available"), ({ stock }) => (stock ? count(stock.available) : "–"), "number"],
        [t("Held"), ({ stock }) => (stock ? count(stock.held) : "–"), "number"],
        [t("Sold"), ({ stock }) => (stock ? count(stock.sold) : "–"), "number"],
        [t("Start"), ({ starts_at }) => time(starts_at), "short"],
        [t("End"), ({ ends_at }) => time(ends_at), "short"],
      ]),
      rows.length > 0 && hint(sumsNote()),
      pager(visit, page, currentKey()?.books ? t("There is none that this key may see.") : t("There is no sale yet.")),
    ),
  ];
}
