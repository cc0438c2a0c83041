// Reads a sale, and puts one of its views into the frame.

import { may } from "../api/session.js";
import { bookFrame, bookVisit, refusalOrThrow } from "../books/frame.js";
import { t } from "../text/language.js";
import { duration, noteServerTime } from "../text/time.js";
import { button, dim, pill } from "../ui/parts.js";
import { changeState } from "./sale-dialogs.js";
import { restock } from "./stock-dialogs.js";
import { phaseOf } from "./words.js";

/** @import { Sale } from "../api/types.js" */
/** @import { View } from "../app/visit.js" */
/** @import { BookVisit } from "../books/frame.js" */
/** @import { Child } from "../ui/dom.js" */
/** @typedef {BookVisit & {sale: Sale}} SaleVisit */

/** @param {Sale} sale */
function countdown({ state, now, starts_at, ends_at }) {
  const [toStart = NaN, toEnd = NaN] = [starts_at, ends_at].map((time) =>
    Math.ceil((Date.parse(time ?? "") - Date.parse(now)) / 1000),
  );
  if (state === "closed") {
    return "";
  }
  return toStart > 0
    ? t("Starts in {time}", { time: duration(toStart) })
    : toEnd > 0 && t("Ends in {time}", { time: duration(toEnd) });
}

/**
 * @param {(visit: SaleVisit) => Promise<Child>} view
 * @returns {View}
 */
export function inSale(view) {
  return async (address) => {
    const visit = bookVisit("sales", address);
    /** @type {Sale} */
    const sale = await visit.read([]);
    noteServerTime(sale.now);
    const controls = may("admin") && [
      sale.state === "open" && button(t("Pause"), () => changeState(visit.book, sale, "paused")),
      sale.state === "paused" && button(t("Resume"), () => changeState(visit.book, sale, "open")),
      sale.state !== "closed" && button(t("Restock"), () => restock(visit.book)),
    ];
    /** @type {[string, string][]} */
    const sections = [
      ["", t("Overview")],
      ["items", t("Items")],
      ["claims", t("Claims")],
      ["stock", t("Stock changes")],
      sale.draw ? ["draw", t("Draw")] : ["waiting", t("Waiting list")],
      ["settings", t("Settings")],
    ];
    const status = [pill(phaseOf(sale)), dim(countdown(sale))];
    const findLabel = may("admin") ? t("Buyer, claim, SKU or code") : t("Buyer, claim or SKU");
    return bookFrame(
      visit,
      { status, controls, sections, findLabel },
      await view({ ...visit, sale }).catch(refusalOrThrow),
    );
  };
}
