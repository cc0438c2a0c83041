// Line charts of the last two minutes.

import { byId, element } from "./dom.js";
import { shortNumber, translate } from "./text.js";

export const SECONDS = 120;

/** @typedef {{name: string, points: [secondsAgo: number, value: number][]}} Series */

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 * @param {(Node | string)[]} children
 * @returns {SVGElement}
 */
function shape(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) {
    node.setAttribute(name, String(value));
  }
  node.append(...children);
  return node;
}

/**
 * Returns the smallest round step for which four grid lines reach `highest`.
 * @param {number} highest
 * @returns {number}
 */
function gridStep(highest) {
  const least = Math.max(highest / 4, 1);
  const power = 10 ** Math.floor(Math.log10(least));
  return power * ([1, 1.5, 2, 3, 4, 5, 6, 8].find((factor) => factor * power >= least) ?? 10);
}

/**
 * Fills the elements `NAME-chart` and `NAME-legend`.
 * @param {string} name
 * @param {Series[]} all
 * @returns {void}
 */
export function drawChart(name, all) {
  const box = byId(`${name}-chart`);
  const em = parseFloat(getComputedStyle(box).fontSize);
  const [left, right, top, bottom] = [2.8 * em, box.clientWidth, 0.5 * em, box.clientHeight - 1.4 * em];
  const step = gridStep(Math.max(0, ...all.flatMap(({ points }) => points.map(([, value]) => value))));
  /** @type {(secondsAgo: number) => number} */
  const x = (secondsAgo) => right - ((right - left) * secondsAgo) / SECONDS;
  /** @type {(value: number) => number} */
  const y = (value) => bottom - ((bottom - top) * value) / (step * 4);

  const grid = [0, 1, 2, 3, 4].flatMap((line) => [
    shape("line", { x1: left, x2: right, y1: y(line * step), y2: y(line * step) }),
    shape("text", { x: left - 0.5 * em, y: y(line * step) + 0.3 * em, "text-anchor": "end" }, shortNumber(line * step)),
  ]);
  const times = [90, 60, 30, 0].map((ago) =>
    shape("text", { x: x(ago), y: bottom + 1.3 * em, "text-anchor": ago ? "middle" : "end" }, ago ? `−${ago}s` : translate("now")),
  );
  const lines = all
    .filter(({ points }) => points.some(([, value]) => value > 0))
    .map(({ name: tone, points }) => {
      const path = points.map(([ago, value]) => `${x(ago)},${y(value)}`).join(" ");
      const [first, last] = [points[0], points.at(-1)].map((point) => `${x(point?.[0] ?? 0)},${bottom}`);
      const area = shape("polygon", { points: `${first} ${path} ${last}` });
      return shape("g", { class: tone }, area, shape("polyline", { points: path }));
    });
  const label = all.map((series) => translate(series.name)).join(", ");
  box.replaceChildren(shape("svg", { role: "img", "aria-label": label }, ...grid, ...times, ...lines));
  const legend = all.map((series) => element("span", { className: `legend ${series.name}` }, translate(series.name)));
  byId(`${name}-legend`).replaceChildren(...legend);
}
