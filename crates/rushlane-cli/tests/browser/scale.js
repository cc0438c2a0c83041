// A view needs the same number of requests, however many sales and items there are.

import assert from "node:assert/strict";
import { range } from "./support/api.js";
import { isolatedScenario } from "./support/scenario.js";
import { eventually } from "./support/wait.js";

const CHUNK = 1000;
const chunksOf = (all) => range(all.length / CHUNK, (_, index) => all.slice(index * CHUNK, (index + 1) * CHUNK));

/** With the page's clock stopped, a view is read exactly once. */
async function startStopped(ui) {
  await ui.page.clock.install({ time: 0 });
  await ui.page.clock.pauseAt(3_600_000);
  await ui.open("nowhere");
}

/** Counts the requests of a read that succeeds. A busy server may turn one away, and the view then stops early. */
function requestsFor(ui, address) {
  return eventually(`the view ${address}`, async () => {
    await ui.open("nowhere");
    ui.requests.length = 0;
    await ui.open(address);
    await eventually("the last answer", () => !ui.pending.size);
    assert.deepEqual(await ui.main.locator(".failure").allTextContents(), []);
    return ui.requests.length;
  });
}

let manyItems;

isolatedScenario("a sale of 10,000 items needs as many requests as a sale of one", async ({ ui, api }) => {
  const create = async () => {
    const sale = await api.sale({ items: [] });
    for (const items of chunksOf(range(10_000, (number) => ({ sku: `sku-${number}`, total: 3 })))) {
      await sale.post(["items"], { items });
    }
    return sale;
  };
  const [small, large] = [await api.sale({ items: [{ sku: "sku-09999", total: 3 }] }), await (manyItems ??= create())];
  await startStopped(ui);
  const views = [
    ["", 5],
    ["/items", 2],
    ["/items/sku-09999", 2],
    ["/claims", 2],
    ["/settings", 1],
    ["/items?prefix=sku-09999", 2],
  ];
  for (const [view, expected] of views) {
    assert.deepEqual(
      [await requestsFor(ui, small.at() + view), await requestsFor(ui, large.at() + view)],
      [expected, expected],
      view,
    );
  }
  await ui.reads(ui.column("SKU"), "sku-09999");
  // A search without an index reads on for at most five pages.
  assert.ok((await requestsFor(ui, `${large.at("items")}?state=paused`)) <= 6);
  await ui.open(large.at());
  await ui.reads(ui.figure("Available"), "30,000");
});

let manySales;

isolatedScenario("a list of 5,000 sales needs two requests for each page", async ({ ui, t, api }) => {
  const create = async () => {
    for (const names of chunksOf(range(5000, (number) => `many-${number}`))) {
      await api.batch(names.map((name) => ["PUT", `sales/${name}`, { items: [{ sku: "tea", total: 7 }] }]));
    }
  };
  await (manySales ??= create());
  await startStopped(ui);
  assert.equal(await requestsFor(ui, "sales"), 2);
  assert.equal(await requestsFor(ui, "sales?prefix=many-"), 2);
  assert.equal(
    await requestsFor(ui, (await ui.main.getByRole("link", { name: t("Next") }).getAttribute("href")).slice(1)),
    2,
  );
  await ui.reads(ui.column("Name").first(), "many-00025");
  assert.equal(await requestsFor(ui, "sales?prefix=many-04999"), 2);
  await ui.reads(ui.column("Available"), "7");
  assert.equal(await requestsFor(ui, "sales/many-04999"), 5);
  assert.ok((await requestsFor(ui, "sales?prefix=many-&state=paused")) <= 5);
});
