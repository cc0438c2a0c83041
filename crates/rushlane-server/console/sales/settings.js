// Every setting of a sale, and the end of its life.

import { may } from "../api/session.js";
import { heldObstacle, upkeepCard } from "../books/upkeep.js";
import { t } from "../text/language.js";
import { LOCAL_ZONE, dateTime, isTimeZone } from "../text/time.js";
import { settingFacts } from "../ui/edit.js";
import { button, card, facts, time } from "../ui/parts.js";
import { changeState, editSale } from "./sale-dialogs.js";
import { saleSettings } from "./words.js";

/** @import { SaleVisit } from "./frame.js" */

/** @param {SaleVisit} visit */
export async function saleSettingsView({ book, sale, read }) {
  const { timezone: zone, state } = sale;
  const inItsZone = (/** @type {string | null} */ value) =>
    zone !== LOCAL_ZONE && isTimeZone(zone) && value && dateTime(value, zone);
  const controls = may("admin") && [
    button(t("Edit"), () => editSale(book, sale)),
    state !== "closed" && button(t("Close the sale"), () => changeState(book, sale, "closed"), "danger"),
  ];
  const { held } = state === "closed" && may("admin") ? await read(["totals"]) : { held: 0 };
  return [
    card(
      t("Settings"),
      controls,
      facts([
        ...settingFacts(saleSettings(), sale),
        [t("Start in {zone}", { zone }), inItsZone(sale.starts_at)],
        [t("End in {zone}", { zone }), inItsZone(sale.ends_at)],
        [t("Source of a draw's seed"), sale.draw?.source],
        [t("Created"), time(sale.created_at)],
        [t("Version"), String(sale.version)],
      ]),
    ),
    upkeepCard(book, {
      mayDelete: state === "closed" && !held,
      deletionRule: held
        ? heldObstacle()
        : t("A sale can be deleted once it is closed and has nothing held. Archive it first."),
    }),
  ];
}
