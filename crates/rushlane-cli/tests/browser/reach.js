// Every view and dialog fits the screen, passes axe, and can be reached by keyboard.
// With RUSHLANE_SCREENSHOTS=FOLDER, a picture of each is saved there.

import assert from "node:assert/strict";
import { join } from "node:path";
import axe from "axe-core";
import { FUTURE, ID, PAST, SKU, USER } from "./support/api.js";
import { LAPTOP, PHONE, isolatedScenario } from "./support/scenario.js";

const LONG = "W".repeat(128);

/** Each address, with the buttons that open its dialogs. The books have the widest values that the API allows. */
async function prepareTour(api) {
  const items = [
    { sku: SKU, total: 10 },
    { sku: LONG, total: 9_007_199_254_740_000 },
    { sku: "coupon", total: 0 },
    { sku: "rare", total: 0 },
  ];
  const sale = await api.sale(
    { items, starts_at: PAST, ends_at: FUTURE, limits: [{ by: "user", max: 100, period: "day" }] },
    "W".repeat(58),
  );
  await sale.put(["items", "coupon", "codes", "load"], { generate: 3 });
  await sale.put(["adjustments", LONG], { items: [{ sku: LONG, delta: 5 }], at: FUTURE });
  await sale.claim(LONG, { user: LONG, sku: LONG, hold_seconds: 3600, metadata: { address: LONG } });
  await sale.claim(ID, { sku: "coupon", quantity: 3 });
  await sale.put(["claims", ID, "refunds", "r1"], { items: [{ sku: "coupon" }], restock: true });
  await sale.claim("waits", { sku: "rare", wait_seconds: 3600 });
  const raffle = await api.sale({ ends_at: PAST, draw: { source: LONG } });
  await raffle.put(["draws", "first"], { seed: LONG });
  const ledger = await api.ledger();
  await ledger.put(["accounts", LONG], {});
  await ledger.transfer(LONG, 9_007_199_254_000_000, { to: LONG });
  await ledger.put(["transfers", LONG, "refunds", "r1"], { amount: 4_000_000_000_000_000 });
  await ledger.transfer(ID, 1250, { hold_seconds: 3600 });
  return [
    ["sales?prefix=W", "New sale"],
    [sale.at(), "Pause", "Restock"],
    [sale.at("items"), "Add an item", "Load items from a file"],
    [sale.at("items", "coupon"), "Withdraw"],
    [sale.at("claims")],
    [sale.at("claims", LONG), "Confirm"],
    [sale.at("claims", ID), "Refund|verb"],
    [sale.at("buyers", USER), "Erase"],
    [sale.at("stock"), "Cancel the change"],
    [sale.at("waiting")],
    [sale.at("settings"), "Edit"],
    [`${sale.at("find")}?q=${LONG}`],
    [raffle.at("draw"), "Run a draw"],
    [`ledgers?prefix=${ledger.name}`, "New ledger"],
    [ledger.at()],
    [ledger.at("accounts")],
    [ledger.at("accounts", LONG), "Edit"],
    [ledger.at("transfers")],
    [ledger.at("transfers", LONG), "Refund|verb"],
    [ledger.at("settings"), "Delete"],
    ["health"],
    ["nowhere"],
  ];
}

/** Runs in the page. Returns the text that is cut off, or lies outside its box or the screen. */
function findCutText() {
  const root = document.querySelector("dialog[open]") ?? document.body;
  const isCut = (element) => {
    const box = element.getBoundingClientRect();
    const frame = element.parentElement.closest(".card, .figure, dialog")?.getBoundingClientRect() ?? {
      left: 0,
      right: innerWidth,
    };
    const overflows =
      element.clientWidth > 0 &&
      element.scrollWidth > element.clientWidth + 1 &&
      !element.matches("input, select, textarea");
    return (
      element.checkVisibility() &&
      box.width > 0 &&
      (overflows || box.left < frame.left - 1 || box.right > frame.right + 1)
    );
  };
  return [root, ...root.querySelectorAll(":not(svg *, option)")]
    .filter(isCut)
    .map((element) => `${element.tagName} ${element.textContent.slice(0, 60)}`);
}

/** Runs in the page. Returns the controls that the Tab key would skip. */
function findSkippedControls() {
  const root = document.querySelector("dialog[open]") ?? document.body;
  const controls = [...root.querySelectorAll("*")].filter(
    (it) => it.onclick || it.matches("a, button, input, select, textarea, summary, .events"),
  );
  return controls
    .filter((it) => it.checkVisibility() && it.tabIndex < 0)
    .map((it) => `${it.tagName} ${it.textContent}`);
}

async function inspect(ui, name) {
  const { page } = ui;
  const own = page.viewportSize();
  // The other size comes first, so that each language is measured at both sizes.
  for (const size of [own.width === PHONE.width ? LAPTOP : PHONE, own]) {
    await page.setViewportSize(size);
    assert.deepEqual(await page.evaluate(findCutText), [], `${name} at ${size.width}`);
    if (process.env.RUSHLANE_SCREENSHOTS) {
      const file = `${ui.language}-${size.width}-${name.replace(/W{9,}/g, "W").replace(/\W+/g, "-")}.png`;
      await page.screenshot({
        path: join(process.env.RUSHLANE_SCREENSHOTS, file),
        fullPage: !(await ui.dialog.count()),
      });
    }
  }
  assert.deepEqual(await page.evaluate(findSkippedControls), [], name);
  const violations = await page.evaluate(
    async () => (await window.axe.run({ resultTypes: ["violations"], preload: false })).violations,
  );
  assert.deepEqual(
    violations.flatMap(({ id, nodes }) => nodes.map(({ html, failureSummary }) => `${id}: ${html} ${failureSummary}`)),
    [],
    name,
  );
}

let tour;

isolatedScenario("every view and dialog fits both screens and passes axe", async ({ ui, api }) => {
  await ui.page.addInitScript(axe.source);
  for (const [address, ...buttons] of await (tour ??= prepareTour(api))) {
    await ui.open(address);
    assert.equal(await ui.main.locator(".failure").count(), 0, address);
    await inspect(ui, address);
    for (const phrase of buttons) {
      await ui.click(phrase);
      await inspect(ui, `${address} ${phrase}`);
      await ui.closeDialog();
    }
  }
  await ui.page.getByRole("button", { name: "admin" }).click();
  await ui.reads(ui.page.locator("h1"), ui.t("Sign in"));
  await inspect(ui, "sign-in");
});

/** Presses Tab until the focus is on `target`, which must then be on the screen and uncovered. */
async function tabTo({ page }, target) {
  await target.waitFor();
  for (let presses = 0; !(await target.evaluate((it) => it === document.activeElement)); presses++) {
    assert.ok(presses < 100, `Tab does not reach ${target}`);
    await page.keyboard.press("Tab");
  }
  const isUncovered = await target.evaluate((it) => {
    const { x, y, width, height } = it.getClientRects()[0];
    return it.contains(document.elementFromPoint(x + width / 2, y + height / 2));
  });
  assert.ok(isUncovered, `${target} is covered`);
}

isolatedScenario("a refund is made by keyboard alone, and refreshes do not move the focus", async ({ ui, api }) => {
  const { keyboard } = ui.page;
  const press = (target) => tabTo(ui, target).then(() => keyboard.press("Enter"));
  const sale = await api.sale();
  await sale.claim("order-1", { quantity: 3 });
  await ui.open(`sales?prefix=${sale.name}`);
  await press(ui.main.getByRole("link", { name: sale.name, exact: true }));
  await tabTo(ui, ui.page.locator(".events"));
  await tabTo(ui, ui.page.locator("[name=q]"));
  await keyboard.type("order");
  await ui.ticks();
  await keyboard.type("-1\n");
  await press(ui.column("Claim").getByRole("link"));

  await press(ui.button("Refund|verb"));
  await keyboard.press("Escape");
  await ui.dialog.waitFor({ state: "detached" });
  assert.ok(await ui.button("Refund|verb").evaluate((it) => it === document.activeElement));
  await keyboard.press("Enter");
  await tabTo(ui, ui.dialog.locator("[name=quantity]"));
  await keyboard.press("ControlOrMeta+A");
  await keyboard.type("2");
  await tabTo(ui, ui.dialog.locator("[name=restock]"));
  await keyboard.press("Space");
  await press(ui.button("Refund|verb", ui.dialog));
  await ui.reads(ui.column("Refunded"), "2");
  assert.equal((await sale.get("totals")).available, 9);
});
