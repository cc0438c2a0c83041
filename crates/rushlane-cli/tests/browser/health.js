// The page of lags, faults and relays.

import assert from "node:assert/strict";
import { SKU } from "./support/api.js";
import { ENGLISH_LAPTOP, inNewTab, scenario } from "./support/scenario.js";
import { eventually } from "./support/wait.js";

scenario("an event that was set aside is listed, and sent again", async ({ ui, t, api, stack: { webhook } }) => {
  const sale = await api.sale({}, "relayed");
  webhook.refused.add(sale.at());
  await sale.claim("refused-at-first");
  await ui.open("health");
  const card = (title) => ui.page.locator(".card", { has: ui.page.locator("h2", { hasText: title }) });
  await ui.sees(card(t("Server")), t("This instance"), t("Checkpoint lag"));
  await ui.sees(card(t("Checkpoint")), t("All instances"), t("Entries not yet copied"));
  await ui.sees(card("orders"), t("All instances"), t("Lag"));
  await ui.reads(ui.fact("Set aside"), "1");
  await ui.sees(ui.column("Book"), sale.at());

  await inNewTab(ui.url, { ...ENGLISH_LAPTOP, key: "reader" }, async (reader) => {
    await reader.open("health");
    await reader.reads(reader.fact("Set aside"), "1");
    assert.equal(await reader.button("Resend").count(), 0);
  });

  webhook.refused.clear();
  await ui.click("Resend");
  await ui.sees(ui.dialog.locator(".summary"), "orders", "1");
  await ui.finish();
  await eventually("the delivery", () => webhook.delivered.some(({ book }) => book === sale.at()));
  await ui.reads(ui.fact("Set aside"), "0");
});

scenario("a fault is shown, and a figure that the store did not give is not shown as zero", async ({ ui, t }) => {
  await ui.page.route(/api\/health/, async (route) => {
    const { instance } = await (await route.fetch()).json();
    const faults = [{ book: "sales/broken", kind: "stopped", cause: SKU }];
    await route.fulfill({
      json: { instance: { ...instance, checkpoint_lag_seconds: 12.34, faults }, store: null, relays: null },
    });
  });
  await ui.open("health");
  await ui.reads(ui.fact("Checkpoint lag"), t("{seconds} s", { seconds: 12.3 }));
  await ui.reads(ui.column("Fault"), t("Stopped"));
  await ui.sees(ui.column("Cause"), SKU);
  await ui.reads(ui.main.locator(".warning"), ...Array(2).fill(t("The store did not answer in time.")));
  assert.equal(await ui.fact("Books behind").count(), 0);
});
