// What a support agent does for one buyer.

import assert from "node:assert/strict";
import { ID, SKU, USER, range } from "./support/api.js";
import { scenario } from "./support/scenario.js";
import { eventually } from "./support/wait.js";

scenario("one box finds a claim, a buyer, an item and a code", async ({ ui, t, api }) => {
  const coupons = range(12, (number) => ({ sku: `coupon-${number}`, total: 0 }));
  const sale = await api.sale({ items: [{ sku: SKU, total: 10 }, ...coupons] });
  await api.batch(
    coupons.map(({ sku }, index) => [
      "PUT",
      sale.at("items", sku, "codes", `load-${index}`),
      { codes: [`GIFT-${index}`] },
    ]),
  );
  await sale.claim(ID, { sku: "coupon-00003", identities: { phone: "13800000000" }, metadata: { note: SKU } });
  await ui.open(sale.at());
  for (const text of [ID, USER, "gift 3"]) {
    await ui.find(text);
    await ui.reads(ui.column("Claim"), ID);
  }
  await ui.find(SKU);
  await ui.reads(ui.column("SKU"), SKU);
  await ui.find("GIFT-11");
  await ui.follow(t("Look for this code in further items"));
  await ui.reads(ui.column("Item"), "coupon-00011");
  for (const text of ["nobody", "..", "长".repeat(100)]) {
    await ui.find(text);
    await ui.sees(ui.main, t("Nothing was found. Enter the whole id; letter case matters."));
  }
  await ui.find(ID);
  await ui.follow(ID);
  await ui.reads(ui.fact("Identities"), "phone: 13800000000");
  await ui.reads(ui.column("Codes"), "GIFT-3");
  await ui.sees(ui.fact("Metadata"), JSON.stringify(SKU));
});

scenario("a buyer's claims are newest first and paged, and the buyer can be erased", async ({ ui, t, api }) => {
  const sale = await api.sale({ items: [{ sku: SKU, total: 100 }] });
  // The ids fall while the times rise, so an order by id would be noticed.
  const newestFirst = range(30, (number) => `c${number}`);
  await sale.post(["batch"], {
    claims: newestFirst.toReversed().map((id) => ({ id, user: USER, items: [{ sku: SKU, quantity: 2 }] })),
  });
  await ui.open(sale.at("buyers", USER));
  await ui.reads(ui.fact("Units bought"), "60");
  await ui.reads(ui.column("Claim"), ...newestFirst.slice(0, 25));
  await ui.follow(t("Next"));
  await ui.reads(ui.column("Claim"), ...newestFirst.slice(25));

  await ui.click("Erase");
  await ui.sees(ui.dialog.locator(".summary"), USER, sale.name, "30");
  await ui.submit();
  await ui.sees(ui.dialog, t("Tick the box to go on."));
  await ui.finish({ agreed: true });
  await ui.reads(ui.fact("State"), t("Done"));
  await ui.reads(ui.fact("Claims"), "30");
  await ui.open(sale.at("claims", "c00000"));
  await ui.reads(ui.fact("Buyer"), t("(erased)"));
});

scenario("a claim is confirmed and refunded in parts, and its history has each step", async ({ ui, t, api }) => {
  const sale = await api.sale({ hold_seconds: 900 });
  await sale.claim(ID, { quantity: 5 });
  const names = (quantity) => ({ id: ID, buyer: USER, name: sale.name, lines: `${SKU} × ${quantity}` });
  await ui.open(sale.at("claims", ID));
  await ui.click("Confirm");
  await ui.fill({ quantity: "4" });
  await ui.sees(
    ui.dialog,
    t("Confirm {lines} of the claim “{id}” by {buyer} in {name}.", names(4)),
    t("The rest goes back on sale."),
  );
  await ui.finish();
  await ui.click("Refund|verb");
  await ui.submit({ quantity: "5" });
  await ui.sees(ui.dialog, t("enter at most {max}.", { max: 4 }));
  await ui.fill({ quantity: "1", restock: true });
  await ui.sees(
    ui.dialog,
    t("Refund {lines} of the claim “{id}” by {buyer} in {name}.", names(1)),
    t("The units go back on sale."),
  );
  await ui.finish();
  await ui.reads(ui.column("Refunded"), "1");
  await ui.click("Refund|verb");
  await ui.sees(ui.dialog, t("Refund {lines} of the claim “{id}” by {buyer} in {name}.", names(3)));
  await ui.finish();
  await ui.reads(ui.column("Step"), t("Refund"), t("Refund"), t("Confirmed"), t("Created"));
  await ui.sees(ui.column("Details").first(), `${SKU} × 3 · ${t("not back on sale")}`);
  const { available, sold } = await sale.get("totals");
  assert.deepEqual([available, sold, (await sale.get("claims", ID)).state], [7, 3, "refunded"]);
});

scenario("a hold is released, an expired one is confirmed, and one code is refunded", async ({ ui, t, api }) => {
  const sale = await api.sale({
    items: [
      { sku: SKU, total: 10 },
      { sku: "coupon", total: 0 },
    ],
  });
  await sale.put(["items", "coupon", "codes", "load"], { codes: ["A1", "B2"] });
  await Promise.all([
    sale.claim("late", { hold_seconds: 1 }),
    sale.claim(ID, { hold_seconds: 900, quantity: 2 }),
    sale.claim("codes", { sku: "coupon", quantity: 2 }),
  ]);
  await ui.open(sale.at("claims", ID));
  await ui.click("Release");
  await ui.sees(ui.dialog, ID, USER, `${SKU} × 2`);
  await sale.post(["claims", ID, "reduce"], { items: [{ sku: SKU, quantity: 1 }] });
  await ui.finish();
  const result = (state, id) =>
    t("{state}: {lines} of the claim “{id}” by {buyer} in {name}.", {
      state: t(state),
      lines: `${SKU} × 1`,
      id,
      buyer: USER,
      name: sale.name,
    });
  await ui.sees(ui.toasts, result("Released", ID));
  assert.equal((await sale.get("claims", ID)).state, "released");

  await ui.open(sale.at("claims", "codes"));
  await ui.click("Refund|verb");
  await ui.finish({ quantity: "1", code: "B2", restock: true });
  assert.deepEqual((await sale.get("claims", "codes")).items[0].codes, ["A1"]);

  await eventually("the expiry", async () => (await sale.get("claims", "late")).state === "expired");
  await ui.open(sale.at("claims", "late"));
  await ui.click("Confirm");
  await ui.sees(ui.dialog, t("Its hold has expired, so it takes the units again if they are available."));
  await ui.finish();
  await ui.sees(ui.toasts, result("Confirmed", "late"));
  assert.equal((await sale.get("claims", "late")).state, "confirmed");
});
