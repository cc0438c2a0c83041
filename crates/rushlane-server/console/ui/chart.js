// Line charts of the last two minutes, and bars of stock.

import { t } from "../text/language.js";
import { compact } from "../text/numbers.js";
import { h, svg } from "./dom.js";
import { card } from "./parts.js";

/** @import { Stock } from "../api/types.js" */
/** @typedef {{tone: string, label: string, points: [secondsAgo: number, value: number][]}} Series */

export const CHART_SECONDS = 120;
const GRID_LINES = [4, 3, 2, 1, 0];

/**
 * Returns the smallest round step for which four grid lines reach `highest`.
 * @param {number} highest
 */
function gridStep(highest) {
  const least = Math.max(highest / 4, 1);
  const power = 10 ** Math.floor(Math.log10(least));
  return power * ([1, 1.5, 2, 3, 4, 5, 6, 8].find((factor) => factor * power >= least) ?? 10);
}

/**
 * @param {Series} series
 * @param {number} step
 */
function line({ tone, points }, step) {
  const xs = points.map(([ago]) => (CHART_SECONDS - ago).toFixed(2));
  const path = points.map(([, value], index) => `${xs[index]},${(4 - value / step).toFixed(3)}`).join(" ");
  const area = svg("polygon", { points: `${xs[0]},4 ${path} ${xs.at(-1)},4` });
  return (
    points.some(([, value]) => value > 0) && svg("g", { "data-tone": tone }, area, svg("polyline", { points: path }))
  );
}

/**
 * @param {string} title
 * @param {string} coverage Whether it shows one instance or all.
 * @param {Series[]} all
 */
export function chart(title, coverage, all) {
  const step = gridStep(Math.max(0, ...all.flatMap(({ points }) => points.map(([, value]) => value))));
  const plot = svg(
    "svg",
    { viewBox: `0 0 ${CHART_SECONDS} 4`, preserveAspectRatio: "none" },
    GRID_LINES.map((y) => svg("line", { x1: 0, x2: CHART_SECONDS, y1: y, y2: y })),
    all.map((series) => line(series, step)),
  );
  const values = h(
    "div",
    { class: "values" },
    GRID_LINES.map((index) => h("span", {}, compact(index * step))),
  );
  const times = [t("{minutes} min ago", { minutes: 2 }), t("{minutes} min ago", { minutes: 1 }), t("now")];
  const legend = all.map(({ tone, label }) => h("span", { class: "legend", "data-tone": tone }, label));
  return card(
    [title, h("small", {}, coverage)],
    legend,
    h(
      "div",
      { class: "chart", role: "img", "aria-label": title },
      values,
      plot,
      h(
        "div",
        { class: "times" },
        times.map((text) => h("span", {}, text)),
      ),
    ),
  );
}

/** @param {Stock} stock */
export function stockBar({ total, sold, held, available }) {
  const percent = (/** @type {number} */ units) => `${((100 * units) / Math.max(total, 1) || 0).toFixed(2)}%`;
  /** @type {(tone: string, start: number, units: number) => Element} */
  const part = (tone, start, units) =>
    svg("rect", { "data-tone": tone, x: percent(start), width: percent(units), height: "100%" });
  return svg(
    "svg",
    { class: "bar", "aria-hidden": "true" },
    part("sold", 0, sold),
    part("held", sold, held),
    part("available", sold + held, available),
  );
}
