// Items and codes from a file.

import assert from "node:assert/strict";
import { SKU, range } from "./support/api.js";
import { scenario } from "./support/scenario.js";

function choose(ui, content, name = "upload.csv") {
  return ui.dialog.locator("[type=file]").setInputFiles({ name, mimeType: "text/csv", buffer: Buffer.from(content) });
}

scenario("items are previewed, and loaded once although an answer is lost", async ({ ui, t, api }) => {
  const sale = await api.sale({ items: [] });
  const rows = [
    "商品,库存,限购,颜色",
    `"${SKU.replaceAll('"', '""')}",5,1,红`,
    "bad,many,,",
    ...range(1500, (number) => `s${number},2,,`),
  ];
  await ui.open(sale.at("items"));
  await ui.click("Load items from a file");
  await choose(ui, rows.join("\r\n"));
  const summary = t("Add {count} items with {units} units to {name}. Items that exist stay unchanged.", {
    count: "1,501",
    units: "3,005",
    name: sale.name,
  });
  await ui.sees(
    ui.dialog,
    summary,
    SKU,
    '{"颜色":"红"}',
    t("Line {line}", { line: 3 }),
    ui.language === "en" ? "whole number" : "须为整数",
  );
  await ui.submit();
  await ui.sees(ui.dialog, t("Correct the file, or tick the box to skip those rows."));
  assert.equal((await sale.get("totals")).items, 0);

  await ui.loseAnswer("POST", /v1\/sales\/.*\/items/);
  await ui.submit({ skip: true });
  await ui.sees(ui.dialog, t("The server does not answer."), t("Send again"));
  await ui.finish();
  await ui.sees(ui.toasts, t("The earlier attempt may have added those that were already there."));
  const { items, total } = await sale.get("totals");
  assert.deepEqual([items, total, (await sale.get("items", SKU)).per_user], [1501, 3005, 1]);
});

scenario("a preview is of the file that was chosen last, and a bad file says why", async ({ ui, t, api }) => {
  const sale = await api.sale({ items: [] });
  await ui.open(sale.at("items"));
  await ui.click("Load items from a file");
  await choose(ui, "colour,size\nred,1\n");
  await ui.sees(ui.dialog.locator(".failure"), ui.language === "en" ? "no column sku" : "没有 sku 列");
  await choose(ui, Buffer.alloc((8 << 20) + 1));
  await ui.sees(ui.dialog, t("The file is larger than 8 MiB. Split it, or use the command rushlane sale."));

  const notices = ["line 2 was left out as a row of units", "a notice without a translation"];
  await ui.intercept("POST", /spreadsheets/, async (route) => {
    const reading = { columns: ["sku"], other_sheets: [], items: [], problem_count: 1, notices };
    await route.fulfill({ json: { ...reading, problems: [{ line: 3, reason: "a reason without one" }] } });
  });
  await choose(ui, "sku,total\nnoted,1\n");
  for (const text of [ui.language === "en" ? notices[0] : "第 2 行被视为单位行", notices[1], "a reason without one"]) {
    await ui.dialog.getByText(text).waitFor({ state: "visible" });
  }

  const answer = await ui.delayAnswer("POST", /spreadsheets/);
  await choose(ui, "sku,total\nolder,1\n");
  await answer.answered;
  const teaInGbk = Buffer.from([0xc2, 0xcc, 0xb2, 0xe8]);
  await ui.dialog.getByText(t("How to read the file")).click();
  await ui.fill({ encoding: "gbk" });
  await choose(ui, Buffer.concat([Buffer.from("sku,total\n"), teaInGbk, Buffer.from(",7\n")]));
  await ui.reads(ui.column("SKU"), "绿茶");
  await ui.sees(ui.dialog.locator(".summary"), ui.language === "en" ? "1 item with 7 units" : "1 个商品，共 7 件");
  await answer.deliver();
  await ui.finish();
  assert.deepEqual(
    (await sale.get("items")).data.map(({ sku }) => sku),
    ["绿茶"],
  );
});

scenario("codes are loaded, generated, withdrawn and downloaded", async ({ ui, t, api }) => {
  const sale = await api.sale({ items: [{ sku: SKU, total: 0 }] });
  await ui.open(sale.at("items", SKU));
  await ui.click("Load codes from a file");
  await choose(ui, ["code", "=2+2", "007", ...range(1100, (number) => `C${number}`)].join("\n"));
  await ui.sees(ui.dialog, "007", "1,102");
  await ui.loseAnswer("PUT", /codes/);
  await ui.submit();
  await ui.sees(ui.dialog, t("The server does not answer."));
  await ui.finish();
  await ui.sees(
    ui.toasts,
    t("Added: {added}. Already there and left unchanged: {existing}.", { added: "1,102", existing: 0 }),
  );

  await ui.click("Generate");
  await ui.finish({ count: "3" });
  await ui.click("Withdraw");
  await ui.finish({ codes: "C00001\nunknown" });
  await ui.sees(
    ui.toasts,
    t("Withdrawn: {withdrawn}. Kept by their claims: {taken}. Unknown: {unknown}.", {
      withdrawn: 1,
      taken: 0,
      unknown: 1,
    }),
  );
  await ui.reads(ui.figure("Available"), "1,104");
  const file = String((await ui.download(() => ui.click("Download"))).bytes);
  assert.equal(file.trim().split("\r\n").length, 1 + 1105);
  assert.ok(file.includes(",'=2+2,free,") && file.includes(",'007,free,"));
  await ui.filter({ state: "withdrawn" });
  await ui.reads(ui.column("Code"), "C00001");

  await ui.click("Load codes from a file");
  await choose(ui, "code\naB1x\nAb1X\nAB1X\nzz9\n");
  await ui.sees(ui.dialog, "zz9");
  await ui.finish();
  await ui.sees(
    ui.toasts,
    t("Added: {added}. Already there and left unchanged: {existing}.", { added: 2, existing: 0 }),
    t(
      "Codes that differ from another only in letter case: {count}. They count as that one, unless the item has exact_codes.",
      { count: 2 },
    ),
  );
});
