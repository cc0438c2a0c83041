// The numbers and times on the page are the true ones.

import assert from "node:assert/strict";
import { Api, FUTURE, ID, SKU, USER, range } from "./support/api.js";
import { scenario } from "./support/scenario.js";

scenario("money has its ledger's decimals, and keeps every digit", async ({ ui, api }) => {
  const ledger = await api.ledger();
  await ledger.transfer("small", 12345);
  await ui.open(ledger.at("accounts"));
  await ui.reads(ui.column("Balance"), "123.45 CNY", "-123.45 CNY", "0.00 CNY");

  const cases = [
    [{ currency: "CNY", scale: 2 }, "90,071,992,547,409.91 CNY"],
    [{ currency: "ETH", scale: 18 }, "0.009007199254740991 ETH"],
    [{}, "9,007,199,254,740,991"],
  ];
  for (const [settings, shown] of cases) {
    const large = await api.ledger(settings);
    await large.put(
      ["transfers", "all"],
      `{"from": "bank", "to": "shop", "amount": 9007199254740991, "metadata": {"order": 12345678901234567891}}`,
    );
    await ui.open(large.at("transfers", "all"));
    await ui.reads(ui.fact("Amount"), shown);
    await ui.sees(ui.fact("Metadata"), "12345678901234567891");
  }
});

scenario("a partial refund shows the refunded part", async ({ ui, t, api }) => {
  const [sale, ledger] = await Promise.all([api.sale(), api.ledger()]);
  await sale.claim(ID, { quantity: 5 });
  await sale.put(["claims", ID, "refunds", "r1"], { items: [{ sku: SKU, quantity: 2 }], restock: true });
  await ui.open(sale.at());
  await ui.sees(ui.page.locator(".events li", { hasText: t("Refunded") }), `${USER} · ${SKU} × 2`);
  await ui.open(sale.at("claims"));
  await ui.reads(ui.column("State"), t("Partly refunded"));
  await ui.reads(ui.column("Items"), `${SKU} × 5`);
  await ui.reads(ui.column("Refunded"), `${SKU} × 2`);

  await ledger.transfer(ID, 2000);
  await ledger.put(["transfers", ID, "refunds", "r1"], { amount: 550 });
  await ui.open(ledger.at());
  await ui.sees(ui.page.locator(".events li", { hasText: t("Refunded") }), "· 5.50 CNY");
  await ui.open(ledger.at("transfers"));
  await ui.reads(ui.column("Amount"), "20.00 CNY");
  await ui.reads(ui.column("Refunded"), "5.50 CNY");
});

scenario("the stock counts every item, and the sold-out ones can be filtered", async ({ ui, t, api }) => {
  const items = range(300, (number) => ({ sku: `sku-${number}`, total: 2 }));
  const sale = await api.sale({ items });
  await sale.put(["claims", "first-200"], {
    user: USER,
    items: items.slice(0, 200).map(({ sku }) => ({ sku, quantity: 2 })),
  });
  await ui.open(sale.at());
  await ui.reads(ui.figure("Available"), "200");
  await ui.reads(ui.figure("Sold"), "400");
  await ui.follow(t("All {count} items", { count: 300 }));
  await ui.filter({ state: "in_stock" });
  await ui.sees(ui.column("SKU"), /^sku-00200/);
  await ui.filter({ prefix: "sku-0019", state: "sold_out" });
  await ui.reads(ui.column("SKU"), ...range(10, (_, index) => `sku-0019${index}`));
  await ui.open(`sales?prefix=${sale.name}`);
  await ui.reads(ui.column("Available").first(), "200");
});

scenario("shared stock shows what is claimable, and the totals say that they are sums", async ({ ui, t, api }) => {
  const uses = [{ sku: "venue", quantity: 1 }];
  const sale = await api.sale({
    items: [{ sku: "venue", total: 10 }, ...["adult", "kid"].map((sku) => ({ sku, total: 10, uses }))],
  });
  await sale.claim("all", { sku: "adult", quantity: 10 });
  const sums = t(
    "Available, held and sold are sums over all items. With shared stock, a unit also counts in each item that it uses, and fewer units may be claimable.",
  );
  const none = t("{count} claimable", { count: 0 });
  await ui.open(sale.at());
  await ui.sees(ui.main, sums);
  await ui.reads(ui.column("Available"), "0", `10${none}`, "0");
  await ui.open(sale.at("items", "kid"));
  await ui.sees(ui.figure("Available").locator(".."), none);
  await ui.open(`sales?prefix=${sale.name}`);
  await ui.sees(ui.main, sums);
});

scenario("rates say that they cover one instance, and stock that it covers all", async ({ ui, t, api, stack }) => {
  const sale = await api.sale();
  await sale.claim("through-the-other-instance");
  await ui.open(sale.at());
  await ui.reads(ui.figure("Sold"), "1");
  await ui.sees(ui.figure("Sold").locator(".."), t("of {total} in all items · all instances", { total: 10 }));
  await ui.sees(ui.figure("Wins / s").locator(".."), t("This instance"));
  const wins = ui.page.locator(".chart [data-tone=won]");
  assert.equal(await wins.count(), 0);
  await new Api(stack.front.url).ok("PUT", sale.at("claims", "here"), { user: "u", items: [{ sku: SKU }] });
  await wins.waitFor({ state: "attached" });
});

scenario("every time has its date and its zone", async ({ ui, t, api }) => {
  const sale = await api.sale({ starts_at: FUTURE, timezone: "America/New_York" });
  await ui.open(sale.at("settings"));
  await ui.reads(ui.state, t("Not started"));
  await ui.reads(ui.fact("Start"), "2099-11-11 00:00:00 UTC+8");
  await ui.reads(ui.fact("Start in {zone}", { zone: "America/New_York" }), "2099-11-10 11:00:00 UTC-5");
  await ui.open(sale.at());
  await ui.sees(ui.page.locator(".events time").first(), /^\d{4}-\d\d-\d\d \d\d:\d\d:\d\d UTC\+8$/);
});

scenario("a frozen list of events stays still, and keeps the selection", async ({ ui, api }) => {
  const sale = await api.sale();
  await sale.claim("before");
  await ui.open(sale.at());
  const events = ui.page.locator(".events");
  await ui.click("Freeze|list");
  const selected = await events.evaluate((list) => {
    window.changes = 0;
    new MutationObserver(() => window.changes++).observe(list.parentElement, {
      subtree: true,
      childList: true,
      characterData: true,
    });
    getSelection().selectAllChildren(list.firstElementChild);
    return String(getSelection());
  });
  assert.match(selected, /before/);
  await sale.claim("after");
  await ui.reads(ui.figure("Sold"), "2");
  await ui.ticks();
  assert.deepEqual(await ui.page.evaluate(() => [window.changes, String(getSelection())]), [0, selected]);
  await ui.click("Follow");
  await ui.sees(events, "after");
});
