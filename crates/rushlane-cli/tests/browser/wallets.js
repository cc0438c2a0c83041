// Ledgers, accounts and transfers.

import assert from "node:assert/strict";
import { Book, ID, USER, range } from "./support/api.js";
import { scenario } from "./support/scenario.js";

scenario("a ledger and an account are created, and the empty ledger is deleted", async ({ ui, t, api }) => {
  const ledger = new Book(api, "ledgers", api.newName("points"));
  await ui.open("ledgers?prefix=none");
  await ui.click("New ledger");
  await ui.finish({ name: ledger.name, currency: "积分", scale: "1" });
  await ui.follow(t("Accounts"));
  await ui.click("Open an account");
  await ui.fill({ id: USER, floor: "" });
  await ui.sees(ui.dialog, t("Without a floor, this account can pay any amount."));
  await ui.finish({ floor: "-10.5" });
  await ui.reads(ui.fact("Floor"), "-10.5 积分");
  await ui.click("Edit");
  await ui.finish({ ceiling: "1,000" });
  const { floor, ceiling } = await ledger.get("accounts", USER);
  assert.deepEqual([floor, ceiling], [-105, 10_000]);
  await ui.follow(t("Settings"));
  await ui.click("Delete");
  await ui.finish({ name: ledger.name });
  assert.equal((await api.send("GET", ledger.at())).status, 410);
});

scenario("a statement is newest first, paged, chosen by date and downloaded", async ({ ui, t, api }) => {
  const ledger = await api.ledger();
  const ids = range(30, (number) => `t${number}`);
  await ledger.post(["batch"], { transfers: ids.map((id) => ({ id, from: "bank", to: USER, amount: 110 })) });
  const last = await ledger.transfer("payment", 5, { from: USER, to: "shop" });
  const newestFirst = ["payment", ...ids.toReversed()];
  await ui.open(ledger.at());
  await ui.find(USER);
  await ui.follow(USER);
  await ui.reads(ui.figure("Balance").first(), "32.95 CNY");
  await ui.reads(ui.column("Transfer"), ...newestFirst.slice(0, 25));
  await ui.reads(ui.column("Amount").first(), "-0.05 CNY");
  await ui.follow(t("Next"));
  await ui.reads(ui.column("Transfer"), ...newestFirst.slice(25));

  const dayAfter = (days) =>
    new Date(Date.parse(last.created_at) + days * 86_400_000).toLocaleDateString("sv", { timeZone: "Asia/Shanghai" });
  await ui.filter({ from: dayAfter(1) });
  await ui.sees(ui.main, t("Nothing matches."));
  await ui.reads(ui.fact("Opening balance"), "32.95 CNY");
  await ui.filter({ from: dayAfter(-1), to: dayAfter(0) });
  await ui.reads(ui.fact("Opening balance"), "0.00 CNY");
  await ui.reads(ui.fact("Closing balance"), "32.95 CNY");
  const rows = String((await ui.download(() => ui.click("Download"))).bytes)
    .trim()
    .split("\r\n");
  assert.equal(rows.length, 32);
  assert.match(rows.at(-1), /,payment,,shop,-0\.05,32\.95,CNY$/);
  await ui.open(ledger.at("accounts", USER, "transfers"));
  await ui.reads(ui.column("Transfer"), ...newestFirst.slice(0, 25));
});

scenario("a frozen account pays nothing, until it is unfrozen; then it is erased", async ({ ui, t, api }) => {
  const ledger = await api.ledger();
  await ledger.transfer("top-up", 12345);
  const pay = async (id) =>
    (await api.send("PUT", ledger.at("transfers", id), { from: USER, to: "shop", amount: 45 })).status;
  await ui.open(ledger.at("accounts", USER));
  await ui.click("Freeze");
  await ui.sees(ui.dialog, USER, ledger.name, "123.45 CNY");
  await ui.finish();
  assert.equal(await pay("while-frozen"), 409);
  await ui.open(`${ledger.at("accounts")}?state=frozen`);
  await ui.reads(ui.column("Account"), USER);
  await ui.follow(USER);
  await ui.click("Unfreeze");
  await ui.finish();
  assert.equal(await pay("afterwards"), 201);

  await ui.reads(ui.figure("Balance").first(), "123.00 CNY");
  await ui.click("Erase");
  await ui.sees(ui.dialog.locator(".summary"), USER, "123.00 CNY");
  await ui.finish({ agreed: true });
  await ui.reads(ui.fact("State"), t("Done"));
  await ui.fact("New name of the account").getByRole("link").click();
  await ui.reads(ui.figure("Balance").first(), "123.00 CNY");
  assert.equal((await api.send("GET", ledger.at("accounts", USER))).status, 404);
});

scenario(
  "a held transfer is confirmed in part, refunded and charged back; another is released",
  async ({ ui, t, api }) => {
    const ledger = await api.ledger();
    await Promise.all([
      ledger.transfer(ID, 10_000, { hold_seconds: 900 }),
      ledger.transfer("void", 1999, { hold_seconds: 900 }),
    ]);
    await ui.open(ledger.at("transfers", "void"));
    await ui.click("Release");
    await ui.sees(ui.dialog, "19.99 CNY", `bank → ${USER}`);
    await ledger.post(["transfers", "void", "reduce"], { amount: 501 });
    await ui.finish();
    await ui.sees(ui.toasts, t("Released"), "5.01 CNY");
    assert.equal((await ledger.get("transfers", "void")).state, "released");

    await ui.find(ID);
    await ui.follow(ID);
    await ui.click("Confirm");
    await ui.submit({ amount: "80.005" });
    await ui.sees(ui.dialog, t("enter a number with at most {scale} decimals.", { scale: 2 }));
    await ui.finish({ amount: "80.07" });
    await ui.sees(ui.toasts, t("Confirmed"), "80.07 CNY");
    await ledger.transfer("spent", 8000, { from: USER, to: "shop" });
    await ui.click("Refund|verb");
    await ui.submit({ amount: "1.1" });
    const funds = { account: USER, requested: "1.10 CNY", available: "0.07 CNY", floor: "0.00 CNY" };
    await ui.sees(
      ui.dialog,
      t("Refund {amount} of the transfer “{id}” in {name}: {parties}.", {
        amount: "1.10 CNY",
        id: ID,
        name: ledger.name,
        parties: `${USER} → bank`,
      }),
      t("Account “{account}” cannot pay {requested}: it has {available} available and a floor of {floor}.", funds),
    );
    await ui.finish({ force: true });
    await ui.sees(ui.column("Details").first(), `1.10 CNY · ${t("Chargeback")}`);
    assert.equal((await ledger.get("accounts", USER)).balance, -103);
  },
);

scenario("one leg of a split payment is refunded", async ({ ui, api }) => {
  const ledger = await api.ledger();
  await ledger.put(["transfers", "split"], {
    legs: [
      { from: "bank", to: USER, amount: 9700 },
      { from: "bank", to: "shop", amount: 300 },
    ],
  });
  await ui.open(ledger.at("transfers", "split"));
  await ui.click("Refund|verb");
  await ui.dialog.locator("[name=amount]").first().fill("0");
  await ui.finish({ amount: "0.3" });
  await ui.reads(ui.column("Refunded"), "0.00 CNY", "0.30 CNY");
});
