// The steps share one shop with three bottles, and each continues from the one before.
import assert from "node:assert/strict";
import { execFile, spawnSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import test from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { chromium } from "playwright-core";
import { script, startShop } from "./running.js";

const find = (program) => spawnSync("sh", ["-c", 'command -v "$0"', program], { encoding: "utf8" }).stdout.trim();
const executablePath = process.env.CHROMIUM ?? find("chromium");
const hasPrograms = executablePath && find("mvn") && find(process.env.RUSHLANE_BINARY ?? "rushlane");
const skip = !hasPrograms && !process.env.CI && "needs chromium, mvn and rushlane";

async function send(method, url, body, headers = {}) {
  const response = await fetch(url, { method, headers: { "Content-Type": "application/json", ...headers }, body: JSON.stringify(body) });
  return { status: response.status, body: await response.json() };
}

test("the shop", { skip }, async (t) => {
  const shop = await startShop({ SHOP_STOCK: "3", SHOP_HOLD: "5s" });
  t.after(shop.stop);
  const browser = await chromium.launch({ executablePath });
  t.after(() => browser.close());
  const page = await browser.newPage({ viewport: { width: 900, height: 720 } });
  const problems = [];
  page.on("pageerror", (error) => problems.push(error.message));
  page.on("console", (message) => message.text().includes("Content Security") && problems.push(message.text()));
  await page.goto(shop.url);

  const orders = `${shop.url}/api/products/moutai/orders`;
  const sale = `${shop.rushlaneUrl}/v1/sales/shop-moutai`;
  const actAs = (name) => page.getByLabel("Your name").fill(name);
  const click = (name) => page.getByRole("button", { name }).click();
  const shows = (selector, hasText) => page.locator(selector, { hasText }).waitFor();
  const showsStock = (available, held, sold) =>
    shows("dl", new RegExp(`Available${available}\\s*Awaiting payment${held}\\s*Sold${sold}`));
  const ordersOf = async (user) => (await send("GET", `${orders}?user=${user}`)).body;
  const whilePaused = async (steps) => {
    process.kill(shop.pids.rushlane, "SIGSTOP");
    await steps().finally(() => process.kill(shop.pids.rushlane, "SIGCONT"));
  };

  await t.test("a buyer pays, gets only one bottle, and has a name that stays text", async () => {
    const name = "<img src=x onerror=alert(1)> 张&三";
    await showsStock(3, 0, 0);
    await actAs(name);
    await click("Buy");
    await shows("#orders tr", "Awaiting payment");
    if (process.env.SCREENSHOT) await showsStock(2, 1, 0).then(() => page.screenshot({ path: process.env.SCREENSHOT }));
    await click("Pay");
    await shows("#orders tr", "Paid");
    assert.equal(await page.locator("#orders td").nth(1).textContent(), name);
    assert.equal(await page.locator("img").count(), 0);
    await click("Buy");
    await shows("#message", "You already have a bottle");
    await showsStock(2, 0, 1);
  });

  await t.test("an unknown result is settled, even after a reload", async () => {
    await actAs("bob");
    await whilePaused(async () => {
      const response = page.waitForResponse((it) => it.request().method() === "PUT");
      await click("Buy");
      assert.equal((await (await response).json()).result, "unknown");
      await shows("#message", "We are checking");
      await page.reload();
      await shows("#message", "We are checking");
    });
    await shows("#message", "held for you");
  });

  await t.test("a lost response is settled", async () => {
    await actAs("carol");
    await page.route("**/orders/*", (route) => route.fetch().then(() => route.abort()), { times: 1 });
    await click("Buy");
    await shows("#message", "We are checking");
    await shows("#message", "held for you");
  });

  await t.test("unpaid holds lapse, and their bottles return", async () => {
    await shows("#orders tr", "Lapsed");
    await showsStock(2, 0, 1);
    for (const user of ["bob", "carol"]) assert.deepEqual((await ordersOf(user)).map((it) => it.state), ["expired"]);
  });

  await t.test("a late payment gets a bottle if one is left, and is not returned while Rushlane is silent", async () => {
    await actAs("bob");
    await whilePaused(async () => {
      const response = page.waitForResponse("**/payment");
      await click("Pay late");
      assert.equal((await response).status(), 503);
    });
    await shows("#message", "The bottle is yours");
    await shows("#orders tr", "Paid");
  });

  await t.test("a late payment is returned if none is left", async () => {
    assert.equal((await send("PUT", `${orders}/last`, { user: "dave" })).status, 201);
    assert.deepEqual((await send("POST", `${orders}/last/payment`)).body, { payment: "KEPT" });
    await actAs("carol");
    await click("Buy");
    await shows("#message", "Sold out");
    await click("Pay late");
    await shows("#orders tr", "Lapsed, money returned");
    await showsStock(0, 0, 3);
  });

  await t.test("after that, neither a repeated notice nor a delayed confirm keeps a bottle", async () => {
    const [{ id }] = await ordersOf("carol");
    await send("PUT", `${sale}/adjustments/more`, { items: [{ sku: "moutai", delta: 1 }] });
    assert.deepEqual((await send("POST", `${orders}/${id}/payment`)).body, { payment: "RETURNED" });
    assert.equal((await send("GET", `${sale}/claims/${id}`)).body.state, "expired");
    assert.equal((await send("POST", `${sale}/claims/${id}/confirm`, { reacquire: true })).body.state, "confirmed");
    await shows("#orders tr", "Refunded, money returned");
    await showsStock(1, 0, 3);
    assert.deepEqual(problems, []);
    await browser.close();
  });

  await t.test("an order is followed from the shop's requests to its events and the listener", async () => {
    const [buying, paying] = ["4bf92f3577b34da6a3ce929d0e0e4736", "0af7651916cd43dd8448eb211c80319c"];
    const traced = (id) => ({ traceparent: `00-${id}-00f067aa0ba902b7-01` });
    const logs = async (program, ...texts) => {
      const lines = () => readFileSync(`${shop.folder}/${program}.log`, "utf8").split("\n");
      for (let tries = 0; !lines().some((line) => texts.every((it) => line.includes(it))); tries++) {
        assert.ok(tries < 300, `${program} never logged ${texts}`);
        await sleep(100);
      }
    };
    assert.equal((await send("PUT", `${orders}/traced`, { user: "fay" }, traced(buying))).status, 201);
    assert.deepEqual((await send("POST", `${orders}/traced/payment`, undefined, traced(paying))).body, { payment: "KEPT" });
    assert.equal((await send("PUT", `${orders}/malformed`, { user: "gus" }, traced('"'))).status, 409);

    const events = (await send("GET", `${sale}/events?limit=1000`)).body.data;
    const traces = (id) => events.filter(({ data }) => data.id === id).map((it) => [it.type, it.traceparent]);
    assert.deepEqual(traces("traced"), [["claim.held", traced(buying).traceparent], ["claim.confirmed", traced(paying).traceparent]]);
    assert.deepEqual(traces("last"), [["claim.held", undefined], ["claim.confirmed", undefined]]);
    await logs("rushlane", buying, "/claims/traced");
    await logs("rushlane", paying, "delivered", "claim.confirmed");
    await logs("shop", "Order traced was confirmed", paying);
  });

  await t.test("bad requests are refused", async () => {
    for (const body of [{}, { user: "" }, { user: "x".repeat(200) }]) {
      assert.equal((await send("PUT", `${orders}/bad`, body)).status, 400);
    }
    assert.equal((await send("PUT", `${orders}/last`, { user: "erin" })).status, 400);
    assert.equal((await send("POST", `${orders}/absent/payment`)).status, 404);
    assert.equal((await send("GET", `${shop.url}/api/products/absent/stock`)).status, 404);
  });

  await t.test("Actuator has Rushlane's health and timers", async () => {
    assert.equal((await send("GET", `${shop.url}/actuator/health`)).body.components.rushlane.status, "UP");
    const timer = await send("GET", `${shop.url}/actuator/metrics/rushlane.calls?tag=operation:sale.claim&tag=outcome:unknown`);
    assert.equal(timer.body.measurements.find((it) => it.statistic === "COUNT").value, 1);
  });

  await t.test("the usual endpoint puts a unit back after a repeat or a second order", async () => {
    await fetch(`${shop.url}/load/USUAL/tea`, { method: "PUT", headers: { "Content-Type": "application/json" }, body: "2" });
    const buy = async (order) => (await send("PUT", `${shop.url}/usual/products/tea/orders/${order}`, { user: "ann" })).status;
    assert.deepEqual([await buy(1), await buy(1), await buy(2)], [201, 201, 409]);
    assert.deepEqual((await send("GET", `${shop.url}/load/USUAL/tea/audit`)).body, { left: 1, orders: 1, buyers: 1, problems: [] });
  });

  await t.test("a load sells exactly the stock both ways", async () => {
    const { stdout } = await promisify(execFile)(script("load"), ["200", "20"], { env: shop.env });
    for (const way of ["usual", "rushlane"]) {
      assert.match(stdout, new RegExp(`^${way} .* ok: 200 wins, 200 orders, 200 buyers, 0 left, 0 failed$`, "m"));
    }
  });

  await t.test("stopping ./run leaves no process and no data", async () => {
    await shop.stop();
    assert.deepEqual(Object.keys(shop.pids).sort(), ["mongod", "rushlane", "shop"]);
    for (const pid of Object.values(shop.pids)) assert.throws(() => process.kill(pid, 0), { code: "ESRCH" });
    assert.equal(existsSync(shop.folder), false);
  });
});
