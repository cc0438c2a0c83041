// The live view of one book.

import { call, pathOf } from "./api.js";
import { SECONDS, drawChart } from "./chart.js";
import { byId, element, pill, table } from "./dom.js";
import { describe } from "./find.js";
import { clockTime, number, translate } from "./text.js";

/** @import { Account, Book, BookEvent, Item, Page, Second, Settings } from "./api.js" */
/** @typedef {{at: number, available: number, held: number, sold: number, total: number}} Stock */

const ROWS = 200;
const EVENTS = 20;
const COUNTERS = /** @type {const} */ (["available", "held", "sold"]);

export class BookView {
  /** @type {Settings | undefined} */ settings;
  /** @type {Item[]} */ items = [];
  /** @type {Account[]} */ accounts = [];
  /** @type {Second[]} */ seconds = [];
  /** @type {BookEvent[]} */ events = [];
  /** @type {Stock[]} */ stocks = [];
  hasMore = false;
  isFrozen = false;

  /** @param {Book} book */
  constructor(book) {
    this.book = book;
    this.isSale = book.family === "sales";
  }

  /** @returns {Promise<void>} */
  async load() {
    const { book } = this;
    /** @type {[Settings, Page<Item & Account>, {seconds: Second[]}, Page<BookEvent> | undefined]} */
    const [settings, contents, activity, events] = await Promise.all([
      call(pathOf(book)),
      call(`${pathOf(book, this.isSale ? "items" : "accounts")}?limit=${ROWS}`),
      call(pathOf(book, "activity")),
      this.isFrozen ? undefined : call(`${pathOf(book, "events")}?latest=true&limit=${EVENTS}`),
    ]);
    this.settings = settings;
    this.seconds = activity.seconds;
    this.events = events?.data.reverse() ?? this.events;
    this.hasMore = contents.next !== null;
    this[this.isSale ? "items" : "accounts"] = contents.data;
    /** @type {(counter: "available" | "held" | "sold" | "total") => number} */
    const sum = (counter) => this.items.reduce((all, item) => all + item[counter], 0);
    const at = performance.now() / 1000;
    this.stocks = this.stocks.filter((stock) => at - stock.at <= SECONDS);
    this.stocks.push({ at, available: sum("available"), held: sum("held"), sold: sum("sold"), total: sum("total") });
  }

  /** @returns {void} */
  draw() {
    const stock = this.stocks.at(-1);
    byId("book").hidden = !stock;
    if (this.settings && stock) {
      byId("book").className = this.isSale ? "sale" : "ledger";
      this.drawHeader(this.settings);
      this.drawFigures(stock);
      this.drawCharts(stock.at);
      this.drawTables();
    }
  }

  /**
   * @param {Settings} settings
   * @returns {void}
   */
  drawHeader({ name, state, now, starts_at, ends_at, currency }) {
    // The phase follows the store's clock, not the browser's.
    const [toStart = NaN, toEnd = NaN] = [starts_at, ends_at].map((time) => Date.parse(time ?? "") - Date.parse(now ?? ""));
    const phase = state !== "open" ? state : toStart > 0 ? "notStarted" : toEnd <= 0 ? "ended" : state;
    byId("name").textContent = name;
    byId("state").className = `pill ${phase}`;
    byId("state").textContent = phase ? translate(phase) : (currency ?? "");
    byId("window").textContent = toStart > 0 ? countdown("startsIn", toStart) : toEnd > 0 ? countdown("endsIn", toEnd) : "";
    byId("pause").textContent = translate(state === "open" ? "pause" : "resume");
    byId("freeze").textContent = translate(this.isFrozen ? "follow" : "freeze");
    for (const attribute of ["placeholder", "aria-label"]) {
      byId("query").setAttribute(attribute, translate(this.isSale ? "findSales" : "findLedgers"));
    }
  }

  /**
   * @param {Stock} stock
   * @returns {void}
   */
  drawFigures(stock) {
    const { won = 0, refused = 0, p99_ms = 0 } = this.seconds.at(-1) ?? {};
    const whole = this.hasMore ? translate("more") : `${translate("of")} ${number(stock.total)}`;
    byId("figures").replaceChildren(
      ...(this.isSale ? COUNTERS : []).map((counter) => figure(counter, counter, number(stock[counter]), whole)),
      figure("won", "wonRate", number(won), translate("here")),
      figure("refused", "refusedRate", number(refused), translate("here")),
      figure("p99", "p99Now", p99_ms ? `${number(p99_ms)} ms` : "–", translate("here")),
    );
  }

  /**
   * @param {number} now
   * @returns {void}
   */
  drawCharts(now) {
    /** @type {(name: string, field: keyof Second) => import("./chart.js").Series} */
    const series = (name, field) => ({ name, points: this.seconds.map((it, index) => [SECONDS - 1 - index, it[field]]) });
    drawChart("rate", [series("won", "won"), series("refused", "refused"), series("failed", "failed")]);
    drawChart("latency", [series("p99", "p99_ms"), series("p50", "p50_ms")]);
    drawChart("stock", COUNTERS.map((name) => ({ name, points: this.stocks.map((it) => [now - it.at, it[name]]) })));
  }

  /** @returns {void} */
  drawTables() {
    const title = translate(this.isSale ? "items" : "accounts");
    byId("contents-title").replaceChildren(title, element("small", {}, this.hasMore ? translate("more") : ""));
    const items = this.items.map((it) => [it.sku, it.state === "open" ? bar(it) : pill(it.state, translate(it.state)), it.available, it.held, it.sold, it.total]);
    const accounts = this.accounts.map((it) => [it.id, it.balance, it.held]);
    byId("contents").replaceChildren(
      this.isSale ? table(["sku", "stock", ...COUNTERS, "total"].map(translate), items) : table(["account", "balance", "held"].map(translate), accounts),
    );
    const events = this.events.map(({ type, at, data }) => [
      element("span", { className: "dim" }, clockTime(at)),
      pill(type.split(".")[1] ?? "", type),
      data.id ?? data.sku ?? data.name ?? "",
      ...describe(data),
    ]);
    byId("events").replaceChildren(table([], events));
  }
}

/**
 * @param {string} label
 * @param {number} millis
 * @returns {string}
 */
function countdown(label, millis) {
  const seconds = Math.ceil(millis / 1000);
  const parts = [seconds / 3600, (seconds / 60) % 60, seconds % 60];
  return `${translate(label)} ${parts.map((part) => String(Math.floor(part)).padStart(2, "0")).join(":")}`;
}

/**
 * @param {string} tone
 * @param {string} label
 * @param {string} value
 * @param {string} note
 * @returns {HTMLElement}
 */
function figure(tone, label, value, note) {
  return element("div", { className: `figure ${tone}` }, translate(label), element("b", {}, value), element("small", {}, note));
}

/**
 * @param {Item} item
 * @returns {HTMLElement}
 */
function bar(item) {
  const parts = COUNTERS.toReversed().map((counter) => {
    const part = element("span", { className: counter });
    part.style.width = `${(100 * item[counter]) / Math.max(item.total, 1)}%`;
    return part;
  });
  return element("div", { className: "bar" }, ...parts);
}
