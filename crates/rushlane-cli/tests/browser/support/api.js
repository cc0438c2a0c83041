// The tests' own requests, with which they prepare books and check what the console has done.

import assert from "node:assert/strict";
import { secretOf } from "./stack.js";

/** Text that would do harm if it became markup, a path, a query or a formula. */
export const SKU = `<img src=x onerror="alert(1)">茅台`;
export const USER = `=1+1</td><script>alert(2)</script>&amp;"'{name}`;
export const ID = "../a?b#c%20<b>";

export const PAST = "2020-01-02T03:04:05Z";
export const FUTURE = "2099-11-10T16:00:00Z";

let books = 0;

export const encoded = (parts) => parts.map(encodeURIComponent).join("/");
export const range = (length, make) =>
  Array.from({ length }, (_, index) => make(String(index).padStart(5, "0"), index));

export class Api {
  constructor(url) {
    this.url = url;
  }

  async send(method, path, body) {
    const headers = {
      authorization: `Bearer ${secretOf("admin")}`,
      "content-type": "application/json",
      ...(method === "PATCH" && { "if-match": "*" }),
    };
    const text = typeof body === "string" ? body : JSON.stringify(body);
    // Every request here is safe to repeat, and a busy machine may make the server ask for that.
    for (;;) {
      const response = await fetch(`${this.url}/v1/${path}`, { method, headers, body: text });
      const answer = await response.text();
      if (![503, 504].includes(response.status)) {
        return { status: response.status, text: answer, body: JSON.parse(answer) };
      }
    }
  }

  async ok(method, path, body) {
    const answer = await this.send(method, path, body);
    assert.ok(answer.status < 300, `${method} ${path}: ${answer.text}`);
    return answer.body;
  }

  /** Sends `[method, path, body]` requests together, and again those that met an overload. */
  async batch(requests) {
    const { results } = await this.ok("POST", "batch", {
      requests: requests.map(([method, path, body]) => ({ method, path: `/v1/${path}`, body })),
    });
    assert.deepEqual(
      results.filter(({ status }) => status >= 300 && status < 503),
      [],
    );
    const again = requests.filter((_, index) => results[index].status >= 503);
    return again.length ? this.batch(again) : undefined;
  }

  /** A name that no other test uses. */
  newName(prefix) {
    return `${prefix}-${++books}`;
  }

  async sale(settings = {}, prefix = "sale") {
    const sale = new Book(this, "sales", this.newName(prefix));
    await sale.put([], { items: [{ sku: SKU, total: 10 }], ...settings });
    return sale;
  }

  /** A ledger in CNY, with the accounts `bank`, `shop` and `USER`. */
  async ledger(settings = { currency: "CNY", scale: 2 }) {
    const ledger = new Book(this, "ledgers", this.newName("ledger"));
    await ledger.put([], settings);
    await ledger.post(["accounts"], { accounts: [{ id: "bank", floor: null }, { id: "shop" }, { id: USER }] });
    return ledger;
  }
}

export class Book {
  constructor(api, family, name) {
    Object.assign(this, { api, family, name });
  }

  /** The path below `/v1/`, which is also the address in the console. */
  at(...parts) {
    return encoded([this.family, this.name, ...parts]);
  }

  get(...parts) {
    return this.api.ok("GET", this.at(...parts));
  }

  put(parts, body) {
    return this.api.ok("PUT", this.at(...parts), body);
  }

  post(parts, body = {}) {
    return this.api.ok("POST", this.at(...parts), body);
  }

  patch(parts, body) {
    return this.api.ok("PATCH", this.at(...parts), body);
  }

  claim(id, { sku = SKU, quantity = 1, ...others } = {}) {
    return this.put(["claims", id], { user: USER, items: [{ sku, quantity }], ...others });
  }

  transfer(id, amount, others = {}) {
    return this.put(["transfers", id], { from: "bank", to: USER, amount, ...others });
  }
}
