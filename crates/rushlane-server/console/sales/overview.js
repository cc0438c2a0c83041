// The live view of a sale.

import { activityCharts, activityFigures } from "../books/activity.js";
import { LATEST_EVENTS, eventsCard } from "../books/events.js";
import { t } from "../text/language.js";
import { count } from "../text/numbers.js";
import { word } from "../text/words.js";
import { hrefIn } from "../ui/address.js";
import { CHART_SECONDS, chart } from "../ui/chart.js";
import { h } from "../ui/dom.js";
import { card, figures, hint, link } from "../ui/parts.js";
import { itemsTable } from "./items.js";
import { buyerText, deltasText, linesText, sumsNote } from "./words.js";

/** @import { Totals } from "../api/types.js" */
/** @import { SaleVisit } from "./frame.js" */

const ITEM_ROWS = 8;
const COUNTERS = /** @type {const} */ (["available", "held", "sold"]);

/**
 * The server keeps no history of the stock, so each visit collects its own.
 * @type {WeakMap<AbortSignal, (Totals & {at: number})[]>}
 */
const histories = new WeakMap();

/**
 * @param {AbortSignal} visit
 * @param {Totals} totals
 */
function stockChart(visit, totals) {
  const now = performance.now() / 1000;
  const history = [
    ...(histories.get(visit) ?? []).filter(({ at }) => now - at <= CHART_SECONDS),
    { ...totals, at: now },
  ];
  histories.set(visit, history);
  return chart(
    t("Stock"),
    t("All instances"),
    COUNTERS.map((tone) => ({
      tone,
      label: word(tone),
      points: history.map((it) => [now - it.at, Number(it[tone]) || 0]),
    })),
  );
}

/**
 * @param {string} noun
 * @param {any} data
 */
function describeEvent(noun, data) {
  switch (noun) {
    case "claim":
      return `${buyerText(data)} · ${linesText(data.refund?.items ?? data.items ?? [])}`;
    case "adjustment":
      return deltasText(data.applied ?? data.items);
    case "item":
      return `${t("Available")} ${count(data.available)}`;
    default:
      return "";
  }
}

/** @param {SaleVisit} visit */
export async function saleOverview({ book, read, signal }) {
  const [totals, items, { seconds }, events] = await Promise.all([
    read(["totals"]),
    read(["items"], { limit: ITEM_ROWS }),
    read(["activity"]),
    read(["events"], LATEST_EVENTS),
  ]);
  const coverage = t("of {total} in all items · all instances", { total: count(totals.total) });
  /** @type {[string, string, string, string][]} */
  const stock = COUNTERS.map((counter) => [counter, word(counter), count(totals[counter]), coverage]);
  const [rates, latency] = activityCharts(seconds);
  const allItems = link(hrefIn(book, "items"), t("All {count} items", { count: count(totals.items) }));
  return [
    figures([...stock, ...activityFigures(seconds)]),
    totals.items > 1 && hint(sumsNote()),
    h("div", { class: "columns charts" }, rates, stockChart(signal, totals), latency),
    h(
      "div",
      { class: "columns" },
      card(
        t("Items"),
        items.next && allItems,
        itemsTable(book, items.data, { isBrief: true }) || hint(t("This sale has no items yet.")),
      ),
      eventsCard(book, events.data, describeEvent),
    ),
  ];
}
