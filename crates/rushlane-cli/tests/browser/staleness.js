// The page says when it is out of date, and when an address leads nowhere.

import assert from "node:assert/strict";
import { isolatedScenario, scenario } from "./support/scenario.js";
import { eventually } from "./support/wait.js";

/** Stops the page's clock just after an answer, so that the result does not depend on the machine's speed. */
async function pauseWhileLive(ui) {
  await ui.page.clock.pauseAt(await ui.page.evaluate(() => Date.now() + 60_000));
  await eventually("a fresh answer", async () => {
    const isLive = (await ui.page.textContent("#freshness")) === ui.t("Live");
    if (!isLive && !ui.pending.size) {
      await ui.page.clock.runFor(1000);
    }
    return isLive && !ui.pending.size;
  });
}

for (const [victim, view] of [
  ["front", []],
  ["front", ["claims"]],
  ["mongod", []],
]) {
  isolatedScenario(
    `with ${victim} suspended, the view /${view} is marked stale within 3 s`,
    async ({ ui, t, api, stack }) => {
      const sale = await api.sale();
      await ui.page.clock.install();
      await ui.open(sale.at(...view));
      await pauseWhileLive(ui);
      stack[victim].child.kill("SIGSTOP");
      try {
        await ui.page.clock.runFor(3000);
        assert.equal(await ui.page.textContent("#freshness"), t("Stale"));
        assert.ok((await ui.page.textContent("#stale")).startsWith(t("This page is out of date.")));
        assert.equal(await ui.page.textContent("h1"), sale.name);
      } finally {
        stack[victim].child.kill("SIGCONT");
      }
      await ui.page.clock.resume();
      await ui.reads(ui.page.locator("#freshness, #stale"), t("Live"), "");
    },
  );
}

scenario("a view that cannot be read shows no figures of the one before it", async ({ ui, t, api }) => {
  const sale = await api.sale();
  await ui.open(sale.at());
  await ui.page.route(/\/v1\//, (route) => route.abort());
  await ui.open(sale.at("items"));
  await ui.sees(ui.main, t("The server does not answer."));
  assert.equal(await ui.page.locator(".figure").count(), 0);
  await ui.page.unroute(/\/v1\//);
  await ui.reads(ui.column("Total"), "10");
});

scenario("a mistyped address says what is missing", async ({ ui, t, api }) => {
  const sale = await api.sale();
  const missing = (what, id) => t("{what} “{id}” does not exist.", { what: t(what), id });
  const unknown = (address) => [
    address,
    t("The console has no page at the address {address}.", { address: `#${address}` }),
  ];
  const cases = [
    ["sales/doubel11", missing("Sale", "doubel11")],
    ["ledgers/walets", missing("Ledger", "walets")],
    [sale.at("claims", "nothing"), missing("Claim", "nothing")],
    [sale.at("claims", ".."), missing("Record", "..")],
    ["sales/%E0%20x", ui.language === "en" ? "1 to 64" : "1 到 64"],
    unknown(`sale/${sale.name}`),
    unknown(sale.at("itmes")),
  ];
  for (const [address, message] of cases) {
    await ui.open(address);
    await ui.sees(ui.main, message);
    assert.ok(!(await ui.main.textContent()).includes(t("There is no sale yet.")));
  }
});
