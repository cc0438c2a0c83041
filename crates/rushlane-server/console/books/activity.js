// The rates and the latency of a book. They cover only the instance that answers.

import { t } from "../text/language.js";
import { count, rounded } from "../text/numbers.js";
import { chart } from "../ui/chart.js";

/** @import { Second } from "../api/types.js" */
/** @import { Series } from "../ui/chart.js" */

/**
 * @param {Second[]} seconds
 * @returns {[tone: string, label: string, value: string, note: string][]}
 */
export function activityFigures(seconds) {
  const { won = 0, refused = 0, p99_ms = 0 } = seconds.at(-1) ?? {};
  return [
    ["won", t("Wins / s"), count(won), t("This instance")],
    ["refused", t("Refusals / s"), count(refused), t("This instance")],
    ["p99", t("Latency p99"), p99_ms ? `${rounded(p99_ms)} ms` : "–", t("This instance")],
  ];
}

/** @param {Second[]} seconds */
export function activityCharts(seconds) {
  /** @type {(tone: string, label: string, field: keyof Second) => Series} */
  const series = (tone, label, field) => ({
    tone,
    label,
    points: seconds.map((it, index) => [seconds.length - 1 - index, Number(it[field])]),
  });
  const rates = [
    series("won", t("Wins"), "won"),
    series("refused", t("Refusals"), "refused"),
    series("failed", t("Failures"), "failed"),
  ];
  return [
    chart(t("Per second"), t("This instance"), rates),
    chart(t("Latency, ms"), t("This instance"), [series("p99", "p99", "p99_ms"), series("p50", "p50", "p50_ms")]),
  ];
}
