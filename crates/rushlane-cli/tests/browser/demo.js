// `rushlane demo --console`, whose server has no keys.

import assert from "node:assert/strict";
import { mkdtempSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { rushlane } from "./support/processes.js";
import { ENGLISH_LAPTOP, sharedStack, inNewTab } from "./support/scenario.js";

test("the demo keeps a sale running in the browser, and leaves no files", async () => {
  const folder = mkdtempSync(join((await sharedStack()).folder, "demo-"));
  const demo = rushlane(["demo", "--console"], { TMPDIR: folder });
  try {
    const url = new URL((await demo.printed(/(http:\S+) /))[1]);
    await inNewTab(url.origin, { ...ENGLISH_LAPTOP, key: null }, async (ui) => {
      await ui.open(url.hash.slice(1));
      if (!url.hash) {
        await ui.follow("double11");
      }
      await ui.reads(ui.page.locator("h1"), "double11");
      for (const tone of ["won", "held", "p99"]) {
        await ui.page.locator(`.chart [data-tone=${tone}] polyline`).waitFor({ state: "attached" });
      }
      await ui.sees(ui.page.locator(".events"), "order-");
      await ui.follow("Items");
      await ui.click("Load items from a file");
      await ui.dialog
        .locator("[type=file]")
        .setInputFiles({ name: "items.csv", mimeType: "text/csv", buffer: Buffer.from("sku,total\ntea,5\n") });
      await ui.sees(ui.dialog.locator("table"), "tea");
      await ui.finish();
      await ui.sees(ui.column("SKU"), "tea");
    });
    assert.equal(await demo.stop("SIGINT"), 0, demo.output);
    assert.deepEqual(readdirSync(folder), []);
  } finally {
    await demo.stop();
  }
});
