// A dialog changes what it names, whatever else happens meanwhile.

import assert from "node:assert/strict";
import { SKU } from "./support/api.js";
import { scenario } from "./support/scenario.js";

scenario("a dialog keeps its sale when the view changes to another", async ({ ui, t, api }) => {
  const [named, other] = await Promise.all([api.sale(), api.sale()]);
  const dialogs = [
    ["Pause", "Pause the sale {name}", {}],
    ["Restock", "Restock {name}", { sku: SKU, delta: "5" }],
  ];
  for (const [verb, title, values] of dialogs) {
    await ui.open(named.at());
    await ui.click(verb);
    await ui.open(other.at());
    await ui.reads(ui.dialog.locator("h2"), t(title, named));
    await ui.finish(values);
    await ui.sees(ui.toasts, named.name);
  }
  assert.deepEqual([(await named.get()).state, (await named.get("totals")).total], ["paused", 15]);
  assert.deepEqual([(await other.get()).state, (await other.get("totals")).total], ["open", 10]);
});

scenario("a late answer leaves the next dialog alone, and is still reported", async ({ ui, t, api }) => {
  const sale = await api.sale();
  await ui.open(sale.at());
  const outcomes = [
    ["5", t("Add {count} units of “{sku}” to {name}.", { count: 5, sku: SKU, name: sale.name })],
    [
      "-99",
      t("Not enough of “{sku}”: {requested} requested, {available} available.", {
        sku: SKU,
        requested: 99,
        available: 15,
      }),
    ],
  ];
  for (const [delta, report] of outcomes) {
    const answer = await ui.delayAnswer("PUT", /adjustments/);
    await ui.click("Restock");
    await ui.submit({ sku: SKU, delta });
    await answer.answered;
    await ui.closeDialog();
    await ui.click("Pause");
    await answer.deliver();
    await ui.sees(ui.toasts, report);
    await ui.reads(ui.dialog.locator("h2, [role=alert]"), t("Pause the sale {name}", sale), "");
    await ui.closeDialog();
  }
});

scenario("a late search result does not replace a newer one", async ({ ui, api }) => {
  const sale = await api.sale();
  await Promise.all([sale.claim("older"), sale.claim("newer")]);
  await ui.open(sale.at());
  const answer = await ui.delayAnswer("GET", /claims\/older/);
  await ui.page.fill("[name=q]", "older");
  await ui.page.press("[name=q]", "Enter");
  await answer.answered;
  await ui.find("newer");
  await answer.deliver();
  await ui.ticks();
  assert.deepEqual(await ui.column("Claim").allTextContents(), ["newer"]);
});

scenario("creating a sale whose name exists says so, even with the same settings", async ({ ui, t, api }) => {
  const sale = await api.sale({ timezone: "Asia/Shanghai" });
  await ui.open("sales?prefix=none");
  await ui.click("New sale");
  for (const total of ["10", "11"]) {
    const answered = ui.page.waitForResponse((response) => response.request().method() === "PUT");
    await ui.submit({ name: sale.name, sku: SKU, total });
    assert.equal((await answered).status(), total === "10" ? 200 : 409);
    await ui.sees(ui.dialog, t("{what} “{id}” already exists.", { what: t("Sale"), id: sale.name }));
  }
  await ui.reads(ui.toasts, "");
});

scenario("pausing after someone else's edit shows the change, and can go on", async ({ ui, t, api }) => {
  const sale = await api.sale({ per_user: 1 });
  await ui.open(sale.at());
  await ui.click("Pause");
  await sale.patch([], { per_user: 3 });
  await ui.submit();
  const change = (before, after) => t("{label}: {before} → {after}", { label: t("Limit per buyer"), before, after });
  await ui.sees(ui.dialog, t("Someone else has changed this since you opened it:"), change(1, 3));
  assert.equal((await sale.get()).state, "open");

  // This edit comes between the console's read and its write.
  await ui.intercept("PATCH", /v1\/sales/, (route) => sale.patch([], { per_user: 4 }).then(() => route.fallback()));
  await ui.submit();
  await ui.sees(ui.dialog, change(3, 4));
  await ui.finish();
  await ui.reads(ui.state, t("Paused"));
  assert.equal((await sale.get()).per_user, 4);
});

scenario("a closed sale cannot be resumed, not even from a dialog that was open", async ({ ui, t, api }) => {
  const sale = await api.sale();
  await sale.patch([], { state: "paused" });
  await ui.open(sale.at());
  await ui.click("Resume");
  await sale.patch([], { state: "closed" });
  await ui.submit();
  await ui.sees(ui.dialog, t("Someone else has closed the sale {name}.", sale));
  await ui.closeDialog();
  await ui.reads(ui.state, t("Closed"));
  assert.equal(await ui.button("Resume").or(ui.button("Pause")).count(), 0);
  assert.equal((await sale.get()).state, "closed");
});

scenario("errors are in the language of the page", async ({ ui, t, api }) => {
  const sale = await api.sale();
  await ui.open(sale.at("settings"));
  const alert = ui.dialog.getByRole("alert");
  const complaint = (label, reason) => t("{label}: {reason}", { label: t(label), reason: t(reason) });
  await ui.click("Restock");
  await ui.submit({ sku: "nothing" });
  await ui.reads(alert, complaint("Units to add", "this is required."));
  for (const delta of ["1.5", "1,5", "1e3", "9007199254740992"]) {
    await ui.submit({ delta });
    await ui.reads(alert, complaint("Units to add", "enter a whole number."));
  }
  await ui.submit({ delta: "1" });
  await ui.reads(alert, t("{what} “{id}” does not exist.", { what: t("Item"), id: "nothing" }));
  await ui.closeDialog();

  await ui.click("Edit");
  await ui.submit({ starts_at: "2099-02-01T00:00", ends_at: "2099-01-01T00:00" });
  await ui.sees(alert, ui.language === "en" ? "must be after starts_at" : /^[^a-z]*结束时间必须晚于开始时间。$/);
});

scenario("text cannot reverse the amount in a confirmation", async ({ ui, api }) => {
  const sale = await api.sale({ hold_seconds: 900 });
  await sale.claim("c", { user: "evil\u202e" });
  await ui.open(sale.at("claims", "c"));
  await ui.click("Release");
  await ui.sees(ui.dialog, "evil<U+202E>");
});
