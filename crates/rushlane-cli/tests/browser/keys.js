// Signing in, and what each key sees.

import assert from "node:assert/strict";
import { PAST, SKU, USER } from "./support/api.js";
import { isolatedScenario, signedOutScenario } from "./support/scenario.js";
import { secretOf } from "./support/stack.js";

async function signIn(ui, key) {
  await ui.fill({ key }, ui.main);
  await ui.click("Sign in");
}

const signOut = (ui, name) => ui.page.getByRole("button", { name: ui.t("Sign out {name}", { name }) }).click();

signedOutScenario(
  "signing in leads to the address that was asked for, and signing out removes the data",
  async ({ ui, t, api }) => {
    const sale = await api.sale();
    await ui.open(sale.at());
    const refusals = [
      ["wrong", t("The server does not know this key.")],
      ["密钥", t("a key has only ASCII characters and no spaces.")],
      [secretOf("shop"), t("The console needs a key with the scope read.")],
    ];
    for (const [key, message] of refusals) {
      await signIn(ui, key);
      await ui.sees(ui.main.getByRole("alert"), message);
    }
    await signIn(ui, secretOf("reader"));
    await ui.reads(ui.figure("Available"), "10");
    await signOut(ui, "reader");
    await ui.reads(ui.page.locator("h1"), t("Sign in"));
    assert.ok(!(await ui.page.evaluate(() => JSON.stringify([sessionStorage, localStorage]))).includes("secret"));

    await signIn(ui, secretOf("finance"));
    await ui.sees(ui.main, t("This key is not allowed to do this, or is limited to other books."));
    await ui.reads(ui.page.locator("#top nav a"), t("Ledgers"));
    await ui.follow(t("Go to the start page"));
    await ui.reads(ui.page.locator("h1"), t("Ledgers"));
    await ui.open("sales");
    await ui.reads(ui.page.locator("h1"), t("This page cannot be shown"));
    await signOut(ui, "finance");

    await signIn(ui, secretOf("double"));
    await ui.sees(ui.main, t("There is none that this key may see."));
    await ui.open("ledgers");
    await ui.sees(ui.main, t("This key is not allowed to do this, or is limited to other books."));
    assert.equal(await ui.button("New ledger").count(), 0);

    await ui.open("sales");
    await ui.intercept("PUT", /v1\/sales/, (route) => route.abort());
    await ui.click("New sale");
    await ui.submit({ name: "double-lost" });
    await ui.sees(ui.dialog, t("Send again"));
    await ui.closeDialog();
    await signOut(ui, "double");
    assert.deepEqual(await ui.page.evaluate(() => Object.keys(sessionStorage)), ["key"]);
  },
);

signedOutScenario("a key sees only the actions that it may take", async ({ ui, t, api }) => {
  const [sale, ledger] = await Promise.all([api.sale(), api.ledger()]);
  const raffle = await api.sale({ ends_at: PAST, draw: { source: "The index at noon" } });
  await Promise.all([
    sale.claim("held", { hold_seconds: 900 }),
    sale.claim("paid"),
    ledger.transfer("held", 1, { hold_seconds: 900 }),
    ledger.transfer("paid", 1),
  ]);
  const ofSale = ["Pause", "Restock"];
  const views = [
    [`sales?prefix=${sale.name}`, { admin: ["New sale"] }],
    [sale.at("items"), { admin: [...ofSale, "Add an item", "Load items from a file"] }],
    [sale.at("items", SKU), { admin: [...ofSale, "Edit", "Restock this item"] }],
    [sale.at("settings"), { admin: [...ofSale, "Edit", "Close the sale", "Run audit", "Archive"] }],
    [sale.at("buyers", USER), { admin: [...ofSale, "Erase"] }],
    [sale.at("claims", "held"), { admin: [...ofSale, "Confirm", "Release"], settler: ["Confirm", "Release"] }],
    [sale.at("claims", "paid"), { admin: [...ofSale, "Refund|verb"], refunder: ["Refund|verb"] }],
    [raffle.at("draw"), { admin: [...ofSale, "Download the entries", "Run a draw"], others: ["Download the entries"] }],
    [`ledgers?prefix=${ledger.name}`, { admin: ["New ledger"] }],
    [ledger.at("accounts"), { admin: ["Open an account"] }],
    [ledger.at("settings"), { admin: ["Run audit", "Archive", "Delete"] }],
    [ledger.at("accounts", USER, "transfers"), { admin: ["Freeze", "Edit", "Erase"] }],
    [ledger.at("transfers", "held"), { admin: ["Confirm", "Release"], settler: ["Confirm", "Release"] }],
    [ledger.at("transfers", "paid"), { admin: ["Refund|verb"], refunder: ["Refund|verb"] }],
  ];
  await ui.open(sale.at());
  for (const key of ["admin", "reader", "settler", "refunder"]) {
    await signIn(ui, secretOf(key));
    await ui.sees(ui.page.locator("#top"), key);
    for (const [address, allowed] of views) {
      await ui.open(address);
      const phrases = allowed[key] ?? allowed.others ?? [];
      await ui.reads(ui.main.locator("button[type=button]"), ...phrases.map((phrase) => t(phrase)));
    }
    if (key === "refunder") {
      await ui.click("Refund|verb");
      assert.equal(await ui.dialog.locator("[name=force]").count(), 0);
      await ui.finish();
    }
    await signOut(ui, key);
  }
  assert.equal((await ledger.get("transfers", "paid")).state, "refunded");
});

isolatedScenario("the language can be switched, and is remembered", async ({ ui }) => {
  await ui.open("ledgers?prefix=none");
  const [label, lang, heading] = ui.language === "en" ? ["中文", "zh-CN", "账本"] : ["English", "en", "Ledgers"];
  await ui.page.getByRole("button", { name: label }).click();
  await ui.reads(ui.page.locator("h1"), heading);
  await ui.page.reload();
  await ui.reads(ui.page.locator("h1"), heading);
  assert.equal(await ui.page.getAttribute("html", "lang"), lang);
});
