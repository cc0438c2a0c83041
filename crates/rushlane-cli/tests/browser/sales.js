// The life of a sale, from its creation to its deletion.

import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { join } from "node:path";
import { Book, FUTURE, ID, PAST, SKU, USER, range } from "./support/api.js";
import { rushlane } from "./support/processes.js";
import { scenario } from "./support/scenario.js";

scenario("a sale is created with every setting, and each can be edited", async ({ ui, t, api }) => {
  const sale = new Book(api, "sales", api.newName("launch"));
  const pastStart = t("The start, {time}, is in the past. Buyers can claim at once.", {
    time: "2020-11-11 00:00:00 UTC+8",
  });
  await ui.open("sales?prefix=none");
  await ui.click("New sale");
  await ui.fill({ name: sale.name, sku: SKU, total: "1,000", starts_at: "2020-11-11T00:00" });
  await ui.sees(ui.dialog, pastStart);
  await ui.click("Add a limit", ui.dialog);
  await ui.fill({ by: "phone", max: "2", period: "day", starts_at: "2099-11-11T00:00" });
  assert.equal(await ui.dialog.locator(".warning").count(), 0);
  await ui.finish({ ends_at: "2099-11-12T00:00", hold_seconds: "900", per_user: "3" });
  await ui.reads(ui.figure("Available"), "1,000");
  const settings = async () => {
    const { starts_at, ends_at, hold_seconds, per_user, limits, timezone } = await sale.get();
    return [starts_at, ends_at, hold_seconds, per_user, limits, timezone];
  };
  assert.deepEqual(await settings(), [
    FUTURE,
    "2099-11-11T16:00:00Z",
    900,
    3,
    [{ by: "phone", max: 2, period: "day" }],
    "Asia/Shanghai",
  ]);

  await ui.follow(t("Settings"));
  await ui.reads(ui.fact("Time to pay"), t("{minutes} min", { minutes: 15 }));
  await ui.sees(ui.fact("Further limits"), "phone", t("per day"));
  await ui.click("Edit");
  await ui.submit();
  await ui.sees(ui.dialog, t("You have changed nothing."));
  await ui.click("Remove", ui.dialog);
  await ui.fill({ starts_at: "2020-11-11T00:00", ends_at: "", hold_seconds: "60", per_user: "", timezone: "UTC" });
  await ui.sees(ui.dialog, pastStart);
  await ui.finish();
  assert.deepEqual(await settings(), ["2020-11-10T16:00:00Z", null, 60, null, undefined, "UTC"]);
  await ui.reads(ui.state, t("On sale"));
  for (const [verb, state] of [
    ["Pause", "Paused"],
    ["Resume", "On sale"],
  ]) {
    await ui.click(verb);
    await ui.finish();
    await ui.reads(ui.state, t(state));
  }
});

scenario("an item shares stock, and is edited while it sells", async ({ ui, t, api }) => {
  const sale = await api.sale();
  await ui.open(sale.at("items"));
  await ui.click("Add an item");
  await ui.submit({ sku: SKU, total: "100" });
  await ui.sees(ui.dialog, t("{what} “{id}” already exists.", { what: t("Item"), id: SKU }));
  await ui.click("Use another item", ui.dialog);
  await ui.finish({ sku: "family", used_sku: SKU, used_quantity: "3", metadata: '{"id": 12345678901234567891}' });
  await ui.reads(ui.fact("Shared stock"), `${SKU} × 3`);
  await ui.reads(ui.fact("Claimable"), "3");

  await ui.click("Edit");
  await sale.claim("meanwhile", { sku: "family" });
  await ui.finish({ state: "paused", per_user: "2", low_stock: "5" });
  const { body: item, text } = await api.send("GET", sale.at("items", "family"));
  assert.deepEqual([item.state, item.per_user, item.low_stock, item.sold], ["paused", 2, 5, 1]);
  assert.match(text, /12345678901234567891/);
});

scenario("timed stock is scheduled and cancelled", async ({ ui, t, api }) => {
  const sale = await api.sale();
  await ui.open(sale.at("stock"));
  await ui.click("Restock");
  await ui.fill({ sku: SKU, delta: "50", at: "2020-01-01T00:00" });
  await ui.sees(ui.dialog, t("That time is in the past, so it applies at once."));
  await ui.finish({ at: "2099-11-11T00:00" });
  await ui.reads(ui.column("Time"), "2099-11-11 00:00:00 UTC+8");
  await ui.reads(ui.column("State"), t("Scheduled"));
  await ui.click("Cancel the change");
  await ui.sees(ui.dialog, `${SKU} +50`, sale.name);
  await ui.finish();
  await ui.reads(ui.column("State"), t("Cancelled"));
  assert.equal((await sale.get("totals")).total, 10);
});

scenario("the waiting list shrinks after a restock", async ({ ui, t, api }) => {
  const sale = await api.sale({
    items: [
      { sku: SKU, total: 0 },
      { sku: "other", total: 0 },
    ],
  });
  await ui.open(sale.at("waiting"));
  await ui.sees(ui.main, t("Nobody is waiting."));
  await sale.claim("first", { wait_seconds: 3600 });
  await sale.claim("second", { wait_seconds: 3600, user: "u2" });
  await ui.page.reload();
  await ui.reads(ui.column("Waiting"), "2");
  await ui.reads(ui.column("Buyer"), USER, "u2");
  await ui.click("Restock");
  await ui.finish({ sku: SKU, delta: "1" });
  await ui.reads(ui.column("Waiting"), "1");
  await ui.reads(ui.column("Claim"), "second");
});

scenario("a draw is run, and its entries and winners are downloaded", async ({ ui, t, api }) => {
  const sale = await api.sale({
    items: [{ sku: SKU, total: 2 }],
    ends_at: FUTURE,
    draw: { source: "The index at noon" },
  });
  const ids = range(5, (number) => `e${number}`);
  await Promise.all(ids.map((id) => sale.claim(id)));
  await ui.open(sale.at("draw"));
  await ui.sees(ui.main, t("A draw can start once the entries have closed."));
  assert.equal(await ui.button("Run a draw").count(), 0);
  await sale.patch([], { ends_at: PAST });
  const entries = await ui.download(() => ui.click("Download the entries"));
  await ui.click("Run a draw");
  await ui.fill({ seed: "3412.07" });
  await ui.sees(ui.dialog, "3412.07", sale.name);
  await ui.finish();

  const sha256 = (data) => createHash("sha256").update(data).digest("hex");
  const winners = ids
    .toSorted((a, b) => (sha256(`3412.07\n${a}`) < sha256(`3412.07\n${b}`) ? -1 : 1))
    .slice(0, 2)
    .sort();
  await ui.reads(ui.fact("SHA-256 of the entries"), sha256(entries.bytes));
  const rows = String((await ui.download(() => ui.click("Download the winners"))).bytes)
    .trim()
    .split("\r\n")
    .slice(1);
  assert.deepEqual(
    rows.map((row) => row.split(",")[0]),
    winners,
  );
  assert.ok(
    rows.every((row) => row.includes(`,"'=1+1`)),
    "the buyer's id must not be a formula",
  );
  await ui.follow(t("Show the winners"));
  await ui.reads(ui.column("Claim"), ...winners);
});

scenario("a sale is audited, closed, archived and deleted", async ({ ui, t, api, stack }) => {
  const sale = await api.sale();
  await sale.claim(ID, { hold_seconds: 900 });
  await ui.open(sale.at("settings"));
  assert.equal(await ui.button("Delete").count(), 0);
  await ui.click("Run audit");
  await ui.submit();
  await ui.sees(ui.dialog, t("The books balance"));
  await ui.closeDialog();
  await ui.click("Close the sale");
  await ui.finish();

  await ui.click("Archive");
  const archive = await ui.download(() => ui.finish());
  assert.equal(archive.name, `${sale.name}.rushlane`);
  const restore = rushlane(["restore", archive.path, "--store", join(stack.folder, `${sale.name}.db`)]);
  assert.equal((await restore.exited)[0], 0, restore.output);

  const obstacle = t(
    "This sale cannot be deleted while it has holds. Confirm or release them under Claims, or let them expire.",
  );
  await ui.sees(ui.main, obstacle);
  assert.equal(await ui.button("Delete").count(), 0);
  await sale.post(["claims", ID, "confirm"]);
  await ui.click("Delete");
  await ui.submit({ name: "another" });
  await ui.sees(ui.dialog, t("That is not the name."));
  const refusal = { status: 409, json: { code: "wrong_state", state: "held" } };
  await ui.intercept("DELETE", /v1\/sales/, (route) => route.fulfill(refusal));
  await ui.submit({ name: sale.name });
  await ui.sees(ui.dialog, obstacle);
  await ui.finish();
  await ui.reads(ui.page.locator("h1"), t("Sales"));
  await ui.open(sale.at());
  await ui.sees(
    ui.main,
    t("{what} “{id}” has been deleted. Its name cannot be used again.", { what: t("Sale"), id: sale.name }),
  );
});

scenario("the list of sales shows states, and its filters and pages are in the address", async ({ ui, t, api }) => {
  const prefix = `${api.newName("list")}-`;
  const names = range(30, (number) => `${prefix}${number}`);
  const windows = [{ starts_at: FUTURE }, { ends_at: PAST }];
  await api.batch(names.map((name, index) => ["PUT", `sales/${name}`, { items: [], ...windows[index] }]));
  await api.ok("PATCH", `sales/${names[27]}`, { state: "paused" });
  await ui.open("sales?prefix=none");
  await ui.filter({ prefix });
  await ui.reads(ui.column("Name"), ...names.slice(0, 25));
  await ui.reads(ui.column("State"), t("Not started"), t("Ended"), ...Array(23).fill(t("On sale")));
  await ui.follow(t("Next"));
  await ui.reads(ui.column("Name"), ...names.slice(25));
  await ui.follow(t("Previous"));
  await ui.reads(ui.column("Name"), ...names.slice(0, 25));
  await ui.filter({ state: "paused" });
  await ui.reads(ui.column("Name"), names[27]);
  await ui.page.reload();
  await ui.reads(ui.column("Name"), names[27]);
  await ui.page.goBack();
  await ui.reads(ui.column("Name"), ...names.slice(0, 25));
  assert.equal(await ui.page.inputValue("[name=state]"), "");
  await ui.filter({ prefix: "不存在 <b>" });
  await ui.sees(ui.main, t("Nothing matches."));
});
