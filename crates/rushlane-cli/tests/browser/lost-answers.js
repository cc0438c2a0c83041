// A write whose answer is lost takes effect once, however the operator tries again.

import assert from "node:assert/strict";
import { ID, SKU } from "./support/api.js";
import { scenario } from "./support/scenario.js";

const ADVICE =
  "This request got no answer, so it may have taken effect. Send it again to find out. It cannot take effect twice.";

scenario("a restock is added once", async ({ ui, t, api }) => {
  const sale = await api.sale();
  await ui.open(sale.at());
  const reopen = () => ui.click("Restock");
  const waysBack = [async () => {}, () => ui.closeDialog().then(reopen), () => ui.page.reload().then(reopen)];
  for (const [index, comeBack] of waysBack.entries()) {
    await ui.loseAnswer("PUT", /adjustments/);
    await ui.click("Restock");
    await ui.submit({ sku: SKU, delta: "5" });
    await ui.sees(ui.dialog, t(ADVICE));
    await comeBack();
    await ui.sees(
      ui.dialog,
      t("Add {count} units of “{sku}” to {name}.", { count: 5, sku: SKU, name: sale.name }),
      t("Send again"),
    );
    assert.ok(await ui.dialog.locator("[name=delta]").isHidden());
    await ui.finish();
    await ui.sees(ui.toasts, t("The first attempt had taken effect, so nothing was done twice."));
    assert.equal((await sale.get("totals")).total, 15 + 5 * index);
  }
  await ui.click("Restock");
  await ui.finish({ sku: SKU, delta: "5" });
  assert.equal((await sale.get("totals")).total, 30, "a new restock with the same values is added");
});

scenario("a proxy's error and an overload do not make the console forget a write", async ({ ui, t, api }) => {
  const sale = await api.sale();
  await ui.open(sale.at());
  await ui.intercept("PUT", /adjustments/, (route) =>
    route.fetch().then(() => route.fulfill({ status: 503, body: "<h1>No upstream</h1>" })),
  );
  await ui.click("Restock");
  await ui.submit({ sku: SKU, delta: "5" });
  await ui.sees(ui.dialog, t(ADVICE));
  await ui.intercept("PUT", /adjustments/, (route) => route.fulfill({ status: 503, json: { code: "overloaded" } }));
  await ui.submit();
  await ui.sees(ui.dialog, t("The server is busy. Try again in a moment."), t(ADVICE));
  await ui.finish();
  assert.equal((await sale.get("totals")).total, 15);

  await ui.intercept("PUT", /adjustments/, (route) => route.abort());
  await ui.click("Restock");
  await ui.submit({ sku: SKU, delta: "100" });
  await ui.click("I have checked it; start a new request", ui.dialog);
  await ui.finish({ delta: "1" });
  assert.equal((await sale.get("totals")).total, 16);
});

scenario("an item that is sent again counts as added only if it is stored as asked", async ({ ui, t, api }) => {
  const sale = await api.sale();
  await ui.open(sale.at("items"));
  await ui.intercept("POST", /items$/, (route) => route.abort());
  await ui.click("Add an item");
  await ui.submit({ sku: SKU, total: "500" });
  await ui.sees(ui.dialog, t(ADVICE));
  await ui.submit();
  await ui.sees(ui.dialog, t("{what} “{id}” already exists.", { what: t("Item"), id: SKU }));
  await ui.reads(ui.toasts, "");

  await ui.loseAnswer("POST", /items$/);
  await ui.click("Use another item", ui.dialog);
  await ui.click("Add a limit", ui.dialog);
  await ui.submit({ sku: "new", used_sku: SKU, max: "2", metadata: '{"b": 1, "a": 2}' });
  await ui.sees(ui.dialog, t(ADVICE));
  await ui.closeDialog();
  await ui.click("Add an item");
  await ui.finish();
  await ui.reads(ui.figure("Available"), "500");
});

scenario("a refund is paid once", async ({ ui, t, api }) => {
  const ledger = await api.ledger();
  await ledger.transfer(ID, 2000);
  await ui.open(ledger.at("transfers", ID));
  await ui.loseAnswer("PUT", /refunds/);
  await ui.click("Refund|verb");
  await ui.submit({ amount: "5" });
  await ui.sees(ui.dialog, t(ADVICE));
  await ui.closeDialog();
  await ui.click("Refund|verb");
  await ui.finish();
  assert.equal((await ledger.get("transfers", ID)).refunded, 500);
});

scenario("creating, closing and deleting a sale each end in success", async ({ ui, t, api }) => {
  const name = api.newName("lost");
  const loseAndRepeat = async (method, values) => {
    await ui.loseAnswer(method, /v1\/sales/);
    await ui.submit(values);
    await ui.sees(ui.dialog, t("The server does not answer."), t(ADVICE), t("Send again"));
    await ui.finish();
  };
  await ui.open("sales?prefix=none");
  await ui.click("New sale");
  await loseAndRepeat("PUT", { name });
  await ui.sees(ui.toasts, t("It already existed with these settings, perhaps from the first attempt."));
  await ui.follow(t("Settings"));
  await ui.click("Close the sale");
  await loseAndRepeat("PATCH");
  await ui.click("Delete");
  await loseAndRepeat("DELETE", { name });
  await ui.sees(ui.toasts, t("{name} has been deleted.", { name }));
  assert.equal((await api.send("GET", `sales/${name}`)).status, 410);
});
