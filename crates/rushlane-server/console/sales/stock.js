// The changes of a sale's stock, both applied and scheduled.

import { may } from "../api/session.js";
import { t } from "../text/language.js";
import { h } from "../ui/dom.js";
import { pager } from "../ui/lists.js";
import { button, card, hint, pill, time } from "../ui/parts.js";
import { table } from "../ui/table.js";
import { cancelAdjustment } from "./stock-dialogs.js";
import { deltasText } from "./words.js";

/** @import { Adjustment, Page } from "../api/types.js" */
/** @import { Column } from "../ui/table.js" */
/** @import { SaleVisit } from "./frame.js" */

/** @param {SaleVisit} visit */
export async function stockView(visit) {
  /** @type {Page<Adjustment>} */
  const page = await visit.list(["adjustments"]);
  /** @type {(Column<Adjustment> | false)[]} */
  const columns = [
    [t("Id"), ({ id }) => id],
    [t("State"), ({ state }) => pill(state), "short"],
    [
      t("Change"),
      ({ items, applied }) => [
        deltasText(items),
        applied && hint(t("Only this was possible: {change}", { change: deltasText(applied) || "0" })),
      ],
    ],
    [t("Time"), ({ at, created_at }) => time(at ?? created_at), "short"],
    may("admin") && [
      t("Action"),
      (it) => it.state === "scheduled" && button(t("Cancel the change"), () => cancelAdjustment(visit.book, it)),
      "short",
    ],
  ];
  return card(
    [t("Stock changes"), h("small", {}, t("In order of id"))],
    null,
    table(page.data, columns, ({ id }) => id),
    pager(visit, page, t("The stock has not been changed. A restock can apply at once or at a set time.")),
  );
}
